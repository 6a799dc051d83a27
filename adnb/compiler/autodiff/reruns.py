"""Copies of a loop that runs to convergence, which also report how it went. See `convergence`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.tolerances import Iteration, Test
from adnb.compiler.ir.builder import Builder, constant, placeholder
from adnb.compiler.ir.operations import Block, Check, If, Loop, Op, Prim, Print, Store, within
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.values import FALSE, FOREVER, TRUE, Const, Value, is_float
from adnb.language.recipes import STRETCHED
from adnb.language.types import F64, I64

_UNSET = constant(F64, -1.0)
_MOST_INNER_PASSES = constant(I64, 100_000)
"""For a `while` within a rerun. A line search at the limit may never find a better point."""


class Progress(NamedTuple):
    """Magnitudes, in units of their tolerance."""

    peak: Value
    previous: Value
    last: Value


@dataclass
class Run:
    trips: Value
    finals: list[Value]
    progress: Progress
    divisors: list[tuple[Value, Value]]
    """The smallest and the largest size of each, in a rerun."""
    is_whole: Value
    """False if a rerun was stopped by a check. Its results are then meaningless."""


class Runner(Rewriter):
    """Writes one copy. With `until` it goes on for that many passes, converged or not. A trial has no derivative."""

    def __init__(
        self,
        outer: Rewriter,
        iteration: Iteration,
        first: Run | None = None,
        until: Value | None = None,
        is_trial: bool = False,
    ) -> None:
        super().__init__(outer.b, dict(outer.env))
        self.iteration, self.until, self.is_trial = iteration, until, is_trial
        self.is_rerun = first is not None
        self.tallies = {k: [first.trips, *first.finals][k] for k in iteration.tallies} if first else {}
        """They stop where they did in the `first` run, so that the user's guards let a rerun be longer."""
        self.tests: dict[Op, Test] = {test.op: test for test in iteration.tests}
        self.divisors = iteration.divisors if self.is_rerun else []
        self.readings: dict[Op, Value] = dict.fromkeys([*self.tests, *self.divisors], _UNSET)
        """For each watched operation, the most that it has seen in this pass."""
        self.goes_on: Value = FALSE
        self.is_whole: Value = TRUE
        self.stops = set(_own_checks(iteration.loop.body)) if self.is_rerun else set()
        # The results are looked at afterwards, whether or not the loop has assigned them.
        self.env |= {placeholder(x.type): constant(x.type) for x in iteration.loop.finals if is_memory(x)}

    def run(self, limit: Value, inits: Sequence[Value] | None = None) -> Run:
        b, loop = self.b, self.iteration.loop
        go = self._entering(loop.args[1]) if self.is_rerun else self[loop.args[1]]
        entry = [self._ratio(test) for test in self.iteration.entry_tests if not self.is_rerun]
        first = _least(b, entry) if entry else constant(F64)
        starts = [first, first, first, *[constant(F64, math.inf), constant(F64)] * len(self.divisors), TRUE]
        count = len(loop.body.params)
        with b.inside(Block([*fresh(loop.body.params), *fresh(starts)])) as body:
            if self.until is not None:
                self.goes_on = b.prim("lt", b.add(body.params[0], 1), self.until)
            params = [b.prim("min", x, self.tallies[k]) if k in self.tallies else x for k, x in enumerate(body.params)]
            goes, *nexts = self.splice(loop.body, params[:count])
            body.yields = [b.all([goes, self.is_whole]), *nexts, *self._noted(body.params[count:-1]), self.is_whole]
        flags = loop.flags | ({"role": "rare"} if self.is_rerun else {})
        results = b.loop_(limit, go, [*(inits or self.values(loop.inits)), *starts], body, **flags)
        sizes = list(zip(results[count + 3 : -1 : 2], results[count + 4 : -1 : 2], strict=True))
        return Run(results[0], results[1:count], Progress(*results[count : count + 3]), sizes, results[-1])

    def _entering(self, go: Value) -> Value:
        """The test before the first pass, as if nothing had converged."""
        if test := next((test for test in self.iteration.entry_tests if test.op is go.op), None):
            return constant(go.type, not test.holds_at_the_end)
        if isinstance(op := go.op, Prim) and op.name in ("not", "and", "or"):
            return self.b.prim(op.name, *map(self._entering, op.args))
        return self[go]

    def _noted(self, before: Sequence[Value]) -> list[Value]:
        b, (peak, previous, last, *sizes) = self.b, before
        readings = [self.readings[op] for op in self.tests]
        if all(op in self.iteration.loop.body.ops and not test.is_signed for op, test in self.tests.items()):
            ratio = _least(b, readings)
            noted = [b.prim("max", ratio, peak), last, ratio]
        else:  # A test may have been skipped, or be against an infinity that stands for no value yet.
            ratio = _least(b, [b.select(b.prim("lt", x, 0), math.inf, x) for x in readings])
            pairs = zip((b.prim("max", ratio, peak), last), (peak, previous), strict=True)
            noted = [*(b.select(b.prim("lt", ratio, math.inf), new, old) for new, old in pairs), ratio]
        for op, low, high in zip(self.divisors, sizes[::2], sizes[1::2], strict=True):
            new = self.readings[op]
            noted.append(b.select(b.all([b.prim("ge", new, 0), b.prim("lt", new, low)]), new, low))
            noted.append(b.select(b.prim("gt", new, high), new, high))
        return noted

    def splice(self, block: Block, args: Sequence[Value] = ()) -> list[Value]:
        self.bind(block.params, args)
        return self._rest(block.ops, block.yields)

    def _rest(self, ops: list[Op], yields: list[Value]) -> list[Value]:
        """The user has not asked for a rerun, so a check that fails in one only ends it. What follows is skipped."""
        position = next((k for k, op in enumerate(ops) if not self.stops.isdisjoint(within([op]))), len(ops))
        self.ops(ops[:position])
        if position == len(ops):
            return self.values(yields)
        if (op := ops[position]) in self.stops:
            self.is_whole = self[op.args[0]]
        else:
            self.ops([op])
        watched, before = list(self.readings), list(self.readings.values())

        def go_on() -> list[Value]:
            self.is_whole = TRUE
            return [*self._rest(ops[position + 1 :], yields), *self.readings.values(), self.is_whole]

        def stop() -> list[Value]:
            return [*(constant(x.type) for x in yields), *before, FALSE]

        *results, self.is_whole = self.b.branch(self.is_whole, go_on, stop)
        self.readings = dict(zip(watched, results[len(yields) :], strict=True))
        return results[: len(yields)]

    def op(self, op: Op) -> Sequence[Value]:
        b = self.b
        if isinstance(op, Print) and self.is_rerun:
            return []
        if isinstance(op, Store) and self.is_trial and is_float(op.value) and not is_memory(op.value):
            return self.copy(op, [*self.values(op.args[:-1]), b.prim("stop_gradient", self[op.value])])
        if op in self.tests:
            return [self._tested(self.tests[op])]
        if op in self.readings:
            self._read(op, b.prim("abs", measured(b, self[op.args[1]])))
        elif isinstance(op, If | Loop):
            if isinstance(op, Loop) and op.limit is FOREVER and self.is_rerun:
                op = replace(op, args=[_MOST_INNER_PASSES, *op.args[1:]])
            if any(x in self.readings or x in self.stops for x in within([op])):
                return self._around(op, [x for x in within([op]) if x in self.readings])
        return super().op(op)

    def _read(self, op: Op, reading: Value) -> None:
        earlier = self.readings[op]
        self.readings[op] = reading if earlier is _UNSET else self.b.prim("max", reading, earlier)

    def _ratio(self, test: Test) -> Value:
        b, sides = self.b, [measured(self.b, self[x]) for x in test.op.args]
        if not test.scales:
            return b.select(b.prim("eq", *sides), constant(F64), constant(F64, math.inf))
        ratio = b.prim("chain", sides[test.position], b.prim("div", 1, sides[1 - test.position]))
        return b.prim("abs", ratio) if test.is_signed else ratio

    def _tested(self, test: Test) -> Value:
        """Its operands lose their derivatives, so that a second differentiation does not take it up again."""
        b = self.b
        self._read(test.op, self._ratio(test))
        (result,) = self.copy(test.op, [b.prim("stop_gradient", x) for x in self.values(test.op.args)])
        if test.holds_at_the_end:
            return b.prim("and", result, b.prim("not", self.goes_on))
        return b.prim("or", result, self.goes_on)

    def _around(self, op: If | Loop, watched: list[Op]) -> Sequence[Value]:
        """Passes the readings out of a branch or a loop."""
        outside, before, blocks = dict(self.readings), [self.readings[each] for each in watched], []
        for block in op.blocks:
            carried = [Value(F64) for _ in watched] if isinstance(op, Loop) else []
            with self.b.inside(Block([*fresh(block.params), *carried])) as new:
                self.readings.update(zip(watched, carried or before, strict=True))
                self.is_whole = TRUE
                new.yields = self.splice(block, new.params[: len(block.params)])
                new.yields += [self.readings[each] for each in watched] + [self.is_whole] * isinstance(op, If)
                self.readings = dict(outside)
            blocks.append(new)
        args = self.values(op.args) + (before if isinstance(op, Loop) else [])
        results = self.b.emit(
            replace(op, args=args, blocks=blocks), [x.type for x in (blocks[0].params or blocks[0].yields)]
        )
        self.readings.update(zip(watched, results[len(op.results) :], strict=False))
        if isinstance(op, If) and not self.stops.isdisjoint(within([op])):
            self.is_whole = results[-1]
        else:
            self.is_whole = TRUE
        return results[: len(op.results)]


def _own_checks(block: Block) -> Iterator[Op]:
    """Those outside inner loops, but for the checks of shapes, which are the same in every pass."""
    for op in block.ops:
        if isinstance(op, Check) and op.error != STRETCHED and not (op.error == "ValueError" and "shape" in op.text):
            yield op
        for arm in op.blocks if isinstance(op, If) else ():
            yield from _own_checks(arm)


def measured(b: Builder, value: Value) -> Value:
    """A float that only decides something."""
    return b.cast(value if isinstance(value, Const) else b.prim("stop_gradient", value), F64)


def _least(b: Builder, values: Sequence[Value]) -> Value:
    return reduce(lambda x, y: b.prim("min", x, y), values)
