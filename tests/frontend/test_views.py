"""Slices, transposes and reshapes, as values, targets and arguments."""

import itertools

import numpy as np
import pytest

import adnb
from tests.frontend.against_numpy import same_as_numpy, same_gradient

random = np.random.default_rng(0).normal
ARGUMENTS = {"a": random(size=7), "m": random(size=(4, 6)), "t": random(size=(2, 3, 4)), "i": 1, "j": 3}
OTHERS = [
    {"a": random(size=n), "m": random(size=(n, n + 2)), "t": random(size=(n, 1, 2)), "i": i, "j": j}
    for n, i, j in [(0, 0, 0), (1, 0, 1), (2, 1, 0), (3, 9, 2), (40, 2, 33)]
]

READS = [
    "a[1:], a[:-1], a[2:-2], a[-3:], a[:3], a[5:2], a[-2:-5], a[:], a[100:], a[-100:100], a[None:2]",
    "a[::2], a[1::3], a[::-1], a[-2::-2], a[5:1:-1], a[:-9:-1], a[i:j], a[-j:], a[i:][1:][::-1]",
    "m[:, j], m[:, -1], m[i, 1:], m[1:, ::2], m[::-1, i:j], m[-1, ::-1]",
    "m.T, t.T, a.T, m.T[i], t.transpose(1, 0, 2), np.transpose(t, (2, 0, -2)), m.transpose()",
    "a[:, None], a[None], m[:, np.newaxis, 1:], t[..., 0], t[None, ..., None], t[:, 0, ...], m[None, :, 0]",
    "m.reshape(-1), m.T.reshape(-1), m.ravel(), t.reshape(-1, 2), np.reshape(m, (m.shape[1], len(m))), t.flatten()",
    "a.reshape(i, -1)",
    "m[:, ::2].reshape(2, j, 2)",
    "rows, columns = m[1:].shape; rows, columns, m.T.size, m[None].ndim, len(a[::3])",
]
WRITES = [
    "a[1:] = a[:-1]; a[:-2] = a[2:]; a[::-1] = a; a",
    "a[1:-1] += 0.5 * (a[2:] - a[:-2]); a[::2] = 1.5; a[i:j] *= 2; a",
    "m[:, 0] = m[:, 1]; m[i] -= 2 * m[0]; m[1:, 1:] = m[:-1, :-1]; m",
    "s = m[:3, :3]; s[:] = s.T; s[:, 0] = s[1]; s += s[0]; m",
    "m[:] = m[0, ::-1]; m[...] *= m[:, :1]; m",
    "m[1:] = a[:6]; m",
    "v = m.reshape(-1); v[::5] = 0; w = m.T; w[1, 0] = 7; m.T.reshape(-1)[1] = 9; m.flatten()[2] = 3; m",
    "m[:, 0].ravel()[0] = 1; m[:, ::2].ravel()[0] = 2; a[::-1].ravel()[0] = 3; np.ravel(m.T)[0] = 4; m * a[-1]",
    "m.ravel()[0] = 1; m[i].ravel()[1] = 2; a[:1:2].ravel()[0] = 3; t[1:].T.T.ravel()[:] = 4; m * a[0] + t.sum()",
    "v = m[:, 1].ravel(); w = m[0].ravel(); m[0, 1] = 5; v[0] * w",
    "b = a; b += 1; a[0:2], a[2:4] = a[2:4], a[0:2]; a",
    "b = zeros(len(a)); b[:] = a; c = b if i > 0 else a; b[1:] = c[:-1]; b",
    "for row in m[1:]:\n    row /= row[0]\nm",
]


@pytest.mark.parametrize("body", READS + WRITES)
def test_same_as_numpy(body):
    same_as_numpy(body, ARGUMENTS, *OTHERS)


@pytest.mark.parametrize("body", [*WRITES, "m.T.reshape(-1)[::-3] * a[i:][2]", "t[:, ::-2, 1].T.ravel() * m[:, j]"])
def test_gradient(body):
    same_gradient(body, ARGUMENTS)


def test_bounds_clamp_as_in_python():
    bounds = [-(2**63), -9, -5, -1, 0, 2, 5, 9, 2**63 - 1]
    cases = itertools.product(bounds, bounds, [-(2**63), -2, -1, 0, 1, 3, 2**63 - 1])
    arguments = [{"a": np.arange(5.0), "i": i, "j": j, "k": k} for i, j, k in cases]
    same_as_numpy("a[i:j:k].copy(), a[i::k].copy(), a[:j:k].copy(), a[i:j].copy()", *arguments)


