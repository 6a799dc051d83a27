"""Reverse mode: writes the forward and the backward sweep of a linearised function from the plan of its traces.

`env` always maps a value to its latest incarnation: computed, recomputed or read back from a tape.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.autodiff.algebra_rules import RULES
from adnb.compiler.autodiff.buffers import zeros_like
from adnb.compiler.autodiff.checkpoints import Checkpointer
from adnb.compiler.autodiff.early_adjoints import EarlyAdjoints
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.partials import plus, times
from adnb.compiler.autodiff.payloads import Trace
from adnb.compiler.autodiff.pullbacks import Pullback
from adnb.compiler.autodiff.rules import call_reverse_rule
from adnb.compiler.autodiff.snapshots import read_snapshot, write_snapshot
from adnb.compiler.autodiff.traces import Plan
from adnb.compiler.autodiff.zero_adjoints import worthwhile
from adnb.compiler.ir.builder import Builder, constant, placeholder
from adnb.compiler.ir.names import Derived
from adnb.compiler.ir.operations import (
    Algebra,
    Block,
    Call,
    If,
    Load,
    Loop,
    Op,
    OpenTape,
    Pop,
    Prim,
    Push,
    Store,
    Write,
    within,
)
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.uses import free_values
from adnb.compiler.ir.values import Tape, Value, is_float, is_zero
from adnb.language.recipes import Quiet
from adnb.language.source import with_purpose

_FEWEST_SKIPPED, _MOST_SKIPPED = 6, 200

Adjoints = dict[Value, Value]
"""For the active scalars of the linearised function. One that is missing is zero."""


class Sweeps(Rewriter):
    def __init__(self, b: Builder, library: Library, plan: Plan, tape: Value | None = None) -> None:
        super().__init__(b)
        self.library = library
        self.plan = plan
        self.pullbacks = plan.linearised.pullbacks
        self.tape = tape
        self.replayed: set[Op | Value] | None = None
        """During a replay, the operations that run."""
        self.recording = True
        self._early: dict[Op, Adjoints] = {}
        """What each operation that was reversed at once has to add to the adjoints of the values around it."""
        self._handed: dict[Op, Value] = {}
        """While an iteration is replayed, the shadows that the reverse sweep carries, by their allocations."""
        self._carried: set[Value] = set()
        self._chained: dict[Value, tuple[Value, Value]] = {}
        self._numbers = {block: k for k, block in enumerate(plan.payloads)}

    def slot(self, block: Block) -> str:
        return f"{self.plan.linearised.function.name}.{self._numbers[block]}"

    @contextmanager
    def not_recording(self) -> Iterator[None]:
        outer, self.recording = self.recording, False
        yield
        self.recording = outer

    @contextmanager
    def replaying(self, ops: set[Op | Value]) -> Iterator[None]:
        """Runs only `ops`. Within another replay they must be in that one too, or their operands would be missing."""
        outer = self.replayed
        self.replayed = ops if outer is None else ops & outer
        yield
        self.replayed = outer

    def add(self, adjoints: Adjoints, value: Value, term: Value | None) -> None:
        if term is not None and value in self.plan.linearised.active and not is_memory(value):
            adjoints[value] = self._sum(adjoints.get(value), term)

    def _sum(self, total: Value | None, term: Value) -> Value:
        """Adds the carried adjoint last, so that the recurrence's critical path has one addition only."""
        b, terms = self.b, self._chained.get(total) if total else None
        if terms is None or is_zero(term):
            result = plus(b, total, term)
            if total is not None and result.op and result not in (total, term) and self._is_carried(total):
                self._chained[result] = total, term
            return result
        others = b.add(terms[1], term)
        self._chained[result := b.add(others, terms[0])] = terms[0], others
        return result

    def _is_carried(self, value: Value, depth: int = 3) -> bool:
        """Whether an adjoint is a carried one times some factors."""
        op = value.op
        if isinstance(op, Prim) and op.name in ("chain", "mul", "neg") and depth:
            return any(self._is_carried(arg, depth - 1) for arg in op.args)
        return value in self._carried

    def _active_scalars(self, values: Sequence[Value]) -> list[Value]:
        active = self.plan.linearised.active
        return [value for value in dict.fromkeys(values) if value in active and not is_memory(value)]

    def _around(self, op: Op) -> list[Value]:
        return self._active_scalars([value for block in op.blocks for value in free_values(block)])

    # The forward sweep.

    def forward_in_scope(self, block: Block, adjoints: Adjoints) -> list[Value]:
        """The forward sweep of a block whose backward sweep follows in the same scope. `adjoints` has its seeds."""
        (self.tape,) = self.b.emit(OpenTape(), [Tape()])
        known: Adjoints = {}
        for op in block.ops:
            trace = self.plan.traces.get(op)
            if isinstance(op, If | Loop) and trace and trace.how == "at once":
                self.b.site = op.site
                with self.b.working_for("reverse"):
                    seeds = self._known_adjoints(op.results, self.plan.early[block], adjoints, known)
                self.bind(op.results, self._at_once(op, seeds))
            else:
                self.ops([op])
        return self.values(block.yields)

    def forward(self, block: Block) -> list[Value]:
        """The forward sweep of a block, which leaves its payload behind."""
        payload = self.plan.payloads[block]
        at = [self[loop.index] for loop in payload.loops]
        placed = {value.op: array for value, array in payload.arrays.items() if array.in_place}
        for op in block.ops:
            if op in placed:
                self.bind(op.results, [self.b.part(self[placed[op].value], at)])
            else:
                self.ops([op])
        for value, array in payload.arrays.items():
            if not array.in_place:
                self.b.store(self[array.value], at, self[value])
        if payload.storage == "stack":
            assert self.tape is not None
            for k, value in enumerate(payload.saved):
                self.b.emit(Push(f"{self.slot(block)}.{k}", args=[self.tape, self[value]]))
        return self.values(block.yields)

    def op(self, op: Op) -> Sequence[Value]:
        if self.replayed is not None and op not in self.replayed:
            return [constant(result.type) for result in op.results]
        if op in self._handed:
            return [self._handed[op]]
        if isinstance(op, Call):
            return self._forward_call(op)
        pullback = self.pullbacks.get(op) if self.recording else None
        if pullback and isinstance(op, If):
            return self._forward_if(op)
        if pullback and isinstance(op, Loop):
            return self._forward_loop(op)
        return super().op(op)

    def _forward_call(self, op: Call) -> list[Value]:
        half = self.pullbacks[op].half if op in self.pullbacks else None
        callee, args, types = op.callee, self.values(op.args), [result.type for result in op.results]
        if half and self.recording:
            assert self.tape is not None
            callee, args = half, [*args, self.tape]
        elif half:
            args, types = args[: len(half.active)], types[: len(self.library.body(callee).body.yields)]
        quiet = self.replayed is not None and self.plan.aliases.has_output(op)
        results = self.b.call(Quiet(callee) if quiet else callee, args, types)
        if len(results) < len(op.results):
            return [*results, *(zeros_like(self.b, x) for x in results if is_memory(x) and is_float(x))]
        return results

    def _forward_if(self, op: If) -> list[Value]:
        payloads = [self.plan.payloads[arm] for arm in op.blocks]
        handed = [(payload, value) for payload in payloads if payload.storage == "result" for value in payload.saved]
        arms = []
        for arm, own in zip(op.blocks, payloads, strict=True):
            with self.b.inside(Block()) as new:
                new.yields = self.forward(arm)
                new.yields += [self[value] if payload is own else placeholder(value.type) for payload, value in handed]
            arms.append(new)
        results = self.b.if_(self[op.condition], *arms)
        self.bind([value for _, value in handed], results[len(op.results) :])
        return results[: len(op.results)]

    def _forward_loop(self, op: Loop) -> Sequence[Value]:
        trace = self.plan.traces[op]
        for snapshot in trace.snapshots:
            with self.b.working_for("tape"):
                self.env[snapshot.copy] = write_snapshot(self, self.plan.tree.affine, snapshot)
        if trace.how == "replay" and not trace.state:
            with self.not_recording():
                return super().op(op)
        if trace.checkpoints:
            return Checkpointer(self, op, trace.checkpoints).forward()
        for array in trace.arrays:
            # The check of a scratch array's length is still to come.
            shape = [self.b.prim("max", length, 0) for length in self.values(array.shape)]
            with self.b.working_for("tape"):
                self.bind([array.value], [self.b.alloc(array.value.buffer.element, shape, array.zeroed)])
        with self.b.inside(Block(fresh(op.body.params))) as body:
            self.bind(op.body.params, body.params)
            body.yields = self.forward(trace.state or op.body)
            if trace.state:
                with self.not_recording():
                    body.yields = self.splice(op.body, body.params)
        results = list(self.b.emit(replace(op, args=self.values(op.args), blocks=[body]), [r.type for r in op.results]))
        for chain in trace.chains:
            for link, k in enumerate(chain.positions):
                results[1 + k] = chain.write(self, link, results[0])
        return results

    # Both sweeps at once.

    def _both(self, block: Block, adjoints: Adjoints) -> list[Value]:
        tape = self.tape
        yields = self.forward_in_scope(block, adjoints)
        self.backward(block, adjoints)
        self.tape = tape
        return yields

    def _known_adjoints(
        self, values: list[Value], early: EarlyAdjoints, seeds: Adjoints, known: Adjoints
    ) -> list[Value]:
        """Runs as much of the backward sweep, ahead of its time, as gives the adjoints of `values`."""
        pending = self._active_scalars(values)
        while pending:
            value = pending[-1]
            waiting = [to for to, _ in early.flows[value] if to not in known]
            pending += waiting
            if not waiting and pending.pop() not in known:
                total = seeds.get(value, constant(value.type))
                for to, factor in early.flows[value]:
                    term = known[to] if factor is None else times(self.b, known[to], self._ahead(factor))
                    total = plus(self.b, total, self.b.cast(term, value.scalar))
                known[value] = total
        return [known.get(value, constant(value.type)) for value in values]

    def _ahead(self, value: Value) -> Value:
        """A pure value, or that of a cell which never changes, that the forward sweep may not have come to yet."""
        pending, site = [value], self.b.site
        while pending:
            op = pending[-1].op
            self.b.site = op.site if op else site
            if op is None or pending[-1] in self.env:
                pending.pop()
            elif missing := [arg for arg in op.args if arg.op and arg not in self.env]:
                pending += missing
            elif isinstance(op, Load):
                self.bind(op.results, self._load_ahead(self[op.buffer], self.values(op.indices)))
            else:
                self.bind(op.results, self.copy(op, self.values(op.args)))
        self.b.site = site
        return self[value]

    def _load_ahead(self, buffer: Value, at: list[Value]) -> list[Value]:
        """A load that runs before its check, and so tests its own bounds."""
        b = self.b
        return b.branch(b.exists(buffer, at), lambda: [b.load(buffer, at)], lambda: [constant(buffer.buffer.element)])

    def _at_once(self, op: If | Loop, seeds: list[Value]) -> list[Value]:
        around, is_loop = self._around(op), isinstance(op, Loop)
        blocks = []
        for block in op.blocks:
            with self.b.inside(Block(fresh([*block.params, *around * is_loop]))) as new:
                self.bind(block.params, new.params[: len(block.params)])
                adjoints = dict(zip(around, new.params[len(block.params) :], strict=False))
                for value, seed in zip(block.yields, seeds, strict=True):
                    self.add(adjoints, value, seed)
                new.yields = self._both(block, adjoints) + _values(adjoints, around)
            blocks.append(new)
        args = self.values(op.args) + _values({}, around * is_loop)
        results = self.b.emit(replace(op, args=args, blocks=blocks), [value.type for value in (*op.results, *around)])
        self._early[op] = dict(zip(around, results[len(op.results) :], strict=True))
        return results[: len(op.results)]

    # The backward sweep.

    def backward(self, block: Block, adjoints: Adjoints) -> None:
        payload = self.plan.payloads[block]
        if payload.storage == "array":
            at = [self[loop.index] for loop in payload.loops]
            for value, array in payload.arrays.items():
                self.bind([value], [(self.b.part if array.in_place else self.b.load)(self[array.value], at)])
        elif payload.storage == "stack":
            assert self.tape is not None
            for k, value in reversed(list(enumerate(payload.saved))):
                self.bind([value], self.b.emit(Pop(f"{self.slot(block)}.{k}", args=[self.tape]), [value.type]))
        Rewriter(self.b, self.env).ops(payload.recomputed)
        self._pull_back_all([op for op in block.ops if op in self.pullbacks], adjoints)

    def _pull_back_all(self, ops: list[Op], adjoints: Adjoints) -> None:
        while ops:
            op = ops.pop()
            self.b.site = with_purpose(op.site, "reverse")
            self._pull_back(op, self.pullbacks[op], adjoints)
            if isinstance(op, If) and _FEWEST_SKIPPED <= len(ops) <= _MOST_SKIPPED:
                seeds = [adjoints[result] for each in ops for result in each.results if result in adjoints]
                if (test := worthwhile(self.b, self.plan, ops, seeds)) is not None:
                    self._pull_back_if(test, ops, adjoints)
                    return

    def _pull_back_if(self, test: Value, ops: list[Op], adjoints: Adjoints) -> None:
        around = self._active_scalars(free_values(Block(ops=ops)))

        def sweep() -> list[Value]:
            inner = dict(adjoints)
            self._pull_back_all(ops, inner)
            return _values(inner, around)

        adjoints.update(zip(around, self.b.branch(test, sweep, lambda: _values(adjoints, around)), strict=True))

    def _pull_back(self, op: Op, pullback: Pullback, adjoints: Adjoints) -> None:
        b = self.b
        captured = [value and self[value] for value in pullback.captures]
        given = list(filter(None, captured))
        seeds = [adjoints.pop(result, constant(result.type)) for result in op.results]
        match op:
            case Prim():
                for arg, factor in zip(op.args, captured, strict=True):
                    if factor is not None and not is_zero(seeds[0]):
                        self.add(adjoints, arg, b.cast(times(b, seeds[0], factor), arg.scalar))
            case Load():
                b.accumulate(given[0], given[1:], seeds[0])
            case Write():
                self.add(adjoints, op.value, b.load(given[0], given[1:]))
                if isinstance(op, Store):
                    b.store(given[0], given[1:], constant(op.value.type))
            case Pop(slot):
                b.emit(Push(f"adjoint_{slot}", args=[given[0], seeds[0]]))
            case Push(slot):
                self.add(adjoints, op.args[1], *b.emit(Pop(f"adjoint_{slot}", args=given), [op.args[1].type]))
            case Algebra(name):
                RULES[name].reverse(b, captured[: len(op.args)], captured[len(op.args) :])
            case Call():
                self._backward_call(op, pullback, captured, seeds, adjoints)
            case If() | Loop() if op in self._early:
                for value, term in self._early.pop(op).items():
                    self.add(adjoints, value, term)
                for init, seed in zip(op.args[2:], seeds[1:], strict=False):
                    self.add(adjoints, init, seed)
            case If():
                self._backward_if(op, seeds, adjoints)
            case Loop():
                self._backward_loop(op, seeds[1:], adjoints)
            case _:
                raise NotImplementedError(f"no reverse rule is known for {type(op).__name__}")

    def _backward_call(
        self, op: Call, pullback: Pullback, captured: list[Value | None], seeds: list[Value], adjoints: Adjoints
    ) -> None:
        terms: Sequence[Value | None]
        if half := pullback.half:
            assert self.tape is not None
            args = [arg for arg, active in zip(op.args, half.active, strict=False) if active and not is_memory(arg)]
            floats = [seed for seed in seeds if is_float(seed) and not is_memory(seed)]
            passed = [*filter(None, captured), self.tape, *floats]
            terms = self.b.call(replace(half, backward=True), passed, [arg.type for arg in args])
        else:
            args, count = op.args, len(op.args)
            given = [shadow or seed for shadow, seed in zip(captured[2 * count :], seeds, strict=True)]
            inputs, shadows = list(filter(None, captured[:count])), captured[count : 2 * count]
            terms = call_reverse_rule(self.b, self.library, op.callee, inputs, shadows, given)
        for arg, term in zip(args, terms, strict=True):
            self.add(adjoints, arg, term)

    def _backward_if(self, op: If, seeds: list[Value], adjoints: Adjoints) -> None:
        around = self._around(op)

        def arm(block: Block) -> list[Value]:
            inner = {value: adjoints[value] for value in around if value in adjoints}
            for value, seed in zip(block.yields, seeds, strict=True):
                self.add(inner, value, seed)
            self.backward(block, inner)
            return _values(inner, around)

        # The arms come in the opposite order, as a tape on lanes needs.
        skipped = self.b.prim("not", self[op.condition])
        results = self.b.branch(skipped, lambda: arm(op.otherwise), lambda: arm(op.then))
        adjoints.update(zip(around, results, strict=True))

    def _backward_loop(self, op: Loop, seeds: list[Value], adjoints: Adjoints) -> None:
        b, trace, around = self.b, self.plan.traces[op], self._around(op)
        positions = [k for k, value in enumerate(op.carried) if self._active_scalars([value])]
        carried = [op.carried[k] for k in positions]
        chained = [k for chain in trace.chains for k in chain.positions]
        starts = [*(seeds[k] for k in positions), *_values(adjoints, around), *(self[op.finals[k]] for k in chained)]
        count = len(starts) - len(chained)

        def iteration(index: Value, *everything: Value) -> list[Value]:
            state = everything[:count]
            self.env[op.index] = index
            self._carried.update(state[: len(positions)])
            for adjoint, value in zip(state, carried + around, strict=True):
                adjoint.name = value.name and Derived("d", value.name)
            inner = dict(zip(around, state[len(positions) :], strict=True))
            for k, seed in zip(positions, state, strict=False):
                self.add(inner, op.nexts[k], seed)
            if trace.how == "replay":
                self._forget(op.body)
                self.bind(op.carried, _values({}, op.carried))
            self.bind([op.nexts[k] for k in chained], everything[count:])
            self.env.update((chain.names[0], chain.write(self, 0, index)) for chain in trace.chains)
            shadows = [self[op.carried[k]] for k in chained]
            if trace.how == "replay":
                self._replay(op, trace, inner)
            else:
                self.backward(op.body, inner)
            return _values(inner, carried + around) + shadows

        def sweep() -> list[Value]:
            if trace.checkpoints:
                return Checkpointer(self, op, trace.checkpoints).backward(starts, iteration)
            trips = self[op.limit if op.counted else op.trips]
            kept = {name: op.flags[name] for name in ("promised", "whole_array", "role")}
            return b.repeat(trips, starts, iteration, backward=not op.backward, **kept)

        originals = {snapshot.buffer: self[snapshot.buffer] for snapshot in trace.snapshots}
        for snapshot in trace.snapshots:
            self.env[snapshot.buffer] = read_snapshot(self, self.plan.tree.affine, snapshot)
        test = worthwhile(b, self.plan, [op], starts[: len(positions)])
        results = sweep() if test is None else b.branch(test, sweep, lambda: starts)
        self.env.update(originals)
        adjoints.update(zip(around, results[len(positions) : count], strict=True))
        for k, term in zip(positions, results, strict=False):
            self.add(adjoints, op.inits[k], term)

    def _replay(self, loop: Loop, trace: Trace, adjoints: Adjoints) -> None:
        if trace.state:
            self.backward(trace.state, adjoints)
        outer, self._handed = self._handed, self._handed | {x.alloc: self[x.alloc.result] for x in trace.chains}
        with self.replaying(trace.replayed):
            self._both(loop.body, adjoints)
        self._handed = outer

    def _forget(self, block: Block) -> None:
        """Drops the first sweep's values, so that `_ahead` cannot mistake them for the replay's."""
        for op in within(block.ops):
            for result in op.results:
                self.env.pop(result, None)


def _values(adjoints: Adjoints, values: Sequence[Value]) -> list[Value]:
    return [adjoints.get(value) or constant(value.type) for value in values]
