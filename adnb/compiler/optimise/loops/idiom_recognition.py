"""Replaces, in place, a loop that only copies or clears adjacent cells by a `Move`, which goes by blocks."""

from __future__ import annotations

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import (
    ONE,
    TRUE,
    ZERO,
    Access,
    Alloc,
    Block,
    Const,
    Load,
    Loop,
    Move,
    Op,
    ParallelFor,
    Prim,
    Store,
    Value,
)
from adnb.compiler.ir.uses import holds_references
from adnb.language.types import I64, Scalar

_SHORT = 16


def find_moves(block: Block, aliases: Aliases, steps: dict[Value, int], vector_bits: int, lane_bits: int = 0) -> None:
    ops: list[Op] = []
    for op in block.ops:
        for inner in op.blocks:
            find_moves(
                inner,
                aliases,
                steps,
                vector_bits,
                vector_bits // op.width if isinstance(op, ParallelFor) else lane_bits,
            )
        ops += (isinstance(op, Loop) and (_as_move(op, aliases, steps) or _as_transpose(op, steps, lane_bits))) or [op]
    block.ops = ops


def only_moves(loop: Loop, aliases: Aliases, steps: dict[Value, int]) -> bool:
    """Whether a nest of loops does nothing else."""
    inner = [op for op in loop.body.ops if not isinstance(op, Prim)]
    if len(inner) == 1 and isinstance(inner[0], Loop):
        return only_moves(inner[0], aliases, steps)
    return _as_move(loop, aliases, steps) is not None


def _as_move(loop: Loop, aliases: Aliases, steps: dict[Value, int]) -> list[Op] | None:
    accesses = [op for op in loop.body.ops if not isinstance(op, Prim)]
    if not loop.counted or loop.carried or not accesses or not isinstance(store := accesses[-1], Store):
        return None
    if isinstance(loop.limit, Const) and loop.limit.value <= _SHORT:
        return None
    if len(accesses) == 2 and isinstance(load := accesses[0], Load) and load.result is store.value:
        if aliases.may_overlap(load.buffer, store.buffer):
            return None
    elif len(accesses) > 1 or store.value != constant(store.value.type):
        return None
    b, local = Builder(), {loop.index, *(result for op in loop.body.ops for result in op.results)}
    b.site = loop.site
    rows = []
    for access in reversed(accesses):
        assert isinstance(access, Access)
        if not access.indices or steps.get(access.buffer) != 1 or holds_references(access.buffer.type):
            return None
        if any(arg.lanes > 1 for arg in access.args):
            return None
        *outer, last = access.indices
        start = _start(b, last, loop, local)
        if start is None or not local.isdisjoint([access.buffer, *outer]) or access.mask != TRUE:
            return None
        rows.append(b.view(access.buffer, [*outer, start], [len(outer)], [loop.limit], [ONE]))
    b.emit(Move(args=rows))
    return b.block.ops


def _as_transpose(loop: Loop, steps: dict[Value, int], lane_bits: int) -> list[Op] | None:
    """A loop that copies a row for each lane to scratch, as `optimise.packing` writes it."""
    accesses = [op for op in loop.body.ops if not isinstance(op, Prim)]
    if not loop.counted or loop.carried or [type(op) for op in accesses] != [Load, Store]:
        return None
    load, store = accesses
    assert isinstance(load, Load) and isinstance(store, Store)
    row, local = store.buffer, {loop.index, *(result for op in loop.body.ops for result in op.results)}
    whole = isinstance(row.op, Alloc) and row.op.args == [loop.limit] and store.indices == [loop.index]
    if not whole or row.lanes == 1 or store.value is not load.result or not load.mask == store.mask == TRUE:
        return None
    if load.buffer.lanes > 1 or steps.get(load.buffer) != 1 or load.result.type != Scalar("float", lane_bits):
        return None
    ramps = [(axis, made_by(index, "ramp")) for axis, index in enumerate(load.indices) if index.lanes > 1]
    if len(ramps) != 1 or not (ramp := ramps[0][1]):
        return None
    axis, starts = ramps[0][0], load.indices
    starts[axis] = ramp[0]
    b = Builder()
    b.site = loop.site
    start = _start(b, starts[-1], loop, local)
    if start is None or not local.isdisjoint([load.buffer, ramp[1], *starts[:-1]]):
        return None
    lengths = [Const(I64, row.lanes), loop.limit]
    b.emit(
        Move(args=[row, b.view(load.buffer, [*starts[:-1], start], [axis, len(starts) - 1], lengths, [ramp[1], ONE])])
    )
    return b.block.ops


def _start(b: Builder, index: Value, loop: Loop, local: set[Value]) -> Value | None:
    """What an index adds to that of the loop, if that is the same in every iteration."""
    if index is loop.index:
        return ZERO
    terms = made_by(index, "add") or []
    for moving, fixed in (terms, terms[::-1]) if terms else ():
        if fixed not in local and moving in local and (start := _start(b, moving, loop, local)):
            return b.add(start, fixed)
    return None
