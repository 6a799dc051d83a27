"""The reverse of what comes before a cutoff is skipped for a pair that is beyond it."""

import numpy as np
import pytest

import adnb
from tests.plain import Plain

pytestmark = pytest.mark.usefixtures("threads")
SOURCE = """
def f(x: Array[Array[float]]) -> float:
    total = 0.0
    for i in range(len(x)):
        for j in range(i):
            a, b = x[i, 0] - x[j, 0], x[i, 1] - x[j, 1]
            r = a * a + b * b
            {before}
            if r < 0.8:
                total += {term}
    return total
"""
POINTS = np.random.default_rng(0).normal(size=(37, 2))


@pytest.mark.parametrize(
    ("before", "term", "skips"),
    [
        ("pass", "exp(-r)", True),
        # These leave values on a stack, which the reverse has to take off again.
        ("while r > 2.0:\n                r = 0.3 * r + 0.1 * sin(r)", "exp(-r) * sin(total)", False),
        ("if a > 0.0:\n                r = sin(r) + exp(-b * b)", "exp(-r) * sin(total)", False),
    ],
)
def test_pairs_beyond_a_cutoff(before, term, skips):
    plain = Plain(SOURCE.format(before=before, term=term).replace("total = 0.0", "total = 0.1"))
    assert not skips or "matters" in plain.gradient.show("reverse")
    for n in (0, 2, 9, 37):
        plain.assert_gradient(POINTS[:n])


def test_an_adjoint_that_is_zero_may_have_a_slope():
    """At `k` = 0 no pair has an adjoint, but the second derivative by `k` and `x` needs them all."""
    source = SOURCE.format(before="pass", term="k * exp(-r)").replace("]]) ->", "]], k: float) ->")
    module = adnb.compile(f"""{source}
slopes = grad(f)

def first(x: Array[Array[float]], k: float) -> float:
    return slopes(x, k)[3, 0]
""")
    expected = adnb.grad(module.f)(POINTS, 1.0)
    assert adnb.hvp(module.f, wrt=(0, 1))(POINTS, 0.0, (0 * POINTS, 1.0))[0] == pytest.approx(expected)
    assert adnb.grad(module.first, wrt=1)(POINTS, 0.0) == pytest.approx(expected[3, 0]) != 0
