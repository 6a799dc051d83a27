"""Copies of a loop that runs to convergence, which also report how it went. See `convergence`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from adnb.compiler.analysis.activity import is_float
from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.tolerances import Iteration, Test
from adnb.compiler.ir.builder import Builder, constant, placeholder
from adnb.compiler.ir.operations import FALSE, Block, Const, If, Loop, Op, Prim, Print, Store, Value, walk
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.language.types import F64

_UNSET = constant(F64, -1.0)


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
    divisors: list[Value]
    """The largest size of each in a trial run, and the smallest in a longer one."""


class Runner(Rewriter):
    """Writes one copy. With `until` it goes on for that many passes, converged or not. A trial has no derivative."""

    def __init__(self, outer: Rewriter, iteration: Iteration, until: Value | None = None, is_trial: bool = False):
        super().__init__(outer.b, dict(outer.env))
        self.iteration, self.until, self.is_trial = iteration, until, is_trial
        self.is_rerun = is_trial or until is not None
        self.tests: dict[Op, Test] = {test.op: test for test in iteration.tests}
        self.divisors = iteration.divisors if self.is_rerun else []
        self.readings: dict[Op, Value] = dict.fromkeys([*self.tests, *self.divisors], _UNSET)
        """For each watched operation, the most that it has seen in this pass."""
        self.goes_on: Value = FALSE
        # The results are looked at afterwards, whether or not the loop has assigned them.
        self.env |= {placeholder(x.type): constant(x.type) for x in iteration.loop.finals if is_memory(x)}

    def run(self, limit: Value, inits: Sequence[Value] | None = None) -> Run:
        b, loop = self.b, self.iteration.loop
        go = self[loop.args[1]] if self.until is None else self._entering(loop.args[1])
        entry = [self._ratio(test) for test in self.iteration.entry_tests if not self.is_trial]
        first = _least(b, entry) if entry else constant(F64)
        starts = [first, first, first, *[constant(F64, 0 if self.is_trial else math.inf)] * len(self.divisors)]
        if self.is_trial:
            go = self._entering(loop.args[1])
        count = len(loop.body.params)
        with b.inside(Block([*fresh(loop.body.params), *(Value(F64) for _ in starts)])) as body:
            if self.until is not None:
                self.goes_on = b.prim("lt", b.add(body.params[0], 1), self.until)
            body.yields = self.splice(loop.body, body.params[:count])
            body.yields += self._noted(body.params[count:])
        flags = loop.flags | ({"role": "rare"} if self.is_rerun else {})
        results = b.loop_(limit, go, [*(inits or self.values(loop.inits)), *starts], body, **flags)
        return Run(results[0], results[1:count], Progress(*results[count : count + 3]), results[count + 3 :])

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
        if all(op in self.iteration.loop.body.ops for op in self.tests):
            ratio = _least(b, readings)
            noted = [b.prim("max", ratio, peak), last, ratio]
        else:
            ratio = _least(b, [b.select(b.prim("lt", x, 0), math.inf, x) for x in readings])
            pairs = zip((b.prim("max", ratio, peak), last), (peak, previous), strict=True)
            noted = [*(b.select(b.prim("lt", ratio, math.inf), new, old) for new, old in pairs), ratio]
        for op, size in zip(self.divisors, sizes, strict=True):
            new = self.readings[op]
            is_record = b.prim("gt" if self.is_trial else "lt", new, size)
            noted.append(b.select(b.prim("and", b.prim("ge", new, 0), is_record), new, size))
        return noted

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
        elif isinstance(op, If | Loop) and (
            watched := [x for block in op.blocks for x in walk(block) if x in self.readings]
        ):
            return self._around(op, watched)
        return super().op(op)

    def _read(self, op: Op, reading: Value) -> None:
        earlier = self.readings[op]
        self.readings[op] = reading if earlier is _UNSET else self.b.prim("max", reading, earlier)

    def _ratio(self, test: Test) -> Value:
        b, sides = self.b, [measured(self.b, self[x]) for x in test.op.args]
        if not test.scales:
            return b.select(b.prim("eq", *sides), constant(F64), constant(F64, math.inf))
        return b.prim("chain", sides[test.position], b.prim("div", 1, sides[1 - test.position]))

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
        before, blocks = [self.readings[each] for each in watched], []
        for block in op.blocks:
            carried = [Value(F64) for _ in watched] if isinstance(op, Loop) else []
            with self.b.inside(Block([*fresh(block.params), *carried])) as new:
                self.readings.update(zip(watched, carried or before, strict=True))
                new.yields = self.splice(block, new.params[: len(block.params)])
                new.yields += [self.readings[each] for each in watched]
            blocks.append(new)
        args = self.values(op.args) + (before if isinstance(op, Loop) else [])
        results = self.b.emit(replace(op, args=args, blocks=blocks), [x.type for x in (*op.results, *before)])
        self.readings.update(zip(watched, results[len(op.results) :], strict=True))
        return results[: len(op.results)]


def measured(b: Builder, value: Value) -> Value:
    """A float that only decides something."""
    return b.cast(value if isinstance(value, Const) else b.prim("stop_gradient", value), F64)


def _least(b: Builder, values: Sequence[Value]) -> Value:
    return reduce(lambda x, y: b.prim("min", x, y), values)
