"""Forward mode in which each partial derivative that is not zero is 1, so that a tangent counts the paths to a value.

    y = mul(x, w)       ->      y = mul(x, w)
                                n = add(d_x if w != 0 else 0, d_w if x != 0 else 0)
                                d_y = n - PATH_MODULUS if n > PATH_MODULUS else n

The matrix of these counts has an entry wherever the Jacobian has one at this point, however small that is. Its entries
are positive ints, so they neither cancel nor round: see adnb/sparsity/paths.py. Where that could not be promised, the
function is refused, and the caller makes do with the Jacobian's own numbers.
"""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.autodiff.algebra_rules import RULES
from adnb.compiler.autodiff.forward import Forward
from adnb.compiler.autodiff.partials import partial
from adnb.compiler.autodiff.shadows import ShadowRewriter
from adnb.compiler.ir.operations import Algebra, Call, Loop, Op, Prim, walk
from adnb.compiler.ir.values import Value
from adnb.language.errors import Finding, Refusal
from adnb.language.layout import Buffer, scalar_of
from adnb.language.recipes import PATH_MODULUS
from adnb.language.source import Site
from adnb.language.types import BOOL, F32, F64, Scalar

_PRODUCTS = ("multiply_add", "multiply_subtract")


class PathCounter(Forward):
    counts_paths = True

    def op(self, op: Op) -> Sequence[Value]:
        if reason := self._obstacle(op):
            raise Refusal([Finding(f"paths cannot be counted through {reason}", op.site or Site(self.source.name, 0))])
        if isinstance(op, Call) and self.differentiates(op):
            return super().op(op)
        results = ShadowRewriter.op(self, op)
        if isinstance(op, Algebra) and op.name in _PRODUCTS and self.activity.has(op.args[0]):
            target, *factors = self.values(op.args)
            RULES["multiply_add"].forward(self.b, [target, *map(self._nonzero, factors)], self.active_shadows(op.args))
        if isinstance(op, Prim) and self.activity.has(op.result):
            self._count(op, *results)
        return results

    def _count(self, op: Prim, result: Value) -> None:
        b, total = self.b, None
        for position, arg in enumerate(op.args):
            if arg in self.shadows and (factor := partial(b, op.name, position, self.values(op.args), result)):
                term = b.select(factor if factor.type == BOOL else b.prim("ne", factor, 0), self.shadows[arg], 0)
                if total is not None:  # The sum stays positive, so that it is zero only where there is no path.
                    term = b.add(total, term)
                    term = b.select(b.prim("gt", term, PATH_MODULUS), b.sub(term, PATH_MODULUS), term)
                total = term
        if total is not None:
            self.pair(op.results, [total])

    def _nonzero(self, matrix: Value) -> Value:
        b, flags = self.b, self.b.alloc(F64, self.b.shape(matrix), zeroed=False)
        b.each_cell(b.shape(matrix), lambda at: b.store(flags, at, b.cast(b.prim("ne", b.load(matrix, at), 0), F64)))
        return flags

    def _obstacle(self, op: Op) -> str | None:
        if isinstance(op, Call) and self.differentiates(op) and self.library.is_opaque(op.callee):
            return "a derivative rule"
        if isinstance(op, Algebra) and op.name in RULES and op.name not in _PRODUCTS and self.activity.has(op.args[0]):
            return "a factorisation"
        # The derivative of its limit may have paths that the steps taken lack.
        if isinstance(op, Loop) and not op.counted and any(map(self._active, [op, *walk(op.body)])):
            return "a loop that may run to convergence"
        numbers = (value.type for value in self._active(op) if isinstance(value.type, Scalar | Buffer))
        return "a `float32`, which is too short for them" if F32 in map(scalar_of, numbers) else None

    def _active(self, op: Op) -> list[Value]:
        return [value for value in (*op.args, *op.results) if self.activity.has(value)]
