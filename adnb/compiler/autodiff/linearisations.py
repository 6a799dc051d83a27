"""The library's derivative rules. Like JAX's `custom_jvp`, one function serves both modes and any order:

    @core.linearised_by(_erfcx_change)          def _erfcx_change(y, x, dx):
    def _erfcx(x): ...                              return (2 * x * y - 2 / sqrt(pi)) * dx

It takes the result, the arguments and their changes, and is linear in the changes. Just before a differentiation, each
call that a derivative passes through is expanded, so that the rule is differentiated in its place:

    y = f(x)        ->      x0 = stop_once(x); y0 = f(x0)
                            y = follow_once(y0, change(y0, x0, x))

Inlining removes both markers from the derivative. The rule's own value is then dead, and the next order sees
plain calls.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from adnb.compiler.analysis.activity import Activity, is_float
from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.autodiff.buffers import mapped
from adnb.compiler.autodiff.differentiability import LEAVE_IT_OUT
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.rules import by_parameter
from adnb.compiler.ir.operations import Call, Function, Op, Value, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import users
from adnb.language.errors import Finding, Refusal
from adnb.language.recipes import artefact_name


def expand_linearisations(
    library: Library, source: Function, given: Sequence[bool], wanted: Sequence[bool]
) -> Function:
    """`given` marks the parameters that are active, and `wanted` the results whose derivative is taken."""
    body = source.body
    if not any(isinstance(op, Call) and library.linearisation(op.callee) for op in walk(body)):
        return source
    inputs = [value for value, flag in zip(body.params, given, strict=True) if flag]
    outputs = [value for value, flag in zip(body.yields, wanted, strict=True) if flag]
    activity = Activity(body, Aliases(body, library.summary), inputs, outputs, filter(is_memory, inputs + outputs))
    return _Expander(library, activity).function(source)


class _Expander(Rewriter):
    def __init__(self, library: Library, activity: Activity) -> None:
        super().__init__()
        self.library = library
        self.activity = activity

    def op(self, op: Op) -> Sequence[Value]:
        if not (isinstance(op, Call) and self.activity.has(op) and (recipe := self.library.linearisation(op.callee))):
            return super().op(op)
        b, args, rule = self.b, self.values(op.args), self.library.inlined(recipe)
        self._refuse_unread_changes(op, rule)
        stopped = [
            mapped(b, "stop_once", new) if self.activity.has(old) else new
            for old, new in zip(op.args, args, strict=True)
        ]
        results = self.copy(op, stopped)
        changes = _AtOnePlace(b).splice(rule.body, [*results, *stopped, *args])
        return [
            mapped(b, "follow_once", *pair) if is_float(pair[0]) else pair[0]
            for pair in zip(results, changes, strict=True)
        ]

    def _refuse_unread_changes(self, call: Call, rule: Function) -> None:
        """A rule has no derivative by an argument whose change it leaves out."""
        uses, pairs = users(rule.body), list(zip(call.args, rule.body.params[-len(call.args) :], strict=True))
        for parameter, leaves in by_parameter(self.library.signature(call.callee), pairs):
            if any(self.activity.has(arg) and not uses[change] for arg, change in leaves):
                message = f"`{artefact_name(call.callee).lstrip('_')}` has no derivative by `{parameter.name}`"
                raise Refusal([Finding(message, call.site or self.library.site(call.callee), LEAVE_IT_OUT)])


class _AtOnePlace(Rewriter):
    """Leaves the builder's site alone, so that messages point at the user's call."""

    def ops(self, ops: Iterable[Op]) -> None:
        for op in ops:
            self.bind(op.results, self.op(op))
