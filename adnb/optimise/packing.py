"""Finds the rows that an iteration reads again and again, such as its own data point.

Across lanes such a read is a gather. So each iteration first copies the row to private scratch, which the lanes keep
side by side: the gather is paid once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from adnb.analysis.bounds import Bounds
from adnb.analysis.loop_tree import LoopNode
from adnb.analysis.polynomials import Polynomial
from adnb.ir.builder import Builder
from adnb.ir.operations import TRUE, Check, Load, Loop, Op, Value, walk
from adnb.ir.uses import holds_references


@dataclass
class Row:
    buffer: Value
    starts: tuple[Polynomial, ...]
    slopes: tuple[Polynomial, ...]
    length: Value
    loads: dict[Op, Value] = field(default_factory=dict)
    """Each with its index into the row."""
    around: list[Loop] | None = None
    """The loops around a load of the whole row that no branch guards."""
    provisos: list[Polynomial] = field(default_factory=list)


def rows_to_pack(node: LoopNode, bounds: Bounds, settled: set[Op]) -> list[Row]:
    """`settled` are the checks that are made before the loop."""
    tree, own = node.tree, bounds.variable(node.loop.index)
    writes = [touch for touch in node.outer_touches if touch.kind != "read"]
    rows: dict[object, Row] = {}
    for inner in node.nest()[1:]:
        loop, along = inner.loop, bounds.variable(inner.loop.index)
        if not loop.counted or loop.limit in node.local:
            continue
        for load in loop.body.ops:
            if not isinstance(load, Load) or load.buffer in node.local or holds_references(load.buffer.type):
                continue
            exact = [bounds.exact(index) for index in load.indices]
            parts = [part for polynomial, _ in exact if (part := polynomial.split(along))]
            variables = {v for polynomial, _ in exact for v in polynomial.variables}
            if len(parts) < len(exact) or {v for v in variables if bounds.atoms[v] in node.local} != {own, along}:
                continue
            if load.mask != TRUE or any(tree.aliases.may_change(write, load.buffer) for write in writes):
                continue
            slopes, starts = zip(*parts, strict=True)
            row = rows.setdefault(
                (load.buffer, starts, slopes, loop.limit), Row(load.buffer, starts, slopes, loop.limit)
            )
            row.loads[load] = loop.index
            row.provisos += [proviso for _, provisos in exact for proviso in provisos]
            row.around = row.around or _unguarded(loop, node)
    if any(isinstance(op, Check) and op not in settled and _guards_a_row(op, rows) for op in walk(node.loop.body)):
        return []
    return [row for row in rows.values() if row.around and (len(row.loads) > 1 or len(row.around) > 1)]


def _guards_a_row(check: Check, rows: dict[object, Row]) -> bool:
    tested = check.args[0].op.args if check.args[0].op else []
    return any(index in tested for row in rows.values() for load in row.loads for index in load.args[2:])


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
    length = value_of(row.length)
    for loop in (row.around or [])[1:]:
        length = b.select(b.prim("gt", value_of(loop.limit), 0), length, 0)
    buffer = value_of(row.buffer)
    starts, slopes = ([bounds.write(b, x, value_of) for x in part] for part in (row.starts, row.slopes))
    packed = b.alloc(buffer.buffer.element, [length], zeroed=False)
    packed.name = f"row_{buffer.name}"

    def copy(k: Value) -> None:
        at = [b.add(start, b.mul(slope, k)) for start, slope in zip(starts, slopes, strict=True)]
        b.store(packed, [k], b.load(buffer, at))

    b.repeat(length, [], copy)
    return packed
