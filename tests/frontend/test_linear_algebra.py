"""Products, factorisations and solves mean what they mean in NumPy and SciPy."""

import numpy as np
import pytest

import adnb
from tests.frontend.against_numpy import same_as_numpy, same_gradient, source
from tests.optimise.agreement import assert_agrees, wave

random = np.random.default_rng(2).normal


def arguments(n: int, columns: int, length: int) -> dict:
    # Not symmetric, so that reading the wrong triangle shows.
    square = random(size=(n, n)) + (3 + 2 * n) * np.eye(n)
    matrix = random(size=(length, columns))
    others = {"h": square.astype(np.float32), "n": (3 * square).astype(np.int64)}
    return {"s": square, "m": matrix, "a": random(size=length), "b": random(size=columns)} | others


ARGUMENTS = arguments(4, 3, 4)
OTHERS = [arguments(1, 1, 1), arguments(3, 2, 5), arguments(3, 2, 1), arguments(40, 17, 40)]

SMOOTH = [
    "s @ m",
    "m @ b + s.T @ a + a @ s + dot(s, a) + s.dot(a) + np.matmul(s, a)",
    "a @ a + (a + 1).dot(s[:, 0]) + dot(2.0, a)",
    "s @= s; m[::-1].T @ (s + 1)[:, ::2]",
    "outer(a, b) + trace(s) + diag(m.T)[0] + diag(a) @ m + s.diagonal()[:, None]",
    "cholesky(s) + 2 * np.linalg.cholesky(s.T, upper=True)",
    "scipy.linalg.cholesky(s) + 2 * scipy.linalg.cholesky(s, lower=True)",
    "solve_triangular(s, m) + scipy.linalg.solve_triangular(s, a, lower=True)[:, None]",
    "solve_triangular(s, a, trans='T', lower=True) + solve_triangular(s, a, 1, check_finite=False)",
    "cho_solve((cholesky(s), True), m) + cho_solve((s, False), a)[:, None]",
    "solve(s, m) + np.linalg.solve(s.T, a)[:, None] + inv(s) @ m",
    "sign, size = np.linalg.slogdet(s[::-1]); logdet(s) + sign * size",
]
TYPED = ["n @ n, n @ n[0], n[0] @ n, n[0] @ n[0], trace(n), diag(n[0])", "h @ h, h @ s, n @ h, inv(n), solve(h, h[0])"]


@pytest.mark.parametrize("body", SMOOTH + TYPED)
def test_same_as_numpy(body):
    same_as_numpy(body, ARGUMENTS, *OTHERS)


@pytest.mark.parametrize("body", SMOOTH)
def test_gradient(body):
    same_gradient(body, ARGUMENTS)


def run(body: str, matrix: list, result: str = "float"):
    return adnb.compile(source(body, {"s": matrix}, result)).f(np.array(matrix))


@pytest.mark.parametrize(
    "call", ["cholesky(s{})[0, 0]", "solve(s, s[0]{})[0]", "solve_triangular(s, s, lower=True{})[0, 0]", "logdet(s{})"]
)
def test_a_failure_raises_or_gives_nan(call):
    singular = [[1.0, 0.0], [0.0, 0.0]]
    with pytest.raises(np.linalg.LinAlgError):
        run(call.format(""), singular)
    assert np.isnan(run(call.format(", check=False"), singular))


@pytest.mark.parametrize("write", ["diag(m)[0] = 1", "m.diagonal()[:] += 1", "d = diag(m)[1:]; d[0] = 1"])
def test_a_write_to_a_diagonal_is_refused_and_not_lost(write):
    with pytest.raises(adnb.CompileError, match="can only be read"):
        adnb.compile(f"def f(m: Array[Array[float]]):\n    {write}")


def test_determinants_that_have_no_logarithm():
    assert np.isnan(run("logdet(s)", [[0.0, 1.0], [1.0, 0.0]]))
    assert run("slogdet(s)", [[1.0, 1.0], [1.0, 1.0]], "tuple[float, float]") == (0, -np.inf)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("(s @ s)[0, 0]", r"\(1, 2\) and \(1, 2\) do not fit"),
        ("s[0] @ s[:, 0]", r"\(2,\) and \(1,\) do not fit"),
        ("logdet(s)", r"square, but has shape \(1, 2\)"),
    ],
)
def test_a_mistake_shows_the_shapes(body, message):
    with pytest.raises(ValueError, match=message):
        run(body, [[1.0, 2.0]])


@pytest.mark.parametrize(
    ("line", "function", "corner"),
    [
        ("import scipy.linalg", "scipy.linalg.cholesky", 1),
        ("from scipy.linalg import cholesky", "cholesky", 1),
        ("from scipy import linalg", "linalg.cholesky", 1),
        ("import numpy.linalg as la", "la.cholesky", 0),
        ("from numpy.linalg import cholesky as factor", "factor", 0),
    ],
)
def test_an_import_decides_whose_cholesky_it_is(line, function, corner):
    matrix = np.array([[4.0, 2.0], [2.0, 5.0]])
    assert adnb.compile(f"{line}\n" + source(f"{function}(s)[0, 1]", {"s": matrix}, "float")).f(matrix) == corner


def test_a_diagonal_follows_its_matrix():
    body = """
d = diag(m[::-1, 1::2]) if k else diag(m)
e = m.T[1:].diagonal()[::-1]
m[:] = m * m
d[1] * e[0] + d[:3] @ e[:3] + sum(m[:3, :3] @ e[:3]) + sum(diag(outer(e, e)[:, ::2]))
"""
    assert_agrees(body, {"m": wave(4, 6), "k": 0}, {"m": wave(4, 6), "k": 1})
