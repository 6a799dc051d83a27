"""Rows that an iteration reads again and again, or adds to, and that the lanes keep side by side."""

import numpy as np
import pytest

from tests.plain import Plain

pytestmark = pytest.mark.usefixtures("threads")
MIXTURE = """
def f(x: Array[Array[float]], w: Array[Array[float]], at: Array[int]) -> float:
    total = 0.0
    for i in range(len(at)):
        if {guard}:
            for c in range(len(w)):
                t = 0.0
                for j in range(w.shape[1]):
                    t += {cell} * w[c, j]
                total += tanh(t)
    return total
"""


def mixture(cell="x[i, j]", guard="True", precision=64):
    return Plain(MIXTURE.format(cell=cell, guard=guard), precision)


def arguments(rows, columns):
    random = np.random.default_rng(rows)
    return random.normal(size=(rows, columns)), random.normal(size=(3, columns)), random.integers(0, 3, rows)


@pytest.mark.parametrize("precision", [32, 64])
def test_rows_are_transposed_by_blocks(precision):
    plain = mixture(precision=precision)
    assert f"TRANSPOSE({precision}" in plain.f.show("c")
    for shape in [(0, 3), (15, 4), (16, 0), (33, 1), (32, 3), (65, 4), (33, 7), (64, 8), (40, 9), (33, 21)]:
        plain.assert_value(*arguments(*shape))
        plain.assert_gradient(*arguments(*shape))


@pytest.mark.parametrize("guard", ["True", "at[i] > 0 and x[i, 0] > -0.5"])
def test_a_row_that_is_added_to_is_written_back_once(guard):
    plain = Plain(f"""
def f(y: Array[Array[float]], x: Array[Array[float]], w: Array[Array[float]], at: Array[int]) -> float:
    for i in range(len(at)):
        if {guard}:
            u = 1.0
            for c in range(len(w)):
                u = sin(u)
                t = u
                for j in range(y.shape[1]):
                    t = 0.5 * t + x[i, j] * w[c, j]
                for j in range(y.shape[1]):
                    y[i, j] += t * w[c, j]
    return 0.0
""")
    assert "row_y" in plain.f.show("c")
    for shape in [(15, 4), (33, 1), (65, 5)]:
        plain.assert_value(np.ones(shape), *arguments(*shape))


@pytest.mark.parametrize("guard", ["i < len(x)", "at[i] > 0 and x[i, 0] > -0.5"])
def test_a_guard_may_be_what_keeps_a_row_in_range(guard):
    plain, (x, w, at) = mixture(guard=guard), arguments(70, 5)
    at[37:] = 0
    plain.assert_value(x[:37], w, at)
    plain.assert_gradient(x[:37], w, at)


@pytest.mark.parametrize("cell", ["x[i - 1000000000000, j]", "x[1:][i - 1000000000000, j]"])
def test_no_row_is_read_before_its_check(cell):
    with pytest.raises(IndexError, match="index -1000000000000 "):
        mixture(cell).f(*arguments(64, 5))


def test_no_row_is_read_beyond_a_slice_of_it():
    x, _, at = arguments(64, 5)
    with pytest.raises(IndexError, match="index 5 "):
        # The memory of `w` is never touched, and a row of that length would lead far out of `x`.
        mixture("x[i][: at[i] + 5][j]").f(x, np.zeros((1, 2_000_000)), at)


def test_a_cell_that_is_packed_under_a_mask():
    plain = Plain("""
def f(x: Array[Array[float]], n: int) -> float:
    total = 0.0
    for i in range(min(n, 35)):
        for j in range(i + 1, min(n, 35)):
            r = 0.5
            for c in range(2):
                if x[j, c] > -1.0:
                    r += (x[i, c] - x[j, c]) * (x[i, c] - x[j, c])
            total += 1.0 / r
    return total
""")
    assert "row_x" in plain.f.show("c")
    for n in (7, 8, 35):
        plain.assert_value(arguments(n, 3)[0], n)
        plain.assert_gradient(arguments(n, 3)[0], n)


def test_the_tail_of_an_inner_loop_is_masked():
    plain = Plain("""
def f(x: Array[float], w: Array[Array[float]], steps: int) -> float:
    n = len(x)
    h = x.copy()
    for step in range(steps):
        g = zeros(n)
        for i in range(n):
            t = 0.0
            for j in range(n):
                t += w[j, i] * h[j]
            g[i] = tanh(t)
        for i in range(n):
            h[i] += g[i]
    return (h * h).sum()
""")
    assert "load64(" in plain.f.show("c")
    # The tape's snapshots of `h` are the rows of one array.
    assert "ADNB_REFERENCES," not in plain.gradient.show("c")
    for n in (0, 1, 3, 4, 5, 15, 16, 17, 19, 20, 21, 37):
        x, w = np.random.default_rng(n).normal(size=n), np.random.default_rng(n).normal(size=(n, n))
        plain.assert_value(x, w, 3)
        plain.assert_gradient(x, w, 3)
