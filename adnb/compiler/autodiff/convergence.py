"""Gives a loop that runs to convergence the derivative of its limit, however close its first guess was.

The derivative of an iteration converges at the rate at which its state does, but from its own start (Gilbert, 1992).
So it is good if the loop has reduced its test a great deal, step by step, and an ordinary run only notes that. If not:

1. A trial run from a disturbed start, without derivatives, counts the passes that such a reduction takes.
2. The loop runs again, for that many passes more. If the trial came back to the same limit, it starts as the trial did,
   and a loop that is unsafe at its limit goes no further than its own test says. Otherwise it has its true start.
3. If those have left the state where it was, the results keep their values and take the longer run's derivatives.
   Otherwise the loop has stopped at a threshold, and keeps the derivative of the steps that it took.

A method that divides by something that vanishes with the residual, as conjugate gradients do, cannot be continued at
its limit. Unless it recovers from the disturbance, that is an error if its own derivative is not good enough.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce

from adnb.compiler.analysis.activity import Activity
from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.analysis.tolerances import (
    CANNOT_CONTINUE,
    LARGEST_TOLERANCE,
    Iteration,
    iteration_of,
    residual_length,
)
from adnb.compiler.autodiff.bisection import has_brackets, refuse_bisection
from adnb.compiler.autodiff.buffers import mapped
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.reruns import Progress, Run, Runner, measured
from adnb.compiler.ir.builder import Operand, constant
from adnb.compiler.ir.operations import Function, Loop, Op, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import FALSE, FOREVER, ONE, TRUE, ZERO, Const, Value, is_float
from adnb.language.types import BOOL, F64, I64

# The reduction of the test that makes a derivative good: 100 times the tolerance, but between these.
_BEST_REDUCTION, _WORST_REDUCTION = 1e-6, 1e-2
_ABRUPT, _JUMP = 1e-2, 1e-5
"""A loop has ended abruptly if its test was still the first fraction of its peak, and then fell by the second."""
_TOLERABLE_REDUCTION = 1e-4
"""Enough for a method that cannot be continued."""
_WANTED_REDUCTION = 1e-10
_DISTURBANCE = 1e-2
_MOST_TRIAL_PASSES = 100_000
_MOST_VAIN_PASSES = 1000
"""For a loop whose trial has not converged."""
_STAYS, _RETURNS = 1e-3, 1e-6
"""The relative changes below which a state has not moved, and below which a trial has found the same limit."""
_NEGLIGIBLE = 2e-6
"""The largest absolute change that counts as none."""
_FALLS, _VANISHES = 1e-3, 1e-7
"""By how much a divisor that is zero at the limit shrinks, in a trial and in a longer run."""


def differentiate_limits(library: Library, source: Function, given: Sequence[bool], wanted: Sequence[bool]) -> Function:
    """Each round takes the outermost loops that are left. A loop that has been done no longer looks like one."""
    while any(isinstance(op, Loop) and (not op.counted or has_brackets(op)) for op in walk(source.body)):
        body = source.body
        inputs = [value for value, flag in zip(body.params, given, strict=True) if flag]
        outputs = [value for value, flag in zip(body.yields, wanted, strict=True) if flag]
        tree = LoopTree(body, Aliases(body, library.summary))
        activity = Activity(body, tree.aliases, inputs, outputs, filter(is_memory, inputs + outputs))
        for node in tree.nodes.values():
            refuse_bisection(node, activity)
        if not (found := _outermost(tree.roots, activity)):
            break
        source = _Continuer({each.loop: each for each in found}).function(source)
    return source


def _outermost(nodes: list[LoopNode], activity: Activity) -> list[Iteration]:
    found = []
    for node in nodes:
        iteration = iteration_of(node, activity)
        found += [iteration] if iteration else _outermost(node.children, activity)
    return found


class _Continuer(Rewriter):
    def __init__(self, iterations: dict[Op, Iteration]) -> None:
        super().__init__()
        self.iterations = iterations

    def op(self, op: Op) -> Sequence[Value]:
        return _Limit(self, self.iterations[op]).results() if op in self.iterations else super().op(op)


class _Memory:
    """The cells from outside that a loop writes. They have to be put back before it runs again."""

    def __init__(self, outer: Rewriter, iteration: Iteration) -> None:
        b = self.b = outer.b
        self.views: list[Value] = []
        self.exist: list[Value] = []
        for old, places in iteration.written.items():
            buffer, axes = outer[old], [axis for axis, place in enumerate(places) if place is None]
            starts, lengths = [outer[x] if x else ZERO for x in places], [b.dim(outer[old], axis) for axis in axes]
            self.views.append(b.view(buffer, starts, axes, lengths, [ONE] * len(axes)))
            pinned = [axis for axis in range(len(places)) if axis not in axes]
            self.exist.append(b.all(b.prim("within", starts[axis], b.dim(buffer, axis)) for axis in pinned))

    def saved(self) -> list[Value]:
        b = self.b
        copies = [
            b.alloc(x.buffer.element, b.shape(x), zeroed=y is not TRUE)
            for x, y in zip(self.views, self.exist, strict=True)
        ]
        self._move(copies, self.views)
        return copies

    def restore(self, copies: Sequence[Value]) -> None:
        self._move(self.views, copies)

    def _move(self, targets: Sequence[Value], sources: Sequence[Value]) -> None:
        for exists, target, source in zip(self.exist, targets, sources, strict=True):
            self.b.branch(exists, lambda: self.b.copy_into(target, source))  # noqa: B023


class _Limit:
    def __init__(self, outer: Rewriter, iteration: Iteration) -> None:
        self.outer, self.b, self.iteration = outer, outer.b, iteration
        self.site = self.b.site
        self.limit = outer[iteration.loop.limit]
        self.is_squared = any(test.is_squared for test in iteration.tests)
        self.scale = self._most(
            [self.b.prim("abs", measured(self.b, outer[x])) for test in iteration.tests for x in test.scales]
        )
        self.tolerance = self._unsquared(self.scale)
        self.memory = _Memory(outer, iteration)

    def results(self) -> list[Value]:
        b, start = self.b, self.memory.saved()
        run = Runner(self.outer, self.iteration).run(self.limit)
        b.site = self.site
        peak, _, last = progress = Progress(*map(self._unsquared, run.progress))
        enough = self._clipped(b.mul(self.tolerance, 100), _BEST_REDUCTION, _WORST_REDUCTION)
        is_abrupt = self._is_abrupt(progress)
        is_doubtful = self._any([b.prim("ge", last, b.mul(peak, enough)), is_abrupt, b.prim("le", run.trips, 1)])
        is_rare = b.all([b.prim("le", self.scale, LARGEST_TOLERANCE), b.prim("le", last, 1), is_doubtful])
        kept = [run.finals[k] for k in self.iteration.replaced]
        new = b.branch(is_rare, lambda: self._continued(run, start, progress), lambda: kept)
        replaced = dict(zip(self.iteration.replaced, new, strict=True))
        return [run.trips, *(replaced.get(k, final) for k, final in enumerate(run.finals))]

    def _continued(self, run: Run, start: list[Value], progress: Progress) -> list[Value]:
        b, memory, iteration = self.b, self.memory, self.iteration
        # A buffer that the loop carries may be among those that are put back.
        kept = [b.copy(x) if is_memory(x) and start else x for x in (run.finals[k] for k in iteration.replaced)]
        end = memory.saved()
        before, limit = [*kept, *end], FOREVER if 0 in iteration.tallies else self.limit
        most = b.prim("min", limit, b.add(b.mul(run.trips, 10), _MOST_TRIAL_PASSES))
        trial = Runner(self.outer, iteration, run, is_trial=True).run(most, self._start(start, TRUE, is_trial=True))
        b.site = self.site
        converges = b.prim("and", trial.is_whole, b.prim("le", trial.progress.last, 1))
        near = b.mul(self.tolerance, 100)
        returns = b.prim("and", converges, self._stays(before, self._state(trial, memory.saved()), _RETURNS, near))
        is_unsafe = self._any([constant(BOOL, iteration.is_guarded), self._vanishes(trial, trial, _FALLS)])
        passes = b.add(b.select(returns, 0, run.trips), self._passes(trial, converges))
        until = b.select(b.prim("and", returns, is_unsafe), 0, b.prim("min", passes, limit))
        most = b.prim("min", limit, b.add(b.prim("max", until, trial.trips), 64))
        longer = Runner(self.outer, iteration, run, until).run(most, self._start(start, returns))
        b.site = self.site
        is_singular = b.prim("and", b.prim("gt", until, 0), self._vanishes(longer, trial, _VANISHES))
        if not any(test.is_signed for test in iteration.tests):
            is_lost = b.prim("and", is_singular, self._is_poor(run, progress, before))
            b.check(b.prim("not", is_lost), "ArithmeticError", CANNOT_CONTINUE)
        after = self._state(longer, memory.saved())
        floor = b.prim("min", near, _NEGLIGIBLE)
        stays = b.all([longer.is_whole, b.prim("not", is_singular), self._stays(before, after, _STAYS, floor)])
        pairs = list(zip(before, after, strict=True))
        settled = b.branch(
            stays, lambda: [mapped(b, "follow", x, y) if is_float(x) else x for x, y in pairs], lambda: before
        )
        memory.restore(settled[len(kept) :])
        return settled[: len(kept)]

    def _start(self, start: list[Value], is_disturbed: Value, is_trial: bool = False) -> list[Value]:
        """Puts the memory back, and gives the values that the loop starts with."""
        self.memory.restore([self._disturbed(x, is_disturbed, is_trial) for x in start])
        inits = self.iteration.loop.inits
        in_place = [x in self.iteration.written or (is_memory(x) and isinstance(x, Const)) for x in inits]
        pairs = zip(self.outer.values(inits), in_place, strict=True)
        return [x if stays else self._disturbed(x, is_disturbed, is_trial) for x, stays in pairs]

    def _state(self, run: Run, memory: list[Value]) -> list[Value]:
        return [*(run.finals[k] for k in self.iteration.replaced), *memory]

    def _vanishes(self, run: Run, trial: Run, factor: float) -> Value:
        pairs = zip(run.divisors, trial.divisors, strict=True)
        return self._any([self.b.prim("lt", low, self.b.mul(high, factor)) for (low, _), (_, high) in pairs])

    def _disturbed(self, value: Value, is_disturbed: Value, is_trial: bool) -> Value:
        """Each cell moves by a different amount, since a shift of all may be no disturbance. Zeros move too."""
        b = self.b

        def moved(x: Value, position: Value) -> Value:
            size = b.mul(b.prim("abs", measured(b, x)), _DISTURBANCE)
            size = b.prim("max", size, b.prim("min", b.mul(self.tolerance, 1e3), _DISTURBANCE))
            share = b.prim("mod", b.mul(b.cast(b.add(position, 1), F64), (math.sqrt(5) - 1) / 2), 1)
            shift = b.cast(b.select(is_disturbed, b.mul(size, share), 0), x.scalar)
            return b.add(b.prim("stop_gradient", x) if is_trial else x, shift)

        def cell(at: list[Value]) -> None:
            position = reduce(lambda total, index: b.add(b.mul(total, 31), index), [ZERO, *at])
            b.store(result, at, moved(b.load(value, at), position))

        if not is_float(value) or not is_memory(value):
            return moved(value, ZERO) if is_float(value) else value
        result = b.alloc(value.buffer.element, b.shape(value), zeroed=False)
        b.each_cell(b.shape(value), cell)
        return result

    def _passes(self, trial: Run, converges: Value) -> Value:
        """An even number, so that two buffers which take turns end as they did."""
        b, (peak, _, last) = self.b, trial.progress
        reached = b.prim("log", self._unsquared(b.prim("div", last, peak)))
        factor = b.prim("div", math.log(_WANTED_REDUCTION), reached)
        factor = b.select(b.prim("gt", factor, 1), b.prim("min", factor, 8), 1)
        passes = b.cast(b.mul(b.cast(trial.trips, F64), factor), I64)
        return b.mul(
            b.add(b.prim("floordiv", b.select(converges, passes, b.prim("min", trial.trips, _MOST_VAIN_PASSES)), 2), 2),
            2,
        )

    def _is_abrupt(self, progress: Progress) -> Value:
        b, (peak, previous, last) = self.b, progress
        return b.all([b.prim("ge", previous, b.mul(peak, _ABRUPT)), b.prim("le", last, b.mul(previous, _JUMP))])

    def _is_poor(self, run: Run, progress: Progress, state: list[Value]) -> Value:
        """A Krylov method that ends exactly has a good derivative only if it has taken a step for each unknown."""
        b, (peak, _, last) = self.b, progress
        unrolled = max(residual_length(test.op.args[test.position]) for test in self.iteration.tests)
        unknowns = self._most([constant(F64, unrolled), *(b.cells(x) for x in state if is_memory(x))])
        is_early = b.prim("and", self._is_abrupt(progress), b.prim("lt", b.cast(run.trips, F64), unknowns))
        return b.prim("or", b.prim("ge", last, b.mul(peak, _TOLERABLE_REDUCTION)), is_early)

    def _stays(self, before: list[Value], after: list[Value], relative: float, floor: Value) -> Value:
        """Each number is judged by its own size, and the arrays by the largest cell of any."""
        b, pairs = self.b, [pair for pair in zip(before, after, strict=True) if is_float(pair[0])]
        arrays = [pair for pair in pairs if is_memory(pair[0])]

        def is_still(group: list[tuple[Value, Value]]) -> list[Value]:
            size = self._most([self._largest([x], lambda x: x) for x, _ in group])
            change = self._most([self._largest(pair, b.sub) for pair in group])
            return [b.prim("le", change, b.add(b.mul(size, relative), floor))]

        found = [is_still([pair])[0] for pair in pairs if pair not in arrays]
        if arrays:
            lengths = (each for x, y in arrays for each in zip(b.shape(x), b.shape(y), strict=True))
            found += b.branch(b.all(b.prim("eq", *each) for each in lengths), lambda: is_still(arrays), lambda: [FALSE])
        return b.all(found)

    def _largest(self, values: Sequence[Value], formula: Callable[..., Value], at: Sequence[Value] = ()) -> Value:
        """The largest size of a formula of numbers, or of the cells of buffers."""
        b = self.b
        if is_memory(values[0]) and len(at) < values[0].buffer.rank:

            def step(k: Value, most: Value) -> list[Value]:
                return [b.prim("max", most, self._largest(values, formula, [*at, k]))]

            return b.repeat(b.dim(values[0], len(at)), [constant(F64)], step, role="rare")[0]
        return b.prim("abs", formula(*(measured(b, b.load(x, at) if is_memory(x) else x) for x in values)))

    def _unsquared(self, value: Value) -> Value:
        return self.b.prim("sqrt", value) if self.is_squared else value

    def _clipped(self, value: Value, low: Operand, high: Operand) -> Value:
        return self.b.prim("min", self.b.prim("max", value, low), high)

    def _most(self, values: list[Value]) -> Value:
        return reduce(lambda x, y: self.b.prim("max", x, y), values)

    def _any(self, conditions: list[Value]) -> Value:
        return reduce(lambda x, y: self.b.prim("or", x, y), [FALSE, *conditions])
