"""Colours the columns of a pattern, so that no row has two of one colour."""

from __future__ import annotations

from typing import Any

import numpy as np

from adnb.runtime._native import lib
from adnb.sparsity.products import BATCH, Ints, pointers

_SATURATION_COLOURS = 64


def colour_columns(pattern: Any, thorough: bool = True) -> tuple[Ints, int]:
    """The colour of each column, and how many colours there are. A `thorough` search also tries a slower order."""
    if pattern.nnz >= 2**31 or max(pattern.shape) * BATCH >= 2**32:
        raise MemoryError("a sparse derivative is limited to 2**27 rows and columns, and 2**31 entries")
    rows, columns = pattern.shape
    by_columns, by_rows = (
        pointers(each.indptr.astype(np.int32), each.indices.astype(np.int32))
        for each in (pattern.tocsc(), pattern.tocsr())
    )
    colours = np.empty(columns, np.int32)
    count = lib.adnb_colour_greedily(rows, columns, *by_columns, *pointers(np.empty(rows, np.uint64), colours))
    # No colouring has fewer colours than a row has entries.
    if thorough and np.diff(pattern.tocsr().indptr).max(initial=1) < count <= _SATURATION_COLOURS:
        others, links = np.empty_like(colours), np.empty(2 * (columns + _SATURATION_COLOURS + 1), np.int32)
        scratch = pointers(np.zeros(columns, np.uint64), links, others)
        if (fewer := lib.adnb_colour_by_saturation(columns, *by_columns, *by_rows, *scratch)) < count:
            return others, fewer
    return colours, count
