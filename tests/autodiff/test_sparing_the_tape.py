"""What the reverse sweep reads ahead, reads again or computes again in place of a tape must be what the first saw."""

import numpy as np
import pytest

import adnb
from tests.plain import Plain

pytestmark = pytest.mark.usefixtures("threads")


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


DISCOUNTED = """
def f(x: Array[float], rates: Array[float], k: int) -> float:
    total = 0.0
    for i in range(len(x)):
        total += sin(x[i]) * x[i]
    {change}
    return total * exp(-rates[k])
"""


def test_a_sum_that_a_cell_then_scales_needs_no_tape():
    plain = Plain(DISCOUNTED.format(change="pass"))
    assert "reversed at once" in plain.gradient.show("trace")
    for n in (0, 1, 33):
        plain.assert_gradient(normal(n), normal(3), 2)
    for k in (-5, 3, 2**40):
        with pytest.raises(IndexError, match=f"index {k} "):
            plain.gradient(normal(33), normal(3), k)


def test_a_cell_is_not_read_ahead_of_a_write():
    plain = Plain(DISCOUNTED.format(change="rates[1] = 0.5"))
    for k in (0, 1):
        plain.assert_gradient(normal(33), normal(3), k)


def test_a_cell_is_read_ahead_from_a_snapshot_of_part_of_an_array():
    plain = Plain("""
def f(x: Array[float], steps: int) -> float:
    u = x.copy()
    for t in range(steps):
        total = 0.0
        for i in range(3, len(u)):
            s = 0.0
            for j in range(steps):
                s += sin(u[i] * (j + 1.0))
            total += s * u[i]
        for i in range(len(u)):
            u[i] = sin(u[i] + 0.1 * total)
    return u[0] * u[1]
""")
    assert "reversed at once" in plain.gradient.show("trace")
    for n in (2, 4, 9, 40):
        plain.assert_gradient(normal(n), 3)


STEPS = """
def f(x: Array[float], steps: int) -> float:
    n = len(x)
    u, old = x.copy(), x.copy()
    for t in range(steps):
        v = zeros(n)
        for i in range(n):
            v[i] = u[i] * sin(u[n - 1 - i] + old[i])
        {ending}
    return (u * old).sum()
"""


@pytest.mark.parametrize("ending", ["old = u; u = v", "u[0] = v[1]; old = u; u = v", "old[1] *= v[0]; old = v; u = v"])
def test_the_array_that_a_step_is_handed_is_read_again_only_if_nothing_writes_it(ending):
    plain = Plain(STEPS.format(ending=ending))
    if "[" not in ending:
        assert "saved_" not in plain.gradient.show("reverse")
        assert adnb.grad(plain.f, memory=1)(normal(33), 9) == pytest.approx(plain.gradient(normal(33), 9))
    for n, steps in [(2, 0), (2, 1), (17, 3), (33, 9)]:
        plain.assert_gradient(normal(n), steps)


def test_a_replay_decides_by_the_same_product_as_the_first_sweep():
    """The first sweep's products are loops. The reverse is serial, and would otherwise leave its own to BLAS."""
    f = adnb.compile("""
def f(k: Array[float], w: Array[Array[float]], x: Array[Array[float]]) -> float:
    total = 0.0
    for i in range(len(x)):
        h = w @ x[i]
        g = w.T @ tanh(h)
        for c in range(len(h)):
            if h[c] > 0.0:
                total += k[i] * exp(g[c])
    return total * total
""").f
    both = adnb.value_and_grad(f, wrt=("k", "w"))
    assert "run again in reverse" in both.show("trace")
    for width in (5, 40, 256, 257):
        k, w, x = 1 + normal(51) ** 2, normal(3, width), normal(51, width)
        x -= x @ np.linalg.pinv(w) @ w  # Now rounding alone gives each `h[c]` its sign.
        value, (by_k, _) = both(k, w, x)
        assert by_k @ k == pytest.approx(2 * value)


def test_a_product_for_each_item_goes_on_lanes():
    plain = Plain("""
def f(w: Array[Array[float]], x: Array[Array[float]]) -> float:
    total = 0.0
    for i in range(len(x)):
        total += tanh(w @ x[i]).sum()
    return total
""")
    assert "runs within the lanes" in plain.gradient.show("loops")
    for items, rows, width in [(0, 3, 3), (17, 0, 3), (17, 3, 0), (33, 13, 20), (17, 256, 2), (17, 2, 257)]:
        plain.assert_value(normal(rows, width), normal(items, width))
        plain.assert_gradient(normal(rows, width), normal(items, width))
    with pytest.raises(ValueError, match="3.*4"):
        plain.f(normal(2, 3), normal(40, 4))


def test_a_step_that_makes_a_new_grid_keeps_no_shadow_of_it():
    plain = Plain("""
def f(u: Array[float], steps: int) -> float:
    for _ in range(steps):
        u = 0.5 * u / (1 + u * u) + 0.1 * u[::-1]
    return sum(u * u)
""")
    plain.assert_gradient(normal(20), 4)
    assert "(a reference to u)" in adnb.grad(plain.f).show("trace")
