"""Counts the inner loop of a triangle from its far end, so that lanes of the outer loop all reach the same partner.

    for i in range(n):                      for i in range(n):
        for j in range(i + 1, n):   ->          for m in reversed(range(n - i - 1)):
            pair(x[i], x[j])                        pair(x[i], x[n - 1 - m])

The order stays. `x[j]` was a gather, and is now one load for all lanes.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.dependence import Serial, independence
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.uniformity import varying_values
from adnb.compiler.ir.operations import Access, Alloc, Const, Function, Loop, Op, Prim, Value, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.language.types import I32, I64


def mirror_triangles(function: Function, aliases: Aliases) -> Function:
    """Gives `function` itself if there is nothing to do."""
    loops = (op for op in walk(function.body) if isinstance(op, Loop) and not isinstance(op.limit, Const))
    if not any(isinstance(op, Loop) and op.limit.op in loop.body.ops for loop in loops for op in loop.body.ops):
        return function
    tree = LoopTree(function.body, aliases)
    mirror = _Mirror(Bounds(function.body))
    pending = list(tree.roots)
    for node in pending:
        with suppress(Serial):
            independence(node, mirror.bounds)
            varying_values(node)
            mirror.plan(node)
            continue
        pending += node.children
    return mirror.function(function) if mirror.loops else function


class _Mirror(Rewriter):
    def __init__(self, bounds: Bounds) -> None:
        super().__init__()
        self.bounds = bounds
        self.loops: set[Op] = set()
        self.partners: dict[Op, Polynomial] = {}
        """The ints that no longer depend on the outer index. In these a mirrored index stands for the new one."""
        self.scratch: set[Value] = set()
        """The arrays with a cell for each iteration, such as tapes, which are mirrored too."""
        self.counts: dict[Value, Value] = {}

    def plan(self, node: LoopNode) -> None:
        for child in node.children:
            if child.loop.counted and child.loop.limit in node.local and (partners := self._partners(node, child)):
                self.loops.add(child.loop)
                self.partners |= partners
        for op in node.loop.body.ops:
            if isinstance(op, Alloc) and op.args:
                indices = {loop.index for loop in self.loops if isinstance(loop, Loop) and loop.limit is op.args[0]}
                uses = node.tree.users[op.result]
                if all(isinstance(x, Access) and x.buffer is op.result and x.indices[0] in indices for x in uses):
                    self.scratch.add(op.result)

    def _partners(self, outer: LoopNode, inner: LoopNode) -> dict[Op, Polynomial]:
        bounds = self.bounds
        i, k = bounds.variable(outer.loop.index), bounds.variable(inner.loop.index)
        types = self._exact_types(inner.loop.limit, outer)
        mirrored = bounds.trips(inner.loop)[0] - 1 - Polynomial.variable(k)
        partners: dict[Op, Polynomial] = {}
        for op in walk(inner.loop.body):
            if isinstance(op, Prim) and op.result.type in types:
                polynomial, provisos = bounds.read(op.result)
                if (parts := polynomial.split(k)) and parts[0].terms and (op.result.type == I32 or not provisos):
                    new = parts[0] * mirrored + parts[1]
                    if i in polynomial.variables and i not in new.variables:
                        partners[op] = new
            elif isinstance(op, Access) and op.buffer not in outer.local:
                # A cell for each pair lies along the inner loop, which had better keep its direction.
                found = [bounds.polynomial(index).split(k) or (Polynomial(), Polynomial()) for index in op.indices]
                moves = any(slope.terms for slope, _ in found)
                if moves and any(i in (slope * mirrored + rest).variables for slope, rest in found):
                    return {}
        return partners

    def _exact_types(self, value: Value, outer: LoopNode, depth: int = 8) -> set[object]:
        """The widths at which a trip count wraps to the same number as its polynomial."""
        op = value.op
        if value not in outer.local or not isinstance(op, Prim):
            return {I32} if self.bounds.read(value)[1] else {I32, I64}
        if not depth or (op.name == "span" and not self.bounds.proves(self.bounds.polynomial(op.args[1]))):
            return set()
        types: set[object] = {I32} if op.name == "cast" else {I32, I64}
        return types.intersection(*(self._exact_types(arg, outer, depth - 1) for arg in op.args))

    def op(self, op: Op) -> Sequence[Value]:
        b = self.b
        if op in self.partners:
            found = self.bounds.write(b, self.partners[op], lambda atom: self.counts.get(atom) or self[atom])
            return [b.cast(found, op.result.scalar)]
        if isinstance(op, Access) and op.buffer in self.scratch:
            return self.copy(op, [*self.values(op.args[:2]), self.counts[op.indices[0]], *self.values(op.args[3:])])
        if not isinstance(op, Loop) or op not in self.loops:
            return super().op(op)
        limit = self[op.limit]

        def body(count: Value, *carried: Value) -> list[Value]:
            self.counts[op.index] = count
            return self.splice(op.body, [b.sub(b.sub(limit, 1), count), *carried])[1:]

        flags = op.flags | {"backward": not op.backward, "mirrored": True}
        return [limit, *b.repeat(limit, self.values(op.inits), body, **flags)]
