"""Loop distribution: splits slow work off a recurrence, a tile at a time, so that it can go on lanes.

    for t in range(n):                      for each tile:
        total += log(v)             ->          for t in tile: e[t] = exp(x[t])
        v = a * v + exp(x[t])                   for t in tile: kept[t] = v; v = a * v + e[t]
                                                for t in tile: total += log(kept[t])

The *chain* is what the next iteration depends on. It stays serial, between a stage before it and a stage after it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.dependence import seems_parallel
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.ir.costs import is_slow, is_very_slow, nanoseconds
from adnb.compiler.ir.operations import Access, Block, Check, Function, If, Load, Loop, Op, Prim, Write, walk, within
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import free_values, size
from adnb.compiler.ir.values import Const, Value
from adnb.language.types import I64

_TILE, _LONGEST_BODY, _FEWEST_NANOSECONDS = 256, 300, 2.0
_BEFORE, _CHAIN, _AFTER = range(3)


@dataclass
class _Split:
    stages: dict[Op, int]
    """For the operations of the body itself. Those without one are cheap, and are repeated wherever they are needed."""
    carried: list[int]
    """The stage that carries each value."""


def distribute_loops(context: Context) -> Function:
    """Only outermost loops, since an inner one is too often short."""
    if not any(map(is_slow, walk(context.function.body))):
        return context.function
    splits: dict[Op, _Split] = {node.loop: split for node in context.loops.roots if (split := _plan(node))}
    return _Distributor(splits).function(context.function) if splits else context.function


def _inputs(op: Op) -> list[Value]:
    return free_values(Block(ops=[op])) if op.blocks else op.args


def _plan(node: LoopNode) -> _Split | None:
    loop, aliases, ops = node.loop, node.tree.aliases, node.loop.body.ops
    plain = all(isinstance(op, Prim | Access | Check | If) for op in walk(loop.body))
    if not loop.counted or not plain or any(map(is_memory, node.local)) or size(loop.body) > _LONGEST_BODY:
        return None
    if loop.role or (isinstance(loop.limit, Const) and loop.limit.value < _TILE) or seems_parallel(node):
        return None
    writes = aliases.writes(ops)
    changed = {
        t.op for t in node.outer_touches if t.kind == "read" and any(aliases.may_change(w, t.buffer) for w in writes)
    }
    looped = {w.op for w in writes if any(aliases.may_change(w, load.args[0]) for load in changed)}
    if any(aliases.may_change(w, other.args[0]) for w in writes if w.op not in looped for other in looped):
        return None  # Two writes that may meet must stay in one stage.

    # What depends on an earlier iteration, and what a later one depends on.
    tainted = set(loop.carried)
    late: set[Op] = set()
    for op in ops:
        if not tainted.isdisjoint(_inputs(op)) or any(x in changed or isinstance(x, Write) for x in within([op])):
            tainted.update(op.results)
            late.add(op)
    checks = [op for op in ops if any(isinstance(inner, Check) for inner in within([op]))]
    needed = {following for following, kind in zip(loop.nexts, node.reductions, strict=True) if not kind}
    chain: set[Op] = set()
    for op in reversed(ops):
        if op in checks or not needed.isdisjoint(op.results) or any(x in changed or x in looped for x in within([op])):
            needed.update(_inputs(op))
            chain.add(op)
    if any(kind and value in needed for value, kind in zip(loop.carried, node.reductions, strict=True)):
        return None
    if any(isinstance(x, Write) and x not in looped for op in chain for x in within([op])):
        return None

    # Nothing may run ahead of a check that has to wait for the chain.
    first = [op for op in ops if op in chain and op not in late] if late.isdisjoint(checks) else []
    last = [op for op in ops if op not in chain]
    # The CPU overlaps other work with the chain, so a stage pays only if it takes longer than that.
    waiting = max(_FEWEST_NANOSECONDS, _float_work(chain.difference(first)))
    before, after = (_float_work(group) > waiting or any(map(is_very_slow, within(group))) for group in (first, last))
    if not (before or after):
        return None
    stages = dict.fromkeys(ops, _CHAIN) | dict.fromkeys(first * before, _BEFORE) | dict.fromkeys(last * after, _AFTER)
    cheap: set[Value] = {loop.index}
    for op in ops:
        if (
            isinstance(op, Prim | Load)
            and op not in late
            and not is_slow(op)
            and cheap.issuperset(node.local & {*op.args})
        ):
            cheap.add(op.result)
            del stages[op]
    return _Split(stages, [_AFTER if kind and after else _CHAIN for kind in node.reductions])


def _float_work(ops: Iterable[Op]) -> float:
    return sum(nanoseconds(op) for op in within(ops) if isinstance(op, Prim) and op.result.scalar.kind == "float")


class _Distributor(Rewriter):
    def __init__(self, splits: dict[Op, _Split]) -> None:
        super().__init__()
        self.splits = splits

    def op(self, op: Op) -> Sequence[Value]:
        return self._split(op, self.splits[op]) if isinstance(op, Loop) and op in self.splits else super().op(op)

    def _split(self, loop: Loop, split: _Split) -> list[Value]:
        b, limit = self.b, self[loop.limit]
        made = dict(zip(loop.carried, split.carried, strict=True))
        made |= {result: stage for op, stage in split.stages.items() for result in op.results}
        uses = [(value, stage) for op, stage in split.stages.items() for value in _inputs(op)]
        uses += zip(loop.nexts, split.carried, strict=True)
        passed = dict.fromkeys(value for value, stage in uses if made.get(value, stage) < stage)
        kept = {value: b.alloc(value.scalar, [Const(I64, _TILE)], zeroed=False) for value in passed}

        def tile(number: Value, *carried: Value) -> list[Value]:
            for new, old in zip(carried, loop.carried, strict=True):
                new.name = old.name
            start, state = b.mul(number, _TILE), list(carried)
            count = b.prim("min", b.sub(limit, start), _TILE)
            for stage in sorted({*split.stages.values(), *split.carried}):
                own = [k for k, at in enumerate(split.carried) if at == stage]
                for k, final in zip(own, run(stage, own, start, count, [state[k] for k in own]), strict=True):
                    state[k] = final
            return state

        def run(stage: int, own: list[int], start: Value, count: Value, inits: list[Value]) -> list[Value]:
            def body(k: Value, *carried: Value) -> list[Value]:
                self.bind([loop.index, *(loop.carried[j] for j in own)], [b.add(start, k), *carried])
                self.env.update((value, b.load(array, [k])) for value, array in kept.items() if made[value] < stage)
                self.ops(op for op in loop.body.ops if split.stages.get(op, stage) == stage)
                for value, array in kept.items():
                    if made[value] == stage:
                        b.store(array, [k], self[value])
                return [self[loop.nexts[j]] for j in own]

            return b.repeat(count, inits, body, backward=loop.backward)

        tiles = b.divide_up(limit, _TILE)
        return [limit, *b.repeat(tiles, self.values(loop.inits), tile, backward=loop.backward)]
