"""Inlining: replaces calls by the bodies of their callees."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from adnb.compiler.ir.operations import Algebra, Call, Function, Loop, Op, Prim
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import FALSE, Value
from adnb.compiler.optimise.loops.algebra_expansion import as_loops
from adnb.language.recipes import Recipe
from adnb.language.source import Site
from adnb.library import is_library

Choice = Callable[[Call, bool], Function | None]
"""Given a call and whether it stands in a loop: the body to put in its place, if any."""
Redirection = Callable[[Recipe], Recipe]
"""Given a callee: the one to call or inline instead."""


def inline(function: Function, choose: Choice, final: bool, redirect: Redirection = lambda each: each) -> Function:
    """With `final` no differentiation follows, so `stop_gradient` and `logdet` are inlined as well."""
    return _Inliner(choose, final, redirect).function(function)


def _called_from(site: Site, call: Site) -> Site:
    purpose = site.purpose or call.purpose
    if is_library(site.definition):
        return call if purpose == call.purpose else replace(call, purpose=purpose)
    # A transform's own call of its function stands at the whole definition, which is no line of the user's.
    own = ((call.definition, call.node),) if call.node and not is_library(call.definition) else ()
    return Site(site.definition, site.node, call.callers + own + site.callers, purpose)


class _Inliner(Rewriter):
    def __init__(self, choose: Choice, final: bool, redirect: Redirection) -> None:
        super().__init__()
        self.choose = choose
        self.final = final
        self.redirect = redirect
        self.loops = 0
        self.caller: Site | None = None
        """The innermost call that is not in the library. Messages about the library's code point there."""

    def op(self, op: Op) -> Sequence[Value]:
        if op.site and self.caller:
            self.b.site = _called_from(op.site, self.caller)
        if isinstance(op, Call):
            op = replace(op, callee=self.redirect(op.callee))
        if isinstance(op, Call) and (callee := self.choose(op, self.loops > 0)):
            args, outer = self.values(op.args), (self.env, self.caller)
            self.env, self.caller = {}, self.b.site
            results = self.splice(callee.body, args)
            self.env, self.caller = outer
            return results
        if self.final and isinstance(op, Prim) and op.name in ("stop_gradient", "follow", "smoothed", "midpoint"):
            return self.values(op.args[:1])
        if self.final and isinstance(op, Prim) and op.name == "is_varied":
            return [FALSE]
        if isinstance(op, Prim) and op.name in ("stop_once", "follow_once"):  # Their differentiation is over.
            return self.values(op.args[:1])
        if self.final and isinstance(op, Algebra) and op.name == "logdet":
            return as_loops(self, op)
        self.loops += isinstance(op, Loop)
        results = list(super().op(op))
        self.loops -= isinstance(op, Loop)
        return results
