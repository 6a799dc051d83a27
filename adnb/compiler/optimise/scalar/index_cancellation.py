"""Takes a loop's index out of the ints in which it cancels, so that they are seen to be the same in every iteration.

for j in range(i - r, i + r + 1):               for k in range(2 * r + 1):
    s += h[j - i + r] * x[j]            ->          s += h[k] * x[i - r + k]
"""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.operations import Function, Loop, Op, Prim, Value, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.language.types import I64

_LINEAR = ("add", "sub", "span", "neg", "mul", "cast")


def cancel_indices(function: Function) -> Function:
    """Gives `function` itself if there is nothing to do."""
    indices: dict[Value, frozenset[Value]] = {}
    meetings: dict[Prim, frozenset[Value]] = {}
    for op in walk(function.body):
        if isinstance(op, Loop):
            indices[op.index] = frozenset([op.index])
        elif isinstance(op, Prim) and op.name in _LINEAR and op.result.scalar.kind == "int":
            first, last = (indices.get(arg, frozenset()) for arg in (op.args[0], op.args[-1]))
            indices[op.result] = first | last
            if op.name in ("add", "sub", "span") and first & last:
                meetings[op] = first & last
    if not meetings:
        return function
    bounds, cancelled = Bounds(function.body), set[Op]()
    for op, shared in meetings.items():
        polynomial, provisos = bounds.read(op.result)
        # An int32 wraps to the same number whatever its parts did.
        exact = not provisos if op.result.type == I64 else op.name != "span"
        atoms = {bounds.atoms[v] for v in polynomial.variables}
        if exact and op.result not in atoms and not shared <= atoms:
            cancelled.add(op)
    return _Canceller(cancelled, bounds).function(function) if cancelled else function


class _Canceller(Rewriter):
    def __init__(self, cancelled: set[Op], bounds: Bounds) -> None:
        super().__init__()
        self.cancelled = cancelled
        self.bounds = bounds

    def op(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, Prim) or op not in self.cancelled:
            return super().op(op)
        b, bounds = self.b, self.bounds
        if op.name != "span":
            return [b.cast(bounds.write(b, bounds.polynomial(op.result), self.__getitem__), op.result.scalar)]
        end, start = map(bounds.polynomial, op.args)
        common = Polynomial(tuple(term for term in end.terms if term[0] and term in start.terms))
        return [b.prim("span", *(bounds.write(b, side - common, self.__getitem__) for side in (end, start)))]
