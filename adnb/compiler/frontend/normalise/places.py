"""Places (lvalues): where an assignable expression lives, once its indices are evaluated and checked."""

from __future__ import annotations

from typing import NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.normalise import arrays
from adnb.compiler.frontend.normalise.frame import Frame, Leaves
from adnb.compiler.frontend.shapes import leaf_span, leaf_types, owned_leaves
from adnb.compiler.ir.operations import Alloc
from adnb.compiler.ir.values import Value
from adnb.language.types import Struct, Type


class Slot(NamedTuple):
    """Some of the leaves of a variable, which are SSA values."""

    variable: tree.Variable
    start: int
    stop: int


class Cells(NamedTuple):
    """Memory: one buffer for each leaf, at the same indices."""

    buffers: Leaves
    indices: Leaves


Place = Slot | Cells


def member(place: Place, of: Type, position: int) -> Place:
    start, stop = leaf_span(of, position)
    if isinstance(place, Slot):
        return Slot(place.variable, place.start + start, place.start + stop)
    return Cells(place.buffers[start:stop], place.indices)


def read(frame: Frame, place: Place, expr: tree.Expr) -> Leaves:
    if isinstance(place, Slot):
        return frame[place.variable][place.start : place.stop]
    b, indices = frame.at(expr.node), place.indices
    return [(b.load if buffer.buffer.rank == len(indices) else b.part)(buffer, indices) for buffer in place.buffers]


def write(frame: Frame, place: Place, target: tree.Expr, value: Leaves) -> None:
    if isinstance(place, Cells):
        arrays.put(frame.at(target.node), place.buffers, place.indices, value)
    elif isinstance(target, tree.Local):
        frame[place.variable] = value
        for leaf in value:
            if not leaf.name and isinstance(leaf.op, Alloc):
                leaf.name = place.variable.name
    else:
        # A struct keeps its own sized arrays, and only their contents change.
        assert isinstance(target, tree.Member) and isinstance(target.base.type, Struct)
        leaves = list(frame[place.variable])
        for position, (leaf, owned) in enumerate(zip(value, owned_leaves(target.type, True), strict=True), place.start):
            if owned:
                frame.at(target.node).copy_into(leaves[position], leaf)
            else:
                leaves[position] = leaf
        frame[place.variable] = leaves


def add(frame: Frame, place: Place, target: tree.Expr, value: Value) -> None:
    b = frame.at(target.node)
    if isinstance(place, Cells):
        b.accumulate(place.buffers[0], place.indices, value)
    else:
        write(frame, place, target, [b.add(read(frame, place, target)[0], value)])


class CopyInOut:
    """Copy-in and copy-out of variables that are passed as `Out`s: they are SSA values, and the callee needs memory.

    A leaf that is passed twice gets one cell, so that the two parameters alias.
    """

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._cells: dict[tuple[tree.Variable, int], Value] = {}

    def copy_in(self, slot: Slot, type: Type) -> Leaves:
        b, passed = self._frame.builder, []
        for position, wanted in enumerate(leaf_types(type, True), slot.start):
            leaf, key = self._frame[slot.variable][position], (slot.variable, position)
            if leaf.type != wanted and key not in self._cells:
                cell = self._cells[key] = arrays.allocate(b, wanted, [], zeroed=False)
                cell.name = slot.variable.name
                b.store(cell, [], leaf)
            passed.append(self._cells.get(key, leaf))
        return passed

    def copy_out(self) -> None:
        for (variable, position), cell in self._cells.items():
            leaves = list(self._frame[variable])
            leaves[position] = self._frame.builder.load(cell)
            self._frame[variable] = leaves
