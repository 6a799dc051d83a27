"""Copies of the part of an array that a loop reads, made before the loop when the array is overwritten afterwards.

Where the loop reads each cell several times, as a stencil or a matrix-vector product does, the copy is much smaller
than the values that it loads. A copy is made only if it is sure to take no longer than work that is done anyway.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Proof, Prover, Unproved
from adnb.compiler.ir.names import Derived
from adnb.compiler.ir.operations import Alloc, Dim, Load, Loop
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import ONE, ZERO, Value

_WIDEST_STRIDE, _WIDEST_HALO = 4, 64
Range = tuple[Polynomial, Polynomial]
"""The first and the last index."""


@dataclass
class Snapshot:
    buffer: Value
    copy: Value
    """Stands for the copy."""
    ranges: Proof[list[Range | None]]
    """For each axis; None for all of it. Without the proof's conditions, the whole buffer is copied."""
    limits: list[list[Value]]
    """For each read, those of loops around it. If every read is in an empty loop, nothing is copied."""
    needed: list[Value]
    """What it takes to read the copy."""


def plan_snapshot(buffer: Value, loads: Sequence[Load], node: LoopNode, once: bool) -> Snapshot | None:
    """A snapshot, if the loop reads cells repeatedly. `once` says that the function runs once in a derivative."""
    tree, affine, prover = node.tree, node.tree.affine, node.prover()
    if any(not isinstance(user, Load) and tree.holder(user, node.loop.body) for user in tree.users[buffer]):
        return None  # A part cannot stand for the whole in a view or a call.
    if len(loads) == 1 and (not is_repeated(loads[0], node) or _is_looked_up(loads[0], node)):
        return None
    ranges = [_range([load.indices[axis] for load in loads], node, prover) for axis in range(buffer.buffer.rank)]
    # Copying all of it is paid for by the size of the arguments, or by clearing the shadow of a new array.
    paid = tree.loop_around[buffer.op] is node.parent if isinstance(buffer.op, Alloc) else once and not node.parent
    if not paid and not all(_outweighs(load, ranges, node) for load in loads):
        return None
    proof, copy = prover.conclude(ranges), Value(buffer.type, Derived("saved", buffer.name))
    starts = [found[0] for found in ranges if found] + [x for x in proof.conditions if isinstance(x, Polynomial)]
    limits = [[loop.limit for loop in _sure_trips(load, node) if loop.limit not in node.local] for load in loads]
    return Snapshot(buffer, copy, proof, limits, [copy, *affine.atoms_of(*starts)])


def is_repeated(load: Load, node: LoopNode) -> bool:
    """Whether some loop reads the same cell in each iteration."""
    atoms = node.varying(*map(node.tree.affine.polynomial, load.indices))
    return any(isinstance(op, Loop) and op.index not in atoms for op, _ in node.path(load))


def _is_looked_up(load: Load, node: LoopNode) -> bool:
    """Whether a single loop reads an index from memory for it, and so may reach only a few of the cells."""
    return not node.children and any(isinstance(index.op, Load) and index in node.local for index in load.indices)


def _range(indices: list[Value], node: LoopNode, prover: Prover) -> Range | None:
    with prover.attempt():
        at = [prover.exact(index) for index in dict.fromkeys(indices)]
        for moving in ([term for term in x.terms if node.varying(Polynomial((term,)))] for x in at):
            if moving and not any(len(monomial) == 1 and abs(slope) <= _WIDEST_STRIDE for monomial, slope in moving):
                raise Unproved
        low, high = ([bound for x in at for bound in side(x)] for side in (prover.least, prover.greatest))
        # Reads that lie far apart would make the copy span all that is between them.
        if any(bound.variable_part != side[0].variable_part for side in (low, high) for bound in side):
            raise Unproved
        first, last = min(low, key=lambda x: x.offset), max(high, key=lambda x: x.offset)
        prover.require(first + 2**61, -first + 2**61, last + 2**61, -last + 2**61)
        return first, last
    return None


def _outweighs(load: Load, ranges: list[Range | None], node: LoopNode) -> bool:
    """Whether a load is sure to run about as often as the copy has cells: each axis takes loops of its own."""
    affine, spare = node.tree.affine, _sure_trips(load, node)
    for axis, found in enumerate(ranges):
        lengths = [x.result for x in node.tree.users[load.buffer] if isinstance(x, Dim) and x.axis == axis]
        length = (lengths or [affine.length(load.buffer, axis)])[0]
        extent = found[1] - found[0] if found else affine.polynomial(length)
        alone = ([loop] for loop, trips in spare.items() if _is_within(extent, trips))
        used = [] if _is_within(extent, Polynomial()) else next(alone, None)
        if used is None and found:
            used = _spanning(affine.polynomial(load.indices[axis]), extent, spare, node)
        if used is None:
            return False
        spare = {loop: trips for loop, trips in spare.items() if loop not in used}
    return True


