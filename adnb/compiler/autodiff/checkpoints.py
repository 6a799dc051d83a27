"""Checkpointing: the reverse of a long loop within a memory budget, whether or not its length is known.

The forward sweep records iterations as usual until they have used their share of the budget. That many iterations make
a *window*. It then keeps the loop's state and runs the rest without a tape. The backward sweep takes the rest a window
at a time, last first: it goes back to the nearest state that it has kept, runs on to the window, keeping further states
on the way as Griewank's binomial schedule says, records the window, and reverses it.

Memory is restored in place, so buffers that alias one another still do, and it is put right again at the end.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING

from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.autodiff.buffers import copy_back, each_number, private_copy
from adnb.compiler.autodiff.payloads import Checkpoints
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.names import Iteration
from adnb.compiler.ir.operations import Block, Held, Loop, Pop, Push
from adnb.compiler.ir.rewriter import fresh
from adnb.compiler.ir.values import FOREVER, TRUE, ZERO, Value
from adnb.language.recipes import DEFAULT_BUDGET
from adnb.language.types import F64, I64

if TYPE_CHECKING:
    from adnb.compiler.autodiff.reverse import Sweeps

Values = list[Value]
_SMALLEST_SHARE, _CACHE_BYTES = 2**16, 2**22


class Checkpointer:
    def __init__(self, sweeps: Sweeps, loop: Loop, plan: Checkpoints) -> None:
        self.sweeps = sweeps
        self.b = sweeps.b
        self.loop = loop
        self.plan = plan

    def _memory(self) -> tuple[Value, Value]:
        """The bytes that the call holds now, and those that it may."""
        held, default = self.b.emit(Held(), [I64, I64])
        return held, default if self.plan.budget == DEFAULT_BUDGET else constant(I64, min(self.plan.budget, 2**62))

    def _while(self, limit: Value, go: Value, inits: Sequence[Value], body: Callable[..., Values]) -> Values:
        """`body(index, *carried)` gives the next `go` and the next carried values."""
        with self.b.inside(Block([Value(I64, "k"), *fresh(inits)])) as block:
            block.yields = body(*block.params)
        return self.b.loop_(limit, go, inits, block)

    def _index(self, start: Value, offset: Value) -> Value:
        index = self.b.add(start, offset)
        index.name = Iteration(self.loop.index.name)
        return index

    def _iteration(self, index: Value, state: Sequence[Value], recording: bool) -> Values:
        sweeps, body = self.sweeps, self.loop.body
        sweeps.bind(body.params, [index, *state])
        if recording:
            return sweeps.forward(body)
        with sweeps.not_recording():
            return sweeps.splice(body, [index, *state])

    def _changing(self, state: Sequence[Value]) -> Values:
        """The memory that is part of a state."""
        self.sweeps.bind(self.loop.carried, state)
        return self.sweeps.values(self.plan.restored)

    def _copies(self, state: Sequence[Value]) -> Values:
        return [private_copy(self.b, buffer) for buffer in self._changing(state)]

    def _restore(self, state: Sequence[Value], copies: Sequence[Value]) -> None:
        for buffer, copy in zip(self._changing(state), copies, strict=True):
            copy_back(self.b, buffer, copy)

    def forward(self) -> Values:
        b, plan = self.b, self.plan
        limit, go, *inits = self.sweeps.values(self.loop.args)
        held, budget = self._memory()
        least = b.prim("max", b.prim("floordiv", budget, 64), _SMALLEST_SHARE)
        share = b.prim("max", b.prim("floordiv", b.sub(budget, held), 4), least)
        most = b.add(held, share)

        def recorded(index: Value, _: Value, *state: Value) -> Values:
            going, *nexts = self._iteration(index, state, recording=True)
            return [b.prim("and", going, b.prim("lt", self._memory()[0], most)), going, *nexts]

        window, go, *state = self._while(limit, go, [go, *inits], recorded)
        go = TRUE if self.loop.counted else go
        b.branch(b.prim("and", go, b.prim("lt", window, limit)), lambda: self._keep(window, state))
        room = self._room(state)
        if self.loop.counted:  # Its end is known, so this sweep can keep the states that the first descent would.
            trips, stride = limit, self._stride(window, limit, room, budget)
            _, room, *finals = self._descend(window, limit, stride, room, state, first_sweep=True)
        else:

            def unrecorded(index: Value, *carried: Value) -> Values:
                return self._iteration(self._index(window, index), carried, recording=False)

            more, *finals = self._while(b.sub(limit, window), go, state, unrecorded)
            trips = b.add(window, more)
            stride = self._stride(window, trips, room, budget)
        self.sweeps.bind([*plan.schedule, *plan.state], [window, stride, room, *state])
        return [trips, *finals]

    def _room(self, state: Values) -> Value:
        """How many states fit in half of what is left of the budget."""
        b, (held, budget) = self.b, self._memory()
        sizes = (b.mul(b.cells(value), 8) for value in (*state, *self._changing(state)) if is_memory(value))
        state_bytes = reduce(b.add, sizes, b.cast(constant(I64, 64 + 8 * len(state)), F64))
        return b.cast(b.prim("div", b.mul(b.cast(b.sub(budget, held), F64), 0.5), state_bytes), I64)

    def backward(self, adjoints: Values, reverse: Callable[..., Values]) -> Values:
        """`reverse(index, *adjoints)` writes the reverse of one recorded iteration, and gives the next adjoints."""
        b, sweeps, plan = self.b, self.sweeps, self.plan
        (window, stride, room), first = sweeps.values(plan.schedule), sweeps.values(plan.state)
        trips, holders = sweeps[self.loop.trips], [sweeps[self.loop.finals[k]] for k in plan.shadows]
        overflowed = b.prim("gt", trips, window)
        latest = b.branch(overflowed, lambda: self._copies(first), lambda: [constant(x.type) for x in plan.restored])

        def segment(_: Value, end: Value, free: Value, *rest: Value) -> Values:
            shadows, state = list(rest[: len(holders)]), rest[len(holders) :]
            start, free, *shadows = b.branch(
                b.prim("gt", end, window),
                lambda: self._record(end, stride, free, shadows),
                lambda: [ZERO, free, *shadows],
            )
            after = b.repeat(
                b.sub(end, start), state, lambda k, *now: reverse(self._index(start, k), *now), backward=True
            )
            return [b.prim("gt", start, 0), start, free, *shadows, *after]

        finals = self._while(FOREVER, b.prim("gt", trips, 0), [trips, room, *holders, *adjoints], segment)
        b.branch(overflowed, lambda: self._restore(first, latest))
        return finals[3 + len(holders) :]

    def _stride(self, window: Value, trips: Value, room: Value, budget: Value) -> Value:
        """The iterations to record at a time: as few as fit the cache, if there is room for enough states."""
        b = self.b
        cached = b.prim("floordiv", window, b.add(b.prim("floordiv", budget, 4 * _CACHE_BYTES), 1))
        fewest = b.add(b.prim("floordiv", trips, b.prim("max", room, 1)), 1)
        return b.prim("min", window, b.prim("max", cached, fewest))

    def _keep(self, position: Value, state: Sequence[Value], copies: Sequence[Value] | None = None) -> None:
        """States go on the same tape as the iterations, under those that come after them."""
        assert self.sweeps.tape is not None
        for k, value in enumerate([position, *state, *(self._copies(state) if copies is None else copies)]):
            self.b.emit(Push(f"{self.sweeps.slot(self.loop.body)}.kept.{k}", args=[self.sweeps.tape, value]))

    def _take(self) -> Values:
        slot, tape = self.sweeps.slot(self.loop.body), self.sweeps.tape
        assert tape is not None
        pops = reversed(list(enumerate([self.loop.index, *self.loop.carried, *self.plan.restored])))
        return [self.b.emit(Pop(f"{slot}.kept.{k}", args=[tape]), [value.type])[0] for k, value in pops][::-1]

    def _run(self, start: Value, count: Value, state: Sequence[Value], recording: bool) -> Values:
        def iteration(k: Value, *carried: Value) -> Values:
            return self._iteration(self._index(start, k), carried, recording)[1:]

        return self.b.repeat(count, state, iteration)

    def _is_far(self, position: Value, end: Value, stride: Value) -> Value:
        return self.b.prim("gt", self.b.sub(end, position), stride)

    def _descend(
        self, start: Value, end: Value, stride: Value, free: Value, state: Sequence[Value], first_sweep: bool = False
    ) -> Values:
        """Runs to the last window, or through it, keeping states. Gives the position, the room left and the state."""
        b = self.b

        def is_unfinished(position: Value) -> Value:
            return b.prim("lt", position, end) if first_sweep else self._is_far(position, end, stride)

        def advance(_: Value, position: Value, free: Value, *state: Value) -> Values:
            left = b.sub(end, position)
            windows = b.divide_up(left, stride)
            steps = b.mul(b.prim("binomial_step", windows, free), stride)
            steps = b.select(self._is_far(position, end, stride), steps, left)
            reached, position = self._run(position, steps, state, recording=False), b.add(position, steps)
            keeping = self._is_far(position, end, stride)
            b.branch(keeping, lambda: self._keep(position, reached))
            return [is_unfinished(position), position, b.sub(free, b.cast(keeping, I64)), *reached]

        return self._while(FOREVER, is_unfinished(start), [start, free, *state], advance)[1:]

    def _record(self, end: Value, stride: Value, free: Value, holders: Values) -> Values:
        """Records the window that ends at `end`. Gives its start, the room for states, and the shadows at its start."""
        b, count = self.b, len(self.loop.carried)
        position, *kept = self._take()
        self._restore(kept[:count], kept[count:])
        # A state is kept for as long as there is a window after it that is still to be reversed.
        needed = self._is_far(position, end, stride)
        b.branch(needed, lambda: self._keep(position, kept[:count], kept[count:]))
        free = b.add(free, b.cast(b.prim("not", needed), I64))
        with self.sweeps.replaying(self.plan.replayed):
            start, free, *state = self._descend(position, end, stride, free, kept[:count])
            ends = self._run(start, b.sub(end, start), state, recording=True)
        for holder, k in zip(holders, self.plan.shadows, strict=True):
            self._move_adjoint(holder, ends[k])
        return [start, free, *(state[k] for k in self.plan.shadows)]

    def _move_adjoint(self, old: Value, new: Value) -> None:
        """Needed because an array that the loop allocates gets a new shadow each time that its iteration is run."""
        b = self.b

        def move(pair: Sequence[Value], at: Values) -> None:
            adjoint = b.load(pair[0], at)
            b.store(pair[0], at, constant(adjoint.type))
            b.accumulate(pair[1], at, adjoint)

        b.branch(b.apart(old, new), lambda: each_number(b, [old, new], move))
