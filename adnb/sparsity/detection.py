"""Finds the pattern of a matrix from its products, by group testing.

A *candidate* is a row and a block of columns in which that row may have an entry. At first each row has one block, of
all the columns. Each round splits the blocks in four, deals them at random into groups, and multiplies by a seed for
each group. Where a product is exactly zero, the row has no entry in any block of that group. So there is no tolerance,
and rows of k entries take O(k log n) products, however their columns are numbered.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from adnb.sparsity.colouring import colour_columns
from adnb.sparsity.products import BATCH, TRANSPOSE_COST, Ints, Multiply, group_seeds

_SPLIT = 4
_GROUPS_PER_CANDIDATE = 4
_SHORT_ROW = 32
"""A row of no more entries is never set aside."""


def detect(
    multiply: Multiply, shape: tuple[int, int], has_transpose: bool, random: np.random.Generator
) -> tuple[Any, Ints]:
    """The pattern, and the *dense* rows. Those are left out of it, since the transpose gives them more cheaply."""
    height, width = shape
    size = 1
    while size < width:
        size *= _SPLIT
    rows: Ints = np.arange(height if width else 0, dtype=np.int32)
    blocks: Ints = np.zeros_like(rows)
    dense: Ints = np.empty(0, int)

    def survivors(groups: Ints, count: int) -> tuple[Ints, Ints]:
        """The candidates that are left after a test, given the group of each block."""
        # The weights are random so that the entries of a group do not cancel.
        by_column, weights = groups[np.arange(width) // size], random.uniform(1, 2, width)
        own, keep = groups[blocks], np.empty(len(rows), bool)
        for first in range(0, count, BATCH):
            is_zero = multiply(group_seeds(by_column, first, min(BATCH, count - first), weights)) == 0
            tested = np.flatnonzero((first <= own) & (own < first + BATCH)) if count > BATCH else slice(None)
            keep[tested] = ~is_zero[own[tested] - first, rows[tested]]
        return rows[keep], blocks[keep]

    while size > 1 and len(rows):
        count = _GROUPS_PER_CANDIDATE * int(np.bincount(rows).max())
        size //= _SPLIT
        total = -(-width // size)
        rows = np.repeat(rows, _SPLIT)
        blocks = np.add.outer(_SPLIT * blocks, np.arange(_SPLIT, dtype=np.int32)).ravel()
        rows, blocks = rows[blocks < total], blocks[blocks < total]
        rows, blocks = survivors(random.permutation(total).astype(np.int32) % count, min(count, total))
        if has_transpose and len(found := _dense_rows(np.bincount(rows, minlength=height))):
            dense, stays = np.sort(np.append(dense, found)), ~np.isin(rows, found)
            rows, blocks = rows[stays], blocks[stays]
    if len(rows):  # A colouring tests each candidate alone, which removes the last false ones.
        rows, blocks = survivors(*colour_columns(_pattern(rows, blocks, shape), thorough=False))
    return _pattern(rows, blocks, shape), dense


def _pattern(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=shape[0]))])
    return csr_array((np.ones(len(rows), bool), columns, starts), shape=shape)


def _dense_rows(lengths: Ints) -> Ints:
    """The longest rows, if setting them aside at least halves the products. The longest left bounds the colours."""
    longer = len(lengths) - np.cumsum(np.bincount(lengths))
    costs = np.arange(len(longer)) + TRANSPOSE_COST * longer
    if len(costs) <= _SHORT_ROW + 1:
        return np.empty(0, int)
    limit = _SHORT_ROW + int(costs[_SHORT_ROW:].argmin())
    return np.flatnonzero(lengths > limit) if 2 * costs[limit] <= costs[-1] else np.empty(0, int)
