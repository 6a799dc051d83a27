"""Sums into neighbouring cells, slid on lanes and banded on threads, and the other loops of a time step."""

import numpy as np
import pytest

import adnb
from tests.plain import Plain, as_python

pytestmark = pytest.mark.usefixtures("threads")
# The last ones have enough groups of lanes for the two rounds of a banded kernel.
LENGTHS = (0, 1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 33, 135, 1100)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


DEPOSIT = """
def f(x: Array[float], cells: Array[float], steps: int) -> float:
    total = 0.0
    for step in range(steps):
        for i in range(len(x)):
            {}
        total = 0.5 * total + cells[0]
    return total
"""


@pytest.mark.parametrize(
    ("body", "precision"),
    [
        ("cells[i] += x[i]; cells[i + 1] -= x[i] * x[i]", 64),
        ("cells[i + 2] += 1.0; cells[i] += 0.5; cells[i + 2] += 2.0; cells[i + 4] += total", 64),
        ("cells[i + 9] += x[i]; cells[i + 1] += 2.0 * x[i]; cells[i] += 3.0; cells[i + 8] -= x[i]", 64),
        ("cells[i + 7] += x[i]; cells[i] -= x[i]; cells[i + 1] += exp(x[i]); total += x[i]", 32),
        ("cells[i + 3] += x[i]; cells[i] -= x[i]; cells[i + 1] += x[i] * x[i]", 32),
    ],
)
def test_sums_into_neighbours(body, precision):
    plain = Plain(DEPOSIT.format(body.replace("; ", "\n" + 12 * " ")), precision)
    assert "lanes" in plain.f.show("loops")
    # A loop that calls `exp` is masked, and does not slide.
    assert "exp" in body or "SHUFFLE(" in plain.f.show("c")
    for n in LENGTHS:
        plain.assert_value(normal(n), normal(n + 9), 2)


def test_a_sum_into_a_neighbour_that_is_out_of_range_is_an_error():
    f = Plain(DEPOSIT.format("cells[i] += x[i]\n            cells[i + 1] -= x[i] * x[i]")).f
    for n in (16, 17, 1024):
        memory = np.zeros(n + 8)
        with pytest.raises(IndexError, match=f"index {n} "):
            f(np.ones(n), memory[:n], 1)
        assert not memory[n:].any()


LINE = """
def f(x: Array[float], steps: int) -> float:
    n = len(x)
    u, v = x.copy(), zeros(n)
    for step in range(steps):
        {}
    total = 0.0
    for i in range(n):
        total += sin(u[i])
    return total
"""
SWEEPS = {
    "swap": """for i in range(2, n - 1):
            v[i] = u[i] + 0.1 * (u[i - 2] * u[i + 1] - 2.0 * u[i])
        u, v = v, u""",
    "copy": """for i in range(1, n - 1):
            v[i] = u[i] + 0.1 * (u[i - 1] - 2.0 * u[i] * u[i] + u[i + 1])
        for i in range(n):
            u[i] = v[i]""",
    "two working arms": """for i in range(n):
            if i == 0 or i == n - 1:
                v[i] = 0.5 * u[i]
            else:
                v[i] = u[i] + 0.1 * (u[i - 1] - u[i + 1]) * u[i]
        u, v = v, u""",
    "periodic": """for i in range(n):
            v[i] = u[i] + 0.1 * u[(i - 1) % n] * u[(i + 1) % n]
        u, v = v, u""",
}


@pytest.mark.parametrize(("sweep", "precision"), [*((sweep, 64) for sweep in SWEEPS), ("swap", 32)])
def test_the_reverse_of_a_line_in_time(sweep, precision):
    plain = Plain(LINE.format(SWEEPS[sweep]), precision)
    reverses = [line for line in plain.gradient.show("loops").splitlines() if line.startswith("    reverse")]
    assert any("lanes and on threads" in line for line in reverses)
    for n in LENGTHS:
        plain.assert_gradient(normal(n), 3)


def test_the_rows_of_a_history_take_turns_on_threads():
    plain = Plain("""
def f(x: Array[Array[float]], steps: int) -> float:
    n, m = x.shape
    u = zeros(steps + 1, n, m)
    u[0] = x
    for t in range(steps):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                u[t + 1, i, j] = 0.3 * (u[t, i - 1, j] + u[t, i + 1, j] * u[t, i, j - 1] + u[t, i, j + 1])
    return (u[steps] * u[steps]).sum()
""")
    reverses = [line for line in plain.gradient.show("loops").splitlines() if "reverse of the loop at line 7" in line]
    assert reverses and all("threads" in line for line in reverses)
    for shape in [(0, 0), (3, 3), (33, 7), (34, 21), (210, 11)]:
        plain.assert_gradient(normal(*shape), 2)


def test_chunks_that_are_neighbours_lose_no_sums(configure):
    configure(NUM_THREADS=4, THREAD_WORK=0)
    f = adnb.compile("""
def f(cells: Array[Array[float]], steps: int):
    for step in range(steps):
        for i in range(len(cells) - 7):
            for j in range(cells.shape[1]):
                cells[i, j] += 1.0
                cells[i + 7, j] += 1.0
        cells[0, 0] = 0.0
""").f
    cells = np.zeros((263, 256))
    f(cells, 3000)
    assert (cells[7:-7] == 6000).all()


def test_a_store_takes_in_the_sums_that_follow_it():
    plain = Plain("""
def f(x: Array[float], y: Array[float], at: Array[int]) -> float:
    for i in range(len(x)):
        x[i] = 1.0
        y[at[i]] += 2.0
        x[i] += 0.5 * i
        x[at[i]] += 4.0
        x[i] += 8.0
    return 0.0
""")
    x, at = normal(40), np.random.default_rng(0).integers(0, 40, 40)
    at[::3] = np.arange(40)[::3]
    plain.assert_value(x, normal(40), at)
    ours, theirs = x.copy(), x.copy()
    plain.f(ours, ours, at)
    as_python(plain.source)(theirs, theirs, at)
    assert ours.tolist() == theirs.tolist()
