"""Writes linear algebra on small matrices as loops: where the sizes are constants, and in loops that could go on lanes.

In the second case the sizes are tested once, before the loop, which keeps a version that calls BLAS.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.analysis.dependence import Serial, independence
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.ir.algebra_loops import write_loops
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import ONE, Algebra, Const, Function, Loop, Op, Value, pin, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import within

_TINY, _SMALL, _THIN = 4, 12, 256


def expand_small_algebra(function: Function, aliases: Aliases) -> Function:
    """Gives `function` itself if it has no linear algebra."""
    if not any(isinstance(op, Algebra) for op in walk(function.body)):
        return function
    return _Expander(LoopTree(function.body, aliases), Bounds(function.body)).function(function)


def _lengths(op: Algebra) -> list[Value]:
    """The lengths of the operands' axes; or the operand itself, if they are known only by asking it."""
    scratch = Builder()
    lengths = [length for arg in op.args for length in scratch.shape(arg)]
    asked = {question.result: question.args[0] for question in scratch.block.ops}
    return [asked.get(length, length) for length in lengths]


def _is_thin(op: Algebra) -> bool:
    """Whether it is a product with a vector, for which BLAS can do no better than loops."""
    return op.name.startswith("multiply") and ONE in _lengths(op)


class _Expander(Rewriter):
    def __init__(self, tree: LoopTree, bounds: Bounds) -> None:
        super().__init__()
        self.tree = tree
        self.bounds = bounds
        self.small: bool | None = None
        """Within a version of a loop, which one."""

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Algebra):
            tiny = all(isinstance(length, Const) and length.value <= _TINY for length in _lengths(op))
            if tiny or self.small or op.name == "logdet":
                return self._as_loops(op)
            if op.pinned:  # Another copy may be in a loop that was expanded, and BLAS would round otherwise.
                return self.b.branch(self._are_small([op]), lambda: self._as_loops(op), lambda: Rewriter.op(self, op))
        if isinstance(op, Loop) and self.small is None and (test := self._test(op)):
            return self.b.branch(test, lambda: self._version(op, True), lambda: self._version(op, False))
        return super().op(op)

    def _as_loops(self, op: Algebra) -> list[Value]:
        start = len(self.b.block.ops)
        results = write_loops(self.b, op.name, self.values(op.args))
        if op.pinned:
            pin(within(self.b.block.ops[start:]))
        return results

    def _version(self, loop: Loop, small: bool) -> Sequence[Value]:
        self.small = small
        results = super().op(loop)
        self.small = None
        return results

    def _test(self, loop: Loop) -> Value | None:
        node = self.tree.nodes[loop]
        ops = [op for op in walk(loop.body) if isinstance(op, Algebra)]
        lengths = [x for op in ops for x in _lengths(op)]
        with suppress(Serial):
            if lengths and node.local.isdisjoint(lengths) and independence(node, self.bounds):
                return self._are_small(ops)
        return None

    def _are_small(self, ops: list[Algebra]) -> Value:
        b, most = self.b, _THIN if all(map(_is_thin, ops)) else _SMALL
        lengths = self.values(dict.fromkeys(x for op in ops for x in _lengths(op)))
        return b.all(b.prim("le", size, most) for x in lengths for size in (b.shape(x) if is_memory(x) else [x]))
