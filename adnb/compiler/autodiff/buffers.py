"""Whole-buffer operations that derivatives need. Each follows references, so it suits any leaf."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import Value, ValueType
from adnb.language.layout import Buffer
from adnb.language.types import BOOL, Scalar


def _rebuilt(b: Builder, source: Value, leaf: Callable[[Value], Value], number: Scalar | None = None) -> Value:
    """`number` is the type of the numbers that `leaf` gives, if that is not the source's."""
    if not holds_references(source.type):
        return leaf(source)
    table = b.alloc(_holding(source.buffer.element, number), b.shape(source))
    b.each_cell(b.shape(source), lambda at: b.store(table, at, _rebuilt(b, b.load(source, at), leaf, number)))
    return table


def _holding(type: Scalar | Buffer, number: Scalar | None) -> Scalar | Buffer:
    return replace(type, element=_holding(type.element, number)) if isinstance(type, Buffer) else number or type


def zeros_like(b: Builder, value: Value) -> Value:
    if isinstance(value.type, Scalar):
        return constant(value.type)
    return _rebuilt(b, value, lambda buffer: b.alloc(buffer.buffer.element, b.shape(buffer)))


def flags_like(b: Builder, value: Value) -> Value:
    """A false for each number of a buffer."""
    return _rebuilt(b, value, lambda buffer: b.alloc(BOOL, b.shape(buffer)), BOOL)


def private_copy(b: Builder, value: Value) -> Value:
    return _rebuilt(b, value, b.copy) if isinstance(value.type, Buffer) else value


def mapped(b: Builder, primitive: str, *values: Value) -> Value:
    """A primitive of numbers, or a new buffer of it for the cells of buffers that have one shape."""
    if not isinstance(values[0].type, Buffer):
        return b.prim(primitive, *(b.cast(value, values[0].scalar) for value in values))
    result = b.alloc(values[0].buffer.element, b.shape(values[0]), zeroed=False)
    b.each_cell(b.shape(result), lambda at: b.store(result, at, mapped(b, primitive, *(b.load(x, at) for x in values))))
    return result


def each_number(b: Builder, buffers: Sequence[Value], body: Callable[[Sequence[Value], list[Value]], None]) -> None:
    """Runs `body(buffers, indices)` on each number of buffers that have the same shape, all the way down."""

    def cell(at: list[Value]) -> None:
        if holds_references(buffers[0].type):
            each_number(b, [b.load(buffer, at) for buffer in buffers], body)
        else:
            body(buffers, at)

    b.each_cell(b.shape(buffers[0]), cell)


def add_into(b: Builder, target: Value, source: Value) -> None:
    each_number(b, [target, source], lambda pair, at: b.accumulate(pair[0], at, b.load(pair[1], at)))


def copy_back(b: Builder, target: Value, copy: Value) -> None:
    """Makes `target` hold what its private copy has come to. A row whose length has changed is replaced."""

    def cell(at: list[Value]) -> None:
        new = b.load(copy, at)
        if not isinstance(new.type, Buffer):
            b.store(target, at, new)
            return
        old = b.load(target, at)
        same = b.all(b.prim("eq", x, y) for x, y in zip(b.shape(old), b.shape(new), strict=True))
        b.branch(same, lambda: copy_back(b, old, new), lambda: b.store(target, at, new))

    b.each_cell(b.shape(target), cell)


def check_shapes(b: Builder, given: Value, model: Value, what: str) -> None:
    """Raises ValueError unless the derivative `given` has the shape of `model`. `what` names the two."""
    if not isinstance(model.type, Buffer):
        return
    lengths, wanted = b.shape(given), b.shape(model)
    rank = len(lengths)
    shapes = [", ".join(f"{{{k}}}" for k in range(start, start + rank)) + "," * (rank == 1) for start in (0, rank)]
    for length, other in zip(lengths, wanted, strict=True):
        text = f"{what}, but its shape is ({shapes[0]}), not ({shapes[1]})"
        b.check(b.prim("eq", length, other), "ValueError", text, [*lengths, *wanted])
    if holds_references(model.type):
        b.each_cell(wanted, lambda at: check_shapes(b, b.load(given, at), b.load(model, at), what))


def as_type_of(b: Builder, value: Value, type: ValueType) -> Value:
    """Converts between a leaf that is passed by value and the cell that holds the same leaf of an `Out`."""
    if value.type == type:
        return value
    if isinstance(value.type, Buffer) and value.type.element == type:
        return b.load(value)
    assert isinstance(type, Buffer)
    cell = b.alloc(type.element, [])
    b.store(cell, [], value)
    return cell
