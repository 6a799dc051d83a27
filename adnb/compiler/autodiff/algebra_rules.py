"""The derivatives of linear algebra, in terms of the same routines, so that they can be differentiated again.

A rule is given the operands `x`, of which the first holds what the routine left there, and their tangents or shadows
`d`, with None for one that is not active. Like its routine it updates `d[0]` in place.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from adnb.compiler.autodiff.buffers import add_into
from adnb.compiler.ir.algebra import product, routine, transposed
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.values import ZERO, Value

Operands = Sequence[Any]


class Rules(NamedTuple):
    forward: Callable[[Builder, Operands, Operands], None]
    reverse: Callable[[Builder, Operands, Operands], None]
    needs: dict[int, tuple[int, ...]]
    """For each operand that may be active, the operands that the reverse rule then reads."""


def _each_lower(b: Builder, matrix: Value, body: Callable[[Value, Value], None], lower: bool = True) -> None:
    """Runs `body(row, column)` on one triangle, the diagonal included."""
    size = b.dim(matrix, 0)
    if lower:
        b.repeat(size, [], lambda i: b.repeat(b.add(i, 1), [], lambda j: body(i, j)))
    else:
        b.repeat(size, [], lambda i: b.repeat(b.sub(size, i), [], lambda j: body(i, b.add(i, j))))


def _triangle(b: Builder, matrix: Value, cell: Callable[[Value, Value], Value], lower: bool = True) -> Value:
    """A new matrix shaped like `matrix`, with these cells in one triangle and zeros in the other."""
    result = b.alloc(matrix.buffer.element, b.shape(matrix))
    _each_lower(b, matrix, lambda i, j: b.store(result, [i, j], cell(i, j)), lower)
    return result


def _halved_on_diagonal(b: Builder, i: Value, j: Value, value: Value) -> Value:
    return b.select(b.prim("eq", i, j), b.mul(value, 0.5), value)


def _forward_multiply(name: str, b: Builder, x: Operands, d: Operands) -> None:
    if d[1]:
        routine(b, name, d[0], d[1], x[2])
    if d[2]:
        routine(b, name, d[0], x[1], d[2])


def _reverse_multiply(name: str, b: Builder, x: Operands, d: Operands) -> None:
    if d[1]:
        routine(b, name, d[1], d[0], transposed(b, x[2]))
    if d[2]:
        routine(b, name, d[2], transposed(b, x[1]), d[0])


def _forward_triangular(lower: bool, b: Builder, x: Operands, d: Operands) -> None:
    if d[1]:
        routine(b, "multiply_subtract", d[0], _triangle(b, d[1], lambda i, j: b.load(d[1], [i, j]), lower), x[0])
    routine(b, "solve_lower" if lower else "solve_upper", d[0], x[1])


def _reverse_triangular(lower: bool, b: Builder, x: Operands, d: Operands) -> None:
    routine(b, "solve_upper" if lower else "solve_lower", d[0], transposed(b, x[1]))
    if d[1]:
        full = product(b, d[0], transposed(b, x[0]))
        _each_lower(b, full, lambda i, j: b.accumulate(d[1], [i, j], b.prim("neg", b.load(full, [i, j]))), lower)


def _forward_cholesky(b: Builder, x: Operands, d: Operands) -> None:
    """dL = L Φ(L⁻¹ dA L⁻ᵀ), where Φ takes the lower triangle and halves the diagonal."""
    _each_lower(b, d[0], lambda i, j: b.store(d[0], [j, i], b.load(d[0], [i, j])))
    routine(b, "solve_lower", d[0], x[0])
    routine(b, "solve_lower", transposed(b, d[0]), x[0])
    half = _triangle(b, d[0], lambda i, j: _halved_on_diagonal(b, i, j, b.load(d[0], [i, j])))
    b.copy_into(d[0], product(b, x[0], half))


def _reverse_cholesky(b: Builder, x: Operands, d: Operands) -> None:
    """S = L⁻ᵀ Φ(Lᵀ dL) L⁻¹. Only the lower triangle of the matrix was read, so that gets Φ(S + Sᵀ)."""
    upper = transposed(b, x[0])
    full = product(b, upper, d[0])
    s = _triangle(b, full, lambda i, j: _halved_on_diagonal(b, i, j, b.load(full, [i, j])))
    routine(b, "solve_upper", s, upper)
    routine(b, "solve_upper", transposed(b, s), upper)

    def cell(at: list[Value]) -> None:
        both = _halved_on_diagonal(b, at[0], at[1], b.add(b.load(s, at), b.load(s, at[::-1])))
        b.store(d[0], at, b.select(b.prim("ge", *at), both, 0))

    b.each_cell(b.shape(s), cell)


def _forward_solve(name: str, b: Builder, x: Operands, d: Operands) -> None:
    if d[3]:
        routine(b, "multiply_subtract", d[0], d[3] if name == "solve" else transposed(b, d[3]), x[0])
    routine(b, name, d[0], *x[1:])


def _reverse_solve(name: str, b: Builder, x: Operands, d: Operands) -> None:
    routine(b, "solve_transposed" if name == "solve" else "solve", d[0], *x[1:])
    if d[3]:
        routine(b, "multiply_subtract", d[3] if name == "solve" else transposed(b, d[3]), d[0], transposed(b, x[0]))


def _forward_logdet(b: Builder, x: Operands, d: Operands) -> None:
    if d[3]:
        quotient = b.copy(d[3])
        routine(b, "solve", quotient, *x[1:])
        b.repeat(b.dim(quotient, 0), [], lambda k: b.accumulate(d[0], [ZERO, ZERO], b.load(quotient, [k, k])))


def _reverse_logdet(b: Builder, x: Operands, d: Operands) -> None:
    if d[3]:
        inverse, seed = b.alloc(d[3].buffer.element, b.shape(d[3])), b.load(d[0], [ZERO, ZERO])
        b.repeat(b.dim(inverse, 0), [], lambda k: b.store(inverse, [k, k], seed))
        routine(b, "solve_transposed", inverse, *x[1:])
        add_into(b, d[3], inverse)


def _family(forward: Any, reverse: Any, argument: object, needs: dict[int, tuple[int, ...]]) -> Rules:
    return Rules(partial(forward, argument), partial(reverse, argument), needs)


RULES = {
    "multiply_add": _family(_forward_multiply, _reverse_multiply, "multiply_add", {1: (2,), 2: (1,)}),
    "multiply_subtract": _family(_forward_multiply, _reverse_multiply, "multiply_subtract", {1: (2,), 2: (1,)}),
    "solve_lower": _family(_forward_triangular, _reverse_triangular, True, {0: (1,), 1: (0,)}),
    "solve_upper": _family(_forward_triangular, _reverse_triangular, False, {0: (1,), 1: (0,)}),
    "cholesky": Rules(_forward_cholesky, _reverse_cholesky, {0: (0,)}),
    "solve": _family(_forward_solve, _reverse_solve, "solve", {0: (1, 2, 3), 3: (0,)}),
    "solve_transposed": _family(_forward_solve, _reverse_solve, "solve_transposed", {0: (1, 2, 3), 3: (0,)}),
    "logdet": Rules(_forward_logdet, _reverse_logdet, {3: (1, 2, 3)}),
}
