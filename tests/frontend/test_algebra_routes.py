"""Each routine gives the same numbers, NaNs, infinities or error as loops in the IR, in the runtime, and through BLAS.

The route depends on the size, so each is held to one textbook algorithm at sizes of its own.
"""

import itertools
from functools import cache

import numpy as np
import pytest

import adnb


def substitute(triangle, right, lower):
    if not np.diag(triangle).all():
        raise np.linalg.LinAlgError
    x = right.copy()
    for i in range(len(x)) if lower else reversed(range(len(x))):
        known = np.s_[:i] if lower else np.s_[i + 1 :]
        x[i] = (x[i] - (triangle[i, known, None] * x[known]).sum(0)) / triangle[i, i]
    return x


def cholesky(a, _):
    factor = np.zeros_like(a)
    for j in range(len(a)):
        column = a[j:, j] - (factor[j:, :j] * factor[j, :j]).sum(1)
        if column[0] <= 0:
            raise np.linalg.LinAlgError
        factor[j:, j] = column / np.sqrt(column[0])
        factor[j, j] = np.sqrt(column[0])
    return factor


def eliminate(a, right):
    """The upper factor, the right-hand side that goes with it, and the sign of the row swaps."""
    m, sign = np.hstack([a, right]), 1
    for k in range(len(a)):
        sizes = np.abs(m[k:, k])
        if best := 0 if np.isnan(sizes[0]) else np.nanargmax(sizes):
            m[[k, k + best]], sign = m[[k + best, k]], -sign
        if m[k, k] == 0:
            raise np.linalg.LinAlgError
        m[k + 1 :, k + 1 :] -= m[k + 1 :, k, None] / m[k, k] * m[k, k + 1 :]
    return m[:, : len(a)], m[:, len(a) :], sign


def slogdet(a, right):
    try:
        upper, _, sign = eliminate(a, right)
    except np.linalg.LinAlgError:
        return [[0, -np.inf]]
    return [[sign * np.sign(np.diag(upper)).prod(), np.log(np.abs(np.diag(upper))).sum()]]


ROUTINES = {
    "a @ b": lambda a, b: (a[:, :, None] * b).sum(1),
    "cholesky(a)": cholesky,
    "solve_triangular(a, b, lower=True)": lambda a, b: substitute(a, b, True),
    "solve_triangular(a, b)": lambda a, b: substitute(a, b, False),
    "solve(a, b)": lambda a, b: substitute(*eliminate(a, b)[:2], False),
    "[[slogdet(a)[0], slogdet(a)[1]]]": slogdet,
}


@cache
def compiled(dtype, fixed):
    """Lengths that are small constants make the compiler write the loops itself."""
    matrix = f"Array[Array[{dtype}, 3], 3]" if fixed else f"Array[Array[{dtype}]]"
    lines = [f"def f(which: int, a: {matrix}, b: {matrix}) -> Array[Array[{dtype}]]:"]
    lines += [f"    if which == {k}: return {code}" for k, code in enumerate(ROUTINES)]
    return adnb.compile("\n".join([*lines, "    return b"])).f


def problems(order, columns, dtype):
    """Dense and diagonal ones, each also with one special number, a row of zeros or a negative diagonal."""
    random = np.random.default_rng(0)
    noise, right = random.uniform(-1, 1, (order, order)), random.uniform(-1, 1, (order, columns))
    dense = noise + noise.T + 3 * order * np.eye(order)
    middle, corners = order // 2, [(0, 0), (-1, 0)]
    places = [*corners, (0, -1), (-1, -1), (middle, middle), (middle, slice(None))]
    changes = [(0, (-1, -1), -order), *itertools.product([0], places, [np.nan, np.inf, 0])]
    changes += itertools.product([1], corners, [np.nan, np.inf])
    for a, b in [(dense, right), (np.diag(np.diag(dense)), np.eye(order, columns))]:
        yield "unchanged", a.astype(dtype), b.astype(dtype)
        for side, place, number in changes if order else ():
            pair = [a.astype(dtype), b.astype(dtype)]
            pair[side][place] = number
            yield f"{'ab'[side]}[{place}] = {number}", *pair


def outcome(function, *arguments):
    try:
        with np.errstate(all="ignore"):
            return np.array(function(*arguments))
    except np.linalg.LinAlgError:
        return None


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("order", "columns", "fixed"), [(3, 3, True), (0, 0, False), (3, 3, False), (36, 1, False), (36, 9, False)]
)
def test_routes_agree(order, columns, fixed, dtype):
    f, wrong = compiled(dtype, fixed), []
    for name, a, b in problems(order, columns, dtype):
        for which, (code, textbook) in enumerate(ROUTINES.items()):
            found, expected = outcome(f, which, a, b), outcome(textbook, a, b)
            if found is None or expected is None:
                agree = found is expected
            else:
                agree = np.allclose(found, expected, 1e-3, 1e-4, equal_nan=True)
            wrong += [(code, name)] * (not agree)
    assert not wrong
