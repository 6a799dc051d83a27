"""Making, filling and copying arrays. An array is one buffer for each leaf of its elements, all with its axes first."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from adnb.compiler.frontend.normalise import fusion, views
from adnb.compiler.frontend.normalise.frame import Leaves
from adnb.compiler.frontend.shapes import axes, fixed_shapes, leaf_types, owned_leaves, rank
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Dim
from adnb.compiler.ir.values import Const, Value, ValueType
from adnb.language.layout import Buffer, scalar_of
from adnb.language.types import I64, Array, Scalar, Type, parts

_MOST_CELLS = 2.0**37


def allocate(b: Builder, type: ValueType, shape: Sequence[Value], zeroed: bool) -> Value:
    """A buffer of this type. One of references is always zeroed, since a store releases what the cell held."""
    assert isinstance(type, Buffer)
    return b.alloc(type.element, shape, zeroed or isinstance(type.element, Buffer))


def zeros(b: Builder, type: Type, lengths: Sequence[Value] = ()) -> Leaves:
    """A zeroed value of any type. `lengths` are those of an array's first axes."""
    value: Leaves = []
    for leaf, fixed in zip(leaf_types(type), fixed_shapes(type), strict=True):
        shape = [*lengths, *(Const(I64, length) for length in fixed[len(lengths) :])]
        value.append(allocate(b, leaf, shape, zeroed=True) if shape else constant(leaf))
    return value


def check_room(b: Builder, shape: Sequence[Value]) -> None:
    """Raises `MemoryError` for an absurd shape. The allocation cannot be relied on to, as it may be dead code."""
    computed = [length for length in shape if not isinstance(length, Const)]
    if not computed or not all(isinstance(length.op, Dim) for length in computed):
        cells = views.cell_count(b, shape)
        b.check(b.prim("lt", cells, _MOST_CELLS), "MemoryError", "no memory for {0:.3g} elements", [cells])


def set_all(b: Builder, buffer: Value, number: float) -> None:
    b.each_cell(b.shape(buffer), lambda at: b.store(buffer, at, constant(buffer.buffer.element, number)))


def identity(b: Builder, element: Scalar | Buffer, rows: Value, columns: Value) -> Value:
    buffer = b.alloc(element, [rows, columns])
    b.repeat(b.prim("min", rows, columns), [], lambda k: b.store(buffer, [k, k], constant(element, 1)))
    return buffer


def own(b: Builder, type: Type, value: Leaves) -> Leaves:
    """A struct with its own copy of each sized array."""
    return [b.copy(leaf) if owned else leaf for leaf, owned in zip(value, owned_leaves(type), strict=True)]


def mapped(b: Builder, source: Value, change: Callable[[Value], Value]) -> Value:
    """A new buffer with `change` of each cell of `source`."""
    target = allocate(b, source.type, b.shape(source), zeroed=False)
    b.each_cell(b.shape(source), lambda at: b.store(target, at, change(b.load(source, at))))
    return target


def rebuilt(b: Builder, leaf: Value, change: Callable[[Value], Value], depth: int | None = None) -> Value:
    """A leaf with `change` of each number in it, through at most `depth` levels of buffers; deeper ones stay shared."""
    if isinstance(leaf.type, Scalar):
        return change(leaf)
    if depth == 0:
        return leaf
    return mapped(b, leaf, lambda cell: rebuilt(b, cell, change, depth and depth - 1))


def copy(b: Builder, type: Type, value: Leaves) -> Leaves:
    """A copy of an array, with its ragged rows. The unsized members of its elements stay shared."""
    depth, value = 1, [views.sized(b, type, leaf) for leaf in value]
    while isinstance(type, Array):
        depth, type = depth + type.ragged, type.element
    return [rebuilt(b, leaf, lambda number: number, depth) for leaf in value]


def put(b: Builder, buffers: Leaves, indices: Leaves, value: Leaves) -> None:
    """Stores one element. Any sized arrays in it have the right shape already."""
    for buffer, leaf in zip(buffers, value, strict=True):
        if buffer.buffer.rank == len(indices):
            b.store(buffer, indices, leaf)
        else:
            b.copy_into(b.part(buffer, indices), leaf)


def pack(b: Builder, type: Type, elements: list[Leaves]) -> Leaves:
    assert isinstance(type, Array)
    buffers = []
    for leaf, first in zip(leaf_types(type), elements[0], strict=True):
        inner = b.shape(first) if isinstance(leaf, Buffer) and leaf.rank > 1 else []
        buffers.append(allocate(b, leaf, [Const(I64, len(elements)), *inner], zeroed=False))
    for position, element in enumerate(elements):
        if not type.ragged:
            _check_shapes(b, len(axes(type.element)), elements[0][0], element[0], "rows of a list must match")
        put(b, buffers, [Const(I64, position)], element)
    return buffers


