"""A test that skips a reverse whose adjoints are usually zero, as for a pair that is beyond a cutoff."""

from __future__ import annotations

from adnb.compiler.autodiff.traces import Plan
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Call, If, Loop, Op, Prim, within
from adnb.compiler.ir.values import FALSE, Value, is_zero


def worthwhile(b: Builder, plan: Plan, ops: list[Op], seeds: list[Value]) -> Value | None:
    """The test, if the adjoints `seeds` look as if they are often zero and the reverse of `ops` then does nothing."""
    if not all(is_zero(seed) or _is_gated(seed) for seed in seeds):
        return None
    if not all(_is_skippable(plan, op) for op in ops):
        return None
    test: Value = FALSE
    for seed in seeds:
        test = test if is_zero(seed) else b.prim("or", test, b.prim("matters", seed))
    return test


def _is_skippable(plan: Plan, op: Op) -> bool:
    """Whether its reverse does nothing if the adjoints of its results are zero."""
    inside, trace = within([op]), plan.traces.get(op)
    stacked = any(payload.storage == "stack" and payload.saved for payload in plan.payloads_within([op]))
    if trace and (trace.how == "at once" or ((trace.how == "store" or trace.state) and stacked)):
        return False
    if any(plan.traces[inner].checkpoints for inner in inside if inner in plan.traces):
        return False
    touches = plan.tree.nodes[op].outer_touches if isinstance(op, Loop) else plan.aliases.touches([op])
    writes = any(touch.kind != "read" and touch.op in plan.linearised.pullbacks for touch in touches)
    return not writes and not any(isinstance(inner, Call) for inner in inside)


def _is_gated(adjoint: Value, depth: int = 4) -> bool:
    op = adjoint.op
    if isinstance(op, If):
        return any(is_zero(arm.yields[op.results.index(adjoint)]) for arm in op.blocks)
    if not isinstance(op, Prim) or depth == 0:
        return False
    if op.name == "select":
        return any(map(is_zero, op.args[1:]))
    return op.name in ("mul", "chain", "neg") and any(_is_gated(arg, depth - 1) for arg in op.args)
