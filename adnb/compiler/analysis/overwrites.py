"""Whether memory is written again between an operation and the end of a block, where its reverse sweep starts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from adnb.compiler.analysis.aliases import Aliases, Touch
from adnb.compiler.ir.operations import Access, Alloc, Block, Call, Loop, Op, Pop, Push
from adnb.compiler.ir.uses import base, holds_references
from adnb.compiler.ir.values import Value


class Overwrites:
    """`afterwards` are buffers that may be written once the block has ended."""

    def __init__(self, scope: Block, aliases: Aliases, afterwards: Iterable[Value] = ()) -> None:
        self._aliases = aliases
        self._position: dict[Op, int] = {}
        self._end: dict[Op, int] = {}
        self._named: dict[Value, int] = {}
        """For each carried value, the position of its loop."""
        self._afterwards = {root for buffer in afterwards for root in aliases.roots(buffer)}
        writes: list[tuple[Touch, list[Loop]]] = []
        self._visit(scope, [], writes)
        # By root, then by the buffer named and the kind of cell: the span of positions that a write comes after.
        self._spans: dict[Value, dict[tuple[Value, bool | None], tuple[int, int]]] = defaultdict(dict)
        for write, loops in writes:
            buffer = base(write.buffer)
            # Writing memory by the name it was allocated under cannot change what was read before it was allocated.
            start = self._position.get(buffer.op, -1) if isinstance(buffer.op, Alloc) else -1
            end = self._end[next((loop for loop in loops if self._position[loop] > start), write.op)]
            key = buffer, holds_references(write.buffer.type) if isinstance(write.op, Access) else None
            for root in aliases.roots(buffer):
                self._spans[root][key] = start, max(end, self._spans[root].get(key, (0, 0))[1])

    def _visit(self, block: Block, loops: list[Loop], writes: list[tuple[Touch, list[Loop]]]) -> None:
        for op in block.ops:
            self._position[op] = len(self._position)
            if not isinstance(op, Push | Pop):
                writes += [(touch, loops) for touch in self._aliases.own_touches(op) if touch.kind != "read"]
            for inner in op.blocks:
                self._named.update(dict.fromkeys(inner.params, self._position[op]))
                self._visit(inner, [*loops, op] if isinstance(op, Loop) else loops, writes)
            self._end[op] = len(self._position)

    def is_writable(self, buffer: Value) -> bool:
        """Whether all the memory that a buffer may be is written by someone, so that none of it is read-only."""
        roots = self._aliases.roots(buffer)
        return all(
            isinstance(root.op, Alloc | Call) or root in self._spans or root in self._afterwards for root in roots
        )

    def changes(self, buffer: Value, op: Op, afterwards: bool = False) -> bool:
        """Whether `buffer` may be written once `op` has started, or ended; or, but for a load, what it refers to."""
        position, roots = (self._end if afterwards else self._position)[op], self._aliases.roots(buffer)
        references = holds_references(buffer.type) if isinstance(op, Access) else None
        # What an iteration is handed is older than all that it allocates, as in `u = u + step(u)`.
        named = position if holds_references(buffer.type) else self._named.get(base(buffer), position)
        return not roots.isdisjoint(self._afterwards) or any(
            start < min(named, position)
            and position < end
            and (kind is None or references is None or kind == references)
            for root in roots
            for (_, kind), (start, end) in self._spans.get(root, {}).items()
        )
