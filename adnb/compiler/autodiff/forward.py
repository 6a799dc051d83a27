"""Forward mode.

y = mul(x, w)       ->      y = mul(x, w)
                            d_y = add(chain(d_x, w), chain(d_w, x))
"""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.autodiff.algebra_rules import RULES
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.partials import partial, plus, times
from adnb.compiler.autodiff.preparation import prepared
from adnb.compiler.autodiff.rules import call_forward_rule
from adnb.compiler.autodiff.shadows import ShadowRewriter
from adnb.compiler.ir.operations import Algebra, Call, Function, Loop, Op, Prim, walk
from adnb.compiler.ir.values import Value, is_float
from adnb.language.recipes import Tangent, artefact_name, remaining_order


def tangent_function(library: Library, recipe: Tangent, rewriter: type[Forward]) -> Function:
    source = library.inlined(recipe.of)
    if remaining_order(recipe.of) and any(isinstance(op, Loop) and not op.counted for op in walk(source.body)):
        source = library.cleaned(recipe.of, aliased=True)  # So that a test of convergence is seen as in reverse mode.
    wanted = [True] * len(source.body.yields)
    source = prepared(library, recipe.of, source, recipe.active, wanted)
    return rewriter(library, source, recipe.active, wanted).build(artefact_name(recipe))


class Forward(ShadowRewriter):
    mode = "fwd"
    counts_paths = False

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Call) and self.differentiates(op):
            return self._call(op)
        results = super().op(op)
        if isinstance(op, Algebra) and op.name in RULES and self.activity.has(op.args[0]):
            with self.b.working_for("derivative"):
                RULES[op.name].forward(self.b, self.values(op.args), self.active_shadows(op.args))
        if isinstance(op, Prim) and self.activity.has(op.result):
            with self.b.working_for("derivative"):
                self._tangent(op, *results)
        return results

    def _tangent(self, op: Prim, result: Value) -> None:
        total = None
        for position, arg in enumerate(op.args):
            if arg in self.shadows and (factor := partial(self.b, op.name, position, self.values(op.args), result)):
                total = plus(self.b, total, times(self.b, self.b.cast(self.shadows[arg], op.result.scalar), factor))
        if total is not None:
            self.pair(op.results, [total])

    def _call(self, op: Call) -> Sequence[Value]:
        args, floats = self.values(op.args), list(filter(is_float, op.results))
        active, tangents = tuple(map(self.activity.has, op.args)), self.active_shadows(op.args)
        types = [result.type for result in (*op.results, *floats)]
        if self.library.is_opaque(op.callee):
            results = call_forward_rule(self.b, self.library, op, args, tangents)
        else:
            results = self.b.call(
                Tangent(op.callee, active, self.counts_paths), [*args, *filter(None, tangents)], types
            )
        self.pair(floats, results[len(op.results) :])
        return results[: len(op.results)]
