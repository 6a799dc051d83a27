"""Curtis, Powell and Reid's compression: columns that share no row have one colour, and one seed gives them all."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from adnb.runtime._native import lib
from adnb.sparsity.probes import Probes
from adnb.sparsity.products import BATCH, Floats, Ints, Multiply, group_seeds, pointer


def colour_columns(pattern: Any) -> tuple[Ints, int]:
    """The colour of each column, and how many colours there are."""
    if max(pattern.nnz, *pattern.shape) >= 2**31:
        raise MemoryError("a sparse derivative is limited to 2**31 - 1 rows, columns and entries")
    by_columns, (rows, columns) = pattern.tocsc(), pattern.shape
    starts, indices = by_columns.indptr.astype(np.int32), by_columns.indices.astype(np.int32)
    taken, colours = np.empty(rows, np.uint64), np.empty(columns, np.int32)
    return colours, lib.adnb_colour_columns(rows, columns, *map(pointer, (starts, indices, taken, colours)))


class Compression:
    """The seeds of one pattern: first the probes, and then the colours. Threads may share it."""

    def __init__(self, pattern: Any, probes: Probes) -> None:
        self.pattern, self._probes = pattern, probes
        self._colours, self.count = colour_columns(pattern)
        self._starts, self._indices = pattern.indptr.astype(np.int32), pattern.indices.astype(np.int32)
        self._entry_colours = self._colours[self._indices]
        # The probes take the place of colours below zero.
        self.first_seeds = group_seeds(self._colours, -probes.count, min(probes.count + self.count, BATCH))
        self.first_seeds[:, : probes.count] = probes.directions

    def read(self, first_products: Floats, multiply: Multiply) -> tuple[Any, NDArray[np.uint8]]:
        """The matrix, and for each row a bit for each probe that doubts it. It is right in the rows without any."""
        rows, starts = self.pattern.shape[0], pointer(self._starts)
        entries, doubts, zeros = np.empty(len(self._indices)), np.zeros(rows, np.uint8), 0
        for products, skipped, first in self._batches(first_products, multiply):
            width = products.shape[1]
            found = pointer(products) + skipped, width, first, min(width - skipped, self.count - first)
            zeros += lib.adnb_read_entries(
                rows, starts, pointer(self._entry_colours), *found, pointer(entries), pointer(doubts)
            )
        self._probes.compare(self._starts, self._indices, entries, first_products, doubts)
        # The caller owns the result, and may change even its indices.
        matrix = csr_array((entries, self._indices.copy(), self._starts.copy()), shape=self.pattern.shape)
        if zeros:
            matrix.eliminate_zeros()
        return matrix, doubts

    def _batches(self, first_products: Floats, multiply: Multiply) -> Iterator[tuple[Floats, int, int]]:
        """Products, how many of their columns belong to the probes, and the colour of the next."""
        yield first_products, self._probes.count, 0
        for first in range(BATCH - self._probes.count, self.count, BATCH):
            yield multiply(group_seeds(self._colours, first, min(BATCH, self.count - first))), 0, first
