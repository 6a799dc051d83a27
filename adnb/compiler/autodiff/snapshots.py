"""Copies of the part of an array that a loop reads, made before the loop when the array is overwritten afterwards.

Where the loop reads each cell several times, as a stencil or a matrix-vector product does, the copy is much smaller
than the values that it loads.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adnb.compiler.analysis.affine import Bounds, Least
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import ONE, ZERO, Dim, Load, Value

_WIDEST_STRIDE = 4


@dataclass
class Snapshot:
    buffer: Value
    copy: Value
    """Stands for the copy."""
    ranges: list[tuple[Least, Least] | None]
    """For each axis, lower bounds of the index and of its negative; None for the whole axis."""


def plan_snapshot(buffer: Value, loads: Sequence[Load], node: LoopNode, bounds: Bounds) -> Snapshot | None:
    """A snapshot, if the loop reads cells repeatedly and copying costs no more than the loop does."""
    tree = node.tree
    if any(not isinstance(user, Load) and tree.holder(user, node.loop.body) for user in tree.users[buffer]):
        return None  # A part cannot stand for the whole in a view or a call.
    if len(loads) == 1 and not is_repeated(loads[0], node, bounds):
        return None
    ranges: list[tuple[Least, Least] | None] = []
    for axis in range(buffer.buffer.rank):
        found = _range([load.indices[axis] for load in loads], node, bounds)
        if found is None and not _walks_an_axis(node, bounds):
            return None
        ranges.append(found)
    return Snapshot(buffer, Value(buffer.type, f"saved_{buffer.name}"), ranges)


def is_repeated(load: Load, node: LoopNode, bounds: Bounds) -> bool:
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
    buffer = value_of(snapshot.buffer)
    starts, lengths = _starts(b, snapshot, bounds, value_of), []
    for start, end, found in zip(starts, b.shape(buffer), snapshot.ranges, strict=True):
        if found:
            last = b.prim("min", b.sub(1, bounds.write_least(b, found[1].bounds, value_of)), end)
            end = b.select(bounds.write_test(b, _provisos(found), value_of), last, end)
        lengths.append(b.prim("max", b.sub(end, start), 0))
    copy = b.copy(b.view(buffer, starts, range(len(starts)), lengths, [ONE] * len(starts)))
    copy.name = snapshot.copy.name
    return copy


def read_snapshot(b: Builder, snapshot: Snapshot, bounds: Bounds, value_of: Callable[[Value], Value]) -> Value:
    """The copy, indexed like the buffer. This view starts outside its memory, so it serves for loads only."""
    copy, shifts = value_of(snapshot.copy), [b.prim("neg", start) for start in _starts(b, snapshot, bounds, value_of)]
    return b.view(copy, shifts, range(len(shifts)), b.shape(copy), [ONE] * len(shifts))


def needed_to_read(snapshot: Snapshot, bounds: Bounds) -> list[Value]:
    ranges = filter(None, snapshot.ranges)
    polynomials = (polynomial for found in ranges for polynomial in (*found[0].bounds, *_provisos(found)))
    return [snapshot.copy, *(bounds.atoms[v] for polynomial in polynomials for v in polynomial.variables)]


def _starts(b: Builder, snapshot: Snapshot, bounds: Bounds, value_of: Callable[[Value], Value]) -> list[Value]:
    def start(found: tuple[Least, Least]) -> Value:
        first = b.prim("max", bounds.write_least(b, found[0].bounds, value_of), 0)
        return b.select(bounds.write_test(b, _provisos(found), value_of), first, 0)

    return [start(found) if found else ZERO for found in snapshot.ranges]


def _provisos(found: tuple[Least, Least]) -> list[Polynomial]:
    return found[0].provisos + found[1].provisos
