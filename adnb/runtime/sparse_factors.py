"""SuperLU's factorisations, kept for the length of one compiled call so that its reverse sweep can reuse them.

A factor is found by the contents of its matrix, so none can be stale. One that has been dropped is made again.
"""

from __future__ import annotations

from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array
from scipy.sparse.linalg import splu

from adnb.runtime.python_calls import call_state
from adnb.runtime.shapes import AnyArray

MOST_BYTES = 256 * 2**20
"""What the factors of one call may hold, apart from the two that were used last."""
_ALWAYS_KEPT = 2
_OVERHEAD_BYTES = 2**14


class _Factor(NamedTuple):
    arrays: tuple[AnyArray, ...]
    lu: Any
    bytes: int


class _Factors:
    """The least recently used goes first, which suits a reverse sweep: it starts with the latest matrix."""

    def __init__(self) -> None:
        self._by_checksum: OrderedDict[object, _Factor] = OrderedDict()
        self._bytes = 0

    def of(self, arrays: tuple[AnyArray, ...], ordering: str | None) -> Any:
        key = ordering, arrays[0].dtype, *map(_checksum, arrays)
        found = self._drop(key)
        if not (found and all(map(np.array_equal, found.arrays, arrays))):
            found = _factored(arrays, ordering)
        self._by_checksum[key] = found
        self._bytes += found.bytes
        while self._bytes > MOST_BYTES and len(self._by_checksum) > _ALWAYS_KEPT:
            self._drop(next(iter(self._by_checksum)))
        return found.lu

    def _drop(self, key: object) -> _Factor | None:
        found = self._by_checksum.pop(key, None)
        self._bytes -= found.bytes if found else 0
        return found


def solve(
    b: AnyArray,
    data: AnyArray,
    indices: AnyArray,
    indptr: AnyArray,
    ordering: str | None,
    transposed: bool,
    conjugated: bool,
) -> Any:
    """Solves with a CSC matrix, or with its transpose, its conjugate, or both."""
    if not b.size or not np.isfinite(data).all():
        return np.full_like(b, np.nan)
    lu = call_state().setdefault(__name__, _Factors()).of((data, indices, indptr), ordering)
    if conjugated and b.dtype.kind == "c":
        return lu.solve(b, "H") if transposed else lu.solve(b.conj()).conj()
    return lu.solve(b, "T" if transposed else "N")


def _checksum(array: AnyArray) -> int:
    return int(array.view(np.uint64 if array.itemsize % 8 == 0 else np.uint32).sum(dtype=np.uint64))


def _factored(arrays: tuple[AnyArray, ...], ordering: str | None) -> _Factor:
    size = len(arrays[2]) - 1
    matrix = csc_array(arrays, shape=(size, size))
    # SuperLU trusts its indices.
    matrix.check_format(full_check=True)
    try:
        # `splu` sorts and sums in place, and the arrays have to stay as they came to be recognised.
        lu = splu(matrix if matrix.has_canonical_format else matrix.copy(), permc_spec=ordering)
    except RuntimeError as error:
        raise np.linalg.LinAlgError(f"the sparse matrix cannot be factored: {error}") from None
    factor_bytes = lu.nnz * (arrays[0].itemsize + 4)
    return _Factor(arrays, lu, _OVERHEAD_BYTES + factor_bytes + sum(array.nbytes for array in arrays))