def _is_within(extent: Polynomial, trips: Polynomial) -> bool:
    excesses = ((extent - trips * stride).constant for stride in range(1, _WIDEST_STRIDE + 1))
    return any(excess is not None and excess <= _WIDEST_HALO for excess in excesses)


def _spanning(
    index: Polynomial, extent: Polynomial, spare: dict[Loop, Polynomial], node: LoopNode
) -> list[Loop] | None:
    """The loops of a window `i + a`, or of a flat index `i * width + j`, if their steps make up the extent."""
    affine = node.tree.affine
    slopes = {loop: parts[0] for loop in spare if (parts := affine.split(index, loop.index)) and parts[0].terms}
    for loop, slope in slopes.items():
        step = slope if slope.terms[-1][1] > 0 else -slope
        rows = (step - spare[other] for other in slopes if other is not loop)
        if not 0 < (step.constant or 0) <= _WIDEST_STRIDE and not any(_is_within(x, Polynomial()) for x in rows):
            return None
        extent -= step * (spare[loop] - 1)
    return list(slopes) if _is_within(extent, Polynomial()) else None


def _sure_trips(load: Load, node: LoopNode) -> dict[Loop, Polynomial]:
    """The loops around a load, down to a branch or to a length that varies other than in a triangle."""
    affine, found = node.tree.affine, dict[Loop, Polynomial]()
    for loop, _ in node.path(load):
        if not isinstance(loop, Loop) or not loop.counted:
            break
        if node.varying(trips := affine.trip_count(loop)):
            sides = [outer for outer, own in found.items() if _is_triangle(trips, outer, own, affine)]
            if not sides:
                break
            trips = found[sides[0]]
        found[loop] = trips
    return found


def _is_triangle(trips: Polynomial, outer: Loop, length: Polynomial, affine: Affine) -> bool:
    index = affine.polynomial(outer.index)
    return any(
        gap is not None and abs(gap) <= 2 for gap in ((trips - index).constant, (trips + index - length).constant)
    )


def write_snapshot(rewriter: Rewriter, affine: Affine, snapshot: Snapshot) -> Value:
    b, buffer = rewriter.b, rewriter[snapshot.buffer]
    shape, starts = b.shape(buffer), _starts(rewriter, affine, snapshot)

    def bounded(ranges: list[Range | None]) -> list[Value]:
        pairs = zip(ranges, shape, strict=True)
        return [b.prim("min", affine.write(rewriter, found[1] + 1), end) if found else end for found, end in pairs]

    ends = snapshot.ranges.version(rewriter, bounded, lambda: shape)
    lengths = [b.prim("max", b.sub(end, start), 0) for start, end in zip(starts, ends, strict=True)]
    runs = (b.all(b.prim("gt", limit, 0) for limit in rewriter.values(limits)) for limits in snapshot.limits)
    lengths[0] = b.select(reduce(partial(b.prim, "or"), runs), lengths[0], 0)
    copy = b.copy(b.view(buffer, starts, range(len(starts)), lengths, [ONE] * len(starts)))
    copy.name = snapshot.copy.name
    return copy


def read_snapshot(rewriter: Rewriter, affine: Affine, snapshot: Snapshot) -> Value:
    """The copy, indexed like the buffer. This view starts outside its memory, so it serves for loads only."""
    b, copy = rewriter.b, rewriter[snapshot.copy]
    shifts = [b.prim("neg", start) for start in _starts(rewriter, affine, snapshot)]
    return b.view(copy, shifts, range(len(shifts)), b.shape(copy), [ONE] * len(shifts))


def _starts(rewriter: Rewriter, affine: Affine, snapshot: Snapshot) -> list[Value]:
    def bounded(ranges: list[Range | None]) -> list[Value]:
        return [rewriter.b.prim("max", affine.write(rewriter, found[0]), 0) if found else ZERO for found in ranges]

    return snapshot.ranges.version(rewriter, bounded, lambda: [ZERO] * snapshot.buffer.buffer.rank)
