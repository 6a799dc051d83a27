"""Writes IR. Pure operations are folded and shared as they are made, so every pass gives tidy output."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

from adnb.compiler.ir.folding import fold
from adnb.compiler.ir.operations import (
    Accumulate,
    Alloc,
    Apart,
    Block,
    Call,
    Check,
    Contiguous,
    Diagonal,
    Dim,
    If,
    Load,
    Loop,
    Motion,
    Op,
    Prim,
    Reshapable,
    Reshape,
    Store,
    Table,
    View,
)
from adnb.compiler.ir.primitives import PRIMITIVES, normalised
from adnb.compiler.ir.semantics import effect, is_barrier
from adnb.compiler.ir.values import FALSE, ONE, TRUE, ZERO, Const, Number, Value, ValueType, is_zero
from adnb.language.layout import Buffer
from adnb.language.recipes import Recipe
from adnb.language.source import Purpose, Site, with_purpose
from adnb.language.types import BOOL, F64, I64, Scalar

Operand = Value | Number


def constant(type: ValueType, value: Number = 0) -> Const:
    return Const(type, normalised(type, value) if isinstance(type, Scalar) else 0)


def placeholder(type: ValueType) -> Const:
    """A value that no path reads, like LLVM's `undef`. Unlike the empty buffer, it may be taken to have any shape."""
    return Const(type, 1) if isinstance(type, Buffer) else constant(type)


class _Inside:
    """A class, since passes enter blocks so often that `contextmanager` would show in their time."""

    def __init__(self, builder: Builder, block: Block) -> None:
        self._builder, self._block = builder, block

    def __enter__(self) -> Block:
        b = self._builder
        self._outer = b.block, b.site, b._guard, len(b._known)
        b.block = self._block
        return self._block

    def __exit__(self, *_: object) -> None:
        b = self._builder
        b.block, b.site, b._guard, size = self._outer
        for _count in range(len(b._known) - size):
            b._known.popitem()


