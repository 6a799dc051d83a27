"""Which values differ between the lanes of a loop. The rest are *uniform*, and stay scalars."""

from __future__ import annotations

from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.dependence import Serial
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.ir.operations import (
    Algebra,
    Alloc,
    Apart,
    Block,
    Call,
    Dim,
    Held,
    If,
    Load,
    Loop,
    Op,
    Pop,
    Prim,
    Push,
    Reshapable,
    Reshape,
    View,
    Write,
    walk,
)
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import Value

_RAGGED = (
    "its iterations work on different arrays, such as the rows of a ragged one, or slices that differ",
    "index one whole array; ragged rows can go in one flat array, with an array of where each starts",
)


def varying_values(node: LoopNode) -> set[Value]:
    """Raises `Serial` for what cannot go on lanes. A varying buffer is scratch of which each lane has its own."""
    return _Uniformity(node).varying


class _Uniformity:
    def __init__(self, node: LoopNode) -> None:
        self.node = node
        self.aliases = node.tree.aliases
        self.varying = set(node.loop.body.params)
        self.slots: set[str] = set()
        self.mask_of: dict[Value, Op | None] = {}
        """For each allocation, the innermost divergent branch or loop around it."""
        if any(isinstance(op, Algebra) for op in walk(node.loop.body)):
            raise Serial(
                "it calls BLAS on matrices that are large, or whose sizes change",
                "if they are small, give them the same sizes in every iteration",
            )
        size = -1
        while size != len(self.varying) + len(self.slots):
            size = len(self.varying) + len(self.slots)
            self._block(node.loop.body, None)

    def _varies(self, value: Value) -> bool:
        if is_memory(value) and not self.varying.isdisjoint(self.aliases.roots(value)):
            self._mark([value])
        return value in self.varying

    def _mark(self, values: list[Value]) -> None:
        for value in values:
            if is_memory(value):
                roots = self.aliases.roots(value)
                if holds_references(value.type) or not all(
                    isinstance(r.op, Alloc) and r in self.node.local for r in roots
                ):
                    raise Serial(*_RAGGED)
                self.varying |= roots
            self.varying.add(value)

    def _block(self, block: Block, mask: Op | None) -> None:
        for op in block.ops:
            if isinstance(op, Prim):
                if op.name != "matters" and not self.varying.isdisjoint(op.args):
                    self.varying.add(op.results[0])
            else:
                self._op(op, mask)

    def _op(self, op: Op, mask: Op | None) -> None:
        flags = [self._varies(arg) for arg in op.args]
        varies = any(flags)
        match op:
            case Call():
                raise Serial(
                    "it calls a function that is recursive, or too large to inline",
                    "write the recursion as a loop, or split the function and its loop into smaller ones",
                )
            case Apart() | Reshapable() | Reshape() if any(flags[1 + isinstance(op, Apart) :]):
                raise Serial("its iterations reshape arrays differently", "reshape before the loop")
            case Apart() | Reshapable():
                pass
            case Held():
                raise Serial("a loop within it is checkpointed", "raise `memory=`")
            case Alloc():
                self.mask_of[op.result] = mask
                if varies:
                    self._mark(op.results)
            case Dim():
                sizes = (size for root in self.aliases.roots(op.args[0]) if root.op for size in root.op.args)
                if flags[0] and not self.varying.isdisjoint(sizes):
                    raise Serial(
                        "its iterations pass around arrays of different lengths",
                        "make scratch as long as the longest, and use a part",
                    )
            case View() | Load() if is_memory(op.result) and any(flags[1:]):
                raise Serial(*_RAGGED)
            case Write():
                roots = self.aliases.roots(op.buffer)
                if not roots.isdisjoint(self.node.local) and (
                    varies or any(self.mask_of.get(r) != mask for r in roots)
                ):
                    self._mark([op.buffer])
            case Push(slot) if flags[1]:
                if is_memory(op.args[1]):
                    raise Serial(
                        "it keeps scratch arrays on a tape", "make the scratch before the inner loop that uses it"
                    )
                self.slots.add(slot)
            case Pop(slot):
                self._mark(op.results * (slot in self.slots))
            case If():
                for arm in op.blocks:
                    self._block(arm, op if varies else mask)
                self._join(op.results, [op.then.yields, op.otherwise.yields], divergent=varies)
            case Loop():
                divergent = flags[0] or flags[1] or op.body.yields[0] in self.varying
                self._join(op.carried, [op.inits, op.nexts], divergent)
                self._block(op.body, op if divergent else mask)
                self._join(op.finals, [op.carried], divergent)
                self._mark([op.trips] * divergent)
            case _ if varies:
                self._mark(op.results)

    def _join(self, targets: list[Value], sources: list[list[Value]], divergent: bool) -> None:
        for target, *values in zip(targets, *sources, strict=True):
            if divergent and is_memory(target):
                raise Serial(
                    "its iterations choose between different arrays",
                    "choose between the values that are read, not between the arrays",
                )
            if divergent or self._varies(target) or any(map(self._varies, values)):
                self._mark([target])
