"""Strength reduction: cheaper products and quotients in loops.

    r = 1 / y; chain(d, x / y)      ->      r = 1 / y; chain(d, x * r)
    for ...: h * (2 * x[i])         ->      c = 2 * h; for ...: c * x[i]

The first touches only partial derivatives, which may round otherwise. The second is exact unless `c` overflows
or underflows, so outside derivatives it is done only where `h` is known to be far from that, as `1 / steps` is.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeGuard

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Const, Function, Op, Prim, Value
from adnb.compiler.ir.rewriter import Rewriter

_ARITHMETIC = ("add", "sub", "mul", "div", "neg")
_SAFE_EXPONENTS = {32: 120, 64: 1000}


def reduce_strength(context: Context) -> Function:
    function, tree = context.function, context.loops
    ops = [op for op, node in tree.loop_around.items() if node and _is_free_float(op)]
    divisions = [op for op in tree.loop_around if isinstance(op, Prim) and op.name == "div"]
    inverted = {op.args[1] for op in divisions if _is_one(op.args[0])}
    partials: set[Op] = set()
    for op in reversed(ops) if inverted else ():
        users = tree.users[op.result]
        if op.name in _ARITHMETIC and all(x in partials or (isinstance(x, Prim) and x.name == "chain") for x in users):
            partials.add(op)
    quotients = {op for op in divisions if op in partials and op.args[1] in inverted and not _is_one(op.args[0])}
    regrouped = {op: found for op in ops if op.name in ("mul", "chain") and (found := _regrouped(op, tree))}
    return _Cheapener(quotients, regrouped).function(function) if quotients or regrouped else function


def _is_free_float(op: Op) -> TypeGuard[Prim]:
    return isinstance(op, Prim) and op.result.scalar.kind == "float" and not op.pinned


def _is_one(value: Value) -> bool:
    return isinstance(value, Const) and value.value == 1


def _regrouped(op: Prim, tree: LoopTree) -> tuple[str, Value, Value, Value] | None:
    """For two products in a row: the kind of the one that stays, its moving factor, a fixed one and a power of two."""
    node = tree.loop_around[op]
    assert node is not None
    for moving, fixed in (op.args, op.args[::-1]):
        inner = moving.op
        if fixed in node.local or moving not in node.local or not inner or not _is_free_float(inner):
            continue
        if len(tree.users[moving]) > 1 or not (factors := made_by(moving, "mul") or made_by(moving, "chain")):
            continue
        first, second = factors if factors[0] in node.local else factors[::-1]
        for other, constant in ((fixed, second), (second, fixed)):
            if other in node.local or not _is_small_power_of_two(constant):
                continue
            if "chain" in (op.name, inner.name):
                return "chain", first, other, constant
            if _largest_exponent(other) <= _SAFE_EXPONENTS[other.scalar.bits]:
                return "mul", first, other, constant
    return None


def _largest_exponent(value: Value, depth: int = 6) -> float:
    """How many powers of two a float may be from 1, in either direction, unless it is zero or not finite."""
    op = value.op
    if isinstance(value, Const):
        return abs(math.frexp(value.value)[1]) + 1
    if value.scalar.kind != "float":
        return value.scalar.bits
    if not isinstance(op, Prim) or op.name not in ("mul", "div", "neg", "cast") or not depth:
        return math.inf
    return sum(_largest_exponent(arg, depth - 1) for arg in op.args)


def _is_small_power_of_two(value: Value) -> bool:
    return isinstance(value, Const) and abs(math.frexp(value.value)[0]) == 0.5 and 1 / 16 <= abs(value.value) <= 16


class _Cheapener(Rewriter):
    def __init__(self, quotients: set[Prim], regrouped: dict[Prim, tuple[str, Value, Value, Value]]) -> None:
        super().__init__()
        self.quotients = quotients
        self.regrouped = regrouped

    def op(self, op: Op) -> Sequence[Value]:
        b = self.b
        if op in self.quotients:
            return [b.mul(self[op.args[0]], b.prim("div", 1, self[op.args[1]]))]
        if isinstance(op, Prim) and op in self.regrouped:
            name, moving, fixed, constant = self.regrouped[op]
            return [b.prim(name, self[moving], b.mul(self[fixed], constant))]
        return super().op(op)
