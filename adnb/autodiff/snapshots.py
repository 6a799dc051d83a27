"""Copies of the part of an array that a loop reads, made before the loop when the array is overwritten afterwards.

Where the loop reads each cell several times, as a stencil or a matrix-vector product does, the copy is much smaller
than the values that it loads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from adnb.analysis.bounds import Bounds, Least
from adnb.analysis.loop_tree import LoopNode
from adnb.analysis.polynomials import Polynomial
from adnb.ir.builder import Builder
from adnb.ir.operations import ONE, ZERO, Dim, Load, Value

_WIDEST_STRIDE = 4


@dataclass
class Snapshot:
    buffer: Value
    copy: Value
    """Stands for the copy, which is indexed like the buffer."""
    ranges: list[tuple[Least, Least] | None]
    """For each axis, lower bounds of the index and of its negative; None for the whole axis."""


def plan_snapshot(buffer: Value, loads: Sequence[Load], node: LoopNode, bounds: Bounds) -> Snapshot | None:
    """A snapshot, if the loop reads cells repeatedly and copying costs no more than the loop does."""
    if len(loads) == 1 and not _is_repeated(loads[0], node, bounds):
        return None
    ranges: list[tuple[Least, Least] | None] = []
    for axis in range(buffer.buffer.rank):
        found = _range([load.indices[axis] for load in loads], node, bounds)
        if found is None and not _walks_an_axis(node, bounds):
            return None
        ranges.append(found)
    return Snapshot(buffer, Value(buffer.type, f"saved_{buffer.name}"), ranges)


def _is_repeated(load: Load, node: LoopNode, bounds: Bounds) -> bool:
    atoms = {bounds.atoms[v] for index in load.indices for v in bounds.polynomial(index).variables}
    around = node.tree.loop_around[load]
    while around is not None and around is not node.parent:
        if around.loop.index not in atoms:
            return True
        around = around.parent
    return False


def _range(indices: list[Value], node: LoopNode, bounds: Bounds) -> tuple[Least, Least] | None:
    low, high = Least([], []), Least([], [])
    for index in dict.fromkeys(indices):
        polynomial, provisos = bounds.exact(index)
        moving = [term for term in polynomial.terms if any(bounds.atoms[v] in node.local for v in term[0])]
        if moving and not any(len(monomial) == 1 and abs(slope) <= _WIDEST_STRIDE for monomial, slope in moving):
            return None
        for total, quantity in ((low, polynomial), (high, -polynomial)):
            found = bounds.least(quantity, node.local.__contains__, provisos)
            if found is None:
                return None
            total.bounds += found.bounds
            total.provisos += found.provisos
    # Reads that lie far apart would make the copy span all that is between them.
    apart = any((bound - side.bounds[0]).constant is None for side in (low, high) for bound in side.bounds)
    return None if apart else (low, high)


def _walks_an_axis(node: LoopNode, bounds: Bounds) -> bool:
    """Whether some loop of the nest is as long as an array, so that copying a whole axis is in proportion."""
    limits = (bounds.trips(inner.loop)[0] for inner in node.nest())
    return any(isinstance(bounds.atoms[v].op, Dim) for limit in limits for v in limit.variables)


def write_snapshot(b: Builder, snapshot: Snapshot, bounds: Bounds, value_of: Callable[[Value], Value]) -> Value:
    def smallest(candidates: list[Polynomial]) -> Value:
        values = (bounds.write(b, candidate, value_of) for candidate in dict.fromkeys(candidates))
        return reduce(lambda x, y: b.prim("min", x, y), values)

    buffer = value_of(snapshot.buffer)
    shape, starts, lengths = b.shape(buffer), [], []
    for whole, found in zip(shape, snapshot.ranges, strict=True):
        start: Value = ZERO
        end = whole
        if found:
            low, high = found
            valid = bounds.write_test(b, low.provisos + high.provisos, value_of)
            start = b.select(valid, b.prim("max", smallest(low.bounds), 0), 0)
            end = b.select(valid, b.prim("min", b.sub(1, smallest(high.bounds)), whole), whole)
        starts.append(start)
        lengths.append(b.prim("max", b.sub(end, start), 0))
    axes, steps = range(len(shape)), [ONE] * len(shape)
    copy = b.copy(b.view(buffer, starts, axes, lengths, steps))
    copy.name = snapshot.copy.name
    return b.view(copy, [b.prim("neg", start) for start in starts], axes, shape, steps)
