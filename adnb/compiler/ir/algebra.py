"""Linear algebra in the IR. Operands are matrices of one float type whose shapes fit; a vector is passed as a column.

The routines of an `Algebra` operation, which updates its first operand:

    multiply_add(c, a, b), multiply_subtract(c, a, b)       c += a b, or c -= a b
    multiply(c, a, b)                                       c = a b; only in lowered IR
    solve_lower(b, t), solve_upper(b, t)                    b = inverse(t) b, from that triangle of t
    cholesky(a) -> succeeded                                a = its lower factor; NaN on failure
    factor(lu, pivots) -> succeeded                         LU with row swaps; NaN on failure; it has no derivative
    solve(b, lu, pivots, a), solve_transposed(...)          b = inverse(a) b; `a` is there for its derivative only
    logdet(cell, lu, pivots, a)                             cell[0, 0] += log(abs(det(a))); `a` likewise
"""

from __future__ import annotations

from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Algebra
from adnb.compiler.ir.values import ONE, ZERO, Value
from adnb.language.types import BOOL, I64


def routine(b: Builder, name: str, *operands: Value) -> list[Value]:
    return b.emit(Algebra(name, args=list(operands)), [BOOL] * (name in ("cholesky", "factor")))


def column(b: Builder, vector: Value) -> Value:
    return b.view(vector, [ZERO], [0, None], [b.dim(vector, 0), ONE], [ONE, ZERO])


def transposed(b: Builder, matrix: Value) -> Value:
    return b.view(matrix, [ZERO, ZERO], [1, 0], b.shape(matrix)[::-1], [ONE, ONE])


def product(b: Builder, x: Value, y: Value) -> Value:
    result = b.alloc(x.buffer.element, [b.dim(x, 0), b.dim(y, 1)])
    routine(b, "multiply_add", result, x, y)
    return result


def cholesky(b: Builder, matrix: Value) -> tuple[Value, Value]:
    """The lower factor, and whether there is one."""
    factor = b.copy(matrix)
    return factor, routine(b, "cholesky", factor)[0]


def solve_triangular(b: Builder, triangle: Value, right: Value, lower: bool) -> Value:
    """A zero on the diagonal gives infinities or NaN."""
    solution = b.copy(right)
    routine(b, "solve_lower" if lower else "solve_upper", solution, triangle)
    return solution


def _factored(b: Builder, matrix: Value) -> tuple[Value, Value, Value]:
    shape = b.shape(matrix)
    factors, pivots = b.alloc(matrix.buffer.element, shape, zeroed=False), b.alloc(I64, shape[:1])
    b.each_cell(shape, lambda at: b.store(factors, at, b.prim("stop_gradient", b.load(matrix, at))))
    return factors, pivots, routine(b, "factor", factors, pivots)[0]


def solve(b: Builder, matrix: Value, right: Value) -> tuple[Value, Value]:
    """The solution, and whether the matrix is regular."""
    factors, pivots, regular = _factored(b, matrix)
    solution = b.copy(right)
    routine(b, "solve", solution, factors, pivots, matrix)
    return solution, regular


def signed_logdet(b: Builder, matrix: Value) -> tuple[Value, Value, Value]:
    """The determinant's sign and the log of its size, both NaN unless the matrix is regular; and whether it is."""
    factors, pivots, regular = _factored(b, matrix)
    cell = b.alloc(matrix.buffer.element, [ONE, ONE])
    routine(b, "logdet", cell, factors, pivots, matrix)

    def flipped(k: Value, sign: Value) -> list[Value]:
        sign = b.mul(sign, b.prim("sign", b.load(factors, [k, k])))
        return [b.select(b.prim("eq", b.load(pivots, [k]), k), sign, b.prim("neg", sign))]

    (sign,) = b.repeat(b.dim(matrix, 0), [constant(matrix.buffer.element, 1)], flipped)
    return sign, b.load(cell, [ZERO, ZERO]), regular
