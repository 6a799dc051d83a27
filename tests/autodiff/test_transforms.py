"""The values of the transforms, against closed forms."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb

SOURCE = """
class P:
    mass: float
    at: Array[float, 2]
    count: int

def polar(v: Array[float]) -> Array[float]:
    return [v[0] * cos(v[1]), v[0] * sin(v[1]), v[0]]

def squares(m: Array[Array[float]], k: float, out: Out[Array[float]]) -> float:
    print("once")
    for i in range(len(m)):
        out[i] = k * m[i, 0] * m[i, 1]
    m[0, 0] = 0.0
    return k * k

def energy(ps: Array[P], g: float) -> float:
    e = 0.0
    for p in ps:
        e += g * p.mass * p.at[1] * p.count
    return e

def quadratic(x: Array[float], a: Array[Array[float]]) -> float:
    s = 0.0
    for i in range(len(x)):
        for j in range(len(x)):
            s += a[i, j] * x[i] * x[j]
    return exp(s)

def power(x: float, n: int) -> float:
    return 1.0 if n == 0 else x * power(x, n - 1)

def rows(r: Array[Array[float]]) -> float:
    s = 0.0
    for row in r:
        p = 1.0
        for x in row:
            p *= x
        s += p
    return s

def total(a: In[Array[float]]) -> float:
    return a[0] * a[1] + a[1] * a[1] * a[0]

d_total = rev_diff(total)

def ascend(a: Array[float]):
    d_total(a, a, 1.0)
"""


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


def test_jacobian_by_columns(m):
    r, t = 2.0, 0.3
    expected = [[math.cos(t), -r * math.sin(t)], [math.sin(t), r * math.cos(t)], [1, 0]]
    assert_allclose(adnb.jacobian(m.polar)([r, t]), expected)


def test_jacobian_by_rows_of_several_outputs_and_inputs(m, capsys):
    matrix, out = np.array([[1.0, 2.0], [3.0, 4.0]]), np.zeros(2)
    (result_m, result_k), (out_m, out_k) = adnb.jacobian(m.squares, wrt=(0, 1))(matrix, 5.0, out)
    assert_allclose(result_m, np.zeros((2, 2)))
    assert result_k == 10.0
    assert_allclose(out_m, [[[10, 5], [0, 0]], [[0, 0], [20, 15]]])
    assert_allclose(out_k, [2, 12])
    assert_allclose(out, [10, 60])
    assert matrix[0, 0] == 1.0
    assert capsys.readouterr().out == "once\n"


def test_vjp_and_jvp_take_out_parameters(m):
    matrix = np.array([[1.0, 2.0], [3.0, 4.0]])
    (value, out), gradient = adnb.vjp(m.squares, wrt="k")(matrix, 5.0, np.zeros(2), (1.0, np.array([1.0, 10.0])))
    assert (value, gradient, list(out)) == (25.0, 132.0, [10.0, 60.0])
    _, (slope, slopes) = adnb.jvp(m.squares, wrt="k")(matrix, 5.0, np.zeros(2), 1.0)
    assert (slope, list(slopes)) == (10.0, [2.0, 12.0])


def test_a_direction_of_the_wrong_shape_is_refused(m):
    with pytest.raises(ValueError, match=r"shaped like `v`.*\(3,\), not \(2,\)"):
        adnb.jvp(m.polar)([1.0, 2.0], [1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match=r"\(2,\), not \(3,\)"):
        adnb.vjp(m.polar)([1.0, 2.0], [1.0, 2.0])


def test_hessian_of_structs_is_in_the_order_of_flatten(m):
    ps = [m.P(2.0, [0.0, 3.0], 1), m.P(5.0, [0.0, 7.0], 2)]
    (pp, pg), (gp, gg) = adnb.hessian(m.energy, wrt=(0, 1))(ps, 10.0)
    expected = np.zeros((6, 6))
    expected[0, 2] = expected[2, 0] = 10.0
    expected[3, 5] = expected[5, 3] = 20.0
    assert_allclose(pp, expected)
    assert_allclose(pg, [3, 0, 2, 14, 0, 10])
    assert_allclose(gp, pg)
    assert gg == 0.0


@pytest.mark.parametrize("n", [0, 1, 3, 8, 17, 40])
def test_hessian_for_any_number_of_directions(m, n):
    random = np.random.default_rng(n)
    x, a = random.normal(size=n) / 4, random.normal(size=(n, n)) / 4
    both = a + a.T
    expected = np.exp(x @ a @ x) * (both + np.outer(both @ x, both @ x))
    assert_allclose(adnb.hessian(m.quadratic)(x, a), expected, atol=1e-12)


def test_fourth_order_through_recursion(m):
    derivative = m.power
    for _ in range(3):
        derivative = adnb.grad(derivative)
    assert adnb.jvp(derivative)(2.0, 6, 1.0) == (6 * 5 * 4 * 8.0, 6 * 5 * 4 * 3 * 4.0)


def test_ragged_rows(m):
    gradient = adnb.grad(m.rows)([[2.0, 3.0, 4.0], [5.0]])
    assert [list(row) for row in gradient] == [[12.0, 8.0, 6.0], [1.0]]
    assert_allclose(adnb.hessian(m.rows)([[2.0, 3.0], [5.0]]), [[0, 1, 0], [1, 0, 0], [0, 0, 0]])


def test_an_input_may_be_its_own_adjoint(m):
    a = np.array([2.0, 3.0])
    m.ascend(a)
    assert list(a) == [2.0 + 12.0, 3.0 + 14.0]


SCALAR_RULES = {
    "sin(x)": (math.cos, lambda x: -math.sin(x)),
    "tan(x)": (lambda x: math.cos(x) ** -2, lambda x: 2 * math.tan(x) / math.cos(x) ** 2),
    "asin(x) + 2 * acos(x)": (lambda x: -((1 - x * x) ** -0.5), lambda x: -x * (1 - x * x) ** -1.5),
    "atan(x) + atan2(x, 1.0)": (lambda x: 2 / (1 + x * x), lambda x: -4 * x / (1 + x * x) ** 2),
    "atan2(1.0, x)": (lambda x: -1 / (1 + x * x), lambda x: 2 * x / (1 + x * x) ** 2),
    "sinh(x) + cosh(x) + expm1(x)": (lambda x: 2 * math.exp(x), lambda x: 2 * math.exp(x)),
    "log1p(x) + log(x)": (lambda x: 1 / (1 + x) + 1 / x, lambda x: -1 / (1 + x) ** 2 - 1 / x**2),
    "erf(x)": (lambda x: 2 / math.pi**0.5 * math.exp(-x * x), lambda x: -4 * x / math.pi**0.5 * math.exp(-x * x)),
    "hypot(x, 2.0)": (lambda x: x / math.hypot(x, 2), lambda x: 4 / math.hypot(x, 2) ** 3),
    "x ** x": (lambda x: x**x * (math.log(x) + 1), lambda x: x**x * ((math.log(x) + 1) ** 2 + 1 / x)),
    "1.0 % x": (lambda x: -(1 // x), lambda x: 0.0),
}


@pytest.mark.parametrize("expression", SCALAR_RULES)
def test_scalar_rules_on_lanes_and_off(expression):
    source = f"def f(a: Array[float]) -> float:\n    s = 0.0\n    for x in a:\n        s += {expression}\n    return s"
    a = np.linspace(0.13, 0.87, 37)
    gradient, curvature = adnb.jvp(adnb.grad(adnb.compile(source).f))(a, np.ones(37))
    first, second = SCALAR_RULES[expression]
    assert_allclose(gradient, [first(x) for x in a], rtol=1e-12)
    assert_allclose(curvature, [second(x) for x in a], rtol=1e-11)


def test_derivatives_of_lgamma():
    from scipy.special import polygamma

    derivative = adnb.compile("def f(x: float) -> float:\n    return lgamma(x)").f
    for order in range(3):
        derivative = adnb.grad(derivative)
        for x in (0.01, 0.7, 3.0, 250.0, -0.3, -7.6):
            assert derivative(x) == pytest.approx(float(polygamma(order, x)), rel=1e-12)


@pytest.mark.parametrize(
    ("expression", "x", "first", "second"),
    [
        ("sin(x) ** 2", 0.0, 0.0, 2.0),
        ("abs(x) ** 2", 0.0, 0.0, 2.0),
        ("hypot(x, 0.0) ** 2", 0.0, 0.0, 2.0),
        ("abs(x) + hypot(x, 0.0)", 0.0, 0.0, 0.0),
        ("0.0 * sqrt(x)", 0.0, 0.0, 0.0),
        ("1 / (1 + exp(x))", 1000.0, 0.0, 0.0),
        ("pow(0.0, x)", 2.0, 0.0, 0.0),
        ("max(x, 2 * x) + 10 * min(3 * x, x)", 0.0, 21.5, 0.0),
    ],
)
def test_edges(expression, x, first, second):
    gradient = adnb.grad(f := adnb.compile(f"def f(x: float) -> float:\n    return {expression}").f)
    assert (gradient(x), adnb.jvp(f)(x, 1.0)[1]) == (first, first)
    assert (adnb.grad(gradient)(x), adnb.hessian(f)(x)) == (second, second)


def test_one_array_passed_twice():
    m = adnb.compile("""
