"""Reductions, as loops in C order, so that the contiguous axis is innermost.

sum(a, axis=1)      for i: out[i] = (for j, carrying s: s + a[i, j])
sum(a, axis=0)      for i: for j: out[j] += a[i, j]
"""

from __future__ import annotations

import math
from collections.abc import Container

from adnb.frontend.normalise import fusion, views
from adnb.frontend.normalise.fusion import CellAt, Lazy
from adnb.ir.builder import Builder, constant
from adnb.ir.operations import ONE, ZERO, Value
from adnb.language.types import Scalar

_PRIMITIVES = {"sum": "add", "mean": "add", "prod": "mul", "min": "min", "max": "max", "any": "or", "all": "and"}


def reduced(b: Builder, name: str, array: Lazy, axes: Container[int], keep: bool = False) -> Value:
    """With `keep`, the `axes` stay, with length 1."""
    element, primitive, shape = array.element, _PRIMITIVES[name], array.shape
    assert isinstance(element, Scalar)
    gone = [length for axis, length in enumerate(shape) if axis in axes]
    if name in ("min", "max"):
        filled = views.all_of(b, [b.prim("gt", length, 0) for length in gone])
        views.check_shapes(b, filled, f"cannot take the `{name}` of no elements: the array has shape {{}}", shape)
    start = _identity(primitive, element)
    # The axes after the last one that stays are reduced in a carried value, and the others in memory.
    outer = max((axis + 1 for axis in range(len(shape)) if axis not in axes), default=0)
    revisits = any(axis in axes for axis in range(outer))

    def inner(cell: CellAt, at: list[Value], so_far: Value) -> Value:
        if len(at) == len(shape):
            return b.prim(primitive, so_far, cell(at))
        return b.repeat(shape[len(at)], [so_far], lambda k, carried: [inner(cell, [*at, k], carried)])[0]

    def finished(value: Value) -> Value:
        return b.prim("div", value, b.cast(views.cell_count(b, gone), element)) if name == "mean" else value

    def remaining(values: list[Value], stand_in: Value) -> list[Value]:
        padded = [*values, *[stand_in] * (len(shape) - len(values))]
        return [stand_in if axis in axes else x for axis, x in enumerate(padded) if keep or axis not in axes]

    new_shape = remaining(shape, ONE)
    if not new_shape:
        return finished(fusion.sweep(b, array, lambda cell: [inner(cell, [], start)])[0])
    result = b.alloc(element, new_shape, zeroed=revisits and primitive == "add")
    if revisits and primitive != "add":
        b.each_cell(new_shape, lambda at: b.store(result, at, start))

    def write(cell: CellAt, at: list[Value]) -> None:
        place, value = remaining(at, ZERO), cell(at) if len(at) == len(shape) else inner(cell, at, start)
        if not revisits:
            b.store(result, place, finished(value))
        elif primitive == "add":
            b.accumulate(result, place, value)
        else:
            b.store(result, place, b.prim(primitive, b.load(result, place), value))

    fusion.sweep(b, array, lambda cell: b.each_cell(shape[:outer], lambda at: write(cell, at)))
    if revisits and name == "mean":
        b.each_cell(new_shape, lambda at: b.store(result, at, finished(b.load(result, at))))
    return result


def _identity(primitive: str, element: Scalar) -> Value:
    if primitive not in ("min", "max"):
        return constant(element, primitive in ("mul", "and"))
    if element.kind == "float":
        return constant(element, math.inf if primitive == "min" else -math.inf)
    half = 2 ** (element.bits - 1)
    return constant(element, half - 1 if primitive == "min" else -half)
