"""The differentiability check: no derivative is dropped without the user having said so."""

from __future__ import annotations

from adnb.compiler.analysis.activity import Activity
from adnb.compiler.autodiff.library import Library, Mode
from adnb.compiler.ir.operations import Call, Function, Op, Prim, PythonCall, walk
from adnb.language.errors import Finding, Refusal
from adnb.language.recipes import artefact_name

LEAVE_IT_OUT = "use `stop_gradient` to leave the derivative out"
_MODE_NAMES = {"rev": "reverse", "fwd": "forward"}


def check_differentiable(function: Function, activity: Activity, mode: Mode, library: Library) -> None:
    """Raises `Refusal` where a derivative meets a function with no rule, and warns where one is truncated away."""
    lost = []
    for op in walk(function.body):
        if isinstance(op, Call) and activity.has(op) and library.is_opaque(op.callee):
            if not (library.rule(op.callee, mode) or library.transpose(op.callee)):
                lost.append(_lost(op, activity, mode, library))
        elif isinstance(op, PythonCall) and activity.has(op):
            assert op.site is not None
            lost.append(Finding(f"`{op.path}` has no derivative here", op.site, LEAVE_IT_OUT))
        elif _truncates(op) and op.site and activity.is_varied(op.args[0]) and library.is_implicit_truncation(op.site):
            message = "this float carries a derivative, which is lost when it is truncated to an int"
            library.warn(
                Finding(message, op.site, "store it in a float, or write `int(...)` to say that this is meant")
            )
    if lost:
        raise Refusal(list(dict.fromkeys(lost)))


def _truncates(op: Op) -> bool:
    return isinstance(op, Prim) and op.name == "cast" and op.result.scalar.kind == "int"


def _lost(call: Call, activity: Activity, mode: Mode, library: Library) -> Finding:
    name = artefact_name(call.callee)
    other: Mode = "fwd" if mode == "rev" else "rev"
    why = f"has a rule for {_MODE_NAMES[other]} mode only" if library.rule(call.callee, other) else "is an extern"
    before, after = activity.path(call)
    notes = [("the derivative comes from an input through here", site) for site in before[-1:]]
    notes += [("and goes on to an output through here", site) for site in after[-1:] if site != call.site]
    return Finding(
        f"`{name}` {why}, so the derivative that passes through this call has no {_MODE_NAMES[mode]} rule",
        call.site or library.site(call.callee),
        f"give it one with `@custom_{mode}({name})`, or {LEAVE_IT_OUT}",
        tuple(notes),
    )
