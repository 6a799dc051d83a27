"""The argmin rule: a loop that takes a minimum or maximum notes only which iteration won, and that one runs again.

    for c in range(k):                      for c in range(k):
        best = min(best, distance(c))   ->      d = stop_gradient(distance(c))
                                                winner = winner if best <= d else c; best = min(best, d)
                                            best = distance(winner)

The loop then has no derivative, so it needs no tape and no reverse. Noting the winner makes it serial, so an outermost
loop first takes the best of each tile, which goes on lanes and threads, and then searches the best tile alone. A row
of whole-array code is searched in a second loop, which only the reverse sweep needs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adnb.compiler.analysis.activity import Activity
from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.autodiff.partials import partial
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Algebra, Block, Call, Extern, Function, Loop, Op, Prim, PythonCall, walk
from adnb.compiler.ir.primitives import is_decision
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.values import TRUE, Const, Value
from adnb.language.types import I64

_NO_INDEX = Const(I64, -1)
_TILE = 128


@dataclass
class _Extremum:
    position: int
    """Among the carried values."""
    step: Prim
    entry: Value
    inputs: set[Op | Value]
    """All in the loop that `entry` depends on."""
    tiled: bool
    is_row: bool
    """It is an innermost loop within another, in which the first of equal entries wins."""


def apply_argmin_rule(function: Function, aliases: Aliases, active: Activity) -> Function:
    """Gives `function` itself if there is nothing to do."""
    if not any(isinstance(op, Loop) and any(map(_is_extreme, op.nexts)) for op in walk(function.body)):
        return function
    tree = LoopTree(function.body, aliases)
    extrema: dict[Op, list[_Extremum]] = {}
    for loop, node in tree.nodes.items():
        found = (_extremum(node, k) for k, value in enumerate(loop.nexts) if _is_extreme(value) and active.has(value))
        if own := list(filter(None, found)):
            extrema[loop] = own
    return _Rewriter(extrema).function(function) if extrema else function


def _is_extreme(value: Value) -> bool:
    return isinstance(value.op, Prim) and value.op.name in ("min", "max")


def _extremum(node: LoopNode, position: int) -> _Extremum | None:
    loop, aliases, step = node.loop, node.tree.aliases, node.loop.nexts[position].op
    assert isinstance(step, Prim)
    best = loop.carried[position]
    if not loop.counted or loop.backward or not node.reductions[position] or best not in step.args:
        return None
    entry = step.args[step.args[0] is best]
    inputs = Slicer(loop.body, aliases).slice([entry])
    # Run again off the lanes, it may round otherwise, so it must decide nothing by what it rounds.
    if any(isinstance(op, Prim) and is_decision(op) and not _is_nan_test(op) for op in inputs):
        return None
    if not inputs.isdisjoint(loop.carried) or any(
        isinstance(op, Call | Algebra | Extern | PythonCall) for op in inputs
    ):
        return None
    writes = [touch for touch in node.outer_touches if touch.kind != "read"]
    for touch in node.outer_touches:
        if touch.op in inputs and (touch.kind != "read" or any(aliases.may_change(w, touch.buffer) for w in writes)):
            return None
    short = isinstance(loop.limit, Const) and loop.limit.value <= _TILE
    is_row = node.parent is not None and not node.children and step.args[0] is best
    return _Extremum(position, step, entry, inputs, node.parent is None and not short, is_row)


def _is_nan_test(op: Prim) -> bool:
    return op.name in ("eq", "ne") and op.args[0] is op.args[1]


class _Slice(Rewriter):
    """Copies only some of the operations."""

    def __init__(self, b: Builder, env: dict[Value, Value], kept: set[Op | Value]) -> None:
        super().__init__(b, dict(env))
        self.kept = kept

    def op(self, op: Op) -> Sequence[Value]:
        return super().op(op) if op in self.kept else [constant(result.type) for result in op.results]


class _Rewriter(Rewriter):
    def __init__(self, extrema: dict[Op, list[_Extremum]]) -> None:
        super().__init__()
        self.extrema = extrema
        self.steps = {extremum.step: extremum for own in extrema.values() for extremum in own}

    def op(self, op: Op) -> Sequence[Value]:
        if op in self.steps:
            return self.copy(op, [self.b.prim("stop_gradient", arg) for arg in self.values(op.args)])
        if not isinstance(op, Loop) or op not in self.extrema:
            return super().op(op)
        b, extrema = self.b, self.extrema[op]
        if op.whole_array and len(extrema) == 1 and extrema[0].is_row:
            return self._row(op, extrema[0])
        with b.inside(Block([*fresh(op.body.params), *(Value(I64, "winner") for _ in extrema)])) as body:
            body.yields = self.splice(op.body, body.params[: len(op.body.params)])
            for extremum, winner in zip(extrema, body.params[len(op.body.params) :], strict=True):
                wins = self._wins(extremum, self.values(extremum.step.args), extremum.step.args.index(extremum.entry))
                body.yields.append(b.select(wins, body.params[0], winner))
        results = b.loop_(self[op.limit], TRUE, [*self.values(op.inits), *[_NO_INDEX] * len(extrema)], body, **op.flags)
        finals = results[1 : len(op.results)]
        for extremum, winner in zip(extrema, results[len(op.results) :], strict=True):
            winner = self._search(op, extremum) if extremum.tiled else winner
            finals[extremum.position] = self._again(op, extremum, winner)
        return [results[0], *finals]

    def _row(self, loop: Loop, extremum: _Extremum) -> list[Value]:
        """Keeps the entries, and then looks for the first that is the best. Both loops are parallel."""
        b, limit, init = self.b, self[loop.limit], self[loop.inits[extremum.position]]
        entries = b.alloc(init.scalar, [limit], zeroed=False)

        def step(index: Value, *carried: Value) -> list[Value]:
            nexts = self.splice(loop.body, [index, *carried])[1:]
            b.store(entries, [index], b.prim("stop_gradient", self[extremum.entry]))
            return nexts

        finals = b.repeat(limit, self.values(loop.inits), step, **loop.flags)
        best = finals[extremum.position]

        def search(k: Value, first: Value) -> list[Value]:
            entry = b.load(entries, [k])
            wins = b.prim("or", b.prim("eq", entry, best), b.prim("ne", entry, entry))
            return [b.prim("min", first, b.select(wins, k, limit))]

        (first,) = b.repeat(limit, [limit], search)
        improves = b.prim("and", b.prim("ne", best, init), b.prim("eq", init, init))
        again = self._again(loop, extremum, b.select(improves, first, _NO_INDEX))
        finals[extremum.position] = b.prim("follow", best, again)
        return [limit, *finals]

    def _wins(self, extremum: _Extremum, args: list[Value], position: int) -> Value:
        gate = partial(self.b, extremum.step.name, position, args, args[0])
        assert gate is not None
        return gate

    def _entry(self, loop: Loop, extremum: _Extremum, index: Value) -> Value:
        copier = _Slice(self.b, self.env, extremum.inputs)
        copier.splice(loop.body, [index, *(constant(value.type) for value in loop.carried)])
        return copier[extremum.entry]

    def _search(self, loop: Loop, extremum: _Extremum) -> Value:
        b, limit, init = self.b, self[loop.limit], self[loop.inits[extremum.position]]
        start, place = b.prim("stop_gradient", init), extremum.step.args.index(extremum.entry)
        # Each tile starts from infinity. From `start`, a tile with only worse entries would seem to tie with that.
        worst = constant(init.type, math.inf if extremum.step.name == "min" else -math.inf)

        def scan(start: Value, count: Value, entry: Callable[[Value], Value], role: str) -> list[Value]:
            def step(k: Value, best: Value, winner: Value) -> list[Value]:
                args = [best]
                args.insert(place, b.prim("stop_gradient", entry(k)))
                return [*self.copy(extremum.step, args), b.select(self._wins(extremum, args, place), k, winner)]

            return b.repeat(count, [start, _NO_INDEX], step, role=role)

        def scan_tile(start: Value, tile: Value, exists: Value, role: str) -> list[Value]:
            first = b.mul(tile, _TILE)
            count = b.select(exists, b.prim("min", b.sub(limit, first), _TILE), 0)
            return scan(start, count, lambda k: self._entry(loop, extremum, b.add(first, k)), role)

        tiles = b.divide_up(limit, _TILE)
        bests = b.alloc(init.scalar, [tiles], zeroed=False)
        b.repeat(tiles, [], lambda tile: b.store(bests, [tile], scan_tile(worst, tile, TRUE, "")[0]))
        tile = scan(start, tiles, lambda tile: b.load(bests, [tile]), "rare")[1]
        winner = scan_tile(start, tile, b.prim("ge", tile, 0), "rare")[1]
        return b.select(b.prim("ge", winner, 0), b.add(b.mul(tile, _TILE), winner), _NO_INDEX)

    def _again(self, loop: Loop, extremum: _Extremum, winner: Value) -> Value:
        start = self[loop.inits[extremum.position]]
        return self.b.branch(
            self.b.prim("ge", winner, 0), lambda: [self._entry(loop, extremum, winner)], lambda: [start]
        )[0]