class Builder:
    """Appends operations to `block`, marking each with `site`."""

    def __init__(self, params: Sequence[Value] = ()) -> None:
        self.block = Block(list(params))
        self.site: Site | None = None
        # The pure operations that are in scope. Leaving a block drops the newest entries.
        self._known: dict[Any, Value] = {}
        self._guard: Op | None = None

    def inside(self, block: Block) -> _Inside:
        """Appends to `block` for a while. It may be entered again later, to add what was not yet known."""
        return _Inside(self, block)

    @contextmanager
    def working_for(self, purpose: Purpose) -> Iterator[None]:
        """Marks the site of what is written meanwhile."""
        outer, self.site = self.site, with_purpose(self.site, purpose)
        yield
        self.site = outer

    def emit(self, op: Op, types: Sequence[ValueType] = (), lanes: Sequence[int] | None = None) -> list[Value]:
        """Appends `op` as it is, with new results of these types."""
        op.site, op.results = self.site, []
        for k, type in enumerate(types):
            op.results.append(Value(type, "", op, lanes[k] if lanes else 1))
        self.block.ops.append(op)
        op.guard = None if effect(op) == "pure" else self._guard
        if is_barrier(op):
            self._guard, self.block.has_barrier = op, True
        return op.results

    def _shared(self, key: Any, make: Callable[[], Op], type: ValueType, lanes: int = 1) -> Value:
        if key not in self._known:
            self._known[key] = self.emit(make(), [type], [lanes])[0]
        return self._known[key]

    def prim(
        self, name: str, *operands: Operand, to: Scalar | None = None, pinned: bool = False, lanes: int = 0
    ) -> Value:
        """A primitive. Python numbers take the type of the other operands, or int64 if there are none."""
        primitive = PRIMITIVES[name]
        type = I64
        for operand in operands[name == "select" :]:
            if isinstance(operand, Value):
                type = operand.scalar
        args = [x if isinstance(x, Value) else constant(type, x) for x in operands]
        return self.typed_prim(name, args, to or (BOOL if primitive.gives == "bool" else type), pinned, lanes)

    def typed_prim(self, name: str, args: list[Value], type: Scalar, pinned: bool, lanes: int = 0) -> Value:
        """The same, given the result's type. Passes spend more time here than anywhere else."""
        commutes = PRIMITIVES[name].commutes
        if commutes and isinstance(args[0], Const):
            args = args[::-1]
        key, known = (name, type, pinned, lanes, *args), self._known
        found = known.get(key) or (commutes and known.get((name, type, pinned, lanes, args[1], args[0])))
        found = found or fold(self, name, args, type, pinned)
        if found:
            return found
        if not lanes:
            for arg in args:
                lanes = arg.lanes if arg.lanes > lanes else lanes
        op = Prim(name, args=args, results=[], blocks=[], site=self.site, pinned=pinned)
        known[key] = result = Value(type, "", op, lanes)
        op.results.append(result)
        self.block.ops.append(op)
        return result

    def add(self, x: Operand, y: Operand) -> Value:
        return self.prim("add", x, y)

    def sub(self, x: Operand, y: Operand) -> Value:
        return self.prim("sub", x, y)

    def mul(self, x: Operand, y: Operand) -> Value:
        return self.prim("mul", x, y)

    def divide_up(self, x: Value, y: Operand) -> Value:
        """How many groups of y hold x items."""
        return self.add(self.prim("floordiv", self.sub(x, 1), y), 1)

    def select(self, condition: Value, x: Operand, y: Operand) -> Value:
        return self.prim("select", condition, x, y)

    def all(self, conditions: Iterable[Value]) -> Value:
        result: Value = TRUE
        for condition in conditions:
            result = self.prim("and", result, condition)
        return result

    def cast(self, x: Value, to: Scalar) -> Value:
        return self.prim("cast", x, to=to)

    def alloc(self, element: Scalar | Buffer, shape: Sequence[Value], zeroed: bool = True, lanes: int = 1) -> Value:
        return self.emit(Alloc(zeroed, args=list(shape)), [Buffer(element, len(shape))], [lanes])[0]

    def table(
        self, element: Scalar, shape: tuple[int, ...], values: Sequence[Number], bound: tuple[str, int] | None = None
    ) -> Value:
        numbers = tuple(normalised(element, value) for value in values)
        return self.emit(Table(shape, numbers, bound), [Buffer(element, len(shape))])[0]

    def dim(self, buffer: Value, axis: int) -> Value:
        match buffer.op:
            case Alloc(args=shape):
                return shape[axis]
            case View() as view:
                return view.lengths[axis]
            case Reshape(args=operands):
                return operands[1 + axis]
            case Table(lengths):
                return Const(I64, lengths[axis])
        if isinstance(buffer, Const):
            return ZERO
        return self._shared(("dim", buffer, axis), lambda: Dim(axis, args=[buffer]), I64)

    def shape(self, buffer: Value) -> list[Value]:
        return [self.dim(buffer, axis) for axis in range(buffer.buffer.rank)]

    def cells(self, buffer: Value) -> Value:
        """How many it has, as a float, for estimates."""
        count: Value = Const(F64, 1.0)
        for length in self.shape(buffer):
            count = self.mul(count, self.cast(length, F64))
        return count

    def view(
        self,
        buffer: Value,
        starts: Sequence[Value],
        axes: Sequence[int | None],
        lengths: Sequence[Value],
        steps: Sequence[Value],
        also: Sequence[Motion] = (),
    ) -> Value:
        """`also` makes it a `Diagonal`."""
        if isinstance(inner := buffer.op, View):
            moves = [(own, axis, step) for own, (axis, step) in enumerate(zip(axes, steps, strict=True))]
            pairs = [*product(moves, inner.further_moves), *product(also, inner.moves)]
            also = [(own, axis, self.mul(x, y)) for (own, via, x), (middle, axis, y) in pairs if via == middle]
            steps = [ZERO if a is None else self.mul(step, inner.steps[a]) for a, step in zip(axes, steps, strict=True)]
            axes = [None if a is None else inner.axes[a] for a in axes]
            buffer, starts = self._through(buffer, starts)
        args, type = [buffer, *starts, *lengths, *steps], Buffer(buffer.buffer.element, len(axes))
        if also:
            args, joined = [*args, *(step for *_, step in also)], tuple(move[:2] for move in also)
            key = ("diagonal", tuple(axes), joined, *args)
            return self._shared(key, lambda: Diagonal(tuple(axes), joined, args=args), type, buffer.lanes)
        return self._shared(("view", tuple(axes), *args), lambda: View(tuple(axes), args=args), type, buffer.lanes)

    def reshape(self, buffer: Value, shape: Sequence[Value]) -> Value:
        """As in NumPy: a view where the strides allow, else a copy. The number of cells must be the same."""
        args, type = [buffer, *shape], Buffer(buffer.buffer.element, len(shape))

        def reshaped(source: Value) -> list[Value]:
            return self.emit(Reshape(args=[source, *shape]), [type])

        if isinstance(buffer.op, Alloc | Table) or buffer.buffer.rank <= 1:
            return reshaped(buffer)[0]
        (possible,) = self.emit(Reshapable(args=args), [BOOL])
        return reshaped(self.branch(possible, lambda: [buffer], lambda: [self.copy(buffer)])[0])[0]

    def contiguous(self, buffer: Value, count: Value, inner: int, interleaved: Sequence[Value] = ()) -> Value:
        if isinstance(buffer.op, Alloc | Table):
            return TRUE
        return self.emit(Contiguous(inner, args=[buffer, count, *interleaved]), [BOOL])[0]

    def apart(self, x: Value, y: Value) -> Value:
        return self._shared(("apart", x, y), lambda: Apart(args=[x, y]), BOOL)

    def part(self, buffer: Value, indices: Sequence[Value]) -> Value:
        """`buffer[i, j, ...]` with the remaining axes whole. With all indices given, it is that one cell."""
        if not indices:
            return buffer
        rest = range(len(indices), buffer.buffer.rank)
        lengths = [self.dim(buffer, axis) for axis in rest]
        return self.view(buffer, [*indices, *[ZERO] * len(rest)], rest, lengths, [ONE] * len(rest))

    def _through(self, buffer: Value, indices: Sequence[Value]) -> tuple[Value, list[Value]]:
        """The same cell, addressed without a view."""
        if not isinstance(view := buffer.op, View):
            return buffer, list(indices)
        outer = view.starts
        for own, axis, step in view.moves:
            outer[axis] = self.add(outer[axis], self.mul(indices[own], step))
        return view.args[0], outer

    def exists(self, buffer: Value, indices: Sequence[Value]) -> Value:
        """Whether a cell is in memory. A view's own shape would not say: it may start outside, as a snapshot's does."""
        buffer, indices = self._through(buffer, indices)
        return self.all(self.prim("within", *axis) for axis in zip(indices, self.shape(buffer), strict=True))

    def load(self, buffer: Value, indices: Sequence[Value] = (), mask: Value = TRUE) -> Value:
        buffer, indices = self._through(buffer, indices)
        lanes = max([value.lanes for value in (buffer, *indices)])
        return self.emit(Load(args=[buffer, mask, *indices]), [buffer.buffer.element], [lanes])[0]

    def store(self, buffer: Value, indices: Sequence[Value], value: Value, mask: Value = TRUE) -> None:
        buffer, indices = self._through(buffer, indices)
        self.emit(Store(args=[buffer, mask, *indices, value]))

    def accumulate(
        self, buffer: Value, indices: Sequence[Value], value: Value, mask: Value = TRUE, pinned: bool = False
    ) -> None:
        if not is_zero(value):
            buffer, indices = self._through(buffer, indices)
            self.emit(Accumulate(args=[buffer, mask, *indices, value], pinned=pinned))

    def check(self, condition: Value, error: str, text: str, values: Sequence[Value] = ()) -> None:
        """Raises `error` unless `condition`. Code after a check of `FALSE` never runs, and may use any constants."""
        if condition != TRUE and (condition == FALSE or ("check", condition) not in self._known):
            self._known["check", condition] = condition
            self.emit(Check(error, text, args=[condition, *values]))

    def call(self, callee: Recipe, args: Sequence[Value], types: Sequence[ValueType]) -> list[Value]:
        return self.emit(Call(callee, args=list(args)), types)

    def if_(self, condition: Value, then: Block, otherwise: Block) -> list[Value]:
        """Appends an `If` of blocks that are already written."""
        pairs = list(zip(then.yields, otherwise.yields, strict=True))
        lanes = [max(x.lanes, y.lanes) for x, y in pairs]
        return self.emit(If(args=[condition], blocks=[then, otherwise]), [x.type for x, _ in pairs], lanes)

    def branch(
        self,
        condition: Value,
        then: Callable[[], Sequence[Value] | None],
        otherwise: Callable[[], Sequence[Value] | None] = lambda: None,
    ) -> list[Value]:
        """Writes an `If` whose arms yield what the two functions return."""
        if isinstance(condition, Const):
            return list((then if condition.value else otherwise)() or ())
        blocks = [Block(), Block()]
        for block, arm in zip(blocks, (then, otherwise), strict=True):
            with self.inside(block):
                block.yields = list(arm() or ())
        return self.if_(condition, *blocks)

    def loop_(self, limit: Value, go: Value, inits: Sequence[Value], body: Block, **flags: Any) -> list[Value]:
        """Appends a `Loop` whose body is already written, and gives its trips and finals."""
        op = Loop(**flags, args=[limit, go, *inits], blocks=[body])
        return self.emit(op, [param.type for param in body.params], [param.lanes for param in body.params])

    def repeat(
        self, count: Value, inits: Sequence[Value], body: Callable[..., Sequence[Value] | None], **flags: Any
    ) -> list[Value]:
        """Writes a counted loop, where `body(index, *carried)` returns the next values, and gives the final ones."""
        block = Block([Value(I64, "k"), *(Value(init.type, init.name, lanes=init.lanes) for init in inits)])
        with self.inside(block):
            block.yields = [TRUE, *(body(*block.params) or ())]
        return self.loop_(count, TRUE, inits, block, **flags)[1:]

    def each_cell(self, shape: Sequence[Value], body: Callable[[list[Value]], None]) -> None:
        """Writes a nest of loops that runs `body(indices)` for each cell of a shape, in C order."""
        if not shape:
            body([])
        else:
            self.repeat(shape[0], [], lambda k: self.each_cell(shape[1:], lambda rest: body([k, *rest])))

    def copy_into(self, target: Value, source: Value) -> None:
        """Copies cells between buffers of one shape that are the same or do not overlap. References stay shared."""
        self.each_cell(self.shape(source), lambda at: self.store(target, at, self.load(source, at)))

    def copy(self, source: Value) -> Value:
        element = source.buffer.element
        target = self.alloc(element, self.shape(source), zeroed=isinstance(element, Buffer))
        self.copy_into(target, source)
        return target
