"""The cost of a loop nest, from `ir.costs`: which of its loops goes on lanes, on how many, and how long it takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import reduce

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.dependence import is_window
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.proofs import Estimator, Unproved
from adnb.compiler.ir.costs import is_slow, nanoseconds
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Access, Block, If, Load, Loop, Op, Write, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import Const, Value
from adnb.language.target import Target
from adnb.language.types import F32, F64, I64

_USUAL_TRIPS, _USUAL_TAPS, _MOST_LANES = 24, 7, 32
_LOOP_ON_LANES = 6.0
"""Nanoseconds to start and finish an inner loop on lanes, its scalar remainder included."""
_SWEEP, _HEAVY_SWEEP = 1.0, 4.0
"""Each loop of a time step is taken to cost `_SWEEP` for a cell, unless it is heavy, so that all go on threads or none
does. Otherwise the grid would move between the cores' caches in each step, which takes longer than the step."""
_GATHER, _SCATTER = 0.35, 0.8
"""Nanoseconds for one lane's load or store, where the lanes' cells are not adjacent."""
_TRANSPOSED = 0.35
"""The same for a store that `row_stores` collects."""


def write_work(rewriter: Rewriter, node: LoopNode, widths: dict[Loop, int], cautious: bool) -> Value:
    """Computes an estimate of the nanoseconds for one iteration. `widths` has the loops that are on lanes.

    A `cautious` one counts few iterations for a loop that may be skipped or cut short. It is for work that has to pay
    for private copies of an array.
    """
    b, affine = rewriter.b, node.tree.affine

    def trips(loop: Loop) -> Value:
        if loop.role in ("rare", "phases"):
            return Const(F64, 2.0 if loop.role == "phases" else 1.0)
        is_sure = all(isinstance(op, Loop) and op.counted and op.limit not in node.local for op, _ in node.path(loop))
        found = usual = b.cast(Const(I64, _USUAL_TRIPS), F64)
        if loop.counted and loop.limit not in node.local:
            found = b.cast(rewriter[loop.limit], F64)
        elif loop.counted:
            with suppress(Unproved):
                most = Estimator(affine, node.local.__contains__).greatest(varying := affine.trip_count(loop))[0]
                found = b.mul(b.prim("max", b.cast(affine.write(rewriter, most), F64), 0), 0.5)
                is_sure &= all(atom in affine.loops for atom in node.varying(varying))
        return b.prim("min", found, usual) if cautious and not is_sure else found

    def cost(block: Block) -> Value:
        terms: list[Value] = [Const(F64, sum(map(nanoseconds, block.ops), 0.0))]
        for op in block.ops:
            if isinstance(op, Loop):
                terms.append(b.mul(iteration(op), trips(op)))
            else:
                terms += [b.mul(cost(arm), 0.5) for arm in op.blocks]
        return reduce(b.add, terms)

    def iteration(loop: Loop) -> Value:
        time = b.mul(cost(loop.body), 1 / widths.get(loop, 1))
        sweeps = node.is_repeated and (loop is node.loop or node.loop not in widths)
        return Const(F64, _SWEEP) if sweeps and isinstance(time, Const) and time.value < _HEAVY_SWEEP else time

    return iteration(node.loop)


