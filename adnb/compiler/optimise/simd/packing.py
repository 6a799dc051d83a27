"""Finds the rows that an iteration reads again and again, such as its own data point.

Across lanes such a read is a gather. So each iteration first copies the row to private scratch, which the lanes keep
side by side: the gather is paid once. So is the scatter, for a row that it adds to.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeGuard

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import ONE, TRUE, ZERO, Access, Accumulate, Check, Dim, Load, Loop, Op, Value
from adnb.compiler.ir.uses import holds_references, within
from adnb.compiler.optimise.simd.predication import range_test

_MOST_CELLS = 32


@dataclass
class Row:
    buffer: Value
    starts: tuple[Polynomial, ...]
    slopes: tuple[Polynomial, ...]
    length: Value
    summed: bool
    """The iteration adds to it, and does not read it."""
    accesses: dict[Access, Value] = field(default_factory=dict)
    """Each with its index into the row."""
    around: list[Loop] | None = None
    """The loops around an access of the whole row that no branch and no check guards."""
    repeated: bool = False
    provisos: list[Polynomial] = field(default_factory=list)


def rows_to_pack(node: LoopNode, bounds: Bounds, settled: set[Op]) -> list[Row]:
    """`settled` are the checks that are made before the loop."""
    own = bounds.variable(node.loop.index)
    rows: dict[object, Row] = {}
    for inner in node.nest()[1:]:
        loop, along = inner.loop, bounds.variable(inner.loop.index)
        if not loop.counted or loop.limit in node.local:
            continue
        for op in loop.body.ops:
            if not _reaches_outside(op, node):
                continue
            exact = [bounds.exact(index) for index in op.indices]
            parts = [part for polynomial, _ in exact if (part := polynomial.split(along))]
            variables = {v for polynomial, _ in exact for v in polynomial.variables}
            if len(parts) < len(exact) or {v for v in variables if bounds.atoms[v] in node.local} != {own, along}:
                continue
            if not _can_move(op, node):
                continue
            slopes, starts = zip(*parts, strict=True)
            key = op.buffer, starts, slopes, loop.limit, isinstance(op, Accumulate)
            row = rows.setdefault(key, Row(*key))
            row.accesses[op] = loop.index
            row.provisos += [proviso for _, provisos in exact for proviso in provisos]
            around = _unguarded(loop, node)
            if not row.around and around and not _may_stop_it(around, node, bounds, settled):
                row.around = around
            row.repeated |= inner.parent is not node or len(row.accesses) > 1
    # A row that may never be reached is packed only if it cannot be longer than the data.
    found = [row for row in rows.values() if row.repeated and (row.around or isinstance(row.length.op, Dim))]
    return found + _cells_to_pack(node, bounds)


def _cells_to_pack(node: LoopNode, bounds: Bounds) -> list[Row]:
    """The iteration's own cells that an inner loop reaches under a branch, which kept them from being hoisted."""
    cells: dict[object, Row] = {}
    for op in within(child.loop for child in node.children):
        if not _reaches_outside(op, node):
            continue
        exact = [bounds.exact(index) for index in op.indices]
        starts = tuple(polynomial for polynomial, _ in exact)
        moving = node.local & {bounds.atoms[v] for start in starts for v in start.variables}
        if moving == {node.loop.index} and _can_move(op, node):
            key = op.buffer, starts, (Polynomial(),) * len(starts), ONE, isinstance(op, Accumulate)
            cell = cells.setdefault(key, Row(*key))
            cell.accesses[op] = ZERO
            cell.provisos += [proviso for _, provisos in exact for proviso in provisos]
    return list(cells.values())[:_MOST_CELLS]


def _reaches_outside(op: Op, node: LoopNode) -> TypeGuard[Load | Accumulate]:
    """Whether it is an unmasked read of, or addition to, numbers that are not the iteration's own scratch."""
    if not isinstance(op, Load | Accumulate) or op.mask != TRUE:
        return False
    return op.buffer not in node.local and not holds_references(op.buffer.type)


def _can_move(op: Load | Accumulate, node: LoopNode) -> bool:
    """Whether a load may be made before the iteration, or an addition after it."""
    aliases, touches = node.tree.aliases, node.outer_touches
    if isinstance(op, Load):
        return not any(touch.kind != "read" and aliases.may_change(touch, op.buffer) for touch in touches)
    return all(t.kind == "add" and not t.op.pinned for t in touches if aliases.may_overlap(t.buffer, op.buffer))


def _may_stop_it(around: list[Loop], node: LoopNode, bounds: Bounds, settled: set[Op]) -> bool:
    """Whether a check that is still to be made may be what keeps an access, within these loops, in range.

    It may test the index of a view, which is not that of the access. But that too is made of the loops' indices.
    """
    loops = [node.loop, *around]
    checks = (op for loop in loops for op in loop.body.ops if isinstance(op, Check) and op not in settled)
    data = node.local.difference(loop.index for loop in loops)
    indices = (bounds.polynomial(index) for check in checks for index in range_test(check)[0][:1])
    return any(data.isdisjoint(bounds.atoms[v] for v in index.variables) for index in indices)


def _unguarded(loop: Loop, node: LoopNode) -> list[Loop] | None:
    around: list[Loop] = []
    op: Op = loop
    while op is not node.loop:
        if not isinstance(op, Loop) or not op.counted or op.limit in node.local:
            return None
        around.append(op)
        op = node.tree.owner[node.tree.block_of[op]]
    return around


def write_row(b: Builder, row: Row, bounds: Bounds, value_of: Callable[[Value], Value]) -> Value:
    length, buffer = value_of(row.length), value_of(row.buffer)
    for loop in (row.around or [])[1:]:
        length = b.select(b.prim("gt", value_of(loop.limit), 0), length, 0)
    packed = b.alloc(buffer.buffer.element, [length], zeroed=row.summed)
    packed.name = f"row_{buffer.name}"
    if not row.summed:
        _each_cell(b, row, length, bounds, value_of, lambda k, at: b.store(packed, [k], b.load(buffer, at)))
    return packed


def write_back(b: Builder, row: Row, packed: Value, bounds: Bounds, value_of: Callable[[Value], Value]) -> None:
    def add(k: Value, at: list[Value]) -> None:
        b.accumulate(value_of(row.buffer), at, b.load(packed, [k]))

    if row.summed:
        _each_cell(b, row, b.dim(packed, 0), bounds, value_of, add)


def _each_cell(
    b: Builder,
    row: Row,
    length: Value,
    bounds: Bounds,
    value_of: Callable[[Value], Value],
    visit: Callable[[Value, list[Value]], None],
) -> None:
    starts, slopes = ([bounds.write(b, x, value_of) for x in part] for part in (row.starts, row.slopes))

    def cell(k: Value) -> None:
        at = [b.add(start, b.mul(slope, k)) for start, slope in zip(starts, slopes, strict=True)]
        b.branch(TRUE if row.around else b.exists(value_of(row.buffer), at), lambda: visit(k, at))

    if length == ONE:
        cell(ZERO)
    else:
        b.repeat(length, [], cell)
