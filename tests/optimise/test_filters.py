"""Filters whose window is cut short or reflected at the ends, in int64 and in int32."""

import numpy as np
import pytest

import adnb
from tests.plain import Plain

pytestmark = pytest.mark.usefixtures("threads")
FILTER = """
def f(x: Array[float], taps: Array[float], r: int) -> float:
    n, total = len(x), 0.0
    for i in range(n):
        t = 0.0
        for j in range({}):
            t += taps[j - i + r] * x[{}]
        total += sin(t)
    return total * taps[1]
"""


@pytest.mark.parametrize("precision", [32, 64])
@pytest.mark.parametrize(
    ("span", "index"),
    [("max(i - r, 0), min(i + r + 1, n)", "j"), ("i - r, i + r + 1", "-j if j < 0 else j if j < n else 2 * n - 2 - j")],
)
def test_a_window_of_any_width(span, index, precision):
    plain, random = Plain(FILTER.format(span, index), precision), np.random.default_rng(0)
    assert "lanes" in plain.gradient.show("loops")
    for n, r in [(0, 2), (1, 0), (5, 4), (9, -1), (17, 1), (40, 3), (40, 25), (300, 2)]:
        args = random.normal(size=n), 0.3 * random.normal(size=abs(2 * r) + 2), r
        plain.assert_value(*args)
        plain.assert_gradient(*args)
    # The adjoint of `total` is read ahead of its check.
    with pytest.raises(IndexError, match="index 1 "):
        plain.gradient(np.ones(40, f"float{precision}"), np.ones(1, f"float{precision}"), 0)


def test_int32_indices_still_wrap():
    f = adnb.compile(
        """
def f(x: Array[float], a: int, b: int) -> float:
    total = 0.0
    for i in range(len(x)):
        if i + a > 0:
            total += x[i + a + b]
    return total
""",
        precision=32,
    ).f
    x = np.arange(40, dtype=np.float32)
    assert f(x, 5, -5) == x.sum()
    assert f(x, 2**31 - 20, 20 - 2**31) == x[:20].sum()
