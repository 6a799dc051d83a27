"""The determinant of a small matrix as straight-line code, so that a loop around it can run on lanes.

Cofactors alone cancel where the matrix is nearly singular, and the slope of an elimination is NaN where it is singular.
So the rows are eliminated with multipliers that count as constants, which leaves the determinant the same function of
the cells. The value is then the product of the diagonal, and derivatives of any order are those of the cofactors.
"""

from __future__ import annotations

from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.values import FALSE, Value
from adnb.language.types import I64

LARGEST_SMALL = 3

Rows = list[list[Value]]


def small_determinant(b: Builder, matrix: Value, size: int) -> Value:
    rows = [[b.load(matrix, [constant(I64, i), constant(I64, j)]) for j in range(size)] for i in range(size)]
    odd: Value = FALSE
    for k in range(size - 1):
        odd = b.prim("xor", odd, _swap_pivot_up(b, rows, k))
        _eliminate(b, rows, k)
    value = b.prim("follow", _product(b, [row[k] for k, row in enumerate(rows)]), _by_cofactors(b, rows))
    # Subtracting from zero keeps the determinant of a singular matrix from being -0.
    return b.select(odd, b.sub(0.0, value), b.add(value, 0.0))


def _swap_pivot_up(b: Builder, rows: Rows, k: int) -> Value:
    """Brings the largest cell of column k to the diagonal, and gives whether that took an odd number of swaps."""
    odd: Value = FALSE
    for i in range(k + 1, len(rows)):
        larger = b.prim("gt", b.prim("abs", rows[i][k]), b.prim("abs", rows[k][k]))
        pairs = list(zip(rows[k], rows[i], strict=True))
        rows[k], rows[i] = [b.select(larger, y, x) for x, y in pairs], [b.select(larger, x, y) for x, y in pairs]
        odd = b.prim("xor", odd, larger)
    return odd


def _eliminate(b: Builder, rows: Rows, k: int) -> None:
    """The cells below the pivot become exactly zero, but keep their derivatives."""
    pivot = b.select(b.prim("eq", rows[k][k], 0), 1, rows[k][k])
    for i in range(k + 1, len(rows)):
        multiplier = b.prim("stop_gradient", b.prim("div", rows[i][k], pivot))
        rest = [b.sub(cell, b.mul(multiplier, above)) for cell, above in zip(rows[i], rows[k], strict=True)]
        rows[i] = [b.prim("follow", 0, cell) if j <= k else cell for j, cell in enumerate(rest)]


def _product(b: Builder, factors: list[Value]) -> Value:
    """A large factor meets a small one first, so that nothing leaves the range unless the product does."""
    if len(factors) < LARGEST_SMALL:
        return b.mul(*factors) if factors[1:] else factors[0]
    x, y, z = factors
    unlike = b.prim("xor", *(b.prim("lt", b.prim("abs", factor), 1) for factor in (x, y)))
    return b.mul(b.mul(x, b.select(unlike, y, z)), b.select(unlike, z, y))


def _by_cofactors(b: Builder, rows: Rows) -> Value:
    if len(rows) == 1:
        return rows[0][0]
    total: Value = constant(rows[0][0].type, -0.0)
    for k, cell in enumerate(rows[0]):
        minor = _by_cofactors(b, [row[:k] + row[k + 1 :] for row in rows[1:]])
        total = b.prim("sub" if k % 2 else "add", total, b.mul(cell, minor))
    return total
