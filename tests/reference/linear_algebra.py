"""Linear algebra by the textbook's loops. Dual numbers differentiate the loops, so no rule for matrices is used."""

import functools
import math

import numpy

from . import duals
from .duals import primal
from .whole_arrays import from_grid, grid_of, view


def _inner(left, right):
    return functools.reduce(duals.add, map(duals.multiply, left, right), 0.0)


def _as_columns(grid):
    return grid if grid.ndim == 2 else grid[:, None]


def _square(matrix, right=None):
    grid = grid_of(matrix)
    if grid.shape[0] != grid.shape[1]:
        raise numpy.linalg.LinAlgError("the matrix is not square")
    if right is not None and len(right.cells) != len(grid):
        raise ValueError("the shapes do not fit")
    return grid


def _failed(shape, check):
    if check:
        raise numpy.linalg.LinAlgError("the factorisation failed")
    return from_grid(numpy.full(shape, math.nan, object))


def product(left, right):
    a, b = grid_of(left), grid_of(right)
    if a.shape[-1] != b.shape[0]:
        raise ValueError("the shapes do not fit")
    result = numpy.empty(a.shape[:-1] + b.shape[1:], object)
    for index in numpy.ndindex(result.shape):
        result[index] = _inner(a[index[: a.ndim - 1]], b.T[index[a.ndim - 1 :]])
    return from_grid(result)


def outer(left, right):
    return from_grid(numpy.frompyfunc(duals.multiply, 2, 1).outer(grid_of(left), grid_of(right)))


def diag(array):
    return from_grid(numpy.diag(grid_of(array)), array.element) if len(array.shape) == 1 else diagonal(array)


def diagonal(matrix):
    return view(matrix, numpy.diagonal)


def trace(matrix):
    return functools.reduce(duals.add, grid_of(matrix).diagonal(), 0.0)


def cholesky(matrix, check=True):
    a = _square(matrix)
    low = numpy.full(a.shape, 0.0, object)
    for i, j in zip(*numpy.tril_indices(len(a)), strict=True):
        rest = duals.subtract(a[i, j], _inner(low[i, :j], low[j, :j]))
        if i == j and primal(rest) <= 0:
            return _failed(a.shape, check)
        low[i, j] = duals.sqrt(rest) if i == j else duals.divide(rest, low[j, j])
    return from_grid(low)


def _substitute(triangle, right, lower):
    """Overwrites `right` with the solution."""
    step = 1 if lower else -1
    t, x = triangle[::step, ::step], _as_columns(right)[::step]
    for i, j in numpy.ndindex(x.shape):
        x[i, j] = duals.divide(duals.subtract(x[i, j], _inner(t[i, :i], x[:i, j])), t[i, i])
    return from_grid(right)


def solve_triangular(matrix, right, lower=False, check=True):
    t = _square(matrix, right)
    if any(primal(number) == 0 for number in t.diagonal()):
        return _failed(right.shape, check)
    return _substitute(t, grid_of(right), lower)


def _eliminate(a, right):
    """Makes `a` upper triangular, doing the same to `right`. Gives the sign of the swaps; 0 if `a` is singular."""
    sign = 1.0
    for k in range(len(a)):
        best = max(range(k, len(a)), key=lambda i: abs(primal(a[i, k])))
        if primal(a[best, k]) == 0:
            return 0.0
        sign *= 1 if best == k else -1
        for grid in (a, right):
            grid[[k, best]] = grid[[best, k]]
        for i in range(k + 1, len(a)):
            multiple = duals.divide(a[i, k], a[k, k])
            for grid in (a[:, k + 1 :], right):
                for j in range(grid.shape[1]):
                    grid[i, j] = duals.subtract(grid[i, j], duals.multiply(multiple, grid[k, j]))
    return sign


def solve(matrix, right, check=True):
    a, b = _square(matrix, right), grid_of(right)
    return _substitute(a, b, lower=False) if _eliminate(a, _as_columns(b)) else _failed(b.shape, check)


def logdet(matrix, check=True):
    a = _square(matrix)
    sign = _eliminate(a, a[:, :0])
    return duals.log(functools.reduce(duals.multiply, a.diagonal(), sign)) if sign else _failed((), check)


def inv(matrix):
    return solve(matrix, from_grid(numpy.eye(len(matrix.cells)).astype(object)))


def slogdet(matrix):
    a = _square(matrix)
    if not (sign := _eliminate(a, a[:, :0])):
        return 0.0, -math.inf
    determinant = functools.reduce(duals.multiply, a.diagonal(), sign)
    return float(numpy.sign(primal(determinant))), duals.log(duals.absolute(determinant))


def det(matrix):
    a = _square(matrix)
    sign = _eliminate(a, a[:, :0])
    return functools.reduce(duals.multiply, a.diagonal(), float(sign)) if sign else 0.0


FUNCTIONS = {
    f.__name__: f for f in (outer, diag, diagonal, trace, cholesky, solve_triangular, solve, inv, det, logdet, slogdet)
}
FUNCTIONS |= {"dot": product, "matmul": product}
