"""Element-wise expressions, kept as formulas until something needs their cells, so that a statement is one loop nest.

An assignment's sides may overlap, so where that is in doubt the nest is written twice:

    c[:] = a + b        if apart(c, a) and apart(c, b):
                            for k: c[k] = a[k] + b[k]
                        else:
                            for k: spare[k] = a[k] + b[k]
                            for k: c[k] = spare[k]

The second nest is marked rare, which spares it a fast version, unless programs are apt to rely on it. A length that
turns out to be 1 broadcasts, so the index into one that may is `stretch(k, ...)`, which length inference settles.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest

from adnb.compiler.frontend.normalise.views import all_of, check_shapes
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Alloc, Loop, Reshape, Table, View, within
from adnb.compiler.ir.values import ONE, Value
from adnb.language.layout import Buffer
from adnb.language.types import Scalar

Reader = Callable[[Value], Value]
"""Gives the current cell of a buffer."""
CellAt = Callable[[list[Value]], Value]
Nest = Callable[[], Sequence[Value] | None]

_MAX_DEPTH = 64


@dataclass(frozen=True)
class Lazy:
    """An array, or a number, that is a formula of the cells of its `sources`. Their last axes line up with its own."""

    element: Scalar | Buffer
    shape: list[Value]
    formula: Callable[[Reader], Value]
    sources: tuple[Value, ...] = ()
    depth: int = 0
    """How deep the formula nests: 0 for what is in memory already."""


def stored(b: Builder, value: Value) -> Lazy:
    return Lazy(value.buffer.element, b.shape(value), lambda read: read(value), (value,))


def uniform(number: Value) -> Lazy:
    return Lazy(number.scalar, [], lambda read: number)


def mapped(b: Builder, operands: Sequence[Lazy], element: Scalar, rule: Callable[..., Value]) -> Lazy:
    """`rule` of the cells of operands that are broadcast together."""
    shape: list[Value] = []
    for operand in operands:
        shape = _broadcast(b, shape, operand.shape)
    return zipped([_stretched(b, operand, shape) for operand in operands], element, rule)


def zipped(operands: Sequence[Lazy], element: Scalar, rule: Callable[..., Value]) -> Lazy:
    """`rule` of the cells of operands that are known to have one shape."""
    return Lazy(
        element,
        operands[0].shape,
        lambda read: rule(*[operand.formula(read) for operand in operands]),
        tuple(dict.fromkeys(source for operand in operands for source in operand.sources)),
        1 + max(operand.depth for operand in operands),
    )


def sweep(b: Builder, lazy: Lazy, loops: Callable[[CellAt], Sequence[Value] | None]) -> list[Value]:
    """What `loops` gives, when it is told how to get the cell at any indices."""
    return list(_marked(b, lambda: loops(_cells(b, lazy)))() or ())


def in_memory(b: Builder, lazy: Lazy) -> Value:
    if lazy.depth == 0:
        return lazy.sources[0]
    result = _room_for(b, lazy)
    sweep(b, lazy, lambda cell: _write(b, result, cell))
    return result


def assign(b: Builder, target: Value, source: Lazy) -> None:
    """`target[...] = source`, as if the source were worked out before anything is written."""
    shape = b.shape(target)
    pairs = zip(source.shape[::-1], shape[::-1], strict=False)
    fits = all_of(b, [test for x, y in pairs for test in _stretches_to(b, x, y)])
    check_shapes(b, fits, "cannot broadcast an array of shape {} into one of shape {}", source.shape, shape)
    source = replace(_stretched(b, source, shape), element=target.buffer.element, depth=1)
    risks = [buffer for buffer in source.sources if _may_clash(target, buffer)]

    def through_spare() -> None:
        spare = _room_for(b, source)
        _write(b, spare, _cells(b, source))
        b.copy_into(target, spare)

    if not risks:
        sweep(b, source, lambda cell: _write(b, target, cell))
    elif any(_is_shifted(target, buffer) for buffer in risks):
        b.copy_into(target, in_memory(b, source))
    else:
        direct = all_of(b, [b.apart(target, buffer) for buffer in risks])
        # Parts of one array, such as a block and the column beside it, often lie between each other.
        usual = any(_origin(buffer) is _origin(target) for buffer in risks)
        in_place = _marked(b, lambda: _write(b, target, _cells(b, source)))
        b.branch(direct, in_place, _marked(b, through_spare, rare=not usual))


def _marked(b: Builder, nest: Nest, rare: bool = False) -> Nest:
    """`nest`, with flags on the loops that it writes."""

    def marked() -> Sequence[Value] | None:
        start = len(b.block.ops)
        results = nest()
        outermost = b.block.ops[start:]
        for op in within(outermost):
            if isinstance(op, Loop):
                op.whole_array = True
                op.role = "rare" if rare and op in outermost else op.role
        return results

    return marked


def _stretches_to(b: Builder, length: Value, full: Value) -> list[Value]:
    return [b.prim("broadcasts", full, length), b.prim("eq", b.prim("common_length", full, length), full)]


def _broadcast(b: Builder, first: list[Value], second: list[Value]) -> list[Value]:
    pairs = list(zip_longest(first[::-1], second[::-1], fillvalue=ONE))[::-1]
    fits = all_of(b, [b.prim("broadcasts", x, y) for x, y in pairs])
    check_shapes(b, fits, "the shapes {} and {} cannot be broadcast together", first, second)
    return [b.prim("common_length", x, y) for x, y in pairs]


def _stretched(b: Builder, lazy: Lazy, shape: list[Value]) -> Lazy:
    """`lazy` at a shape that it broadcasts to. A formula that would be worked out many times over is stored first."""
    pairs = [(x, y) for x, y in zip_longest(lazy.shape[::-1], shape[::-1], fillvalue=ONE) if x != y and y != ONE]
    if lazy.depth >= _MAX_DEPTH or (lazy.depth and any(x == ONE for x, _ in pairs)):
        lazy = stored(b, in_memory(b, lazy))
    return replace(lazy, shape=shape)


def _cells(b: Builder, lazy: Lazy) -> CellAt:
    def cell(at: list[Value]) -> Value:
        @cache
        def read(source: Value) -> Value:
            axes = list(zip(at[::-1], b.shape(source)[::-1], lazy.shape[::-1], strict=False))[::-1]
            return b.load(source, [b.prim("stretch", *axis) for axis in axes])

        return lazy.formula(read)

    return cell


def _room_for(b: Builder, lazy: Lazy) -> Value:
    return b.alloc(lazy.element, lazy.shape, zeroed=isinstance(lazy.element, Buffer))


def _write(b: Builder, target: Value, cell: CellAt) -> None:
    element = target.buffer.element

    def write(at: list[Value]) -> None:
        value = cell(at)
        b.store(target, at, b.cast(value, element) if isinstance(element, Scalar) else value)

    b.each_cell(b.shape(target), write)


def _origin(buffer: Value) -> Value:
    while isinstance(buffer.op, View | Reshape):
        buffer = buffer.op.args[0]
    return buffer


def _may_clash(target: Value, source: Value) -> bool:
    """Whether writing a cell of `target` might change a cell of `source` that is read for another."""
    first, second = _origin(target), _origin(source)
    if first is not second:
        return not all(isinstance(origin.op, Alloc | Table) for origin in (first, second))
    return target is not source and not _are_parallel(target.op, source.op)


def _are_parallel(first: object, second: object) -> bool:
    """Like two rows of a matrix, which are the same cells or have none in common."""
    if not (isinstance(first, View) and isinstance(second, View)) or first.args[0] is not second.args[0]:
        return False
    if (first.axes, first.lengths, first.steps) != (second.axes, second.lengths, second.steps):
        return False
    return all(first.starts[axis] == second.starts[axis] for axis in first.axes if axis is not None)


def _is_shifted(target: Value, source: Value) -> bool:
    """Like `a[1:]` and `a[:-1]`, which overlap so often that a loop for when they do not is not worth its code."""
    origin = _origin(target)
    return origin is _origin(source) and target.buffer.rank == source.buffer.rank == origin.buffer.rank
