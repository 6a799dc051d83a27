"""The transforms as Python sees them, and `gradcheck`. The derivatives themselves are tested with their passes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb

SOURCE = """
class P:
    a: float
    n: int
    b: float

def f(w: Array[float], s: float, n: int = 2) -> float:
    return s * s * w[0] * w[1] * n

def both(x: float) -> tuple[float, int]:
    return x * x, 7

def fill(x: Array[float], out: Out[Array[float]]):
    for i in range(len(out)):
        out[i] = sin(x[0] * i) + x[1]

def unmarked(x: Array[float], out: Array[float]):
    out[0] = x[0]

def of_struct(p: P, y: Out[float]) -> float:
    y = p.a * p.b
    return p.a ** p.n

def cube(x: float) -> float:
    return x * x * x

@custom_rev(cube)
def wrong(x: In[float], dx: Out[float], dy: In[float]):
    dx += (3 * x * x if x < 2 else 0.0) * dy

def cubes(x: Array[float]) -> float:
    return cube(x[0]) + cube(x[1]) + cube(x[2])
"""
W = np.array([2.0, 3.0])


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


def test_each_transform(m):
    assert_allclose(adnb.grad(m.f)(W, 1.0), [6, 4])
    assert adnb.value_and_grad(m.f, "s")(W, 1.0) == (12, 24)
    assert adnb.jvp(m.f, 1)(W, 1.0, 2, 0.5) == (12, 12)
    assert adnb.vjp(m.f, 1)(W, 1.0, 2, 0.5) == (12, 12)
    assert_allclose(adnb.jacobian(m.fill)(np.zeros(2), np.zeros(3)), [[0, 1], [1, 1], [2, 1]])
    assert_allclose(adnb.hessian(m.f)(W, 1.0), [[0, 2], [2, 0]])
    assert_allclose(adnb.hvp(m.f)(W, 1.0, 2, [1, 0]), [0, 2])


def test_transforms_nest_and_take_tuples_and_aux(m):
    assert adnb.grad(adnb.grad(m.f, "s"), "s")(W, 1.0) == 24
    by_s, by_w = adnb.grad(m.f, wrt=(-2, "w"), memory=1e6)(W, 1.0)
    assert by_s == 24 and list(by_w) == [6, 4]
    assert adnb.value_and_grad(m.both, has_aux=True)(3.0) == ((9, 7), 6)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"wrt": 3}, ValueError, r"wrt=3 is not a parameter of f\(w, s, n\)"),
        ({"wrt": "z"}, ValueError, "wrt='z'"),
        ({"wrt": (0, "w")}, ValueError, "twice"),
        ({"wrt": ()}, ValueError, "no parameter"),
        ({"wrt": 1.0}, TypeError, "a position or a name"),
        ({"wrt": True}, TypeError, "a position or a name"),
        ({"wrt": "n"}, adnb.CompileError, "needs a float input"),
        ({"has_aux": True}, adnb.CompileError, "has_aux"),
        ({"memory": 0}, ValueError, "positive"),
        ({"memory": "1GB"}, TypeError, "bytes"),
    ],
)
def test_a_mistake_is_raised_at_once(m, options, error, words):
    with pytest.raises(error, match=words):
        adnb.grad(m.f, **options)


def test_what_cannot_be_transformed(m):
    with pytest.raises(adnb.CompileError, match=r"mark that parameter `Out"):
        adnb.grad(m.unmarked)
    with pytest.raises(TypeError, match="needs a function, not float"):
        adnb.grad(1.0)


def test_gradcheck_passes_right_derivatives_and_changes_nothing(m):
    out = np.zeros(300)
    assert adnb.gradcheck(m.f, [2, 3], 1, wrt=("w", "s"))
    assert adnb.gradcheck(m.fill, np.array([0.01, 0.5]), out) and not out.any()
    assert adnb.gradcheck(m.of_struct, m.P(1.5, 3, 2.0), None)
    assert adnb.gradcheck(m.of_struct, {"a": 1, "n": 3, "b": 2}, np.zeros(1))
    assert adnb.gradcheck(adnb.compile(SOURCE, precision=32).f, W, 1.0)


def test_gradcheck_names_the_worst_entry(m):
    assert adnb.gradcheck(m.cubes, [0.0, 1.0, -1.0])
    with pytest.raises(AssertionError, match=r"1 of 3 entries .* by x\[1\]: reverse mode gives 0, .* give 27"):
        adnb.gradcheck(m.cubes, [1.0, 3.0, 1.0])