def lane_shape(node: LoopNode, varying: set[Value], target: Target) -> tuple[int, int]:
    """The lanes in one machine vector, and the vectors to run together so that they hide each other's latency."""
    weights: dict[object, float] = defaultdict(float)
    for op in walk(node.loop.body):
        if op.results and op.result in varying:
            weights[op.result.type] += nanoseconds(op) * 8 ** _depth(node.tree.loop_around[op])
    width = target.vector_bytes // (4 if weights[F32] > 3 * weights[F64] else 8)
    length = _usual_size(node.loop.body)
    leaves = [inner.loop for inner in node.nest() if not inner.children]
    busiest = max(sum(not varying.isdisjoint(op.results + op.args) for op in walk(loop.body)) for loop in leaves)
    slow = any(map(is_slow, walk(node.loop.body)))
    if node.loop.few:
        parts = 1
    elif not node.children and node.is_repeated:  # It may well be short.
        parts = 2 if node.loop.carried and length <= 16 else 1
    elif not node.children:
        straight = not any(isinstance(op, If) for op in node.loop.body.ops)
        waits = (slow and straight and length <= 100) or (bool(node.loop.carried) and length <= 40)
        # Each lane's address needs a register. Spilling them among stores to random places can halve the speed.
        crowded = len(_looked_up(node, varying)) > 1
        parts = 1 if crowded or not waits else 2 if length > 10 else 4
    elif length > 600:
        parts = 1 + node.loop.padded
    else:
        divergent = any(inner.loop.trips in varying for inner in node.nest())
        parts = 2 if divergent or busiest > 16 else 4
    return width, max(1, min(parts, _MOST_LANES // width))


def _usual_size(block: Block) -> int:
    """Without the arms that only a rare case takes."""
    arms = (arm for op in block.ops for arm in op.blocks if not (isinstance(op, If) and _holds_a_rerun(arm)))
    return len(block.ops) + sum(map(_usual_size, arms))


def _holds_a_rerun(block: Block) -> bool:
    loops = [op for op in block.ops if isinstance(op, Loop)]
    return any(loop.role == "rare" and (loop.backward or not loop.counted) for loop in loops)


def _looked_up(node: LoopNode, varying: set[Value]) -> set[Value]:
    """The indices of a loop's writes that come out of arrays, as an edge list's do."""
    indices = (index for op in node.loop.body.ops if isinstance(op, Write) for index in op.indices)
    loaded = ((made_by(index, "cast") or [index])[0] for index in indices)
    return {index for index in loaded if index in varying and isinstance(index.op, Load)}


def _depth(node: LoopNode | None) -> int:
    return 0 if node is None else 1 + _depth(node.parent)


class Estimate:
    """Nanoseconds for one iteration of a nest, supposing that unknown trip counts are all alike."""

    def __init__(self, context: Context, width: int) -> None:
        self.affine = context.affine
        self.strides = context.strides
        self.width = width

    def on_lanes(self, node: LoopNode, varying: set[Value], packed: set[Op], transposed: set[Op]) -> float:
        def cost(op: Op) -> float:
            if op in transposed:
                return _TRANSPOSED
            scattered = isinstance(op, Access) and op not in packed and self.is_scattered(op, node, varying)
            if scattered:
                return _GATHER if isinstance(op, Load) else _SCATTER
            return nanoseconds(op) / self.width / (1 if not varying.isdisjoint(op.args) else 3)

        return self._block(node.loop.body, cost, lambda loop: None)

    def with_inner_lanes(self, node: LoopNode, inner: Callable[[Loop], float | None]) -> float:
        """`inner` gives the cost of an iteration of an inner loop on lanes, if it can go there."""
        return self._block(node.loop.body, nanoseconds, inner)

    def _block(self, block: Block, cost: Callable[[Op], float], inner: Callable[[Loop], float | None]) -> float:
        total = 0.0
        for op in block.ops:
            if isinstance(op, Loop):
                trips, vector = (1, None) if op.role else (self._trips(op), inner(op))
                serial = trips * self._block(op.body, cost, inner)
                total += serial if vector is None else min(serial, trips * vector + _LOOP_ON_LANES)
            elif isinstance(op, If):
                total += sum(self._block(arm, cost, inner) for arm in op.blocks)
            else:
                total += cost(op)
        return total

    def _trips(self, loop: Loop) -> float:
        if loop.counted and isinstance(loop.limit, Const):
            return loop.limit.value
        fixed = self.affine.loops.keys().isdisjoint(self.affine.atoms_of(self.affine.trip_count(loop)))
        return _USUAL_TAPS if fixed and is_window(loop, self.affine) else _USUAL_TRIPS

    def scatters(self, node: LoopNode, varying: set[Value]) -> bool:
        return any(isinstance(op, Access) and self.is_scattered(op, node, varying) for op in walk(node.loop.body))

    def is_scattered(self, op: Access, node: LoopNode, varying: set[Value]) -> bool:
        if varying.isdisjoint(op.indices):
            return False
        if op.buffer in varying or self.strides.get(op.buffer) != 1 or not varying.isdisjoint(op.indices[:-1]):
            return True
        parts = self.affine.split(self.affine.polynomial(op.indices[-1]), node.loop.index)
        return not parts or parts[0].constant != 1 or not varying.isdisjoint(self.affine.atoms_of(parts[1]))
