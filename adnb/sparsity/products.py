"""What the modules of this package have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adnb.runtime._native import ffi

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Multiply = Callable[[Floats], Floats]
"""Gives the product of the matrix with a matrix of seeds, in C order."""

BATCH = 32
"""The most seeds in one product, which bounds the memory."""
_LANES = 8
_C_TYPES = {"float64": "double[]", "int32": "int32_t[]", "uint8": "uint8_t[]", "uint64": "uint64_t[]"}


def whole_lanes(count: int) -> int:
    """Left-over directions would run one at a time, which is slower than a group of lanes with some to spare."""
    return -(-count // _LANES) * _LANES


def group_seeds(groups: Ints, first: int, count: int, weights: Floats | None = None) -> Floats:
    """A seed for each of `count` groups of columns, from group `first` on. It is zero outside its group."""
    seeds = np.zeros((len(groups), whole_lanes(count)))
    members = np.flatnonzero((first <= groups) & (groups < first + count))
    seeds[members, groups[members] - first] = 1 if weights is None else weights[members]
    return seeds


def pointer(array: NDArray[Any]) -> Any:
    return ffi.from_buffer(_C_TYPES[array.dtype.name], array)
