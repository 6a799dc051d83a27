"""Which arrays share memory, and copies of them that share it in the same way."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from adnb.runtime._native import extent
from adnb.runtime.coercion import assign
from adnb.runtime.shapes import AnyArray, DType

_MAX_WORK: Any = 10_000
"""The exact test is NP-complete. After this many steps we assume an overlap, which only costs speed."""


def overlapping_pairs(arrays: Sequence[AnyArray], written: Sequence[bool]) -> Iterator[tuple[int, int]]:
    """The positions of arrays that share a byte, of which at least one is written.

    It sweeps through the addresses in order, since a call may have a million rows, too many to compare in pairs.
    """
    extents = list(map(extent, arrays))
    open_ones: dict[bool, list[int]] = {True: [], False: []}
    for this in sorted(range(len(arrays)), key=extents.__getitem__):
        low = extents[this][0]
        for kind in (True, False) if written[this] else (True,):
            open_ones[kind] = [other for other in open_ones[kind] if extents[other][1] > low]
            yield from ((other, this) for other in open_ones[kind] if _share(arrays[other], arrays[this]))
        open_ones[written[this]].append(this)


def _share(first: AnyArray, second: AnyArray) -> bool:
    return np.may_share_memory(first, second, max_work=_MAX_WORK)


def may_overlap_itself(array: AnyArray) -> bool:
    if array.flags.forc:
        return False
    reach = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < reach:
            return True
        reach += stride * (length - 1)
    return False


def copy_together(arrays: Sequence[AnyArray], dtype: DType) -> list[AnyArray] | None:
    """Copies in `dtype` that overlap as the arrays do; None if their cells overlap in part."""
    extents = list(map(extent, arrays))
    low, high = min(low for low, _ in extents), max(high for _, high in extents)
    offsets = [array.ctypes.data - low for array in arrays]
    strides = [[s if n > 1 else 0 for s, n in zip(array.strides, array.shape, strict=True)] for array in arrays]
    unit = math.gcd(*offsets, *(stride for each in strides for stride in each)) or arrays[0].itemsize
    if unit < arrays[0].itemsize or len({array.dtype for array in arrays}) > 1:
        return None
    memory = np.empty((high - low) // unit + 1, dtype)
    copies = []
    for array, offset, each in zip(arrays, offsets, strides, strict=True):
        scaled = [stride // unit * dtype.itemsize for stride in each]
        copies.append(np.ndarray(array.shape, dtype, memory, offset // unit * dtype.itemsize, scaled))
        assign(copies[-1], array)
    return copies