def test_a_view_is_an_argument():
    helpers = "def bump(v: Array[float], w: Array[float]):\n    v[:] = v + 2 * w\n"
    same_as_numpy("bump(m[:, 0], m[:, 1]); bump(a[1:], a[:-1]); bump(a, a); a", ARGUMENTS, *OTHERS, helpers=helpers)


def test_views_of_structs():
    module = adnb.compile("""
class P:
    x: float
    v: Array[float, 2]

def f(n: int) -> tuple[float, float, float, float]:
    ps = zeros(n, dtype=P)
    for i in range(n):
        ps[i] = P(i, [10 * i, 100 * i])
    ps[1:] = ps[:-1]
    grid = ps.reshape(2, -1).T
    grid[0, 1].v *= 2
    p = ps[::-1][0]
    p.v = p.v[::-1]
    q = ps[0]
    p.v, q.v = q.v, p.v
    return ps[3].v[1], grid[:, 1][2].x, q.v[0], q.v[1]
""")
    assert module.f(6) == (400, 4, 400, 40)


def test_ragged_rows_can_be_sliced_one_by_one():
    f = adnb.compile("def f(a: Array[Array[float]]) -> float:\n    a[1:][0][:] *= 2\n    return sum(a[::-1][0, 1:])").f
    assert f([[1.0], [2.0, 3.0, 4.0]]) == 14


def test_a_shape_cannot_wrap_around_to_fit():
    f = adnb.compile("def f(a: Array[float], n: int, m: int) -> float:\n    return a.reshape(n, m)[1, 1]").f
    with pytest.raises(ValueError, match=r"shape \(4,\) to \(4611686018427387905, 4\)"):
        f(np.ones(4), 2**62 + 1, 4)


@pytest.mark.parametrize("index", ["a[-3]", "a[None, :][:, -3][0]"])
def test_a_literal_index_is_not_told_to_wrap_around(index):
    f = adnb.compile(f"def f(a: Array[float]) -> float:\n    return {index}").f
    with pytest.raises(IndexError, match=r"index -3 is out of range .* has length 2$"):
        f([1.0, 2.0])


def test_ravel_in_helpers_and_of_interleaved_leaves():
    m = adnb.compile("""
class P:
    at: Array[float, 2]
    mass: float

def put(v: Array[float], x: float):
    v.ravel()[0] = x

def row_and_column(x: In[float], w: Out[Array[Array[float]]]):
    put(w[1], x)
    put(w[:, 0], x)

def of_structs(ps: Array[Array[P]]):
    ps.ravel()[1].mass = 1.0
    ps[:, 0].ravel()[0].mass = 2.0

d_row_and_column = fwd_diff(row_and_column)
""")
    w, dual, ps = np.zeros((2, 2)), np.zeros((2, 2), m._dfloat.dtype), np.zeros((2, 2), m.P.dtype)
    m.row_and_column(3.0, w)
    m.d_row_and_column(m._dfloat(3.0, 1.0), dual)
    m.of_structs(ps)
    assert w.tolist() == dual["val"].tolist() == (3 * dual["dval"]).tolist() == [[0, 0], [3, 0]]
    assert ps["mass"].tolist() == [[0, 1], [0, 0]]


def test_ravel_of_a_strided_view_copies_by_any_route():
    m = adnb.compile("""
class P:
    at: Array[float, 2]
    to: Array[float, 2]

def deep(v: Array[float], n: int):
    if n > 0:
        deep(v, n - 1)
    else:
        v.ravel()[0] += 1.0

def numbers(a: Array[float], step: int):
    a[::step].reshape(2, -1).ravel()[0] += 1.0
    v = a[::step] if a[1] == 0 else a
    v.ravel()[0] += 1.0
    for _ in range(3):
        v = v[::step]
    a[: 8 // step].ravel()[1] = v[0]
    deep(a[::step], 2)

def structs(ps: Array[P], step: int) -> float:
    own = ps.copy()
    for k in range(2):
        v = ps[::step] if k else own[::step]
        v.ravel()[0].to[1] = 1.0
    return own[0].to[1]
""")
    for step in (1, 2):
        a, ps = np.zeros(8), np.zeros(4, m.P.dtype)
        m.numbers(a, step)
        assert a[0] == 3 * (step == 1) and m.structs(ps, step) == ps["to"][0, 1] == (step == 1)
