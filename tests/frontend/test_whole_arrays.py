"""Arithmetic, broadcasting and reductions on whole arrays, and the loops that they become."""

import numpy as np
import pytest

import adnb
from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.operations import Alloc, Apart, If, Loop, walk
from adnb.compiler.ir.values import Const
from adnb.compiler.optimise.loops.broadcast_versioning import version_broadcasts
from tests.frontend.against_numpy import same_as_numpy, same_gradient, source
from tests.frontend.lowering import lowered

random = np.random.default_rng(1).normal


def arguments(a: int, b: int, m: tuple[int, int]) -> dict:
    floats = {"a": random(size=a), "b": random(size=b), "m": random(size=m), "t": random(size=(2, *m))}
    ints = (random(size=a) * 9).astype(np.int64)
    return floats | {"x": 0.7, "n": ints, "h": floats["a"].astype(np.float32), "k": ints.astype(np.int32)}


ARGUMENTS = arguments(5, 5, (3, 5))
OTHERS = [
    arguments(*shapes)
    for shapes in [(1, 4, (3, 4)), (4, 1, (1, 4)), (4, 4, (2, 1)), (0, 1, (2, 0)), (3, 3, (0, 3)), (3, 4, (2, 5))]
] + [arguments(67, 67, (35, 67))]

SMOOTH = [
    "(a - b) * x / (2 + b**2) - -a",
    "exp(-m * a) + np.sqrt(abs(b)) ** x + np.arctan2(a, 2) + np.hypot(m, a) + 2**a",
    "m * (a + 1)[None, :] - tanh(a * b) + t",
    "a[:, None] * b - outer(a, b) ** 2",
    "where((a > 0) & ~(b > 1) | (a < -1), a, 2 * b) + clip(a, -0.5, b) + maximum(a, b) - np.minimum(m, 0)",
    "sum((a - b) ** 2) + mean(m * a) + a.sum() + np.prod(a)",
    "np.diff(m * a)[:, :1] + np.diff(t, axis=1).sum() + np.diff(np.diff(a)).sum()",
    "a / sum(a) + a[0] * np.pi",
    "sum(m * a, axis=0) + m.mean(0) + t.sum(axis=(0, 1)) + np.prod(m, 0)",
    "np.sum(m, -1) + mean(t, axis=(0, 2))",
    "e = exp(m - m.max(axis=1, keepdims=True)); e / e.sum(axis=-1, keepdims=True)",
    "max(a) - np.min(m * b) + t.min(axis=1) + np.amax(m, 0) + t.max(keepdims=True)",
    "norm(a - b) + np.linalg.norm(m) + norm(m, axis=0) + norm(a, 1) + norm(a, np.inf) + norm(m, 'fro')",
    "a += b; a *= a; m -= a; m /= 2; m",
    "for _ in range(3):\n    a = a + x * sin(a * b)\na",
]
TYPED = [
    "n + 1, n * n, n / 2, n // 3, n % 4, n * 0.5, n**2, -n, ~n, n & 6, n << 1, abs(n), sqrt(abs(n))",
    "h * 2.0, h + a, h * n, h * k, k + 1, k + n, k / 3, exp(h), h * (a > 0), h.sum(), h.mean(), where(n, h, 0)",
    "a > b, a == a, np.isnan(log(a)), np.isfinite(a), (a > 0) + (b > 0), (a > 0) * (b > 0), (a > 0) ^ True",
    "sum(a > 0), (m > 0).sum(0), k.sum(), n.mean(), (a > 0).any(), np.all(m > -1, axis=0), np.floor(a)",
    "n.min(), k.max(), (m > 0).max(axis=1), max(n[:, None] * n, axis=0)",
    "a.astype(int), n.astype(np.float32), np.array(n, dtype=float), a.astype(bool), a.clip(0, None), np.copy(a)",
    "h += a; n *= 2; n[:] = a * 3; h, n",
    "v = np.array([1.0, 2.0, 3.0]); w = np.array([[1], [2]]); v * w + x, sum(v * v), v - [1, 2, 3]",
]


@pytest.mark.parametrize("body", SMOOTH + TYPED)
def test_same_as_numpy(body):
    same_as_numpy(body, ARGUMENTS, *OTHERS)


@pytest.mark.parametrize("body", SMOOTH)
def test_gradient(body):
    same_gradient(body, ARGUMENTS)


def test_gradient_of_a_length_that_is_one_at_run_time():
    same_gradient("m[:] = m * b + a; sum(a * b) + m", OTHERS[0])


@pytest.mark.parametrize(
    "body", ["(a + 1) * bump(a)", "a * bump(a)", "2 * a + (b + bump(a))", "b[int(bump(a)) - 2 :] = a * 2; b"]
)
def test_an_operand_is_read_when_python_reads_it(body):
    same_as_numpy(body, ARGUMENTS, helpers="def bump(v: Array[float]) -> float:\n    v += 1\n    return 2.0\n")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("m + a", r"shapes \(2, 5\) and \(3,\) cannot be broadcast"),
        ("m[:] = a; m", r"shape \(3,\) into one of shape \(2, 5\)"),
        ("m + max(a[3:])", r"`max` of no elements: the array has shape \(0,\)"),
    ],
)
def test_a_mistake_shows_the_shapes(body, message):
    given = {"a": np.ones(3), "m": np.ones((2, 5))}
    with pytest.raises(ValueError, match=message):
        adnb.compile(source(body, given, "Array[Array[float]]")).f(**given)


