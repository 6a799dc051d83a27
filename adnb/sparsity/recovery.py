"""Recovers one matrix after another. A pattern is kept for the next, which uses it only if it passes a test."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from adnb.sparsity.compression import Compression
from adnb.sparsity.detection import detect
from adnb.sparsity.paths import PathTest
from adnb.sparsity.probes import ProbeTest
from adnb.sparsity.products import BATCH, TRANSPOSE_COST, Floats, Ints, Multiply, Products

_MOST_GROWTH = 4
"""Earlier entries are forgotten when they would make the pattern, or its longest row, this many times as large."""
_FEW_COLOURS = 16
"""With no more than these, it is not worth compiling the transpose."""


class Plan:
    """All that is kept from one matrix for the next. Threads may share it."""

    def __init__(self, matrix: Products, earlier: Plan | None = None) -> None:
        """It keeps the entries of an `earlier` plan, so that a branch may go back and forth."""
        # The seed is fixed so that a program gives the same bits on each run.
        random = np.random.default_rng(0)
        pattern, self.dense = detect(matrix.paths or matrix.multiply, matrix.shape, bool(matrix.transposed), random)
        if earlier and np.array_equal(self.dense, earlier.dense):
            pattern = _joined(pattern, earlier._pattern)
        self._reader = columns = Compression(pattern)
        pattern.indptr, pattern.indices = pattern.indptr.astype(np.int32), pattern.indices.astype(np.int32)
        self._pattern: Any = pattern
        if matrix.transposed and columns.count > max(
            _FEW_COLOURS, TRANSPOSE_COST * np.bincount(pattern.indices).max(initial=0)
        ):
            rows = Compression(pattern, by_rows=True)
            self._reader = rows if TRANSPOSE_COST * rows.count < columns.count else columns
        self._test: PathTest | ProbeTest = PathTest(pattern, columns, self.dense, random)
        if not (matrix.paths and self._test.holds(matrix.paths)):
            self._test = ProbeTest(pattern, self.dense, matrix.is_narrow, random)
            self._test.calibrate(self._read(matrix)[0], matrix.multiply)

    @property
    def colours(self) -> int:
        return int(self._reader.count)

    @property
    def is_exact(self) -> bool:
        return isinstance(self._test, PathTest)

    def recover(self, matrix: Products) -> Any | None:
        """The matrix in CSR form, or None if it has entries that this plan lacks."""
        if isinstance(self._test, PathTest):
            return self.trusting(matrix) if matrix.paths and self._test.holds(matrix.paths) else None
        entries, has_zeros = self._read(matrix)
        return self._assemble(matrix, entries, has_zeros) if self._test.holds(entries, matrix.multiply) else None

    def trusting(self, matrix: Products) -> Any:
        """The same without a test, for the matrix that this plan was made for."""
        return self._assemble(matrix, *self._read(matrix))

    def _read(self, matrix: Products) -> tuple[Floats, bool]:
        multiply = matrix.transposed if self._reader.by_rows else matrix.multiply
        assert multiply is not None
        return self._reader.read(multiply)

    def _assemble(self, matrix: Products, entries: Floats, has_zeros: bool) -> Any:
        # The caller owns the result, and may change even its indices.
        found = csr_array((entries, self._pattern.indices.copy(), self._pattern.indptr.copy()), shape=matrix.shape)
        if has_zeros:
            found.eliminate_zeros()
        return _with_rows(found, self.dense, matrix.transposed) if len(self.dense) and matrix.transposed else found


def _joined(pattern: Any, earlier: Any) -> Any:
    both = pattern + earlier
    longest, own = (np.diff(each.indptr).max(initial=1) for each in (both, pattern))
    is_small = both.nnz <= _MOST_GROWTH * max(pattern.nnz, pattern.shape[0]) and longest <= _MOST_GROWTH * (own + 1)
    return both if is_small else pattern


def _with_rows(matrix: Any, rows: Ints, transposed: Multiply) -> Any:
    """The matrix with its dense rows, which are empty in it, filled in whole."""
    entries: list[Floats] = []
    indices: list[Ints] = []
    lengths, done = np.diff(matrix.indptr), 0
    for first in range(0, len(rows), BATCH):
        batch = rows[first : first + BATCH]
        seeds = np.zeros((len(batch), matrix.shape[0]))
        seeds[np.arange(len(batch)), batch] = 1
        for row, values in zip(batch, transposed(seeds), strict=True):
            start, columns = matrix.indptr[row], np.flatnonzero(values != 0)
            entries += matrix.data[done:start], values[columns]
            indices += matrix.indices[done:start], columns.astype(np.int32)
            lengths[row], done = len(columns), start
    index_type = np.int32 if lengths.sum(dtype=np.int64) < 2**31 else np.int64
    starts = np.zeros(len(lengths) + 1, index_type)
    np.cumsum(lengths, dtype=index_type, out=starts[1:])
    parts = np.concatenate([*entries, matrix.data[done:]]), np.concatenate([*indices, matrix.indices[done:]]), starts
    return csr_array(parts, shape=matrix.shape)
