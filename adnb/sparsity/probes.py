"""Tests whether a pattern still holds, by the numbers of the matrix itself.

A *probe* is a random seed, whose product has to agree with the entries that were read (Freivalds' test). An *even*
probe has weights of one size, and sees any new entry that is not lost in the rounding of its row. The weights of a
*steep* probe span much of the range of floats, so it sees a far smaller entry in a column that outweighs the others of
that row. Steep probes come in pairs, with opposite orders.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from adnb.runtime._native import lib
from adnb.sparsity.products import BATCH, Floats, Ints, Multiply, pointers

_EVEN, _STEEP_PAIRS = 2, 3
_MOST_DOUBTS = 128
"""With more rows in doubt, it is cheaper to detect the pattern again than to test each."""


class ProbeTest:
    def __init__(self, pattern: Any, dense: Ints, is_narrow: bool, random: np.random.Generator) -> None:
        self._pattern, (rows, columns) = pattern, pattern.shape
        span, tolerance = (64, 2.0**-17) if is_narrow else (640, 2.0**-41)
        weights = random.uniform(1, 2, (_EVEN, columns)) * random.choice([-1, 1], (_EVEN, columns))
        exponents = random.integers(0, span + 1, (_STEEP_PAIRS, columns))
        # A power of two scales a product without changing how it rounds.
        self._seeds = np.vstack([weights, np.ldexp(1.0, exponents), np.ldexp(1.0, span - exponents)])
        self._tolerances = [tolerance] * _EVEN + [tolerance**0.75] * 2 * _STEEP_PAIRS
        self._heeded = np.ones((len(self._seeds), rows), bool)
        self._heeded[:, dense] = False

    def calibrate(self, entries: Floats, multiply: Multiply) -> None:
        """For a pattern that is known to hold. A steep probe that disagrees has met terms that always cancel."""
        rows = np.repeat(np.arange(self._pattern.shape[0]), np.diff(self._pattern.indptr))
        cancels = self._disagreements(entries, multiply)[_EVEN:]
        cancels[:, rows[~np.isfinite(entries)]] = False
        self._heeded[_EVEN:] &= ~cancels

    def holds(self, entries: Floats, multiply: Multiply) -> bool:
        rows = np.flatnonzero((self._disagreements(entries, multiply) & self._heeded).any(axis=0))
        batches = (rows[first : first + BATCH] for first in range(0, len(rows), BATCH))
        return len(rows) <= _MOST_DOUBTS and all(self._are_complete(batch, multiply) for batch in batches)

    def _disagreements(self, entries: Floats, multiply: Multiply) -> NDArray[np.bool_]:
        found, matrix = np.empty_like(self._heeded), pointers(self._pattern.indptr, self._pattern.indices, entries)
        for seed, tolerance, product, flags in zip(
            self._seeds, self._tolerances, multiply(self._seeds), found, strict=True
        ):
            results = pointers(product, flags.view(np.uint8))
            lib.adnb_compare_probe(len(product), *matrix, *pointers(seed), tolerance, *results)
        return found

    def _are_complete(self, rows: Ints, multiply: Multiply) -> bool:
        """Tells rounding from a new entry. A seed that is zero on the known entries of a row needs no tolerance."""
        seeds, starts = np.repeat(self._seeds[:1], len(rows), axis=0), self._pattern.indptr
        for seed, row in zip(seeds, rows, strict=True):
            seed[self._pattern.indices[starts[row] : starts[row + 1]]] = 0
        return not multiply(seeds)[np.arange(len(rows)), rows].any()
