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


@pytest.mark.parametrize(("name", "sign"), [("max", 1), ("min", -1)])
def test_the_first_best_of_each_row_wins(name, sign):
    source = f"def f(m: Array[Array[float]], w: Array[float]) -> float:\n    return sum(w * (2 * m).{name}(axis=1))"
    f = adnb.compile(source).f
    gradient, forward = adnb.value_and_grad(f), adnb.jvp(f)
    for width in (3, 37):
        for places in ([], [0], [1, 2], [width - 1], [0, width - 1]):
            for rest, top in [(-1.0, 1.0), (-1.0, np.nan), (-np.inf, 1.0), (-np.inf, -np.inf), (-1.0, np.inf)]:
                m, w = np.sin(np.arange(19.0 * width)).reshape(19, width), np.arange(1.0, 20)
                m[4], m[4, places] = rest, top
                expected = np.zeros_like(m)
                expected[np.arange(19), m.argmax(axis=1)] = 2 * w
                value, slopes = gradient(sign * m, w)
                if m[4].max() == -np.inf:  # No entry beats the start of the search, so only the modes must agree.
                    expected[4] = slopes[4]
                np.testing.assert_allclose(value, sign * 2 * w @ m.max(axis=1))
                np.testing.assert_equal(slopes, expected)
                along = np.cos(np.arange(m.size)).reshape(m.shape)
                assert forward(sign * m, w, along)[1] == pytest.approx(np.sum(expected * along))
