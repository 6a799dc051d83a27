"""Footprints: the slice of each buffer that one iteration of a loop keeps to.

    for i in range(n):                      # `a` is aligned on axis 0, at i + 1
        for j in range(m):                  # `w` is not aligned
            a[i + 1, j] = w[j] * a[i + 1, 0]

Iterations cannot meet in an aligned buffer, and two loops that are aligned alike meet only in the same iteration.
"""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.aliases import Aliases, Touch
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.operations import Access, Loop, Op
from adnb.compiler.ir.uses import base, defined_in, holds_references
from adnb.compiler.ir.values import Value


class Alignment(NamedTuple):
    """The index on `axis` is `slope * index + offset`, where the slope is 1 or -1."""

    axis: int
    slope: int
    offset: Polynomial


@dataclass(frozen=True)
class Footprint:
    uses: frozenset[str]
    """Of "read", "store" and "add". An addition whose place in the order is fixed counts as a store."""
    alignments: frozenset[Alignment]
    """Those that all of its accesses have."""

    def __or__(self, other: Footprint) -> Footprint:
        return Footprint(self.uses | other.uses, self.alignments & other.alignments)

    @property
    def is_written(self) -> bool:
        return self.uses != {"read"}

    def commutes_with(self, other: Footprint) -> bool:
        return self.uses | other.uses in ({"read"}, {"add"})


Footprints = dict[Value, Footprint]


def alignments(access: Access, loop: Loop, local: Container[Value], affine: Affine) -> frozenset[Alignment]:
    """`local` has the values that are defined in the loop. With these slopes, wrapping cannot make two indices meet."""
    found = []
    for axis, index in enumerate(access.indices):
        polynomial, provisos = affine.wrapping(index)
        slope, offset = affine.split(polynomial, loop.index) or (Polynomial(), polynomial)
        if slope.constant in (1, -1) and not provisos and not any(atom in local for atom in affine.atoms_of(offset)):
            found.append(Alignment(axis, slope.offset, offset))
    return frozenset(found)


def shared_alignments(accesses: Iterable[Access], node: LoopNode) -> frozenset[Alignment]:
    return frozenset.intersection(*(alignments(x, node.loop, node.local, node.tree.affine) for x in accesses))


def footprints(op: Op, aliases: Aliases, affine: Affine) -> Footprints:
    """By buffer, for those that an operation does not make itself. Only a loop has alignments."""
    local = defined_in([op]) if op.blocks else set()

    def of(touch: Touch) -> Footprint:
        use = "store" if touch.kind == "add" and touch.op.pinned else touch.kind
        # An argument that may overlap another may also reach one cell by two indices.
        is_plain = not (aliases.aliased and not aliases.roots(touch.buffer).isdisjoint(aliases.params))
        is_plain &= touch.buffer not in local and not holds_references(touch.buffer.type)
        if isinstance(op, Loop) and isinstance(touch.op, Access) and is_plain:
            return Footprint(frozenset([use]), alignments(touch.op, op, local, affine))
        return Footprint(frozenset([use]), frozenset())

    outer = (touch for touch in aliases.touches([op]) if not aliases.roots(touch.buffer) <= local)
    return joined({base(touch.buffer): of(touch)} for touch in outer)


def joined(parts: Iterable[Footprints]) -> Footprints:
    whole: Footprints = {}
    for part in parts:
        for buffer, footprint in part.items():
            whole[buffer] = whole[buffer] | footprint if buffer in whole else footprint
    return whole
