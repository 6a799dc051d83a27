"""Gives a tie in `min` or `max` the mean of the two slopes.

    max(x, y)       ->      midpoint(max(x, y), max(y, x))

Each half goes to its first operand at a tie. So the partials stay gates, which are cheap and stop an infinity.
A loop's running extremum is left alone and keeps its first winner, as the argmin rule needs.
"""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.ir.operations import Dim, Function, If, Load, Loop, Op, Prim, Store, Write, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import defined_in
from adnb.compiler.ir.values import Value


def split_ties(function: Function) -> Function:
    extremes = set(filter(_is_extreme, walk(function.body)))
    for loop in walk(function.body) if extremes else ():
        if isinstance(loop, Loop):
            for carried, following in zip(loop.carried, loop.nexts, strict=True):
                extremes -= _steps(following, carried) or set()
            extremes -= _steps_in_memory(loop)
    return _Splitter(extremes).function(function) if extremes else function


def _is_extreme(op: Op | None) -> bool:
    return isinstance(op, Prim) and op.name in ("min", "max") and op.result.scalar.kind == "float"


def _steps(value: Value, start: Value, name: str = "") -> set[Op] | None:
    """The minima, or else the maxima, by which `start` becomes `value`. None if nothing of the kind leads there."""
    op = value.op
    if value is start:
        return set()
    if isinstance(op, Prim) and _is_extreme(op) and name in ("", op.name):
        found = (_steps(arg, start, op.name) for arg in op.args)
        return next(({op, *steps} for steps in found if steps is not None), None)
    if isinstance(op, If):
        arms = [_steps(arm.yields[op.results.index(value)], start, name) for arm in op.blocks]
        return None if arms == [None, None] else {step for steps in arms for step in steps or ()}
    return None


def _steps_in_memory(loop: Loop) -> set[Op]:
    """The same for cells that each iteration visits again, as in `m[j] = max(m[j], a[i, j])` in a loop over `i`."""
    ops, found = walk(loop.body), set[Op]()
    writes = [op for op in ops if isinstance(op, Write)]
    for store in (op for op in writes if isinstance(op, Store) and _is_extreme(op.value.op)):
        local, moving = defined_in([loop]), {loop.index, *loop.carried}
        for op in ops:
            if not isinstance(op, Prim | Dim) or not moving.isdisjoint(op.args):
                moving.update(op.results, op.carried if isinstance(op, Loop) else ())
        is_revisited = store.buffer not in local and moving.isdisjoint(store.indices)
        if is_revisited and sum(op.buffer is store.buffer for op in writes) == 1:
            for load in (op for op in ops if isinstance(op, Load) and op.args == store.args[:-1]):
                found |= _steps(store.value, load.result) or set()
    return found


class _Splitter(Rewriter):
    def __init__(self, extremes: set[Op]) -> None:
        super().__init__()
        self.extremes = extremes

    def op(self, op: Op) -> Sequence[Value]:
        if op not in self.extremes:
            return super().op(op)
        args = self.values(op.args)
        first, second = *self.copy(op, args), *self.copy(op, args[::-1])
        return [first if first is second else self.b.prim("midpoint", first, second)]