def derivative(expression: str, at: list[float], transform: str = "grad") -> list:
    return adnb.compile(source(expression, {"a": at}, "float") + f"g = {transform}(f)").g(at).tolist()


def test_norm_has_slope_zero_at_zero():
    assert derivative("norm(a)", [0.0, 0.0]) == [0, 0]


@pytest.mark.parametrize("square", ["norm(a) ** 2", "r = norm(a); r * r", "sum(norm(a[None], axis=1) ** 2.0)"])
def test_the_square_of_a_norm_is_smooth(square):
    assert derivative(square, [0.0, 0.0], "hessian") == [[2, 0], [0, 2]]


def test_the_square_of_a_norm_that_a_helper_takes_is_smooth():
    m = adnb.compile("""
def distance(a: Array[float], b: Array[float]) -> float:
    return norm(a - b)

def energy(a: Array[float], b: Array[float]) -> float:
    return distance(a, b) ** 2
""")
    assert adnb.hessian(m.energy)([1.0, 2.0], [1.0, 2.0]).tolist() == [[2, 0], [0, 2]]


@pytest.mark.parametrize("length", [3, 300])
@pytest.mark.parametrize("extreme", ["max(a)", "min(a)", "max(a[:, None], axis=0)[0]"])
def test_a_tie_goes_to_the_first(extreme, length):
    assert derivative(extreme, [1.0] * length) == [1] + [0] * (length - 1)


def test_a_written_maximum_over_rows_keeps_its_first_winner_but_a_floor_in_place_splits():
    module = adnb.compile("""
def over_rows(a: Array[Array[float]]) -> float:
    m = zeros(a.shape[1]) - 9
    for i in range(len(a)):
        for j in range(len(m)):
            m[j] = max(m[j], a[i, j])
    return sum(m)

def floored(a: Array[float]) -> float:
    b = a.copy()
    for i in range(len(b)):
        b[i] = max(b[i], 0.0)
    return sum(b)
""")
    assert adnb.grad(module.over_rows)(np.ones((3, 1))).tolist() == [[1], [0], [0]]
    assert adnb.grad(module.floored)(np.zeros(2)).tolist() == [0.5, 0.5]


def test_a_result_takes_the_width_that_is_declared():
    f = adnb.compile("def f(a: Array[float32], x: float) -> Array[float32]:\n    return a * x").f
    assert f(np.ones(2, np.float32), 0.5).dtype == np.float32


@pytest.mark.parametrize("made", ["zeros(n)", "ones(n, 2)", "eye(n)"])
def test_an_unused_allocation_still_fails(made):
    f = adnb.compile(f"def f(n: int) -> int:\n    return len({made})").f
    assert f(3) == 3
    with pytest.raises(MemoryError):
        f(2**50)


def operations(body: str, kind: type, vector: str = "Array[float]") -> list:
    text = f"def f(a: {vector}, b: {vector}, m: Array[Array[float]]):\n    {body}"
    (function,) = lowered(text).values()
    return [op for op in walk(function.body) if isinstance(op, kind)]


@pytest.mark.parametrize("body", ["sum((a - b) ** 2)", "norm(a - b)", "(a + b) @ exp(a)", "a *= a + 1", "m[0] -= m[1]"])
def test_no_temporary_is_made(body):
    assert not operations(body, Alloc) and not operations(body, Apart)


def test_a_stencil_of_one_array_is_one_loop():
    body = "c = a[1:-1] + 0.1 * (a[2:] - a[:-2])"
    assert len(operations(body, Loop)) == 1 and not operations(body, If)


def test_an_operand_that_is_broadcast_is_worked_out_once():
    assert len(operations("sum(m * exp(a))", Alloc)) == 1


def test_sized_arrays_have_constant_loops():
    (loop,) = operations("c = a[::-1] * b + 1", Loop, "Array[float, 3]")
    assert isinstance(loop.limit, Const)


def test_a_long_sum_of_arrays_compiles():
    assert len(operations("c = " + " + ".join(["a"] * 2000), Loop)) < 40


@pytest.mark.parametrize(
    "body, rare",
    [("sum(a * b)", True), ("a[:] = 2 * b; 0", True), ("sum(m * t)", False), ("m[1:] -= m[0]; 0", False)],
)
def test_the_second_nest_is_rare_unless_programs_rely_on_it(body, rare):
    (function,) = lowered(source(body, ARGUMENTS, "float")).values()
    function = version_broadcasts(Context(function, target=None, summaries=None, aliased=False, final=True))
    assert any(isinstance(op, Loop) and op.role == "rare" for op in walk(function.body)) == rare
