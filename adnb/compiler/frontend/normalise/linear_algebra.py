"""Linear algebra: the checks of shapes and of success around the routines of `ir.algebra`."""

from __future__ import annotations

import math
from collections.abc import Callable

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.normalise import arrays, fusion, reductions, views
from adnb.compiler.frontend.normalise.determinants import LARGEST_SMALL, small_determinant
from adnb.compiler.frontend.normalise.frame import Leaves
from adnb.compiler.frontend.normalise.fusion import Lazy
from adnb.compiler.ir import algebra
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.values import TRUE, Value
from adnb.language.types import Scalar

_SINGULAR = "the matrix is singular"


def product(b: Builder, left: Lazy, right: Lazy) -> Value:
    element, fits = left.element, b.prim("eq", left.shape[-1], right.shape[0])
    assert isinstance(element, Scalar)
    views.check_shapes(b, fits, "the shapes {} and {} do not fit in a product", left.shape, right.shape)
    if len(left.shape) == len(right.shape) == 1:
        return reductions.reduced(b, "sum", fusion.zipped([left, right], element, b.mul), {0})
    x, y = fusion.in_memory(b, left), fusion.in_memory(b, right)
    if x.buffer.rank == 1:
        x, y = algebra.transposed(b, y), x
    multiply = algebra.product if element.kind == "float" else _product_of_ints
    return _shaped_as(b, y, multiply(b, x, _as_matrix(b, y)))


def routine(b: Builder, expr: tree.Routine, values: list[Leaves]) -> Leaves:
    operands = [views.sized(b, operand.type, value) for operand, (value,) in zip(expr.operands, values, strict=True)]
    if expr.name == "diagonal_matrix":
        return [_diagonal_matrix(b, *operands)]
    shape, *others = map(b.shape, operands)
    views.check_shapes(b, b.prim("eq", *shape), "the matrix must be square, but has shape {}", shape)
    for other in others:
        text = "the shapes {} and {} do not fit in a system of equations"
        views.check_shapes(b, b.prim("eq", shape[0], other[0]), text, shape, other)
    *results, succeeded = _ROUTINES[expr.name](b, *operands)
    if expr.raises:
        b.check(
            succeeded, "LinAlgError", "the matrix is not positive definite" if expr.name == "cholesky" else _SINGULAR
        )
    elif expr.name in ("solve_lower", "solve_upper"):
        # A failure promises NaN everywhere, but substitution leaves the cells before the zero finite.
        b.branch(succeeded, lambda: None, lambda: arrays.set_all(b, results[0], math.nan))
    return results


def _as_matrix(b: Builder, array: Value) -> Value:
    return algebra.column(b, array) if array.buffer.rank == 1 else array


def _shaped_as(b: Builder, model: Value, matrix: Value) -> Value:
    return views.first_column(b, matrix) if model.buffer.rank == 1 else matrix


def _product_of_ints(b: Builder, x: Value, y: Value) -> Value:
    result = b.alloc(x.buffer.element, [b.dim(x, 0), b.dim(y, 1)])

    def add(at: list[Value]) -> None:
        i, k, j = at
        b.accumulate(result, [i, j], b.mul(b.load(x, [i, k]), b.load(y, [k, j])))

    b.each_cell([*b.shape(x), b.dim(y, 1)], add)
    return result


def _diagonal_matrix(b: Builder, vector: Value) -> Value:
    result = b.alloc(vector.buffer.element, b.shape(vector) * 2)
    b.repeat(b.dim(vector, 0), [], lambda k: b.store(result, [k, k], b.load(vector, [k])))
    return result


def _substitute(b: Builder, triangle: Value, right: Value, lower: bool) -> tuple[Value, ...]:
    def nonzero(k: Value, so_far: Value) -> list[Value]:
        return [b.prim("and", so_far, b.prim("ne", b.load(triangle, [k, k]), 0))]

    (regular,) = b.repeat(b.dim(triangle, 0), [TRUE], nonzero)
    return _shaped_as(b, right, algebra.solve_triangular(b, triangle, _as_matrix(b, right), lower)), regular


def _solve(b: Builder, matrix: Value, right: Value) -> tuple[Value, ...]:
    solution, regular = algebra.solve(b, matrix, _as_matrix(b, right))
    return _shaped_as(b, right, solution), regular


def _inverse(b: Builder, matrix: Value) -> tuple[Value, ...]:
    length = b.dim(matrix, 0)
    return algebra.solve(b, matrix, arrays.identity(b, matrix.buffer.element, length, length))


def _logdet(b: Builder, matrix: Value) -> tuple[Value, ...]:
    sign, size, regular = algebra.signed_logdet(b, matrix)
    return b.select(b.prim("lt", sign, 0), math.nan, size), regular


def _signed_logdet(b: Builder, matrix: Value) -> tuple[Value, ...]:
    """Like NumPy's `slogdet` it never fails: a singular matrix gives 0 and minus infinity, with a slope of NaN."""
    sign, size, regular = algebra.signed_logdet(b, matrix)
    return (
        b.select(regular, sign, constant(sign.type)),
        b.prim("follow", b.select(regular, size, -math.inf), size),
        TRUE,
    )


def _determinant(b: Builder, matrix: Value) -> tuple[Value, ...]:
    """Up to 3 × 3 it is written out, with a slope that is right at a singular matrix too. By LU that is NaN."""

    def from_size(size: int) -> list[Value]:
        if size <= LARGEST_SMALL:
            fits = b.prim("eq", b.dim(matrix, 0), size)
            return b.branch(fits, lambda: [small_determinant(b, matrix, size)], lambda: from_size(size + 1))
        sign, logarithm, regular = algebra.signed_logdet(b, matrix)
        value = b.mul(sign, b.prim("exp", logarithm))
        return [b.prim("follow", b.select(regular, value, 0), value)]

    return *from_size(1), TRUE


_ROUTINES: dict[str, Callable[..., tuple[Value, ...]]] = {
    "cholesky": algebra.cholesky,
    "solve_lower": lambda b, triangle, right: _substitute(b, triangle, right, lower=True),
    "solve_upper": lambda b, triangle, right: _substitute(b, triangle, right, lower=False),
    "solve": _solve,
    "inv": _inverse,
    "det": _determinant,
    "logdet": _logdet,
    "slogdet": _signed_logdet,
}
"""Each gives its results, and then whether it succeeded."""
