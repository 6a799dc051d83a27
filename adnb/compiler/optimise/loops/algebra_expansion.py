"""Inline expansion of linear algebra: as loops, where the sizes are small constants or a loop could go on lanes.

The first comes before differentiation, so that the loops can be unrolled or fused with their neighbours. In the second
the loop is versioned on the sizes, and its other version calls BLAS.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.dependence import seems_parallel
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.analysis.proofs import Proof, Prover, Unproved
from adnb.compiler.ir.algebra_loops import is_short, write_loops
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Algebra, Function, Loop, Op, pin, walk, within
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import ONE, Const, Value
from adnb.compiler.optimise.loops.delayed_updates import may_be_delayed
from adnb.language.types import I64

_SMALL, _THIN = 12, 256
_MOST_TERMS = 150
"""Past so many multiply-adds, straight-line code is slow to compile, and beats the runtime's only on lanes."""


def expand_algebra(context: Context) -> Function:
    if not any(isinstance(op, Algebra) for op in walk(context.function.body)):
        return context.function
    return _Expander(context.loops).function(context.function)


def expand_small_algebra(context: Context) -> Function:
    small = {op for op in walk(context.function.body) if isinstance(op, Algebra) and _is_small(op, context)}
    small = {op for op in small if all(map(is_short, Builder().shape(op.args[0]))) or not may_be_delayed(context, op)}
    return _SmallExpander(small, context.final).function(context.function) if small else context.function


def _is_small(op: Algebra, context: Context) -> bool:
    shapes = [Builder().shape(arg) for arg in op.args]
    is_product, (rows, columns) = op.name.startswith("multiply"), shapes[op.name == "logdet"]
    depth = shapes[1][1] if is_product else rows
    if not all(map(is_short, (rows, columns, depth))):
        return is_product and (is_short(depth) or (is_short(rows) and is_short(columns)))
    cube = math.prod(size.value for size in (rows, columns, depth) if isinstance(size, Const))
    if (cube / 3 if op.name in ("cholesky", "factor", "logdet") else cube) <= _MOST_TERMS:
        return True
    node = context.loops.loop_around[op]
    while node and not seems_parallel(node):
        node = node.parent
    return node is not None


class _SmallExpander(Rewriter):
    def __init__(self, small: set[Algebra], final: bool) -> None:
        super().__init__()
        self.small = small
        self.final = final

    def op(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Algebra) or op not in self.small:
            return super().op(op)
        if self.final or op.name not in ("solve", "solve_transposed", "logdet"):
            return as_loops(self, op)
        # Its factors carry no derivative, so the matrix is factored again. The two come to share their arithmetic.
        target, _, _, matrix = self.values(op.args)
        factors, pivots = self.b.copy(matrix), self.b.alloc(I64, self.b.shape(matrix)[:1])
        as_loops(Rewriter(self.b), replace(op, name="factor", args=[factors, pivots]))
        return as_loops(Rewriter(self.b), replace(op, args=[target, factors, pivots]))


def as_loops(rewriter: Rewriter, op: Algebra) -> list[Value]:
    b, start = rewriter.b, len(rewriter.b.block.ops)
    results = write_loops(b, op.name, rewriter.values(op.args))
    if op.pinned:
        pin(within(b.block.ops[start:]))
    return results


class _Expander(Rewriter):
    def __init__(self, tree: LoopTree) -> None:
        super().__init__()
        self.tree = tree
        self.small: bool | None = None
        """Within a version of a loop, which one."""

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Algebra):
            if self.small:
                return as_loops(self, op)
            # Another copy of a pinned routine may be in a loop that was expanded, and BLAS would round otherwise.
            if op.pinned and (proof := self._are_small([op], set())):
                return proof.version(self, lambda _: as_loops(self, op), lambda: Rewriter.op(self, op))
        if isinstance(op, Loop) and self.small is None:
            node, routines = self.tree.nodes[op], [x for x in walk(op.body) if isinstance(x, Algebra)]
            if routines and seems_parallel(node) and (proof := self._are_small(routines, node.local)):
                return proof.version(self, lambda small: self._copy(op, small), lambda: self._copy(op, False))
        return super().op(op)

    def _lengths(self, op: Algebra) -> list[Value]:
        return [self.tree.affine.length(arg, axis) for arg in op.args for axis in range(arg.buffer.rank)]

    def _are_small(self, routines: list[Algebra], local: set[Value]) -> Proof[bool] | None:
        # For a product with a vector, BLAS can do no better than loops.
        thin = all(op.name.startswith("multiply") and ONE in self._lengths(op) for op in routines)
        lengths, most = [x for op in routines for x in self._lengths(op)], _THIN if thin else _SMALL
        if any(x in local or (x.op and not local.isdisjoint(x.op.args)) for x in lengths):
            return None
        with suppress(Unproved):
            prover = Prover(self.tree.affine, local.__contains__)
            return prover.conclude(prover.require(*(-prover.exact(length) + most for length in lengths)))
        return None

    def _copy(self, loop: Loop, small: bool) -> Sequence[Value]:
        self.small = small
        results = super().op(loop)
        self.small = None
        return results
