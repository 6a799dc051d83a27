"""Rollback: lets a loop run in parallel although whether it raises depends on memory that it writes.

    for p in range(n):                      kept = copy(x)
        cell = int(x[p])            ->      done = parallel_for(n) ...
        x[p] += dt * grid[cell]             if not done: x[:] = kept

After a failure the serial loop runs to find the first error, and must read what it would have read the first time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from adnb.compiler.analysis.aliases import Touch
from adnb.compiler.analysis.dependence import Serial, because_of
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.proofs import Prover, Test, Unproved
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.ir.operations import Access, Op
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import base
from adnb.compiler.ir.values import Const, Value
from adnb.language.types import I64

_PAYS_FOR_A_CELL = 0.75
"""The nanoseconds of an iteration that pay for copying a cell, which takes about a fifth of that."""
_FEWEST_CELLS, _MOST_CELLS = 3, 64
"""Of one copy, for each iteration. A loop that cannot pay for the fewest is too light to gain."""


class Backup(NamedTuple):
    """`buffer[indices]`, with the other axes whole."""

    buffer: Value
    indices: tuple[Value, ...]

    def refusal(self) -> Serial:
        return because_of(
            self.buffer, "whether it raises depends on {}, which it also writes", "write to a second array"
        )


def plan_backups(node: LoopNode, failing: list[Op], prover: Prover, nanoseconds: Callable[[], float]) -> list[Backup]:
    """What the loop writes of the memory that its `failing` operations depend on. `nanoseconds` times an iteration."""
    aliases = node.tree.aliases
    inputs = Slicer(node.loop.body, aliases).slice(failing)
    reads = {touch.buffer for touch in node.outer_touches if touch.kind == "read" and touch.op in inputs}
    writes: dict[Value, list[Touch]] = {}
    for touch in node.outer_touches:
        if touch.kind != "read" and any(aliases.may_change(touch, buffer) for buffer in reads):
            writes.setdefault(base(touch.buffer), []).append(touch)
    backups = [Backup(buffer, _common_indices(node, touches)) for buffer, touches in writes.items()]
    for backup in backups:
        cells = min(int(nanoseconds() / len(backups) / _PAYS_FOR_A_CELL), _MOST_CELLS)
        if cells < _FEWEST_CELLS:
            raise backup.refusal()
        try:
            for axis, index in enumerate(backup.indices):
                prover.require_within(prover.wrapping(index), prover.affine.length(backup.buffer, axis))
            prover.require(Test("fits", (backup.buffer, *backup.indices, node.loop.limit, Const(I64, cells))))
        except Unproved:
            raise backup.refusal() from None
    return backups


def _common_indices(node: LoopNode, writes: list[Touch]) -> tuple[Value, ...]:
    """The leading indices that are the same in every write and iteration, as the `t` of `x[t, p]` is."""
    common: list[Value] = []
    for first, *others in zip(*(w.op.indices if isinstance(w.op, Access) else () for w in writes), strict=False):
        if first in node.local or any(other is not first for other in others):
            break
        common.append(first)
    return tuple(common)


def with_rollback(rewriter: Rewriter, backups: Sequence[Backup], run: Callable[[], list[Value]]) -> list[Value]:
    """`run` writes the fast version, and gives first whether it succeeded."""
    b = rewriter.b
    parts = [b.part(rewriter[buffer], rewriter.values(indices)) for buffer, indices in backups]
    copies = [b.copy(part) for part in parts]
    results = run()

    def restore() -> None:
        for part, copy in zip(parts, copies, strict=True):
            b.copy_into(part, copy)

    if backups:
        b.branch(b.prim("not", results[0]), restore)
    return results
