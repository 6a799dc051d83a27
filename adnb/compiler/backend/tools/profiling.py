"""The build for `profile`: the ordinary, optimised code, with a *probe* at each step that may take long.

A probe enters a scope, which another thread samples, and counts iterations and bytes of tape. Its site's JSON has:

    step        a value of `_STEPS`
    sweep       "forward", "reverse", or "both" for a loop that takes its derivative as it goes
    lanes       how many iterations run side by side
    holds       the sites of the arithmetic directly in a loop, which after fusion come from other statements too
    why         the optimiser's remark on a loop that it left off the lanes, or why a fast version was skipped
    advice      what to change about that
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from adnb.compiler.analysis.remarks import Remark
from adnb.compiler.backend.code import Code, place_fields, site_string
from adnb.compiler.backend.tools.scopes import ScopedStatements
from adnb.compiler.ir.operations import (
    Algebra,
    Alloc,
    Block,
    Call,
    If,
    Loop,
    Move,
    Op,
    ParallelFor,
    Prim,
    Push,
    PythonCall,
    PythonExtern,
    Skip,
    Store,
    within,
)
from adnb.compiler.ir.uses import base, holds_references
from adnb.compiler.ir.values import Tape, is_float
from adnb.language.layout import scalar_of

_STEPS: dict[type[Op], str] = {
    Loop: "loop",
    ParallelFor: "parallel",
    Call: "call",
    Algebra: "algebra",
    PythonCall: "python",
    PythonExtern: "python",
    Move: "memory",
    Alloc: "memory",
    Skip: "skip",
}


class ProfiledStatements(ScopedStatements):
    def __init__(self, code: Code, body: Block, links: dict[Call, int], recursive: bool, remarks: Sequence[Remark]):
        super().__init__(code, body, links, recursive)
        self._remarks = {(each.site, each.backward): each for each in remarks if each.is_off_lanes}
        self._lanes = 1
        self._innermost: object = None

    def _op(self, op: Op, product: Prim | None) -> None:
        if isinstance(op, Skip):
            counts = self._counts(self._probe(op, why=f"its fast version was skipped, because {op.reason}"))
            self.code.line(f"if ({self.code.name(op.args[0])}) {counts}.iterations++;")
        elif isinstance(op, Loop):
            self._profiled_loop(op)
        elif type(op) in _STEPS:
            outer = self._lanes
            self._lanes *= op.lanes if isinstance(op, ParallelFor) else 1
            with self._entered(op, self._probe(op)):
                super()._op(op, product)
            self._lanes = outer
        else:
            super()._op(op, product)

    def _profiled_loop(self, op: Loop) -> None:
        code, remark = self.code, self._remarks.get((op.site, _sweep(op) == "reverse"))
        holds = {(x.site, x.site.callers): place_fields(x.site) for x in _arithmetic(op.body) if x.site}
        why = {"why": remark.text, "advice": remark.advice} if remark and self._lanes == 1 else {}
        probe = self._probe(op, holds=list(holds.values()), **why)
        with self._entered(op, probe):
            super()._op(op, None)
        # Of a nest that stands for one statement, the innermost loop tells whether the work was on lanes.
        if not any(isinstance(inner, Loop) and inner.site == op.site for inner in within(op.body.ops)):
            code.line(f"{self._counts(probe)}.iterations += {code.name(op.limit) if op.counted else 1};")

    def _alloc(self, op: Alloc, storage: str) -> None:
        code, is_tape = self.code, _is_tape(op)
        # Scratch that is not cleared takes a few instructions.
        if not (is_tape or storage == "heap" or (storage == "arena" and op.zeroed)):
            super()._alloc(op, storage)
            return
        with self._entered(op, probe := self._probe(op)):
            super()._alloc(op, storage)
        if is_tape:
            cell = max(scalar_of(op.result.buffer).bits // 8, 1) * op.result.lanes
            self._note_bytes(probe, " * ".join([f"(i64){cell}", *map(code.name, op.args)]))

    def _probe(self, op: Op, **fields: object) -> str:
        """The expression for its address. The unique name keeps two probes with the same site apart."""
        own = {"step": _STEPS[type(op)], "sweep": _sweep(op), "lanes": self._lanes, "id": self.code.unique("probe")}
        return self.code.constant("adnb_probe *", f"&(adnb_probe){{{site_string(op.site, **own, **fields)}}}")

    def _counts(self, probe: str) -> str:
        return f"COUNTS({self._tools}, {probe})"

    def _note_bytes(self, probe: str, size: str) -> None:
        counts = self._counts(probe)
        self.code.line(f"{{ i64 size = {size}; if (size > {counts}.bytes) {counts}.bytes = size; }}")

    @contextmanager
    def _entered(self, op: Op, probe: str) -> Iterator[None]:
        """A step needs no scope if its time would go to the same place as that of the step around it."""
        code, outer, held = self.code, self._innermost, self.code.unique("held")
        self._innermost = op.site, op.site and op.site.callers, _sweep(op), _STEPS[type(op)]
        records = _records(op) and self._innermost != outer
        code.line(f"(void){self._counts(probe)};" + f" i64 {held} = t->services->held(t);" * records)
        with nullcontext() if self._innermost == outer else self._scope(f"{probe}->site"):
            yield
        if records:
            self._note_bytes(probe, f"t->services->held(t) - {held}")
        self._innermost = outer


def _sweep(op: Op) -> str:
    def is_reverse(op: Op) -> bool:
        return op.site is not None and op.site.purpose == "reverse"

    return "reverse" if is_reverse(op) else "both" if any(map(is_reverse, within([op]))) else "forward"


def _is_tape(op: Op | None) -> bool:
    return op is not None and op.site is not None and op.site.purpose == "tape"


def _records(op: Op) -> bool:
    """Whether it is a forward loop or call that puts something on a tape. What it then leaves behind is its tape."""

    def pushes(op: Op) -> bool:
        if isinstance(op, Store):  # An array of numbers is counted where it is made, but these rows are not.
            return holds_references(op.buffer.type) and _is_tape(base(op.buffer).op)
        return isinstance(op, Push | Call) and any(isinstance(arg.type, Tape) for arg in op.args)

    return isinstance(op, Loop | Call) and _sweep(op) == "forward" and any(map(pushes, within([op])))


def _arithmetic(block: Block) -> Iterator[Op]:
    for op in block.ops:
        if isinstance(op, Prim) and is_float(op.result):
            yield op
        elif isinstance(op, If):
            for arm in op.blocks:
                yield from _arithmetic(arm)
