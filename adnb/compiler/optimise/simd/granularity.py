"""Granularity: which loops are known, before they run, to be too small for threads, and so need no code for them."""

from __future__ import annotations

from adnb.compiler.analysis.dependence import seems_parallel
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.ir.operations import Loop
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import Const
from adnb.compiler.optimise.simd.cost_model import write_work

_FEW_TRIPS = 16
_THREAD_WORK = 20_000.0
"""`DEFAULT_THREAD_WORK` in the runtime."""


def why_no_threads(node: LoopNode, width: int, lanes: int) -> str:
    """In words for the user, or nothing if threads may pay."""
    if not isinstance(limit := node.loop.limit, Const):
        return ""
    if _is_short(node.loop):
        # Few iterations may still be all that threads can share, as with four long chains of steps.
        long = [inner for inner in node.nest()[1:] if not _is_short(inner.loop)]
        if limit.value <= lanes or not any(lanes > 1 or not seems_parallel(inner) for inner in long):
            return f"it has only {limit.value} iteration{'s' * (limit.value != 1)}"
    each = write_work(Rewriter(), node, {node.loop: width}, cautious=False)
    return "it does too little work" if isinstance(each, Const) and each.value * limit.value < _THREAD_WORK else ""


def short_loops_around(node: LoopNode) -> int:
    parent = node.parent
    return 0 if parent is None else (_is_short(parent.loop) and not parent.loop.role) + short_loops_around(parent)


def _is_short(loop: Loop) -> bool:
    return isinstance(loop.limit, Const) and loop.limit.value <= _FEW_TRIPS
