"""Which loops `simplification` unrolls: short ones, and longer ones if that lets an array become plain values."""

from __future__ import annotations

from collections.abc import Mapping

from adnb.compiler.ir.operations import Access, Alloc, Block, Loop, Prim, walk
from adnb.compiler.ir.uses import size
from adnb.compiler.ir.values import Const, Value
from adnb.compiler.optimise.scalar.scalar_replacement import is_small

_TRIPS, _OPS = 8, 320
_ARRAY_TRIPS, _ARRAY_OPS = 16, 2400
"""For a loop that indexes a small array, or comes from whole-array code."""
_JAMMED_TRIPS = 4
"""For whole-array code around a long loop, as over the 3 of a `(3, n)`. Fusion joins the copies: unroll-and-jam."""
_BUDGET = 20_000
"""For all such loops of a function, in one pass."""


class Unrolling:
    def __init__(self) -> None:
        self._budget = _BUDGET

    def pays(self, loop: Loop, trips: int, env: Mapping[Value, Value]) -> bool:
        """`env` gives the values that have become constants."""
        if trips > _ARRAY_TRIPS or trips == 1:
            return trips == 1
        known = {loop.index: trips}
        each = _unrolled_size(loop.body, known, env)
        if each is None:
            return loop.whole_array and not loop.role and trips <= _JAMMED_TRIPS and trips * size(loop.body) <= _OPS
        if trips <= _TRIPS and trips * each <= _OPS:
            return True
        indexes = any(_indexes_small_array(op, known) for op in walk(loop.body) if isinstance(op, Access))
        if not (indexes or (loop.whole_array and trips <= _TRIPS)) or trips * each > min(_ARRAY_OPS, self._budget):
            return False
        self._budget -= trips * len(loop.body.ops)
        return True


def _indexes_small_array(access: Access, known: Mapping[Value, int]) -> bool:
    source = access.buffer.op
    return isinstance(source, Alloc) and is_small(source) and any(index in known for index in access.indices)


def _unrolled_size(block: Block, known: dict[Value, int], env: Mapping[Value, Value]) -> int | None:
    """About how many operations are left once the loops in a block are unrolled too. None if one has no fixed length.

    `known` collects the ints that become constants, each with a guess at its size.
    """
    total = 0
    for op in block.ops:
        sizes = [_size_of(arg, known, env) for arg in op.args]
        if isinstance(op, Prim) and op.result.scalar.kind != "float" and None not in sizes:
            known[op.result] = max(filter(None, sizes), default=0)
            continue
        copies = 1
        if isinstance(op, Loop):
            if sizes[0] is None:
                return None
            if op.counted and sizes[0] <= _ARRAY_TRIPS:
                known[op.index] = sizes[0]
                copies = (sizes[0] + 1) // 2 if op.limit in known else sizes[0]
        for inner in op.blocks:
            if (each := _unrolled_size(inner, known, env)) is None:
                return None
            total += copies * each
        total += 1
    return total


def _size_of(value: Value, known: Mapping[Value, int], env: Mapping[Value, Value]) -> int | None:
    if value in known:
        return known[value]
    new = env.get(value, value)
    return abs(int(new.value)) if type(new) is Const and isinstance(new.value, int) else None
