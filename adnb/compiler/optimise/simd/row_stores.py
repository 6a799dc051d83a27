"""Rows that each lane stores in an inner loop are kept side by side in scratch, and then transposed by blocks.

    for i in lanes(n):                      for i in lanes(n):
        for j in range(d):          ->          for j in range(d): row[j] = f(i, j)
            out[i, j] = f(i, j)                 out[i, :d] = row

Across lanes such a store is a scatter, which takes several times as long. This is the counterpart of `packing`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Alloc, Move, Store
from adnb.compiler.ir.values import ONE, TRUE, ZERO, Const, Value
from adnb.language.types import I64, Scalar


class StoredRow(NamedTuple):
    buffer: Value
    starts: tuple[Value, ...]
    """The indices before those of the row."""
    axis: int
    """The one of them that differs between lanes."""
    stores: list[Store]
    """Each iteration's, in the order of memory. There are several if a short last axis has been unrolled."""


def stored_rows(inner: LoopNode, varying: Set[Value], context: Context, width: int) -> Iterator[StoredRow]:
    """The rows that `inner` fills, if a loop around it is on `width` lanes."""
    loop, element = inner.loop, Scalar("float", 8 * context.target.vector_bytes // width)
    if not loop.counted or loop.limit in varying or loop.role:
        return
    groups: dict[tuple[Value, tuple[Value, ...]], list[Store]] = defaultdict(list)
    for op in loop.body.ops:
        if isinstance(op, Store) and op.mask == TRUE and op.value.type == element and loop.index in op.indices[-2:]:
            groups[op.buffer, tuple(op.indices[: op.indices.index(loop.index)])].append(op)
    for (buffer, starts), stores in groups.items():
        axes = [axis for axis, index in enumerate(starts) if index in varying]
        is_fixed = inner.local.isdisjoint([buffer, *starts]) and buffer not in varying
        if len(axes) == 1 and is_fixed and context.strides.get(buffer) == 1:
            touching = [x.op for x in inner.outer_touches if context.aliases.may_overlap(x.buffer, buffer)]
            if set(touching) == set(stores) and (ordered := _in_order(buffer, len(starts), stores)):
                yield StoredRow(buffer, starts, axes[0], ordered)


def _in_order(buffer: Value, axis: int, stores: list[Store]) -> list[Store]:
    """The stores, if each iteration's cells directly follow those of the one before. Else none."""
    if axis == buffer.buffer.rank - 1:
        return stores if len(stores) == 1 else []
    count = Const(I64, len(stores))
    if axis != buffer.buffer.rank - 2 or not isinstance(buffer.op, Alloc) or buffer.op.args[-1] is not count:
        return []
    by_column = {store.indices[-1]: store for store in stores}
    columns: list[Value] = [Const(I64, column) for column in range(len(stores))]
    return [by_column[column] for column in columns] if set(columns) == set(by_column) else []


def write_out(b: Builder, scratch: Value, buffer: Value, starts: list[Value], axis: int, step: Value) -> None:
    """Copies each lane's row. `starts` are the first lane's, and the next lane's are `step` further along `axis`."""
    rank = buffer.buffer.rank
    lengths = [Const(I64, scratch.lanes), b.dim(scratch, 0)]
    rows = b.view(buffer, [*starts, *[ZERO] * (rank - len(starts))], [axis, rank - 1], lengths, [step, ONE])
    b.emit(Move(args=[rows, scratch]))
