"""Loop reversal for triangles: counts an inner loop from its far end, so that lanes of the outer loop share a partner.

    for i in range(n):                      for i in range(n):
        for j in range(i + 1, n):   ->          for m in reversed(range(n - i - 1)):
            pair(x[i], x[j])                        pair(x[i], x[n - 1 - m])

The iterations keep their order. `x[j]` was a gather, and is now one load for all lanes.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.dependence import seems_parallel
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Proof, Prover, Unproved
from adnb.compiler.analysis.uniformity import varying_values
from adnb.compiler.ir.operations import Access, Alloc, Function, Loop, Op, Prim, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import Value


@dataclass
class _Reversal:
    loops: set[Op] = field(default_factory=set)
    partners: dict[Op, Polynomial] = field(default_factory=dict)
    """The ints that no longer depend on the outer index. In these, a reversed loop's index stands for its new one."""
    scratch: set[Value] = field(default_factory=set)
    """The arrays with a cell for each iteration, such as tapes, which are reversed too."""


def reverse_triangles(context: Context) -> Function:
    proofs: dict[Op, Proof[_Reversal]] = {}
    pending = [node for node in context.loops.roots if any(x.loop.limit in node.local for x in node.nest()[1:])]
    for node in pending:
        with suppress(Unproved):
            if not node.loop.is_fallback and seems_parallel(node) and varying_values(node):
                if (reversal := _plan(node, prover := node.prover())).loops:
                    proofs[node.loop] = prover.conclude(reversal)
                continue
        pending += node.children * (not node.loop.is_fallback)
    return _Reverser(proofs, context).function(context.function) if proofs else context.function


def _plan(node: LoopNode, prover: Prover) -> _Reversal:
    found = _Reversal()
    for loop in (child.loop for child in node.children if not child.uses_outer_tape):
        with prover.attempt():
            found.partners |= _partners(node, loop, prover)
            found.loops.add(loop)
    for op in node.loop.body.ops:
        if isinstance(op, Alloc) and op.args:
            indices = {loop.index for loop in found.loops if isinstance(loop, Loop) and loop.limit is op.args[0]}
            uses = node.tree.users[op.result]
            if all(isinstance(x, Access) and x.buffer is op.result and x.indices[0] in indices for x in uses):
                found.scratch.add(op.result)
    return found


def _partners(outer: LoopNode, inner: Loop, prover: Prover) -> dict[Op, Polynomial]:
    affine, partners = prover.affine, dict[Op, Polynomial]()
    if not inner.counted or inner.limit not in outer.local:
        raise Unproved
    from_end = prover.trips(inner) - 1 - affine.polynomial(inner.index)

    def reversed_form(polynomial: Polynomial) -> Polynomial | None:
        slope, rest = affine.split(polynomial, inner.index) or (Polynomial(), polynomial)
        return slope * from_end + rest if slope.terms else None

    def follows_outer(polynomial: Polynomial) -> bool:
        return outer.loop.index in affine.atoms_of(polynomial)

    for op in walk(inner.body):
        if isinstance(op, Prim) and op.result.scalar.kind == "int":
            new = reversed_form(old := affine.polynomial(op.result))
            if new and follows_outer(old) and not follows_outer(new):
                with prover.attempt():
                    prover.wrapping(op.result)
                    partners[op] = new
        elif isinstance(op, Access) and op.buffer not in outer.local:
            # A cell for each pair lies along the inner loop, which had better keep its direction.
            at = [affine.polynomial(index) for index in op.indices]
            if any(map(reversed_form, at)) and any(follows_outer(reversed_form(x) or x) for x in at):
                raise Unproved
    if not partners:
        raise Unproved
    return partners


class _Reverser(Rewriter):
    def __init__(self, proofs: dict[Op, Proof[_Reversal]], context: Context) -> None:
        super().__init__()
        self.proofs = proofs
        self.affine = context.affine
        self.reversal = _Reversal()
        self.counts: dict[Value, Value] = {}
        """The new index of each reversed loop."""

    def op(self, op: Op) -> Sequence[Value]:
        b, reversal = self.b, self.reversal
        if isinstance(op, Loop) and op in self.proofs:
            return self.proofs[op].version(self, lambda found: self._copy(op, found), lambda: self.as_role(op, "rare"))
        if op in reversal.partners:
            counting = Rewriter(b, self.env | self.counts)
            return [b.cast(self.affine.write(counting, reversal.partners[op]), op.result.scalar)]
        if isinstance(op, Access) and op.buffer in reversal.scratch:
            return self.copy(op, [*self.values(op.args[:2]), self.counts[op.indices[0]], *self.values(op.args[3:])])
        if not isinstance(op, Loop) or op not in reversal.loops:
            return super().op(op)
        limit = self[op.limit]

        def body(count: Value, *carried: Value) -> list[Value]:
            self.counts[op.index] = count
            return self.splice(op.body, [b.sub(b.sub(limit, 1), count), *carried])[1:]

        flags = op.flags | {"backward": not op.backward, "mirrored": True}
        return [limit, *b.repeat(limit, self.values(op.inits), body, **flags)]

    def _copy(self, loop: Loop, reversal: _Reversal) -> Sequence[Value]:
        self.reversal = reversal
        results = super().op(loop)
        self.reversal, self.counts = _Reversal(), {}
        return results
