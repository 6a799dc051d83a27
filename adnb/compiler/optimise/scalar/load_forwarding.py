"""Store-to-load forwarding: reuses what a cell is known to hold, and recognises an accumulation.

a[i] = v; u = a[i]; b[j] = b[j] + u     ->      a[i] = v; accumulate(b[j], v)
"""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.aliases import Aliases, Touch, is_memory
from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.operations import Access, Accumulate, Block, Function, Load, Loop, Op, Prim, Store
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import users
from adnb.compiler.ir.values import Value

_REMEMBERED, _LOOK_BACK = 48, 40
Cells = dict[Value, dict[tuple[Value, ...], Value]]
"""For each old buffer, the new value at each tuple of new indices."""


def forward_memory(context: Context) -> Function:
    return _Forwarder(context.function, context.aliases).function(context.function)


class _Forwarder(Rewriter):
    def __init__(self, function: Function, aliases: Aliases) -> None:
        super().__init__()
        self.aliases = aliases
        self.users = users(function.body)
        self.cells: Cells = {}
        self.affine = Affine(Block())

    def block(self, block: Block) -> Block:
        outer = self.cells
        self.cells = {buffer: dict(cells) for buffer, cells in outer.items()}
        try:
            return super().block(block)
        finally:
            self.cells = outer

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Prim):
            return super().op(op)
        if isinstance(op, Access) and not is_memory(op.results[0] if op.results else op.args[-1]):
            return self._access(op)
        writes = self.aliases.writes([op]) if self.cells else []
        if isinstance(op, Loop):
            self._forget(writes)
        results = super().op(op)
        self._forget(writes)
        return results

    def _access(self, op: Access) -> Sequence[Value]:
        at = tuple(self.values(op.indices))
        known = self.cells.get(op.buffer, {}).get(at)
        if isinstance(op, Load):
            value = known or super().op(op)[0]
            self._remember(op.buffer, at, value)
            return [value]
        self._forget(self.aliases.own_touches(op), at)
        if isinstance(op, Accumulate) and known and self._take_back_store(self[op.buffer], at):
            total = self.b.prim("add", known, self[op.value], pinned=op.pinned)
            self._remember(op.buffer, at, total)
            self.b.store(self[op.buffer], at, total)
            return []
        term = self._added(op, known) if isinstance(op, Store) else None
        if term is not None:
            self.b.accumulate(self[op.buffer], at, term)
            return []
        if isinstance(op, Store):
            self._remember(op.buffer, at, self[op.value])
        return super().op(op)

    def _take_back_store(self, buffer: Value, at: tuple[Value, ...]) -> bool:
        """Removes the last store to a cell, if only arithmetic and additions to other arrays have come since."""
        ops = self.b.block.ops
        for place in range(len(ops) - 1, max(-1, len(ops) - _LOOK_BACK), -1):
            op = ops[place]
            if isinstance(op, Store) and op.buffer is buffer and tuple(op.indices) == at:
                del ops[place]
                return True
            if not isinstance(op, Prim | Accumulate):
                break
        return False

    def _added(self, store: Store, known: Value | None) -> Value | None:
        """What a store adds to its cell, if the cell's old value and the sum serve for nothing else."""
        sum = store.value.op
        if not isinstance(sum, Prim) or sum.name not in ("add", "sub") or sum.pinned or len(self.users[sum.result]) > 1:
            return None
        for old, term in [sum.args, sum.args[::-1]][: 1 + (sum.name == "add")]:
            same_cell = isinstance(old.op, Load) and old.op.args == store.args[:-1]
            if same_cell and self[old] is known and len(self.users[old]) == 1:
                return self[term] if sum.name == "add" else self.b.prim("neg", self[term])
        return None

    def _remember(self, buffer: Value, at: tuple[Value, ...], value: Value) -> None:
        cells = self.cells.setdefault(buffer, {})
        cells[at] = value
        for table in (cells, self.cells):
            if len(table) > _REMEMBERED:
                del table[next(iter(table))]  # type: ignore[arg-type]

    def _forget(self, writes: Sequence[Touch], at: tuple[Value, ...] | None = None) -> None:
        for write in {touch.buffer: touch for touch in writes}.values():
            for buffer in [buffer for buffer in self.cells if self.aliases.may_change(write, buffer)]:
                if at is not None and buffer is write.buffer and not self.aliases.aliased:
                    self.cells[buffer] = {
                        other: v for other, v in self.cells[buffer].items() if any(map(self.affine.differ, other, at))
                    }
                else:
                    del self.cells[buffer]
