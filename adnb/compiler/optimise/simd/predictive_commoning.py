"""Predictive commoning of stores: sums into neighbouring cells, as the reverse of a stencil makes them, on lanes.

    d[i] += a; d[i + 1] += b    ->    d[ramp] += a + slide(b of the group before, b, 1)

Vectors that overlap in memory would each wait for the store of the last. So the terms are shifted in registers, each
cell is added to once, and what the last group leaves over is added after the loop.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from operator import methodcaller

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.proofs import Prover, certainly
from adnb.compiler.ir.operations import Accumulate, Op
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import base
from adnb.compiler.ir.values import TRUE, Value


@dataclass
class Slide:
    last: Accumulate
    """The accumulation that is the last to reach each cell."""
    shifts: dict[Op, int]
    """By how many iterations each one is ahead of that."""
    backward: bool

    @property
    def distances(self) -> list[int]:
        """The shifts above 0. The loop carries a vector for each."""
        return sorted(set(self.shifts.values()) - {0})


def find_slides(node: LoopNode, width: int) -> list[Slide]:
    """For a loop whose iterations are independent. So nothing but additions touches a cell that two of them share."""
    affine, direction = node.tree.affine, -1 if node.loop.backward else 1
    ordered = {base(touch.buffer) for touch in node.outer_touches if touch.op.pinned}
    rows: dict[object, dict[Accumulate, int]] = {}
    for op in node.loop.body.ops:
        if not isinstance(op, Accumulate) or not op.indices or op.mask != TRUE:
            continue
        at = [certainly(Prover(affine, affine.is_bounded), methodcaller("wrapping", index)) for index in op.indices]
        if op.buffer in node.local or op.buffer in ordered or None in at:
            continue
        *outer, last = filter(None, at)
        start = last - affine.polynomial(node.loop.index)
        if not node.varying(*outer, start):
            rows.setdefault((op.buffer, *outer, start.variable_part), {})[op] = start.offset * direction
    slides = []
    for offsets in rows.values():
        while offsets:
            lowest = min(offsets, key=offsets.__getitem__)
            least = offsets[lowest]
            near: dict[Op, int] = {op: offset - least for op, offset in offsets.items() if offset - least <= width}
            slides.append(Slide(lowest, near, node.loop.backward))
            offsets = {op: offset for op, offset in offsets.items() if op not in near}
    return [slide for slide in slides if slide.distances]


def add_left_overs(rewriter: Rewriter, affine: Affine, slide: Slide, carried: list[Value]) -> None:
    """`rewriter` takes the loop's index to be the end at which it stops: its limit, or 0."""
    b = rewriter.b
    *outer, last = (affine.write(rewriter, affine.polynomial(at)) for at in slide.last.indices)
    for cell in range(slide.distances[-1]):
        terms = (
            b.prim("lane", vector, by - 1 - cell if slide.backward else vector.lanes - by + cell, lanes=1)
            for vector, by in zip(carried, slide.distances, strict=True)
            if by > cell
        )
        at = [*outer, b.add(last, -1 - cell if slide.backward else cell)]
        b.accumulate(rewriter[slide.last.buffer], at, reduce(b.add, terms))
