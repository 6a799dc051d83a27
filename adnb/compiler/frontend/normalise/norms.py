"""The Euclidean norm, as a sum of squares with a slow path for when that sum overflows or underflows.

    norm(a)     ->      s = sum(a * a)
                        root(s, sqrt(sum((a * k) ** 2)) / k if s is out of range else 0)

No derivative passes through the slow path. The slope `a / norm(a)` needs only the result, and not the value of `s`.
"""

from __future__ import annotations

from collections.abc import Container
from functools import partial

from adnb.compiler.frontend.normalise import fusion, reductions
from adnb.compiler.frontend.normalise.frame import Leaves
from adnb.compiler.frontend.normalise.fusion import CellAt, Lazy
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Loop, walk
from adnb.compiler.ir.values import Value
from adnb.language.types import Scalar

_SMALLEST_SUM = {32: 2.0**-102, 64: 2.0**-969}
"""From here up, a square that has underflowed is below the sum's last bit."""
_SCALE = {32: 2.0**90, 64: 2.0**600}
"""Multiplying or dividing the elements by this brings any sum that is out of range back into it."""


def norm(b: Builder, array: Lazy, axes: Container[int], keep: bool) -> Leaves | Lazy:
    """With `keep`, the `axes` stay, with length 1."""
    element = array.element
    assert isinstance(element, Scalar)
    sums = reductions.reduced(b, "sum", fusion.zipped([array], element, lambda x: b.mul(x, x)), axes, keep)
    if isinstance(sums.type, Scalar):
        return [b.prim("root", sums, _slow_path(b, array, axes, [], sums))]
    rescaled = b.alloc(element, b.shape(sums), zeroed=False)

    def write(at: list[Value]) -> None:
        outer = [index for axis, index in enumerate(at) if not (keep and axis in axes)]
        b.store(rescaled, at, _slow_path(b, array, axes, outer, b.load(sums, at)))

    b.each_cell(b.shape(sums), write)
    return fusion.zipped([fusion.stored(b, sums), fusion.stored(b, rescaled)], element, partial(b.prim, "root"))


def _slow_path(b: Builder, array: Lazy, axes: Container[int], outer: list[Value], total: Value) -> Value:
    """One norm from scaled elements if their plain sum is out of range, else 0. `outer` indexes the axes that stay."""
    zero, bits = constant(total.type), total.scalar.bits

    def rescaled() -> list[Value]:
        scale = b.prim("min", b.prim("max", b.prim("div", 1, total), 1 / _SCALE[bits]), _SCALE[bits])

        def add(cell: CellAt, at: list[Value], outer: list[Value], so_far: Value) -> Value:
            if len(at) == len(array.shape):
                scaled = b.mul(cell(at), scale)
                return b.add(so_far, b.mul(scaled, scaled))
            if len(at) not in axes:
                return add(cell, [*at, outer[0]], outer[1:], so_far)
            return b.repeat(array.shape[len(at)], [so_far], lambda k, carried: [add(cell, [*at, k], outer, carried)])[0]

        (squares,) = fusion.sweep(b, array, lambda cell: [add(cell, [], outer, zero)])
        for op in walk(b.block):
            if isinstance(op, Loop):
                op.role = "rare"
        return [b.prim("div", b.prim("sqrt", squares), scale)]

    return b.branch(b.prim("out_of_range", total, _SMALLEST_SUM[bits]), rescaled, lambda: [zero])[0]
