"""Recovers one matrix after another. A pattern is kept for the next, which uses it only if it passes the probes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from adnb.sparsity.colouring import Compression
from adnb.sparsity.detection import detect
from adnb.sparsity.probes import Probes, are_complete
from adnb.sparsity.products import BATCH, Floats, Ints, Multiply

_MOST_DOUBTS = 128
"""With more rows in doubt, it is cheaper to detect the pattern again than to test each."""
_MOST_GROWTH = 4
"""Earlier entries are forgotten when they would make the pattern this many times as large."""


@dataclass(frozen=True)
class Plan:
    """All that is kept from one matrix for the next. It never changes, so threads may share it."""

    compression: Compression
    probes: Probes
    dense: Ints
    heeded: NDArray[np.uint8]
    """For each row, the bits of the probes that count."""


def recover(plan: Plan, first_products: Floats, multiply: Multiply, transposed: Multiply | None) -> Any | None:
    """The matrix, or None if it has entries that the plan lacks. `first_products` are of the plan's first seeds."""
    matrix, doubts = plan.compression.read(first_products, multiply)
    if (doubts := doubts & plan.heeded).any():
        rows, pattern = np.flatnonzero(doubts), plan.compression.pattern
        weights = plan.probes.directions[:, 0]
        if len(rows) > _MOST_DOUBTS or not are_complete(multiply, pattern.indptr, pattern.indices, rows, weights):
            return None
    return _with_rows(matrix, plan.dense, transposed)


def recover_anew(
    earlier: Plan | None, shape: tuple[int, int], is_narrow: bool, multiply: Multiply, transposed: Multiply | None
) -> tuple[Any, Plan]:
    """The matrix, and a plan that also has the entries of an earlier one, so that a branch may go back and forth."""
    random = np.random.default_rng(0)
    pattern, dense = detect(multiply, shape, transposed is not None, random)
    if earlier and np.array_equal(dense, earlier.dense):
        joined = pattern + earlier.compression.pattern
        longest, own = (np.diff(each.indptr).max(initial=1) for each in (joined, pattern))
        if joined.nnz <= _MOST_GROWTH * max(pattern.nnz, shape[0]) and longest <= _MOST_GROWTH * (own + 1):
            pattern = joined
    probes = Probes(shape[1], is_narrow, random)
    compression = Compression(pattern, probes)
    matrix, doubts = compression.read(multiply(compression.first_seeds), multiply)
    # The pattern is complete here, so a steep probe that disagrees has met terms that cancel, and would do so again.
    heeded = np.where(np.isfinite(matrix.sum(axis=1)), ~doubts | probes.even_bits, 255).astype(np.uint8)
    heeded[dense] = 0
    return _with_rows(matrix, dense, transposed), Plan(compression, probes, dense, heeded)


def _with_rows(matrix: Any, rows: Ints, transposed: Multiply | None) -> Any:
    """The matrix with its dense rows, which are empty in it, filled in whole."""
    if not len(rows):
        return matrix
    assert transposed is not None
    entries, indices, lengths, done = [], [], np.diff(matrix.indptr), 0
    for first in range(0, len(rows), BATCH):
        batch = rows[first : first + BATCH]
        seeds = np.zeros((matrix.shape[0], len(batch)))
        seeds[batch, np.arange(len(batch))] = 1
        for row, values in zip(batch, transposed(seeds).T, strict=True):
            start, columns = matrix.indptr[row], np.flatnonzero(values != 0)
            entries += matrix.data[done:start], values[columns]
            indices += matrix.indices[done:start], columns.astype(np.int32)
            lengths[row], done = len(columns), start
    index_type = np.int32 if lengths.sum(dtype=np.int64) < 2**31 else np.int64
    starts = np.zeros(len(lengths) + 1, index_type)
    np.cumsum(lengths, dtype=index_type, out=starts[1:])
    parts = np.concatenate([*entries, matrix.data[done:]]), np.concatenate([*indices, matrix.indices[done:]]), starts
    return csr_array(parts, shape=matrix.shape)
