"""Which ints may overflow, from a rough bound on the size of each.

Nothing bounds a parameter, so an int of unknown origin is taken to be *ordinary*: well short of overflow, with room for
sums and small factors. A product of two such ints may overflow. So may an int that a loop or a recursion multiplies, or
adds to itself. One that only has terms added to it, such as a counter, is as ordinary as those terms.

Calls are followed without regard to which call it is. That can only make more ints suspect, which is harmless.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from adnb.compiler.ir.operations import Call, Dim, Function, If, Loop, Prim, walk
from adnb.compiler.ir.values import Const, Value
from adnb.language.recipes import Written
from adnb.language.types import I32, I64

RING = ("add", "sub", "mul", "neg", "shl")
"""The primitives whose low bits are right even if an operand has wrapped."""
NEEDS_WHOLE = ("floordiv", "abs", "min", "max", "cast")
"""Those that pass a large int on, but are wrong if it has wrapped. Any other primitive gives an ordinary int."""
BITWISE = ("and", "or", "xor")
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")

COUNT = 2.0**40
"""A bound on lengths and on loop indices."""
_ORDINARY = {32: 2.0**24, 64: 2.0**56}
_DEEPEST_CALL = 8


def is_int(value: Value) -> bool:
    return value.type in (I32, I64)


def limit(value: Value) -> float:
    return float(2 ** (value.scalar.bits - 1))


def operation(value: Value) -> str:
    return value.op.name if isinstance(value.op, Prim) else ""


class Growth:
    """For one function. `unbounded` are those of its parameters that may have overflowed already."""

    def __init__(
        self, function: Function, unbounded: Iterable[Value], callee: Callable[[Written], Function | None]
    ) -> None:
        self.callees: dict[Call, Function] = {}
        self.conversions: list[Value] = []
        """The ints that become floats, here or in a callee."""
        self.unsigned: set[Value] = set()
        """The ints that may come from a mask of all 64 bits, so that their top bit is no sign."""
        self._fitted: set[Value] = set()
        self._masks: set[Value] = set()
        self._function = function
        self._on_ints: list[Prim] = []
        self._as_in_python: set[Value] = set()
        self._merged: dict[Value, list[Value]] = defaultdict(list)
        """What flows into each parameter, and into each result of a branch, a loop or a call."""
        self._indices: dict[Value, Loop] = {}
        self._sizes = dict.fromkeys(unbounded, math.inf)
        self._overflows = set(self._sizes)
        functions = [(function, 0)]
        seen = {function}
        for each, depth in functions:
            for found in self._read(each, callee if depth < _DEEPEST_CALL else lambda _: None):
                if found not in seen:
                    seen.add(found)
                    functions.append((found, depth + 1))
        # Only the caller knows why a parameter has an estimate.
        self._spread_unsigned([*self._overflows, *self._masks])

    def _spread_unsigned(self, pending: list[Value]) -> None:
        users = defaultdict(list)
        for target, sources in self._merged.items() if pending else ():
            for source in sources:
                users[source].append(target)
        for op in self._on_ints if pending else ():
            is_narrowed = op.name == "and" and any(isinstance(x, Const) and x.value >= 0 for x in op.args)
            for arg in (
                op.args if op.name in (*BITWISE, "select") and not is_narrowed and op.result not in self._fitted else ()
            ):
                users[arg].append(op.result)
        while pending:
            if (value := pending.pop()) not in self.unsigned:
                self.unsigned.add(value)
                pending += users[value]
        for value in self.unsigned:
            if operation(value) in BITWISE:
                self._sizes[value] = 2.0**64
                self._overflows.add(value)

    def wanted(self) -> Iterator[Value]:
        """The ints whose whole values matter, and not only their low bits."""
        yield from self.conversions
        for op in self._on_ints:
            if self.has_to_fit(op):
                yield from op.args
            elif op.name in (*BITWISE, "shr", "mod") and op.result in self._as_in_python:
                is_masked = op.name == "and" and op.result not in self.unsigned
                yield from (arg for arg in op.args if arg in self.unsigned and not is_masked)
            elif op.name in COMPARISONS and op.result in self._as_in_python:
                # A product of two ordinary ints is too common in a loop's test to pay for this.
                yield from (arg for arg in op.args if arg in self.unsigned or self.size(arg) > limit(arg) ** 2)

    def has_to_fit(self, op: Prim) -> bool:
        """Whether it raises for an operand that has wrapped, because no estimate could stand for what it gives."""
        if op.result in self._fitted:
            return True
        needs_whole = op.name in NEEDS_WHOLE[:-1] and op.result in self._as_in_python
        return needs_whole and bool(self._masks) and not self.unsigned.isdisjoint(self.leading_to(op.args))

    def _read(self, function: Function, find: Callable[[Written], Function | None]) -> Iterator[Function]:
        """Notes how ints flow through a function, and gives the callees that they flow to or from."""
        self._as_in_python |= function.as_in_python
        self._fitted |= function.fitted
        self._masks |= function.unsigned
        for op in walk(function.body):
            pairs: list[tuple[list[Value], list[Value]]] = []
            if isinstance(op, Prim):
                self._on_ints += [op] * is_int(op.args[-1])
                if op.name == "cast" and op.result in function.as_in_python and op.result.scalar.kind == "float":
                    self.conversions += filter(is_int, op.args)
            elif isinstance(op, If):
                pairs = [(op.results, arm.yields) for arm in op.blocks]
            elif isinstance(op, Loop):
                self._indices[op.index] = op
                pairs = [(op.carried, op.inits), (op.carried, op.nexts), (op.finals, op.carried)]
            elif isinstance(op, Call) and isinstance(op.callee, Written):
                callee = find(op.callee) if any(map(is_int, op.args + op.results)) else None
                if callee:
                    self.callees[op] = callee
                    pairs = [(callee.body.params, op.args), (op.results, callee.body.yields)]
                    yield callee
            for targets, sources in pairs:
                for target, source in zip(targets, sources, strict=True):
                    if is_int(target):
                        self._merged[target].append(source)

    def sources(self, value: Value) -> list[Value]:
        """The ints that decide how large this one is."""
        if not isinstance(op := value.op, Prim):
            return self._merged.get(value, [])
        if op.name in ("select", "mod"):
            return op.args[1:]
        return op.args if op.name in RING + NEEDS_WHOLE + ("shr",) and is_int(op.args[0]) else []

    def size(self, value: Value) -> float:
        if value not in self._sizes:
            for group in self._groups(value):
                self._measure(group)
        return self._sizes[value]

    def overflows(self, value: Value) -> bool:
        """Whether it, or an int that it is made from, may have wrapped."""
        self.size(value)
        return value in self._overflows

    def leading_to(self, ints: Iterable[Value]) -> set[Value]:
        """The ints that may overflow among these, and among all that those are made from."""
        found, pending = set[Value](), list(ints)
        while pending:
            if (value := pending.pop()) not in found and self.overflows(value):
                found.add(value)
                pending += self.sources(value)[: 1 if operation(value) == "shl" else None]
        return found

    def _grows_in_python(self, value: Value) -> bool:
        name = operation(value)
        return name in ("", "select") or (name in RING + NEEDS_WHOLE and value in self._as_in_python)

    def _measure(self, group: list[Value]) -> None:
        """`group` is one int, or all those of a recurrence."""
        members = set(group)
        outside = [source for value in group for source in self.sources(value) if source not in members]
        if len(group) == 1 and group[0] not in self.sources(group[0]):
            size = self._size_of(group[0])
        elif self._compounds(members):
            size = math.inf
        else:
            size = max([_count(group[0]), *map(self._sizes.__getitem__, outside)])
        # A hash is masked or reduced on its way round, which ends the recurrence, so here all grow or none does.
        grows = all(map(self._grows_in_python, group))
        if grows and (size >= min(map(limit, group)) or not self._overflows.isdisjoint(outside)):
            self._overflows.update(value for value in group if not isinstance(value, Const))
        for value in group:
            self._sizes[value] = size if grows or size < limit(value) else _ORDINARY[value.scalar.bits]

    def _compounds(self, members: set[Value]) -> bool:
        """Whether a recurrence multiplies its ints or adds them together. A bisection adds, but also halves."""
        halves = any(operation(value) in ("floordiv", "shr") for value in members)
        return any(
            operation(value) in ("mul", "shl")
            or (operation(value) in ("add", "sub") and not halves and members.issuperset(self.sources(value)))
            for value in members
        )

    def _size_of(self, value: Value) -> float:
        sizes, ordinary = [self._sizes[source] for source in self.sources(value)], _ORDINARY[value.scalar.bits]
        if isinstance(value, Const):
            return float(abs(value.value))
        if loop := self._indices.get(value):
            return min(COUNT, float(loop.limit.value)) if isinstance(loop.limit, Const) else COUNT
        if not sizes:
            return COUNT if isinstance(value.op, Dim) else ordinary
        match operation(value):
            case "add" | "sub":
                return sum(sizes)
            case "mul":
                return math.prod(sizes) if all(sizes) else 0.0
            case "shl":
                return sizes[0] * 2.0 ** sizes[1] if sizes[1] < 64 else math.inf
            case "floordiv" | "shr":
                return sizes[0]
            case "cast" if self.sources(value)[0] not in self._overflows:
                return min(sizes[0], ordinary)
        # The function's own parameters are also given by callers that are not known.
        return max([*sizes, *[ordinary] * (value in self._function.body.params)])

    def _groups(self, start: Value) -> Iterator[list[Value]]:
        """The strongly connected components that are not yet measured, sources first (Gabow's algorithm)."""
        stack, boundaries, place = [start], [0], {start: 0}
        path = [(start, iter(self.sources(start)))]
        while path:
            value, sources = path[-1]
            source = next(sources, None)
            if source is None:
                path.pop()
                if boundaries[-1] == place[value]:
                    group, stack[boundaries.pop() :] = stack[place[value] :], []
                    yield group
            elif source in place and source not in self._sizes:
                while boundaries[-1] > place[source]:
                    boundaries.pop()
            elif source not in self._sizes:
                place[source] = len(stack)
                boundaries.append(len(stack))
                stack.append(source)
                path.append((source, iter(self.sources(source))))


def _count(value: Value) -> float:
    return min(COUNT, _ORDINARY[value.scalar.bits])
