"""Views. An array of structs is one buffer for each leaf, so each gets the same view of its first axes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.normalise.frame import Leaves
from adnb.compiler.frontend.shapes import axes, rank, shape_text
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import FALSE, FOREVER, ONE, TRUE, ZERO, Const, Value
from adnb.language.types import F64, I64, Type

_FURTHEST = 2**48
"""No array is longer."""


def sized(b: Builder, type: Type, buffer: Value) -> Value:
    """The buffer with the lengths that its type fixes as constants, which lets loops over it be unrolled."""
    shape = b.shape(buffer)
    for axis, array in enumerate(axes(type)):
        if array.length is not None:
            shape[axis] = Const(I64, array.length)
    if shape == b.shape(buffer):
        return buffer
    return b.view(buffer, [ZERO] * len(shape), range(len(shape)), shape, [ONE] * len(shape))


def check_shapes(b: Builder, holds: Value, text: str, *shapes: Sequence[Value]) -> None:
    """Raises `ValueError` unless `holds`, with the shapes in the `{}` of `text`."""
    values = list(dict.fromkeys(length for shape in shapes for length in shape if not isinstance(length, Const)))
    fields = [[x.value if isinstance(x, Const) else f"{{{values.index(x)}}}" for x in shape] for shape in shapes]
    b.check(holds, "ValueError", text.format(*map(shape_text, fields)), values)


def all_of(b: Builder, conditions: Sequence[Value]) -> Value:
    return reduce(partial(b.prim, "and"), [TRUE, *conditions])


def cell_count(b: Builder, shape: Sequence[Value]) -> Value:
    """The number of cells in a shape. It is a float, so that a huge product cannot wrap around."""
    return reduce(b.mul, [b.cast(length, F64) for length in [ONE, *shape]])


def checked_index(b: Builder, index: Value, length: Value, failure: str, from_end: bool, wraps: bool) -> Value:
    """The position that an index stands for. `failure` shows the index as it was written."""
    position = b.add(length, index) if from_end else b.prim("wrap_index", index, length) if wraps else index
    b.check(b.prim("within", position, length), "IndexError", failure, [length] if from_end else [index, length])
    return position


def view(b: Builder, expr: tree.View, values: list[Leaves]) -> Leaves:
    type, numbers = expr.operands[0].type, [number for (number,) in values[1:]]
    buffers = [sized(b, type, buffer) for buffer in values[0]]
    shape = b.shape(buffers[0])
    match expr:
        case tree.Slice(axis=axis, given=given):
            window = _window(b, shape[axis], dict(zip(given, numbers, strict=True)))
            return [_along(b, buffer, axis, *window) for buffer in buffers]
        case tree.Pick(axis=axis):
            index = checked_index(b, numbers[0], shape[axis], expr.failure, expr.from_end, expr.wraps)
            return [_along(b, buffer, axis, index) for buffer in buffers]
        case tree.Rearrange(axes=order):
            return [_rearranged(b, buffer, [*order, *range(rank(type), buffer.buffer.rank)]) for buffer in buffers]
        case tree.Diagonal():
            return [_diagonal(b, buffer, rank(type) - 2) for buffer in buffers]
        case tree.Ravel():
            return _ravelled(b, buffers, rank(type))
    assert isinstance(expr, tree.Reshape)
    new = _new_shape(b, shape[: rank(type)], numbers, expr.free)
    return _reshaped(b, buffers, rank(type), new)


def _reshaped(b: Builder, buffers: Leaves, old_rank: int, shape: list[Value]) -> Leaves:
    return [b.reshape(buffer, [*shape, *b.shape(buffer)[old_rank:]]) for buffer in buffers]


def _ravelled(b: Builder, buffers: Leaves, old_rank: int) -> Leaves:
    # All the leaves have had the same views taken of them, so any one can answer. One of numbers is the surest.
    model = min(buffers, key=lambda buffer: (holds_references(buffer.type), buffer.buffer.rank))
    count = reduce(b.mul, b.shape(model)[:old_rank])
    contiguous = b.contiguous(model, count, model.buffer.rank - old_rank)
    return _reshaped(b, b.branch(contiguous, lambda: buffers, lambda: list(map(b.copy, buffers))), old_rank, [count])


def _along(b: Builder, buffer: Value, axis: int, start: Value, length: Value | None = None, step: Value = ONE) -> Value:
    """A slice of one axis. Without a `length` it is an index, which removes the axis."""
    count = buffer.buffer.rank
    kept = [k for k in range(count) if k != axis or length is not None]
    lengths = [length if k == axis and length else b.dim(buffer, k) for k in kept]
    starts = [start if k == axis else ZERO for k in range(count)]
    return b.view(buffer, starts, kept, lengths, [step if k == axis else ONE for k in kept])


def _diagonal(b: Builder, buffer: Value, axis: int) -> Value:
    """Joins `axis` and the one after it."""
    shape = b.shape(buffer)
    kept = [k for k in range(len(shape)) if k != axis + 1]
    lengths = [b.prim("min", shape[k], shape[k + 1]) if k == axis else shape[k] for k in kept]
    return b.view(buffer, [ZERO] * len(shape), kept, lengths, [ONE] * len(kept), [(axis, axis + 1, ONE)])


def first_column(b: Builder, matrix: Value) -> Value:
    return _along(b, matrix, 1, ZERO)


def _rearranged(b: Builder, buffer: Value, order: list[int | None]) -> Value:
    lengths = [ONE if axis is None else b.dim(buffer, axis) for axis in order]
    return b.view(buffer, [ZERO] * buffer.buffer.rank, order, lengths, [ZERO if x is None else ONE for x in order])


def _window(b: Builder, whole: Value, bounds: dict[str, Value]) -> tuple[Value, Value, Value]:
    """The start, length and step of a slice, which is clamped as in Python."""
    step = bounds.get("step", ONE)
    b.check(b.prim("ne", step, 0), "ValueError", "the step of a slice must not be zero")
    backward = b.prim("lt", step, 0)
    low = b.select(backward, -1, 0)
    high = b.add(whole, low)

    def position(name: str, default: Value) -> Value:
        if name not in bounds:
            return default
        bound = bounds[name]
        from_start, from_end = b.prim("min", bound, high), b.prim("max", b.add(whole, bound), low)
        # Overshooting on this side only empties the slice. Left unclamped, the starts of `a[2:]` and `a[:-2]` are
        # constants and their lengths are one value, so a stencil needs no test of its shapes.
        if backward == FALSE and name == "start":
            from_start = b.prim("min", bound, _FURTHEST)
        elif backward == FALSE:
            from_end = b.add(whole, b.prim("max", bound, -_FURTHEST))
        return b.select(b.prim("lt", bound, 0), from_end, from_start)

    start, stop = position("start", b.select(backward, high, low)), position("stop", b.select(backward, low, high))
    span = b.select(backward, b.sub(start, stop), b.sub(stop, start))
    stride = b.prim("abs", b.prim("max", step, -FOREVER.value))
    length = b.prim("max", b.divide_up(span, stride), 0)
    if step is not ONE or isinstance(length, Const):
        return start, length, step

    def as_written(name: str, default: Value) -> Value:
        bound = bounds.get(name, default)
        return b.add(whole, bound) if b.prim("lt", bound, 0) == TRUE else bound

    first, last = as_written("start", ZERO), as_written("stop", whole)
    return start, b.prim("slice_length", length, start, first, last, whole), step


def _new_shape(b: Builder, old: list[Value], asked: list[Value], free: int | None) -> list[Value]:
    new, conditions = list(asked), []
    if free is not None:
        others = reduce(b.mul, [ONE, *asked[:free], *asked[free + 1 :]])
        new[free] = b.prim("floordiv", reduce(b.mul, old), others)
        conditions.append(b.prim("ne", others, 0))
    if len(new) > 1 or free is None:
        conditions.append(b.prim("eq", cell_count(b, old), cell_count(b, new)))
    check_shapes(b, all_of(b, conditions), "cannot reshape an array of shape {} to {}", old, asked)
    return new
