"""The routines of `ir.algebra` as plain loops, which unroll when they are tiny and run on lanes when there are many."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from adnb.compiler.ir.algebra import transposed
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Loop, within
from adnb.compiler.ir.values import TRUE, ZERO, Const, Value

_SHORT = 8


def is_short(length: Value) -> bool:
    """Whether it is a constant so small that loops over it are unrolled."""
    return isinstance(length, Const) and length.value <= _SHORT


def write_loops(b: Builder, name: str, operands: Sequence[Value]) -> list[Value]:
    x = operands[0]
    match name:
        case "multiply_add" | "multiply_subtract":
            _multiply(b, x, operands[1], operands[2], "add" if name == "multiply_add" else "sub")
        case "solve_lower" | "solve_upper":
            _substitute(b, x, operands[1], lower=name == "solve_lower")
        case "cholesky":
            return [_nan_unless(b, x, _cholesky(b, x))]
        case "factor":
            return [_nan_unless(b, x, _factor(b, x, operands[1]))]
        case "solve":
            b.repeat(b.dim(x, 0), [], lambda k: _swap(b, x, k, b.load(operands[2], [k])))
            _substitute(b, x, operands[1], lower=True, unit=True)
            _substitute(b, x, operands[1], lower=False)
        case "solve_transposed":
            _substitute(b, x, transposed(b, operands[1]), lower=True)
            _substitute(b, x, transposed(b, operands[1]), lower=False, unit=True)
            b.repeat(b.dim(x, 0), [], lambda k: _swap(b, x, k, b.load(operands[2], [k])), backward=True)
        case "logdet":
            factors = operands[1]
            sizes = _fold(
                b, "add", x, b.dim(factors, 0), lambda k: b.prim("log", b.prim("abs", b.load(factors, [k, k])))
            )
            b.accumulate(x, [ZERO, ZERO], sizes)
    return []


def _fold(b: Builder, how: str, like: Value, count: Value, term: Callable[[Value], Value]) -> Value:
    """Zero, plus or minus each of `count` terms."""
    return b.repeat(count, [constant(like.buffer.element, -0.0)], lambda k, total: [b.prim(how, total, term(k))])[0]


def _multiply(b: Builder, c: Value, x: Value, y: Value, how: str) -> None:
    """The short loops go innermost, so that the long ones make a nest that can be fused."""
    start, (rows, columns), depth = len(b.block.ops), b.shape(c), b.dim(x, 1)

    def term(i: Value, j: Value, k: Value) -> Value:
        return b.mul(b.load(x, [i, k]), b.load(y, [k, j]))

    def cell(i: Value, j: Value) -> None:
        b.accumulate(c, [i, j], _fold(b, how, c, depth, partial(term, i, j)))

    def add_term(k: Value, i: Value, j: Value) -> None:
        b.accumulate(c, [i, j], term(i, j, k) if how == "add" else b.prim("neg", term(i, j, k)))

    if is_short(rows) and is_short(columns) and not is_short(depth):
        b.each_cell([depth, rows, columns], lambda at: add_term(*at))
    elif is_short(rows) and not is_short(columns):
        b.each_cell([columns, rows], lambda at: cell(*at[::-1]))
    else:
        b.each_cell([rows, columns], lambda at: cell(*at))
    for op in within(b.block.ops[start:]):
        if isinstance(op, Loop):
            op.whole_array = True


def _substitute(b: Builder, x: Value, triangle: Value, lower: bool, unit: bool = False) -> None:
    size = b.dim(x, 0)

    def counted(k: Value) -> Value:
        return k if lower else b.sub(b.sub(size, 1), k)

    def cell(at: list[Value]) -> None:
        row, column = counted(at[0]), at[1]
        known = _fold(
            b, "sub", x, at[0], lambda k: b.mul(b.load(triangle, [row, counted(k)]), b.load(x, [counted(k), column]))
        )
        value = b.add(b.load(x, [row, column]), known)
        b.store(x, [row, column], value if unit else b.prim("div", value, b.load(triangle, [row, row])))

    b.each_cell(b.shape(x), cell)


def _cholesky(b: Builder, a: Value) -> Value:
    def remainder(i: Value, j: Value) -> Value:
        return b.add(b.load(a, [i, j]), _fold(b, "sub", a, j, lambda k: b.mul(b.load(a, [i, k]), b.load(a, [j, k]))))

    def row(i: Value, positive: Value) -> list[Value]:
        def cell(j: Value) -> None:
            b.store(a, [i, j], b.prim("div", remainder(i, j), b.load(a, [j, j])))
            b.store(a, [j, i], constant(a.buffer.element))

        b.repeat(i, [], cell)
        square = remainder(i, i)
        b.store(a, [i, i], b.prim("sqrt", square))
        # As in the runtime, a NaN is passed on and is not a failure.
        return [b.prim("and", positive, b.prim("not", b.prim("le", square, 0)))]

    return b.repeat(b.dim(a, 0), [TRUE], row)[0]


def _factor(b: Builder, a: Value, pivots: Value) -> Value:
    size = b.dim(a, 0)

    def step(k: Value, regular: Value) -> list[Value]:
        after = b.add(k, 1)
        rest = b.sub(size, after)

        def larger(offset: Value, best: Value, at: Value) -> list[Value]:
            row = b.add(after, offset)
            candidate = b.prim("abs", b.load(a, [row, k]))
            wins = b.prim("gt", candidate, best)
            return [b.select(wins, candidate, best), b.select(wins, row, at)]

        def eliminate(offset: Value) -> None:
            row = b.add(after, offset)
            ratio = b.prim("div", b.load(a, [row, k]), b.load(a, [k, k]))
            b.store(a, [row, k], ratio)

            def cell(j: Value) -> None:
                column = b.add(after, j)
                b.accumulate(a, [row, column], b.mul(b.prim("neg", ratio), b.load(a, [k, column])))

            b.repeat(rest, [], cell)

        best, pivot = b.repeat(rest, [b.prim("abs", b.load(a, [k, k])), k], larger)
        b.store(pivots, [k], pivot)
        _swap(b, a, k, pivot)
        b.repeat(rest, [], eliminate)
        return [b.prim("and", regular, b.prim("ne", best, 0))]

    return b.repeat(size, [TRUE], step)[0]


def _swap(b: Builder, matrix: Value, first: Value, second: Value) -> None:
    """`second` is not before `first`. A few rows are each tested in turn, so that all indices are constants."""
    rows, columns = b.shape(matrix)

    def cell(row: Value, column: Value) -> None:
        x, y, chosen = b.load(matrix, [first, column]), b.load(matrix, [row, column]), b.prim("eq", row, second)
        b.store(matrix, [first, column], b.select(chosen, y, x))
        b.store(matrix, [row, column], b.select(chosen, x, y))

    if is_short(rows):
        after = b.add(first, 1)
        b.each_cell([b.sub(rows, after), columns], lambda at: cell(b.add(after, at[0]), at[1]))
    else:
        b.repeat(columns, [], partial(cell, second))


def _nan_unless(b: Builder, matrix: Value, succeeded: Value) -> Value:
    """By a product, so that the derivatives are NaN too."""
    factor = b.select(succeeded, constant(matrix.buffer.element, 1), math.nan)

    def spoil() -> None:
        b.each_cell(b.shape(matrix), lambda at: b.store(matrix, at, b.mul(b.load(matrix, at), factor)))

    b.branch(TRUE if is_short(b.dim(matrix, 0)) else b.prim("not", succeeded), spoil)
    return succeeded
