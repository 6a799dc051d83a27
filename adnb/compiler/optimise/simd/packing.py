"""Packing: copies a row that an iteration reads again and again, such as its own data point, to private scratch.

    for i in range(n):                      for i in range(n):
        for c in range(k):          ->          row = x[i].copy()
            for j in range(d):                  for c in range(k):
                use(x[i, j])                        for j in range(d): use(row[j])

Across lanes such a read is a gather, whereas scratch lies side by side. So the gather is paid once, and so is the
scatter for a row that the iteration adds to.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import TypeGuard

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Prover
from adnb.compiler.ir.operations import Access, Accumulate, Dim, Load, Loop, Op, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import ONE, TRUE, ZERO, Value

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
    around: list[list[Loop]] = field(default_factory=list)
    """For each access, the loops of fixed length around it. If every access is in an empty one, nothing is copied."""


def rows_to_pack(node: LoopNode, prover: Prover, is_gather: Callable[[Access], bool]) -> list[Row]:
    """With them come the iteration's own cells that a branch has kept from being hoisted, as rows of length 1."""
    affine, rows = prover.affine, dict[object, Row]()
    along: Value
    length: Value
    for op in (op for child in node.children for op in walk(child.loop.body) if _can_move(op, node)):
        at, inner = [affine.polynomial(index) for index in op.indices], node.tree.owner[node.tree.block_of[op]]
        moving = set(node.varying(*at))
        if moving == {node.loop.index} and (op.mask == TRUE or isinstance(op, Load)):
            along, length = ZERO, ONE
        elif op.mask == TRUE and _is_fixed(inner, node) and moving == {node.loop.index, inner.index}:
            along, length = inner.index, inner.limit
        else:
            continue
        if len(parts := [part for index in at if (part := affine.split(index, along))]) == len(at):
            slopes, starts = zip(*parts, strict=True)
            key = op.buffer, starts, slopes, length, isinstance(op, Accumulate)
            rows.setdefault(key, Row(*key)).accesses[op] = along
    found = []
    cells = [row for row in rows.values() if row.length is ONE][:_MOST_CELLS]
    for row in [row for row in rows.values() if row.length is not ONE] + cells:
        paths = [[op for op, _ in node.path(access)[1:]] for access in row.accesses]
        row.around = [[op for op in path if _is_fixed(op, node)] for path in paths]
        unguarded = any(loops == path for loops, path in zip(row.around, paths, strict=True))
        repeated = len(paths) > 1 or sum(isinstance(op, Loop) for op in paths[0]) > 1
        # A row that may never be reached is packed only if all such rows make up one pass over a matrix.
        disjoint = any(
            node.varying(start) and not slope.terms for start, slope in zip(row.starts, row.slopes, strict=True)
        )
        bounded = unguarded or (disjoint and isinstance(row.length.op, Dim) and not node.is_repeated)
        if row in cells or (repeated and bounded and is_gather(next(iter(row.accesses)))):
            with prover.attempt():
                for access in row.accesses:
                    for axis, index in enumerate(map(prover.exact, access.indices)):
                        if row not in cells:
                            prover.require_within(index, affine.length(row.buffer, axis))
                found.append(row)
    return found


def _is_fixed(op: Op, node: LoopNode) -> TypeGuard[Loop]:
    """Whether it is a loop that is as long in every iteration of `node`."""
    return isinstance(op, Loop) and op.counted and op.limit not in node.local


def _can_move(op: Op, node: LoopNode) -> TypeGuard[Load | Accumulate]:
    """Whether it is a load that may be made before the iteration, or an addition that may be made after it."""
    if not isinstance(op, Load | Accumulate) or op.buffer in node.local or holds_references(op.buffer.type):
        return False
    aliases, touches = node.tree.aliases, node.outer_touches
    if isinstance(op, Load):
        return not any(touch.kind != "read" and aliases.may_change(touch, op.buffer) for touch in touches)
    return all(t.kind == "add" and not t.op.pinned for t in touches if aliases.may_overlap(t.buffer, op.buffer))


def pack(rewriter: Rewriter, affine: Affine, row: Row) -> Value:
    b, length, buffer = rewriter.b, rewriter[row.length], rewriter[row.buffer]
    if length is not ONE:
        runs = (b.all(b.prim("gt", rewriter[loop.limit], 0) for loop in loops[:-1]) for loops in row.around)
        length = b.select(reduce(partial(b.prim, "or"), runs), length, 0)
    packed = b.alloc(buffer.buffer.element, [length], zeroed=row.summed)
    packed.name = f"row_{buffer.name}"
    if not row.summed:
        _each_cell(rewriter, affine, row, length, lambda k, at: b.store(packed, [k], b.load(buffer, at)))
    return packed


def unpack(rewriter: Rewriter, affine: Affine, row: Row, packed: Value) -> None:
    b, buffer = rewriter.b, rewriter[row.buffer]
    if row.summed:
        _each_cell(rewriter, affine, row, b.dim(packed, 0), lambda k, at: b.accumulate(buffer, at, b.load(packed, [k])))


def _each_cell(
    rewriter: Rewriter, affine: Affine, row: Row, length: Value, visit: Callable[[Value, list[Value]], None]
) -> None:
    b = rewriter.b
    starts, slopes = ([affine.write(rewriter, x) for x in part] for part in (row.starts, row.slopes))

    def cell(k: Value) -> None:
        at = [b.add(start, b.mul(slope, k)) for start, slope in zip(starts, slopes, strict=True)]
        b.branch(b.exists(rewriter[row.buffer], at) if row.length is ONE else TRUE, lambda: visit(k, at))

    if length == ONE:
        cell(ZERO)
    else:
        b.repeat(length, [], cell)
