"""Tests whether a pattern still holds, in exact arithmetic on the matrix of path counts.

The product of that matrix with a seed of random ints is a fingerprint of each row. If it is as it was, so is the
pattern. If not, the counts are read by their colours, and have to account for the new fingerprint (Freivalds' test).
Either test passes a row with a new entry with a chance of about 1 in 2**31, whatever the size of that entry.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from adnb.language.recipes import PATH_MODULUS
from adnb.runtime._native import lib
from adnb.sparsity.compression import Compression
from adnb.sparsity.products import Floats, Ints, Multiply, pointers

_EXACT = 2.0**52
"""Sums into memory are not reduced by the modulus. A reduction takes off so little that one which rounded ends above
this."""


class PathTest:
    def __init__(self, pattern: Any, columns: Compression, dense: Ints, random: np.random.Generator) -> None:
        self._pattern, self._columns, self._dense = pattern, columns, dense
        self._seed = random.integers(1, PATH_MODULUS, (1, pattern.shape[1])).astype(float)
        self._passed: Floats | None = None

    def holds(self, paths: Multiply) -> bool:
        """False also where the counts are too large to tell."""
        [fingerprint] = paths(self._seed)
        fingerprint[self._dense] = 0
        if self._passed is not None and np.array_equal(fingerprint, self._passed):
            return True
        counts, _ = self._columns.read(paths)
        if not (fingerprint.max(initial=0) < _EXACT and counts.max(initial=0) < _EXACT):
            return False
        arrays = self._pattern.indptr, self._pattern.indices, counts, self._seed, fingerprint
        if not lib.adnb_explains_paths(len(fingerprint), *pointers(*arrays)):
            return False
        self._passed = fingerprint
        return True
