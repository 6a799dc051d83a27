"""The reverse of a long minimum or maximum, which searches for its winner by tiles."""

import numpy as np
import pytest

import adnb

pytestmark = pytest.mark.usefixtures("threads")
SOURCE = """
def f(x: Array[float], best: float) -> float:
    for i in range(len(x)):
        best = {}
    return best
"""


@pytest.mark.parametrize("step", ["max(best, x[i])", "max(x[i], best)", "min(best, x[i])", "min(x[i], best)"])
def test_the_winner_is_that_of_the_serial_loop(step):
    gradient = adnb.value_and_grad(adnb.compile(SOURCE.format(step)).f, wrt=(0, 1))
    assert "lanes" in gradient.show("loops")
    sign, ties_go_to_the_later = 1 if "max" in step else -1, "x[i], " in step
    for n in (0, 1, 127, 128, 129, 256, 700):
        for places in ([], [0], [5], [127], [128], [n - 1], [5, 6], [5, 200], [130, 699]):
            # The entries at `places` beat the start, or tie with it, or are NaN.
            for top in (1.0, 0.0, np.nan):
                x = np.full(n, -1.0)
                found = [place for place in places if 0 <= place < n]
                x[found] = top
                value, (slopes, slope_of_start) = gradient(sign * x, 0.0)
                if top == 0 and not ties_go_to_the_later:
                    found = []
                winners = found[-1:] if ties_go_to_the_later else found[:1]
                assert np.flatnonzero(slopes).tolist() == winners and slope_of_start == (not winners)
                np.testing.assert_equal(abs(value), top if winners else 0.0)


def test_an_error_in_a_loser_is_not_lost():
    gradient = adnb.grad(adnb.compile(SOURCE.format("max(best, x[i + i // 299])")).f)
    with pytest.raises(IndexError, match="index 300 "):
        gradient(np.linspace(1, 0, 300), 0.0)


def test_second_derivatives():
    f = adnb.compile(SOURCE.format("max(best, x[i] ** 3)")).f
    x = np.sin(np.arange(300.0))
    expected = np.where(x == x.max(), 6 * x, 0)
    assert adnb.hvp(f)(x, 0.0, np.ones(300)) == pytest.approx(expected)
