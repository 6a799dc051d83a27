"""Cheaper products and quotients in loops.

    r = 1 / y; chain(d, x / y)      ->      r = 1 / y; chain(d, x * r)
    for ...: h * (2 * x[i])         ->      c = 2 * h; for ...: c * x[i]

The first touches only partial derivatives, which may round otherwise. The second is exact, short of overflow.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeGuard

from adnb.analysis.aliases import Aliases
from adnb.analysis.loop_tree import LoopTree
from adnb.ir.folding import made_by
from adnb.ir.operations import Const, Function, Op, Prim, Value
from adnb.ir.rewriter import Rewriter

_ARITHMETIC = ("add", "sub", "mul", "div", "neg")


def cheapen_products(function: Function, aliases: Aliases) -> Function:
    """Gives `function` itself if there is nothing to do."""
    tree = LoopTree(function.body, aliases)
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
            if other not in node.local and _is_small_power_of_two(constant):
                return "chain" if "chain" in (op.name, inner.name) else "mul", first, other, constant
    return None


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