def fill(b: Builder, type: Type, buffers: Leaves, source_type: Type, source: Leaves) -> None:
    """`array[:] = source`, where the source is an array or one element."""
    assert isinstance(type, Array)
    whole = isinstance(source_type, Array)
    if type.ragged or (isinstance(source_type, Array) and source_type.ragged):
        if whole:
            _check_shapes(b, 1, buffers[0], source[0], "cannot copy")
            # The source is copied first, because it may share rows with the target.
            source = copy(b, source_type, source)

        def row(k: Value) -> None:
            inner = (
                (source_type.element, _row(b, source, k)) if isinstance(source_type, Array) else (source_type, source)
            )
            fill(b, type.element, _row(b, buffers, k), *inner)

        b.repeat(b.dim(buffers[0], 0), [], row)
    elif whole:
        for buffer, leaf in zip(buffers, source, strict=True):
            fusion.assign(b, views.sized(b, type, buffer), fusion.stored(b, views.sized(b, source_type, leaf)))
    else:
        b.each_cell(b.shape(views.sized(b, type, buffers[0]))[: rank(type)], lambda at: put(b, buffers, at, source))


def conform(b: Builder, value: Leaves, found: Type, wanted: Type) -> Leaves:
    """Views an array as another type: checks the lengths that it fixes, and builds a table of rows if it is ragged."""
    _check_lengths(b, value, found, wanted)
    return [_by_rows(b, leaf, type) for leaf, type in zip(value, leaf_types(wanted), strict=True)]


def recast(b: Builder, value: Leaves, wanted: Type) -> Leaves:
    """An array with its numbers converted to those of `wanted`, which has the same leaves but for that."""

    def converted(leaf: Value, type: Scalar | Buffer) -> Value:
        if scalar_of(type) == scalar_of(leaf.buffer):
            return leaf
        return _cast(b, leaf, scalar_of(type))

    return [_by_rows(b, converted(leaf, type), type) for leaf, type in zip(value, leaf_types(wanted), strict=True)]


def _cast(b: Builder, leaf: Value, scalar: Scalar) -> Value:
    def of_scalar(type: Scalar | Buffer) -> Scalar | Buffer:
        return Buffer(of_scalar(type.element), type.rank) if isinstance(type, Buffer) else scalar

    if isinstance(leaf.type, Scalar):
        return b.cast(leaf, scalar)
    target = allocate(b, of_scalar(leaf.buffer), b.shape(leaf), zeroed=False)
    b.each_cell(b.shape(leaf), lambda at: b.store(target, at, _cast(b, b.load(leaf, at), scalar)))
    return target


def _row(b: Builder, buffers: Leaves, index: Value) -> Leaves:
    return [(b.load if buffer.buffer.rank == 1 else b.part)(buffer, [index]) for buffer in buffers]


def _check_shapes(b: Builder, count: int, target: Value, source: Value, complaint: str) -> None:
    for axis in range(count):
        wanted, found = b.dim(target, axis), b.dim(source, axis)
        text = f"{complaint}: length {{0}} does not fit length {{1}}" + (f" on axis {axis}" if count > 1 else "")
        b.check(b.prim("eq", found, wanted), "ValueError", text, [found, wanted])


def _check_lengths(b: Builder, value: Leaves, found: Type, wanted: Type) -> None:
    for axis, given in enumerate(axes(found)):
        assert isinstance(wanted, Array)
        if wanted.length is not None and given.length is None:
            length = b.dim(value[0], axis)
            text = f"this array must have length {wanted.length}{f' on axis {axis}' if axis else ''}, but has {{0}}"
            b.check(b.prim("eq", length, wanted.length), "ValueError", text, [length])
        (wanted,) = parts(wanted)
        if given.ragged and any(inner.length is not None for inner in _nested(wanted)):
            rows = partial(_check_row, b, value, given.element, wanted)
            b.each_cell(b.shape(value[0]), rows)


def _check_row(b: Builder, value: Leaves, found: Type, wanted: Type, at: Leaves) -> None:
    _check_lengths(b, [b.load(value[0], at)], found, wanted)


def _nested(type: Type) -> list[Array]:
    return [type, *_nested(type.element)] if isinstance(type, Array) else []


def _by_rows(b: Builder, leaf: Value, wanted: Scalar | Buffer) -> Value:
    if leaf.type == wanted:
        return leaf
    assert isinstance(wanted, Buffer)
    shape = b.shape(leaf)[: wanted.rank]
    table, row = allocate(b, wanted, shape, zeroed=True), b.load if wanted.rank == leaf.buffer.rank else b.part
    b.each_cell(shape, lambda at: b.store(table, at, _by_rows(b, row(leaf, at), wanted.element)))
    return table
