"""The stride of each buffer's last axis, where it is a known constant. That is what makes an access contiguous."""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.ir.operations import (
    Access,
    Alloc,
    Block,
    If,
    Load,
    Loop,
    Op,
    OpenTape,
    ParallelFor,
    Pop,
    Push,
    Reshape,
    Store,
    Table,
    View,
    walk,
)
from adnb.compiler.ir.uses import local_slot, users
from adnb.compiler.ir.values import Const, Value
from adnb.language.layout import Buffer

UNKNOWN = 0


def known_strides(body: Block, given: Sequence[int]) -> dict[Value, int]:
    """The stride of every buffer in a function, from those of its parameters. The empty buffer has any stride."""
    strides = dict(zip(body.params, given, strict=True))
    ops = [
        op for op in walk(body) if isinstance(op, ParallelFor) or any(isinstance(r.type, Buffer) for r in op.results)
    ]
    saved = _saved_buffers(body, ops)
    while True:
        before = dict(strides)
        for op in ops:
            for value, stride in (
                [(op.result, strides.get(x)) for x in saved[op]] if op in saved else _flows(op, strides)
            ):
                if stride is not None and isinstance(value.type, Buffer):
                    strides[value] = stride if strides.get(value, stride) == stride else UNKNOWN
        if strides == before:
            return strides


def _saved_buffers(body: Block, ops: list[Op]) -> dict[Op, list[Value]]:
    """For each load or pop of a buffer that only this function can have put there: what it may be."""
    readers = [op for op in ops if isinstance(op, Load | Pop)]
    uses = users(body) if readers else {}
    saved: dict[Op, list[Value]] = {}
    for op in readers:
        holder = op.args[0]
        own = [use for use in uses[holder] if isinstance(use, Access | Push | Pop) and holder not in use.args[1:]]
        if isinstance(holder.op, Alloc | OpenTape) and len(own) == len(uses[holder]):
            writers = (use for use in own if isinstance(use, Store | Push) and local_slot(use) == local_slot(op))
            saved[op] = [writer.args[-1] for writer in writers]
    return saved


def _flows(op: Op, strides: dict[Value, int]) -> list[tuple[Value, int | None]]:
    match op:
        case Alloc() | Table():
            return [(op.result, 1)]
        case View(axes) if not op.further_moves:
            inner = strides.get(op.args[0])
            if axes and axes[-1] == op.args[0].buffer.rank - 1 and isinstance(factor := op.steps[-1], Const):
                return [(op.result, None if inner is None else inner * int(factor.value))]
        case Reshape(args=[source, *_]) if source.buffer.rank == 1 or isinstance(source.op, Alloc | Table):
            return [(op.result, strides.get(source))]
        case If():
            return [(r, strides.get(y)) for arm in op.blocks for r, y in zip(op.results, arm.yields, strict=True)]
        case Loop():
            pairs = [(to, source) for to in (op.carried, op.finals) for source in (op.inits, op.nexts)]
            return [(value, strides.get(x)) for to, source in pairs for value, x in zip(to, source, strict=True)]
        case ParallelFor():  # A private copy is contiguous, so only a stride of 1 holds for both it and the original.
            copies = zip(op.body.params[2:], op.sums, strict=True)
            return [(copy, int(strides[shared] == 1)) for copy, shared in copies if shared in strides]
    return [(result, UNKNOWN) for result in op.results]
