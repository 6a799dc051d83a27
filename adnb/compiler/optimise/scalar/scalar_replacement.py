"""Scalar replacement of aggregates: a small buffer that is only ever indexed by constants becomes plain values.

v = zeros(3); v[0] = x; v[1] += y       ->      v0 = x; v1 = 0 + y; v2 = 0
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.operations import (
    Access,
    Accumulate,
    Alloc,
    Block,
    Function,
    If,
    Load,
    Loop,
    Op,
    Write,
    walk,
    within,
)
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.uses import holds_references, users
from adnb.compiler.ir.values import Const, Value

_MOST_CELLS = 64
Cell = tuple[Value, ...]
"""A buffer and its indices."""


def replace_scalars(context: Context) -> Function:
    function = context.function
    small = [op.result for op in walk(function.body) if isinstance(op, Alloc) and is_small(op)]
    if not small:
        return function
    uses = users(function.body)
    promoted = {buffer for buffer in small if all(_is_plain(user, buffer) for user in uses[buffer])}
    context.unsettled |= bool(promoted)
    return _Promoter(promoted).function(function) if promoted else function


def has_few_cells(shape: Sequence[Value]) -> bool:
    return math.prod(length.value if isinstance(length, Const) else math.inf for length in shape) <= _MOST_CELLS


def is_small(op: Alloc) -> bool:
    return has_few_cells(op.args) and (not op.args or not holds_references(op.result.type))


def _is_plain(user: Op | Block, buffer: Value) -> bool:
    return isinstance(user, Access) and buffer not in user.args[1:] and all(isinstance(i, Const) for i in user.indices)


class _Promoter(Rewriter):
    def __init__(self, promoted: set[Value]) -> None:
        super().__init__()
        self.promoted = promoted
        self.cells: dict[Cell, Value] = {}

    def _read(self, cell: Cell) -> Value:
        return self.cells.get(cell) or constant(cell[0].buffer.element)

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Alloc) and op.result in self.promoted:
            return op.results
        if isinstance(op, Access) and op.buffer in self.promoted:
            cell = (op.buffer, *op.indices)
            if isinstance(op, Load):
                return [self._read(cell)]
            value = self[op.args[-1]]
            if isinstance(op, Accumulate):
                value = self.b.prim("add", self._read(cell), value, pinned=op.pinned)
            self.cells[cell] = value
            return []
        if not isinstance(op, If | Loop):
            return super().op(op)
        inner = within([op])
        made = {x.result for x in inner if isinstance(x, Alloc)}
        writes = (x for x in inner if isinstance(x, Write) and x.buffer in self.promoted and x.buffer not in made)
        cells = list(dict.fromkeys((write.buffer, *write.indices) for write in writes))
        before = [self._read(cell) for cell in cells]
        blocks = []
        for block in op.blocks:
            carried = [Value(value.type, cell[0].name) for cell, value in zip(cells, before, strict=True)]
            carried *= isinstance(op, Loop)
            self.cells.update(zip(cells, carried or before, strict=True))
            with self.b.inside(Block([*fresh(block.params), *carried])) as new:
                new.yields = [*self.splice(block, new.params[: len(block.params)]), *map(self._read, cells)]
            blocks.append(new)
        if isinstance(op, If):
            results = self.b.if_(self[op.condition], *blocks)
        else:
            limit, go, *inits = self.values(op.args)
            results = self.b.loop_(limit, go, inits + before, blocks[0], **op.flags)
        self.cells.update(zip(cells, results[len(op.results) :], strict=True))
        return results[: len(op.results)]
