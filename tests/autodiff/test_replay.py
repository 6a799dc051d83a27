"""A decision that the reverse sweep makes again must come out as it did the first time, to the last bit."""

import numpy as np
import pytest

import adnb

# `taken` shows which way the first sweep went, and the gradient which way the reverse did.
SOURCE = """
def f(w: Array[float], a: Array[Array[float]], c: Array[float], taken: Out[Array[float]]) -> float:
    total = 1.0
    for i in range(len(w)):
        s = 0.0
        p = w[i]
        for j in range(a.shape[1]):
            s += {}
            p *= w[i]
        if s - c[i] > 0.0:
            total += p
            taken[i] = 1.0
    return log(total)
"""


@pytest.mark.parametrize(
    ("term", "numpy"), [("a[i, j] * a[i, j]", np.square), ("exp(a[i, j])", np.exp), ("sin(a[i, j])", np.sin)]
)
@pytest.mark.parametrize("columns", [1, 19])
def test_a_replay_takes_the_same_branches_on_the_boundary(term, numpy, columns):
    random = np.random.default_rng(0)
    a, taken = random.normal(size=(1003, columns)), np.zeros(1003)
    gradient = adnb.grad(adnb.compile(SOURCE.format(term)).f)
    assert "run again" in gradient.show("trace")
    c = numpy(a).sum(axis=1)
    c[::3] = np.nextafter(c[::3], -np.inf)
    found = gradient(np.ones(1003), a, c, taken)
    assert 0 < taken.sum() < 1003
    assert np.array_equal(found != 0, taken != 0)
