"""Shortens the life of each array that stays in its block to the span from its first use to its last.

An adjoint is then cleared when the reverse sweep comes to it, in memory that another array has just left in the cache.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from adnb.compiler.backend.memory import on_stack
from adnb.compiler.ir.operations import Alloc, Block, Op, View, walk, within
from adnb.compiler.ir.uses import base, escaping, holds_references, operands
from adnb.compiler.ir.values import Value


@dataclass(eq=False)
class Free(Op):
    """Releases the buffer `args[0]` before its block ends. Only the back end has it."""


def shorten_lifetimes(body: Block) -> None:
    """Changes the blocks in place."""
    escapes = escaping(body)
    for block in [body, *(inner for op in walk(body) for inner in op.blocks)]:
        allocs = (op for op in block.ops if isinstance(op, Alloc) and not on_stack(op))
        if arrays := {op.result for op in allocs if op.result not in escapes and not holds_references(op.result.type)}:
            _shorten(block, arrays)


def _shorten(block: Block, arrays: set[Value]) -> None:
    waiting: dict[Value, list[Op]] = defaultdict(list)
    """For an array that is not needed yet, its allocation and its views."""
    last: dict[Value, Op] = {}
    ops: list[Op] = []
    for op in block.ops:
        array = base(op.result) if isinstance(op, Alloc | View) else None
        if array in arrays and array not in last:
            waiting[array].append(op)
            continue
        for used in map(base, dict.fromkeys([value for inner in within([op]) for value in operands(inner)])):
            if used in arrays:
                ops += waiting.pop(used, ())
                last[used] = op
        ops.append(op)
    freed: dict[Op, list[Op]] = defaultdict(list)
    for array, op in last.items():
        freed[op].append(Free(args=[array]))
    block.ops = [each for op in ops for each in (op, *freed[op])]
