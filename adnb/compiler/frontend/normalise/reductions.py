"""Reductions, as loops in C order, so that the contiguous axis is innermost.

sum(a, axis=1)      for i: out[i] = (for j, carrying s: s + a[i, j])
sum(a, axis=0)      for i: for j: out[j] += a[i, j]
"""

from __future__ import annotations

import math
from collections.abc import Container

from adnb.compiler.frontend.normalise import arrays, fusion, views
from adnb.compiler.frontend.normalise.fusion import CellAt, Lazy
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.values import ONE, ZERO, Const, Value
from adnb.language.types import Scalar

_REDUCTIONS: dict[str, tuple[str, float]] = {
    "sum": ("add", 0),
    "mean": ("add", 0),
    "prod": ("mul", 1),
    "min": ("min", math.inf),
    "max": ("max", -math.inf),
    # The largest of numbers that are not negative, which exists even where there are none.
    "peak": ("max", 0),
    "any": ("or", False),
    "all": ("and", True),
}
"""The primitive of each, and where it starts."""


def reduced(b: Builder, name: str, array: Lazy, axes: Container[int], keep: bool = False) -> Value:
    """With `keep`, the `axes` stay, with length 1."""
    element, shape, (primitive, first) = array.element, array.shape, _REDUCTIONS[name]
    assert isinstance(element, Scalar)
    gone = [length for axis, length in enumerate(shape) if axis in axes]
    if name in ("min", "max"):
        filled = views.all_of(b, [b.prim("gt", length, 0) for length in gone])
        views.check_shapes(b, filled, f"cannot take the `{name}` of no elements: the array has shape {{}}", shape)
    start = _nearest(element, first)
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
        arrays.set_all(b, result, start.value)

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


def _nearest(element: Scalar, number: float) -> Const:
    half = 2 ** (element.bits - 1)
    return constant(element, max(-half, min(number, half - 1)) if element.kind == "int" else number)
