"""Replaces, in place, a loop that only copies or clears adjacent cells by a `Move`, which the C library does best."""

from __future__ import annotations

from adnb.analysis.aliases import Aliases
from adnb.ir.builder import Builder, constant
from adnb.ir.folding import made_by
from adnb.ir.operations import ONE, TRUE, ZERO, Access, Block, Const, Load, Loop, Move, Op, Prim, Store, Value
from adnb.ir.uses import holds_references

_SHORT = 16


def find_moves(block: Block, aliases: Aliases, steps: dict[Value, int]) -> None:
    ops: list[Op] = []
    for op in block.ops:
        for inner in op.blocks:
            find_moves(inner, aliases, steps)
        ops += (isinstance(op, Loop) and _as_move(op, aliases, steps)) or [op]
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
        terms = made_by(last, "add") or [last, ZERO]
        start = terms[terms[0] is loop.index]
        if loop.index not in terms or not local.isdisjoint([access.buffer, start, *outer]) or access.mask != TRUE:
            return None
        rows.append(b.view(access.buffer, [*outer, start], [len(outer)], [loop.limit], [ONE]))
    b.emit(Move(args=rows))
    return b.block.ops
