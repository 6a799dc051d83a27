"""Curtis, Powell and Reid's compression: one product gives all the columns of one colour, since they share no row."""

from __future__ import annotations

from typing import Any

import numpy as np

from adnb.runtime._native import lib
from adnb.sparsity.colouring import colour_columns
from adnb.sparsity.products import BATCH, Floats, Multiply, group_seeds, pointers


class Compression:
    """Reads the entries of a CSR pattern. With `by_rows` it colours the rows, and multiplies by the transpose."""

    def __init__(self, pattern: Any, by_rows: bool = False) -> None:
        self.by_rows = by_rows
        self._colours, self.count = colour_columns(pattern.T if by_rows else pattern)
        rows = np.repeat(np.arange(pattern.shape[0]), np.diff(pattern.indptr))
        coloured, places = (rows, pattern.indices) if by_rows else (pattern.indices, rows)
        if by_rows:  # A dense row is empty in the pattern, and would spoil the others of its colour.
            self._colours[np.diff(pattern.indptr) == 0] = -1
        batches, within = np.divmod(self._colours[coloured].astype(int), BATCH)
        self._slots = (within * pattern.shape[by_rows] + places).astype(np.uint32)
        """Where each entry is among the products of its batch."""
        self._seeds = group_seeds(self._colours, 0, self.count) if self.count <= BATCH else None
        self._members = []
        if self._seeds is None:
            self._members = np.split(np.argsort(batches, kind="stable"), np.cumsum(np.bincount(batches))[:-1])

    def read(self, multiply: Multiply) -> tuple[Floats, bool]:
        """The entries, which are right only if the matrix has no others, and whether any is zero."""
        entries = np.empty(len(self._slots))
        if self._seeds is not None:
            return entries, bool(lib.adnb_gather(len(entries), *pointers(self._slots, multiply(self._seeds), entries)))
        for first, members in zip(range(0, self.count, BATCH), self._members, strict=False):
            products = multiply(group_seeds(self._colours, first, min(BATCH, self.count - first)))
            entries[members] = products.ravel()[self._slots[members]]
        return entries, not entries.all()
