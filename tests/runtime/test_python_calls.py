"""Compiled code calls Python functions."""

import numpy as np
import pytest

import adnb

SEEN = []


def cube(x):
    SEEN.append(x)
    if np.any(x < 0):
        raise KeyError("negative")
    return x**3


def total_and_sorted(a):
    SEEN.append(a)
    return a.sum(), np.sort(a)


def cube_again(x):
    return compiled(CUBE).cube(x)


def compiled(source):
    SEEN.clear()
    return adnb.compile(source.replace("HERE", __name__))


CUBE = """
@extern(python="HERE.cube")
def cube(x: float) -> float: ...

def total(a: Array[float]) -> float:
    s = 0.0
    for x in a:
        s += cube(x)
    return s

def nested(n: int) -> float:
    return cube(2.0) if n == 0 else nested(n - 1) + 1
"""
RULE = """
@custom_rev(cube)
def cube_rev(x: float, dx: Out[float], seed: float):
    dx += 3 * x * x * seed
"""


def test_it_is_called_once_and_in_order_on_any_stack():
    m, a = compiled(CUBE), np.linspace(0, 1, 5000)
    assert m.total(a) == pytest.approx(np.sum(a**3)) and a.tolist() == SEEN
    assert m.nested(1000) == 1008


def test_its_exception_is_raised_as_itself():
    m = compiled(CUBE)
    with pytest.raises(KeyError, match="negative"):
        m.total(np.array([1.0, -1, 2]))
    assert SEEN == [1, -1] and m.cube(2) == 8


def test_it_needs_a_rule_for_a_derivative():
    with pytest.raises(adnb.CompileError, match="`cube` is an extern"):
        adnb.grad(compiled(CUBE).total)(np.ones(2))
    assert adnb.grad(compiled(CUBE + RULE).total)(np.array([1.0, 2])).tolist() == [3, 12]


def test_it_may_call_compiled_code():
    assert compiled('@extern(python="HERE.cube_again")\ndef f(x: float) -> float: ...').f(3) == 27


def test_it_gets_copies_of_arrays_and_fills_each_out():
    source = '@extern(python="HERE.total_and_sorted")\ndef f(a: Array[float], ordered: Out[Array[float]]) -> float: ...'
    f, a = compiled(source).f, np.array([3.0, 1, 2])
    assert f(a, a) == 6 and a.tolist() == [1, 2, 3] and SEEN[0].tolist() == [3, 1, 2]
    with pytest.raises(ValueError, match=r"returned the shape \(3,\) where \(2,\) is needed"):
        f(a, np.zeros(2))


def test_a_result_of_the_wrong_type_is_an_error():
    with pytest.raises(TypeError, match="returned float64 where int64 is needed"):
        compiled('@extern(python="HERE.cube")\ndef f(x: float) -> int: ...').f(1.5)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ('@extern(python="math")\ndef f(x: float) -> float: ...', "not the path of a Python function"),
        ('@extern(python="math.sin")\ndef f(x) -> float: ...', "each with its type"),
        ('@extern(python="numpy.ones")\ndef f(n: int) -> Array[float]: ...', "can only return numbers"),
    ],
)
def test_a_wrong_declaration_is_refused(header, message):
    with pytest.raises(adnb.CompileError, match=message):
        adnb.compile(header)


def test_a_loop_around_a_call_of_the_library_stays_on_the_calling_thread():
    def largest(stack):
        result = np.zeros(len(stack))
        for k in range(len(stack)):
            result[k] = np.linalg.eigvalsh(stack[k])[-1]
        return result

    stack = np.random.default_rng(0).normal(size=(2000, 3, 3))
    np.testing.assert_allclose(adnb.jit(largest)(stack), np.linalg.eigvalsh(stack)[:, -1])
