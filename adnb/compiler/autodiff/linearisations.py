"""The library's derivative rules. Like JAX's `custom_jvp`, one function serves both modes and any order:

    @core.linearised_by(_erfcx_change)          def _erfcx_change(y, x, dx):
    def _erfcx(x): ...                              return (2 * x * y - 2 / sqrt(pi)) * dx

It takes the result, the arguments and their changes, and is linear in the changes. Just before a differentiation, each
call that a derivative passes through is expanded, so that the rule is differentiated in its place:

    y = f(x)        ->      x0 = stop_once(x); y0 = f(x0)
                            y = follow_once(y0, change(y0, x0, x))

Inlining removes both markers from the derivative. The rule's own value is then dead, and the next order sees
plain calls. An array that the rule only reads is not copied: the marker goes on each number that is read from it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from adnb.compiler.analysis.activity import Activity
from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.autodiff.buffers import mapped
from adnb.compiler.autodiff.differentiability import LEAVE_IT_OUT
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.rules import by_parameter
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Call, Dim, Function, Load, Op, Reshape, View, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import users
from adnb.compiler.ir.values import Tape, Value, is_float
from adnb.language.errors import Finding, Refusal
from adnb.language.recipes import artefact_name


def expand_linearisations(
    library: Library, source: Function, given: Sequence[bool], wanted: Sequence[bool]
) -> Function:
    """`given` marks the parameters that are active, and `wanted` the results whose derivative is taken."""
    is_first = True
    while calls := [op for op in walk(source.body) if isinstance(op, Call) and library.linearisation(op.callee)]:
        activity = _activity(library, source, given, wanted)
        # A rule may pass its changes to a function of the user's, and so bring more such calls with it.
        chosen = {op for op in calls if activity.has(op) and (is_first or not _is_linear(library, activity, op))}
        if not chosen:
            break
        source, is_first = _Expander(library, activity, chosen).function(source), False
    return source


def _activity(library: Library, function: Function, given: Sequence[bool], wanted: Sequence[bool]) -> Activity:
    body = function.body
    inputs = [value for value, flag in zip(body.params, given, strict=True) if flag]
    outputs = [value for value, flag in zip(body.yields, wanted, strict=True) if flag]
    return Activity(body, Aliases(body, library.summary), inputs, outputs, filter(is_memory, inputs + outputs))


def _is_linear(library: Library, activity: Activity, call: Call) -> bool:
    """Whether the callee's transpose is all that its derivative needs."""
    others = call.args[len(library.signature(call.callee).parameters[0].leaves) :]
    return library.transpose(call.callee) is not None and not any(map(activity.has, others))


class _Expander(Rewriter):
    def __init__(self, library: Library, activity: Activity, chosen: set[Call]) -> None:
        super().__init__()
        self.library = library
        self.activity = activity
        self.chosen = chosen

    def op(self, op: Op) -> Sequence[Value]:
        if not (isinstance(op, Call) and op in self.chosen and (recipe := self.library.linearisation(op.callee))):
            return super().op(op)
        b, args, rule = self.b, self.values(op.args), self.library.inlined(recipe)
        self._refuse_unread_changes(op, rule)
        params = rule.body.params[len(op.results) :][: len(args)]
        reads = _Reads(self.library, rule, len(args))
        shared = [
            self.activity.has(old) and reads.suffice_for(param) for old, param in zip(op.args, params, strict=True)
        ]
        stopped = [
            mapped(b, "stop_once", new) if self.activity.has(old) and not is_shared else new
            for old, new, is_shared in zip(op.args, args, shared, strict=True)
        ]
        results = _stopped(b, self.copy(op, stopped)) if any(shared) else self.copy(op, stopped)
        with b.working_for("derivative"):
            changes = _AtOnePlace(b, reads.found).splice(rule.body, [*results, *stopped, *args])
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


class _Reads:
    """Finds where a rule reads an array, so that the numbers can be stopped there, and the array need not be copied.

    A closure in a loop over items holds the arrays of all items, and a copy for each would take quadratic time.
    """

    def __init__(self, library: Library, rule: Function, changes: int) -> None:
        given = [k >= len(rule.body.params) - changes for k in range(len(rule.body.params))]
        self._library = library
        self._activity = _activity(library, rule, given, [False] * len(rule.body.yields))
        self._uses = users(rule.body)
        self.found: set[Op] = set()

    def suffice_for(self, param: Value) -> bool:
        """If so, its reads are added to `found`."""
        buffers, reads = [param], set[Op]()
        for use in (use for buffer in buffers if is_memory(buffer) for use in self._uses[buffer]):
            if isinstance(use, View | Reshape) or (isinstance(use, Load) and is_memory(use.result)):
                buffers.append(use.result)
            elif isinstance(use, Load) or (isinstance(use, Call) and self._is_constant(use)):
                reads.add(use)
            elif not isinstance(use, Dim):
                return False
        self.found |= reads
        return is_memory(param)

    def _is_constant(self, call: Call) -> bool:
        summary = self._library.summary(call.callee)
        has_tape = any(isinstance(value.type, Tape) for value in (*call.args, *call.results))
        return not (summary.writes or summary.keeps or has_tape or any(map(self._activity.is_varied, call.args)))


def _stopped(b: Builder, values: Sequence[Value]) -> list[Value]:
    return [mapped(b, "stop_once", value) if is_float(value) else value for value in values]


class _AtOnePlace(Rewriter):
    """Leaves the builder's site alone, so that messages point at the user's call. It stops what `reads` give."""

    def __init__(self, builder: Builder, reads: set[Op]) -> None:
        super().__init__(builder)
        self.reads = reads

    def ops(self, ops: Iterable[Op]) -> None:
        for op in ops:
            results = self.op(op)
            self.bind(op.results, _stopped(self.b, results) if op in self.reads else results)