def reads(a: In[Array[float]], b: In[Array[float]]) -> float:
    return a[0] * b[1]
def writes(a: Array[float], b: Array[float]) -> float:
    a[1] = a[0]
    return b[1]
d_reads = rev_diff(reads)
fwd_writes = fwd_diff(writes)
""")
    x, dx = np.array([2.0, 3.0]), np.zeros(2)
    assert list(adnb.grad(m.reads)(x, x)) == [3.0, 0.0]
    m.d_reads(x, dx, x, dx, 1.0)
    assert list(dx) == [3.0, 2.0]
    gradient = adnb.grad(m.writes)
    assert list(gradient(x, x.copy())) == [0.0, 0.0]
    with pytest.raises(ValueError, match="pass copies"):
        gradient(x, x)
    pairs = np.array([[2.0, 10.0], [3.0, 0.0]])
    assert m.fwd_writes(pairs, pairs).dval == 10.0


def test_a_member_of_the_wrong_shape_is_named_as_in_the_program():
    m = adnb.compile("""
class Bag:
    arr: Array[float]

def first(a: In[Bag]) -> float:
    return a.arr[0]

d_first = rev_diff(first)
""")
    bag, wrong = m.Bag(np.ones(2)), m.Bag(np.zeros(3))
    with pytest.raises(ValueError, match=r"adjoint of `a\.arr` must be shaped like `a\.arr`"):
        m.d_first(bag, wrong, 1.0)
    with pytest.raises(ValueError, match=r"direction must be shaped like `a\.arr`"):
        adnb.jvp(m.first)(bag, wrong)
