"""Growing lists. The leaves of one are those of its storage, an array, and then the count of the items in use."""

from __future__ import annotations

from adnb.compiler.frontend.normalise import arrays
from adnb.compiler.frontend.normalise.frame import Leaves
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.values import ONE, ZERO, Value

_LEAST_ROOM = 8


def contents(b: Builder, growing: Leaves) -> Leaves:
    *storage, count = growing
    return [_first(b, buffer, count) for buffer in storage]


def reserve(b: Builder, growing: Leaves, more: Value) -> Leaves:
    """The list with room for `more` items. Its storage at least doubles, so an append is quick on average."""
    *storage, count = growing
    needed = b.add(count, more)

    def moved() -> Leaves:
        room = needed if count is ZERO else b.prim("max", needed, b.add(b.mul(count, 2), _LEAST_ROOM))
        arrays.check_room(b, [room])
        new = [arrays.allocate(b, old.type, [room, *b.shape(old)[1:]], zeroed=False) for old in storage]
        for buffer, old in zip(new, storage, strict=True):
            if count is not ZERO:
                b.copy_into(buffer, _first(b, old, count))
        return new

    if count is ZERO:
        return [*moved(), count]
    return [*b.branch(b.prim("gt", needed, b.dim(storage[0], 0)), moved, lambda: storage), count]


def append(b: Builder, growing: Leaves, item: Leaves) -> Leaves:
    return append_reserved(b, reserve(b, growing, ONE), item)


def append_reserved(b: Builder, growing: Leaves, item: Leaves) -> Leaves:
    *storage, count = growing
    arrays.put(b, storage, [count], item)
    return [*storage, b.add(count, 1)]


def _first(b: Builder, buffer: Value, count: Value) -> Value:
    shape = [count, *b.shape(buffer)[1:]]
    if shape == b.shape(buffer):
        return buffer
    return b.view(buffer, [ZERO] * len(shape), range(len(shape)), shape, [ONE] * len(shape))
