"""Replaces calls by the bodies of their callees."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from adnb.ir.operations import Call, Function, Loop, Op, Value
from adnb.ir.rewriter import Rewriter

Choice = Callable[[Call, bool], Function | None]
"""Given a call and whether it stands in a loop: the body to put in its place, if any."""


def inline(function: Function, choose: Choice) -> Function:
    return _Inliner(choose).function(function)


class _Inliner(Rewriter):
    def __init__(self, choose: Choice) -> None:
        super().__init__()
        self.choose = choose
        self.loops = 0

    def op(self, op: Op) -> Sequence[Value]:
        if isinstance(op, Call) and (callee := self.choose(op, self.loops > 0)):
            args, outer = self.values(op.args), self.env
            self.env = {}
            results = self.splice(callee.body, args)
            self.env = outer
            return results
        self.loops += isinstance(op, Loop)
        results = list(super().op(op))
        self.loops -= isinstance(op, Loop)
        return results
