"""`core.probe`: one direction that stands for all those in which a value is being differentiated.

An ODE solver follows the change along it, to choose steps that suit the derivatives as well as the solution.
"""

from __future__ import annotations

import math
from functools import reduce

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.normalise.frame import Frame, Leaves
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.values import ZERO, Value, is_float
from adnb.language.layout import Buffer
from adnb.language.types import F64


def is_varied(frame: Frame, expr: tree.Intrinsic, values: list[Leaves]) -> Leaves:
    witness = _witness(frame.builder, values[0])
    return [frame.builder.prim("is_varied", witness, witness)]


def probe(frame: Frame, expr: tree.Intrinsic, values: list[Leaves]) -> Leaves:
    witness = _witness(frame.builder, values[1]) if len(values) > 1 else None
    return [
        _direction(frame.builder, leaf, constant(F64, math.pi + k), witness) if is_float(leaf) else leaf
        for k, leaf in enumerate(values[0])
    ]


def _witness(b: Builder, leaves: Leaves) -> Value:
    """A number that is varied if any of the leaves is."""

    def sample(value: Value) -> Value:
        if not isinstance(value.type, Buffer):
            return b.cast(value, F64)
        # Memory is varied as a whole, so its first cell tells.
        has_cells, first = b.all(b.prim("gt", length, 0) for length in b.shape(value)), [ZERO] * value.buffer.rank
        return b.branch(has_cells, lambda: [sample(b.load(value, first))], lambda: [constant(F64)])[0]

    zero: Value = constant(F64)
    return reduce(b.add, map(sample, filter(is_float, leaves)), zero)


def moved(frame: Frame, expr: tree.Intrinsic, values: list[Leaves]) -> Leaves:
    b, (distance,) = frame.builder, values[2]

    def shifted(value: Value, direction: Value) -> Value:
        if not isinstance(value.type, Buffer):
            return b.add(value, b.mul(b.cast(distance, value.scalar), direction))
        result = b.alloc(value.buffer.element, b.shape(value), zeroed=False)
        b.each_cell(b.shape(value), lambda at: b.store(result, at, shifted(b.load(value, at), b.load(direction, at))))
        return result

    pairs = zip(values[0], values[1], strict=True)
    return [shifted(leaf, change) if is_float(leaf) else leaf for leaf, change in pairs]


def _direction(b: Builder, value: Value, place: Value, witness: Value | None) -> Value:
    """Each number moves by about its own size, or by about 1 if that is less. `place` tells it from the others."""
    if isinstance(value.type, Buffer):
        result = b.alloc(value.buffer.element, b.shape(value), zeroed=False)

        def cell(at: list[Value]) -> None:
            inner = place
            for index in at:
                inner = b.add(b.mul(inner, math.e), b.cast(index, F64))
            b.store(result, at, _direction(b, b.load(value, at), inner, witness))

        b.each_cell(b.shape(value), cell)
        return result
    # The weights are irregular, so that the changes of two parameters do not cancel in a ratio or a difference.
    scattered = b.prim("div", constant(F64, 1e6), place)
    weight = b.cast(b.add(b.sub(scattered, b.prim("floor", scattered)), 0.5), value.scalar)
    size = b.prim("max", b.prim("abs", b.prim("stop_gradient", value)), constant(value.type, 1))
    moves = b.prim("is_varied", value, b.cast(witness, value.scalar) if witness else value)
    return b.select(moves, b.mul(weight, size), constant(value.type))
