"""A matrix that is known only by its products."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adnb.runtime._native import ffi

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Multiply = Callable[[Floats], Floats]
"""Takes a seed in each row, and gives its product in that row of a new array."""

BATCH = 32
"""The most seeds in one call, which bounds the memory."""
TRANSPOSE_COST = 2
"""That of a product with the transpose, in products with the matrix."""
_C_TYPES = {
    np.dtype(name): ffi.typeof("double[]" if name == "float64" else f"{name}_t[]")
    for name in ("float64", "int32", "uint8", "uint32", "uint64")
}


class Products(NamedTuple):
    shape: tuple[int, int]
    multiply: Multiply
    transposed: Multiply | None
    paths: Multiply | None
    """Multiplies by a matrix of positive ints that has an entry wherever this one does, modulo `PATH_MODULUS`."""
    is_narrow: bool
    """The products have the precision and the range of `float32`."""


def group_seeds(groups: Ints, first: int, count: int, weights: Floats | None = None) -> Floats:
    """A seed for each of `count` groups of columns, from group `first` on. It is zero outside its group."""
    seeds = np.zeros((count, len(groups)))
    members = np.flatnonzero((first <= groups) & (groups < first + count))
    seeds[groups[members] - first, members] = 1 if weights is None else weights[members]
    return seeds


def pointers(*arrays: NDArray[Any]) -> list[Any]:
    return [ffi.from_buffer(_C_TYPES[array.dtype], array) for array in arrays]
