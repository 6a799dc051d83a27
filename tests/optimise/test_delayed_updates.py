"""A loop's low-rank updates of a matrix, gathered in panels: the gradients of recurrences with `W @ h`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb
from tests.plain import Plain

RECURRENCE = """
def f(W: Array[Array[float]], xs: Array[Array[float]]) -> float:
    h = xs[0].copy()
    for t in range(1, len(xs)):
        h = tanh({})
    return (h * h).sum()
"""
BATCHED = """
def f(W: Array[Array[float]], h0: Array[Array[float]], steps: int) -> float:
    h = h0.copy()
    for t in range(steps):
        h = sin(W @ h) + 0.9 * h
    return (h * h).sum()
"""
MANY = """
def f(W: Array[Array[float]], xs: Array[Array[float]]) -> float:
    s = 0.0
    for i in range(len(xs)):
        h = xs[i] + W[0]
        for t in range(9):
            h[:] = sin(W @ h)
        s += (h * h).sum()
    return s
"""
CHANGING = """
def f(W0: Array[Array[float]], xs: Array[Array[float]]) -> float:
    W, h = W0.copy(), xs[0].copy()
    for t in range(len(xs)):
        h = tanh(W @ h + xs[t])
        W[1, 2] = W[1, 2] * h[0]
    return (h * h).sum()
"""


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape) / max(1, shape[-1]) ** 0.5


def products(plain):
    return plain.gradient.show("c").count("services->algebra")


@pytest.mark.parametrize("step", ["W @ h + xs[t]", "h @ W - W @ (h * xs[t]) + W[0] + h", "W.T @ sin(W @ h) + xs[t]"])
def test_recurrences_of_any_size_and_length(step):
    plain = Plain(RECURRENCE.format(step))
    for size in (1, 3, 4, 17, 70):
        for steps in (1, 2, 5, 65, 66, 130):
            plain.assert_gradient(normal(size, size), normal(steps, size))


def test_the_updates_are_delayed(monkeypatch):
    source, args = RECURRENCE.format("W @ h + xs[t]"), (normal(40, 40), normal(100, 40))
    delayed = Plain(source)
    count, gradient = products(delayed), delayed.gradient(*args)
    monkeypatch.setenv("ADNB_DISABLE_PASSES", "delayed_updates")
    assert count >= products(direct := Plain(source)) + 2
    assert_allclose(gradient, direct.gradient(*args), atol=1e-13)


@pytest.mark.parametrize("precision", [64, 32])
def test_thin_and_thick_panels(precision):
    plain = Plain(BATCHED, precision)
    for rank in (0, 1, 3, 10, 11, 50):
        plain.assert_gradient(0.2 * normal(40, 40), normal(40, rank), 17)


@pytest.mark.parametrize("size", [5, 260])
def test_a_parallel_loop_around_stays_parallel(size, threads):
    plain = Plain(MANY)
    assert "lanes and on threads" in plain.gradient.show("loops")
    plain.assert_gradient(normal(size, size), normal(20, size))


def test_an_adjoint_that_the_loop_reads_is_kept_up_to_date():
    Plain(CHANGING).assert_gradient(normal(20, 20), normal(30, 20))


def test_a_second_derivative():
    m = adnb.compile(RECURRENCE.format("W @ h + xs[t]"))
    assert adnb.gradcheck(adnb.grad(m.f), normal(8, 8), normal(12, 8))
