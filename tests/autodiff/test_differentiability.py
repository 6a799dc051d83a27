"""The differentiability check, and the user's own rules."""

import math
import warnings

import numpy as np
import pytest

import adnb

EXTERN = """\
@extern("m")
def j0(x: float) -> float: ...
"""
FORWARD_ONLY = """\
def half(x: float) -> float:
    return floor(x)
@custom_fwd(half)
def rule(x: Diff[float]) -> Diff[float]:
    return make__dfloat(floor(x.val), 0.5 * x.dval)
def f(x: float) -> float:
    return half(x) * x
"""


def test_a_lost_derivative_names_the_call_and_its_path():
    source = EXTERN + "def f(x: float) -> float:\n    y = 2.0 * x\n    z = j0(y)\n    return z * z\n"
    with pytest.raises(adnb.CompileError) as error:
        adnb.grad(adnb.compile(source).f)
    assert error.value.lineno == 5
    assert all(text in str(error.value) for text in ("y = 2.0 * x", "return z * z", "stop_gradient"))


@pytest.mark.parametrize(
    "use", ["j0(stop_gradient(x))", "stop_gradient(j0(x))", "j0(k)", "1.0 if j0(x) > 0.0 else 0.0"]
)
def test_an_extern_is_fine_where_no_derivative_passes(use):
    m = adnb.compile(EXTERN + f"def f(x: float, k: float) -> float:\n    return x * ({use})\n")
    assert adnb.grad(m.f)(0.0, 0.0) == adnb.jvp(m.f)(0.0, 0.0, 1.0)[1] == 1.0


def test_a_rule_serves_its_own_mode_only():
    m = adnb.compile(FORWARD_ONLY)
    assert adnb.jvp(m.f)(2.5, 1.0) == (5.0, 3.25)
    assert adnb.jacobian(m.f)(2.5) == 3.25
    with pytest.raises(adnb.CompileError, match="forward mode only") as error:
        adnb.grad(m.f)
    assert error.value.lineno == 7


def test_an_extern_with_rules_has_second_derivatives():
    m = adnb.compile("""
@extern("m")
def cbrt(x: float) -> float: ...
@custom_rev(cbrt)
def rule(x: In[float], dx: Out[float], seed: In[float]):
    dx += seed * cbrt(x) / (3.0 * x)
""")
    assert adnb.grad(adnb.grad(m.cbrt))(8.0) == pytest.approx(-2 / 9 / 32)


def test_a_rule_leaves_the_adjoints_of_unwritten_cells_alone():
    m = adnb.compile("""
def first(a: In[Array[float]], out: Out[Array[float]]):
    out[0] = a[0] * a[0]
@custom_rev(first)
def rule(a: In[Array[float]], da: Out[Array[float]], dout: In[Array[float]]):
    da[0] += 100.0 * a[0] * dout[0]
def f(a: Array[float]) -> float:
    b = a.copy()
    first(a, b)
    a[0] = 0.0
    return b[0] + 3.0 * b[1]
""")
    assert list(adnb.grad(m.f)(np.array([2.0, 5.0]))) == [200.0, 3.0]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            "def f(a: In[Array[float]]) -> float:\n    a[0] = 1.0\n    return a[1]\n"
            "@custom_rev(f)\ndef rule(a: In[Array[float]], da: Out[Array[float]], seed: In[float]):\n    pass\n",
            "writes its input `a`",
        ),
        (
            "def f(x: In[float], y: Out[float]):\n    y += x\n"
            "@custom_rev(f)\ndef rule(x: In[float], dx: Out[float], dy: In[float]):\n    pass\n",
            "reads its output `y`",
        ),
        ("def f(x: In[float], y: Out[float]) -> float:\n    return x * y\nd = rev_diff(f)\n", "make `y` an `In`"),
        ("def f(x: float) -> float:\n    return x * g(x)\ng = grad(f)\n", "own derivative"),
    ],
)
def test_refusals(source, words):
    with pytest.raises(adnb.CompileError, match=words):
        adnb.compile(source)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def f(x: In[float]) -> float:\n    n: int = 2.0 * x\n    return x * n\nd = rev_diff(f)", "truncated"),
        ("def f(x: In[float]) -> float:\n    n: int = 2.0 * x\n    return x * n\nd = fwd_diff(f)", "truncated"),
        ("def f(n: In[int]) -> float:\n    return 2.0\nd = rev_diff(f)", "no float input"),
        ("def f(x: In[float]) -> int:\n    return 2\nd = fwd_diff(f)", "no float output"),
        ("def f(x: float, y: float) -> float:\n    return y if x > 0.0 else -y\nd = grad(f)", "cannot influence"),
    ],
)
def test_warnings(source, words):
    with pytest.warns(adnb.DerivativeWarning, match=words):
        adnb.compile(source)


def test_an_explicit_truncation_is_meant():
    with warnings.catch_warnings(action="error"):
        m = adnb.compile("def f(x: float) -> float:\n    return x * int(2.0 * x)\nd = grad(f)")
    assert m.d(math.pi) == 6.0


def test_a_rule_takes_overlapping_arguments_only_if_that_changes_nothing():
    m = adnb.compile("""
def square(a: In[Array[float]], back: In[int], out: Out[Array[float]]):
    for i in range(back, len(a)):
        out[i] = a[i - back] * a[i - back]
@custom_rev(square)
def rule(a: In[Array[float]], da: Out[Array[float]], back: In[int], dback: Out[int], dout: In[Array[float]]):
    for i in range(back, len(a)):
        da[i - back] += 2.0 * a[i - back] * dout[i]
def f(a: Array[float], back: int) -> float:
    square(a, back, a)
    return a[2]
""")
    assert list(adnb.grad(m.f)(np.array([2.0, 3.0, 5.0]), 0)) == [0.0, 0.0, 10.0]
    with pytest.raises(ValueError, match="arguments overlap"):
        adnb.grad(m.f)(np.array([2.0, 3.0, 5.0]), 1)


def test_a_rule_may_return_its_argument_only_if_that_stays_as_it_is():
    source = """
def same(a: In[Array[float]]) -> Array[float]:
    return {}
@custom_rev(same)
def rule(a: In[Array[float]], da: Out[Array[float]], seed: In[Array[float]]):
    da[0] += 10.0 * seed[0]
def f(a: Array[float]) -> float:
    b = same(a)
    {}
    return a[0] + b[0]
"""
    assert list(adnb.grad(adnb.compile(source.format("a", "pass")).f)([2.0])) == [11.0]
    assert list(adnb.grad(adnb.compile(source.format("a.copy()", "b[0] *= 3.0")).f)([2.0])) == [31.0]
    with pytest.raises(adnb.CompileError, match="may return its argument"):
        adnb.grad(adnb.compile(source.format("a", "b[0] *= 3.0")).f)
