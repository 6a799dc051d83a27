"""Which buffers may be the same memory, and what each operation does to memory.

Every buffer has *roots*: the parameters, allocations and calls that its memory may come from. A buffer of references,
or a tape, also has the roots of all that is put in it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TypeVar

from adnb.compiler.ir.operations import (
    Access,
    Alloc,
    Block,
    Call,
    If,
    Load,
    Loop,
    Op,
    ParallelFor,
    Pop,
    Prim,
    Push,
    PythonCall,
    Reshape,
    Store,
    View,
    walk,
    within,
)
from adnb.compiler.ir.semantics import SEMANTICS, Use, effect
from adnb.compiler.ir.uses import base, holds_references, local_slot
from adnb.compiler.ir.values import Tape, Value
from adnb.language.layout import Buffer
from adnb.language.recipes import Recipe
from adnb.language.types import Scalar

Roots = frozenset[Value]
_NO_ROOTS: Roots = frozenset()
Key = TypeVar("Key")


@dataclass(frozen=True)
class Summary:
    """What a call may do. The sets hold positions of parameters."""

    reads: frozenset[int] = frozenset()
    stores: frozenset[int] = frozenset()
    adds: frozenset[int] = frozenset()
    keeps: frozenset[int] = frozenset()
    """A result, or the memory of another parameter, may come to refer to these."""
    shares: bool = False
    """Its results, or the rows of one, may be the same memory."""
    relinks: bool = False
    """It makes a parameter refer to another buffer, as by assigning an unsized member."""
    has_output: bool = False
    """It prints or calls an extern, so it runs once, in order."""
    fails: bool = False
    """It may raise, or run forever."""
    calls_python: bool = False

    @property
    def writes(self) -> frozenset[int]:
        return self.stores | self.adds


Summaries = Callable[[Recipe], Summary]


@dataclass(slots=True)
class Touch:
    kind: Use
    buffer: Value
    op: Op


def is_memory(value: Value) -> bool:
    return not isinstance(value.type, Scalar)


class Aliases:
    """With `aliased`, any two parameters may overlap; without, none that is written overlaps another.

    Nothing writes the memory of the parameters that are `unchanged`, by any name, so they count as apart either way.
    """

    def __init__(
        self, body: Block, summaries: Summaries, aliased: bool = False, unchanged: Iterable[Value] = ()
    ) -> None:
        self.body = body
        self.summaries = summaries
        self.aliased = aliased
        self.params = [param for param in body.params if is_memory(param)]
        self._roots: dict[Value, Roots] = {}
        overlapping = frozenset(self.params if aliased else ()).difference(unchanged)
        for param in self.params:
            if isinstance(param.type, Tape):  # It may hold any buffer that the other half of this function was given.
                self._roots[param] = frozenset(self.params)
            else:
                self._roots[param] = overlapping if param in overlapping else frozenset([param])
        self._contents: dict[Value, Roots] = {}
        self._slots: dict[str, Roots] = {}
        ops = [op for op in walk(body) if not isinstance(op, Prim) and _moves_buffers(op)]
        self._changed = True
        while self._changed:
            self._changed = False
            for op in ops:
                self._propagate(op)

    def roots(self, value: Value) -> Roots:
        own = self._roots.get(value, _NO_ROOTS)
        if not self._contents or not holds_references(value.type):
            return own
        while (more := own.union(*(self._contents.get(root, ()) for root in own))) != own:
            own = more
        return own

    def _flow(self, table: dict[Key, Roots], targets: Iterable[Key], roots: Roots) -> None:
        for target in targets:
            known = table.get(target, frozenset())
            if not roots <= known:
                table[target] = known | roots
                self._changed = True

    def _propagate(self, op: Op) -> None:
        def assign(targets: Iterable[Value], sources: Iterable[Value]) -> None:
            for target, source in zip(targets, sources, strict=True):
                if is_memory(target):
                    self._flow(self._roots, [target], self.roots(source))

        match op:
            case Pop() if slot := local_slot(op):
                self._flow(self._roots, op.results, self._slots.get(slot, frozenset()))
            case View() | Reshape() | Load() | Pop():
                assign(op.results, op.args[:1])
            case Store() | Push():
                if slot := local_slot(op):
                    self._flow(self._slots, [slot], self.roots(op.args[1]))
                self._flow(self._contents, self._roots.get(op.args[0], ()), self.roots(op.args[-1]))
            case If():
                for arm in op.blocks:
                    assign(op.results, arm.yields)
            case Loop():
                assign(op.carried, op.inits)
                assign(op.carried, op.nexts)
                assign(op.finals, op.carried)
            case ParallelFor():
                assign(op.body.params[2:], op.sums)
            case Call(callee):
                summary = self.summaries(callee)
                holders = [op.args[k] for k in sorted(summary.stores) if holds_references(op.args[k].type)]
                results = [result for result in op.results if is_memory(result)]
                # What the callee allocates is known by its results, or else by a buffer that it is put in.
                kept: Roots = frozenset().union(*(self.roots(op.args[k]) for k in summary.keeps))
                for result in results:
                    self._flow(self._roots, [result], kept.union(results if summary.shares else [result]))
                for holder in holders:
                    self._flow(self._contents, self._roots.get(holder, ()), kept.union(results))
            case _:
                self._flow(self._roots, op.results, frozenset(op.results))

    @cached_property
    def _order(self) -> dict[Value, tuple[int, Op | None]]:
        """When each buffer is defined, and by which operation or by the block of which."""
        order: dict[Value, tuple[int, Op | None]] = dict.fromkeys(self.params, (-1, None))

        def visit(block: Block) -> None:
            for op in block.ops:
                for inner in op.blocks:
                    order.update((value, (len(order), op)) for value in inner.params if is_memory(value))
                    visit(inner)
                order.update((value, (len(order), op)) for value in op.results if is_memory(value))

        visit(self.body)
        return order

    def may_overlap(self, x: Value, y: Value, assumed: frozenset[tuple[Value, Value]] = frozenset()) -> bool:
        """Whether two buffers that are in scope together may share a cell."""
        x, y = base(x), base(y)
        if self.roots(x).isdisjoint(self.roots(y)) or (x, y) in assumed or (y, x) in assumed:
            return False
        if x is y or holds_references(x.type) or holds_references(y.type) or len(assumed) > 16:
            return True
        x, y = sorted((x, y), key=lambda value: self._order[value][0])
        if isinstance(y.op, Alloc):  # Nothing older can name new memory.
            return False
        op, assumed = self._order[y][1], assumed | {(x, y)}
        if not isinstance(op, Loop | If):
            return True
        # Buffers that a loop swaps stay apart if they start apart.
        together = self._order[x][1] is op and (x.op is op) == (y.op is op)
        if not together and self._order[x][1] is op:
            return True
        pairs = zip(_sources(op, x) if together else [x, x], _sources(op, y), strict=True)
        return any(self.may_overlap(a, b, assumed) for a, b in pairs)

    def may_change(self, write: Touch, buffer: Value) -> bool:
        """Whether a write may change a cell of `buffer`."""
        if isinstance(write.op, Push | Pop):
            return isinstance(buffer.type, Tape)
        references = holds_references(buffer.type)
        if isinstance(write.op, Access) and references != holds_references(write.buffer.type):
            return False
        return self.may_overlap(write.buffer, buffer)

    def touches(self, ops: Iterable[Op]) -> list[Touch]:
        """Each use of memory in these operations, at any depth."""
        return [touch for op in within(ops) if not isinstance(op, Prim) for touch in self.own_touches(op)]

    def own_touches(self, op: Op) -> list[Touch]:
        if not isinstance(op, Call):
            uses = SEMANTICS[type(op)].memory(op)
            return [Touch(kind, buffer, op) for kind, buffer in uses] if uses else []
        summary = self.summaries(op.callee)
        return [
            *(Touch("read", op.args[k], op) for k in sorted(summary.reads)),
            *(Touch("store", op.args[k], op) for k in sorted(summary.stores)),
            *(Touch("add", op.args[k], op) for k in sorted(summary.adds)),
        ]

    def writes(self, ops: Iterable[Op]) -> list[Touch]:
        return [touch for touch in self.touches(ops) if touch.kind != "read"]

    def writes_arguments(self, op: Op) -> bool:
        """Whether it, or anything in its blocks, writes memory that the caller would see after an exception."""
        return any(not self.roots(write.buffer).isdisjoint(self.params) for write in self.writes([op]))

    def has_output(self, op: Op) -> bool:
        return self.summaries(op.callee).has_output if isinstance(op, Call) else effect(op) == "output"

    def fails(self, op: Op) -> bool:
        """Whether it may raise or run forever, apart from the operations in its blocks."""
        return self.summaries(op.callee).fails if isinstance(op, Call) else effect(op) == "fails"

    def calls_python(self, op: Op) -> bool:
        return self.summaries(op.callee).calls_python if isinstance(op, Call) else isinstance(op, PythonCall)

    def relinks(self, write: Touch) -> bool:
        """Whether a write may replace a reference, and not just numbers."""
        if isinstance(write.op, Call):
            return holds_references(write.buffer.type) and self.summaries(write.op.callee).relinks
        return isinstance(write.op, Store) and is_memory(write.op.value)

    def args_overlap(self, call: Call) -> bool:
        """Whether a callee must allow for arguments that alias."""
        written = {k for k, arg in enumerate(call.args) for w in self.writes([call]) if w.buffer is arg}
        buffers = {k: arg for k, arg in enumerate(call.args) if isinstance(arg.type, Buffer)}
        if self.aliased and any(not self.roots(buffers[k]).isdisjoint(self.params) for k in written & buffers.keys()):
            return True
        return any(
            j != k and k in written and self.may_overlap(buffers[j], buffers[k]) for j in buffers for k in buffers
        )

    def summary(self) -> Summary:
        positions = {param: k for k, param in enumerate(self.body.params)}

        def among(buffers: Iterable[Value]) -> frozenset[int]:
            return frozenset(positions[root] for buffer in buffers for root in self.roots(buffer) if root in positions)

        touches, ops = self.touches(self.body.ops), walk(self.body)

        def touched(kind: str) -> frozenset[int]:
            # Pushing and popping change a tape, but nothing that it refers to.
            mine = [touch for touch in touches if touch.kind == kind]
            tapes = {positions[t.buffer] for t in mine if isinstance(t.op, Push | Pop) and t.buffer in positions}
            return among(touch.buffer for touch in mine if not isinstance(touch.op, Push | Pop)) | tapes

        stored = Counter(root for param in self.params for root in self._contents.get(param, ()))
        # Two parameters that are given the same new buffer come to refer to one another's memory.
        sharing = [param for param in self.params if any(stored[root] > 1 for root in self._contents.get(param, ()))]
        given = list(filter(is_memory, self.body.yields))
        nested = any(holds_references(value.type) for value in given)
        return Summary(
            reads=touched("read"),
            stores=touched("store"),
            adds=touched("add"),
            keeps=among([*self.body.yields, *stored, *sharing]),
            shares=nested or any(self.may_overlap(x, y) for x, y in combinations(given, 2)),
            relinks=bool(among(touch.buffer for touch in touches if touch.kind == "store" and self.relinks(touch))),
            has_output=any(map(self.has_output, ops)),
            fails=any(map(self.fails, ops)),
            calls_python=any(map(self.calls_python, ops)),
        )


def _moves_buffers(op: Op) -> bool:
    if isinstance(op, (Store, Push)):
        return is_memory(op.args[-1])
    return isinstance(op, (Call, ParallelFor)) or any(map(is_memory, op.results))


def _sources(op: Loop | If, value: Value) -> list[Value]:
    """The two values that a result or a carried value may stand for."""
    if isinstance(op, If):
        return [arm.yields[op.results.index(value)] for arm in op.blocks]
    k = (op.finals if value.op is op else op.carried).index(value)
    return [op.inits[k], op.nexts[k]]
