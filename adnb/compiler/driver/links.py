"""Chooses the artefact that serves each call that was not inlined.

Where it can, a call takes the artefact that Python would, so that the callee is compiled once. That one may stop, or
give a NaN, where another variant would not. So the caller must be able to fail in turn and be started again, and its
own other variants then link to the callee's.
"""

from __future__ import annotations

from dataclasses import replace

from adnb.compiler.analysis.context import Context
from adnb.compiler.driver.call_attributes import can_restart, can_run_twice, may_assume_unstretched
from adnb.compiler.driver.call_graph import Functions
from adnb.compiler.driver.scratch_axes import scratch_axes
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Block, Call, Op
from adnb.compiler.ir.strides import UNKNOWN
from adnb.compiler.ir.values import Const, Value
from adnb.language.layout import Buffer
from adnb.language.recipes import FixedLength, Half, Recipe, Request, Transform, Written, with_written, written
from adnb.language.types import Scalar
from adnb.language.variants import SMALL, LengthChooser


class Links:
    """Those of one artefact."""

    def __init__(self, functions: Functions, recipe: Recipe, guarded: bool) -> None:
        self._functions = functions
        restarts = can_restart(functions, recipe)
        self._guarded = guarded or not restarts
        self._stretched = not (restarts and written(recipe).unstretched)
        self.requests: dict[Request, int] = {}
        self.calls: dict[Call, int] = {}
        """The place of each one's callee in the table of links."""
        self.speculative = self.unstretched = False
        """As in `CallAttributes`, of any callee."""

    def add(self, context: Context) -> None:
        """Links the calls of a finished function, and has it test the results that may hold a needless NaN."""
        self._block(context.function.body, context)

    def _block(self, block: Block, context: Context) -> None:
        ops: list[Op] = []
        for op in block.ops:
            ops.append(op)
            for inner in op.blocks:
                self._block(inner, context)
            if isinstance(op, Call):
                self.calls[op] = self.requests.setdefault(self._request(op, context), len(self.requests))
                if not self._guarded and can_run_twice(self._functions, op.callee):
                    ops += _nan_tests(op)
        block.ops = ops

    def _request(self, call: Call, context: Context) -> Request:
        callee, aliased = with_written(call.callee, unstretched=False), context.aliases.args_overlap(call)
        strides = tuple(context.strides.get(arg, UNKNOWN) if _rank(arg) else UNKNOWN for arg in call.args)
        if isinstance(callee, Half):
            # The halves share an artefact but not their parameters, so one step stands for all of them.
            contiguous = all(step == 1 for step, arg in zip(strides, call.args, strict=True) if _rank(arg))
            return Request(replace(callee, backward=False), (int(contiguous),), callee.aliased or aliased)
        speculates, assumes = self._may_speculate(callee), may_assume_unstretched(self._functions, callee)
        self.speculative |= speculates and not self._guarded
        self.unstretched |= assumes and not self._stretched
        if isinstance(callee, Transform) and not aliased:
            callee = with_written(callee, lengths=self._lengths(callee, call))
        return Request(callee, strides, aliased, speculates and self._guarded, assumes and self._stretched)

    def _may_speculate(self, callee: Recipe) -> bool:
        """Itself, or in a transform that it links to."""
        functions = self._functions
        inner = (each for entry in functions.reach(callee) for each in entry.callees)
        return can_run_twice(functions, callee) or (
            can_restart(functions, callee) and any(isinstance(each, Transform) for each in inner)
        )

    def _lengths(self, callee: Transform, call: Call) -> tuple[FixedLength, ...]:
        """As for a call from Python, in which each length that is not a constant here is long."""
        functions, b = self._functions, Builder()
        source: Written = replace(written(callee), lengths=())
        shapes = [
            tuple(int(n.value) if isinstance(n, Const) else SMALL for n in b.shape(arg)) if _rank(arg) else ()
            for arg in call.args
        ]
        signatures = functions.signature(callee), functions.signature(source)
        return LengthChooser(*signatures, lambda: scratch_axes(functions, source)).choose(shapes).lengths


def _nan_tests(call: Call) -> list[Op]:
    """The caller may decide something by a NaN, which then would not show in its own results."""
    b = Builder()
    b.site = call.site

    def test(number: Value) -> None:
        b.check(b.prim("eq", number, number), "FloatingPointError", "a derivative gave a NaN")

    def test_cells(array: Value) -> None:
        b.each_cell(b.shape(array), lambda at: test(b.load(array, at)))

    for result in call.results:
        number = result.type.element if isinstance(result.type, Buffer) else result.type
        if isinstance(number, Scalar) and number.kind == "float":
            (test_cells if isinstance(result.type, Buffer) else test)(result)
    return b.block.ops


def _rank(value: Value) -> int:
    return value.type.rank if isinstance(value.type, Buffer) else 0
