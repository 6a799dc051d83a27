"""SciPy's sparse matrices, to and from the members of the classes in library/scipy/sparse/formats.loma."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from adnb.language.sparse import SPARSE
from adnb.language.types import Tuple

NATIVE_FORMATS = ("csr", "csc", "coo")


def is_scipy_sparse(value: object) -> bool:
    """A subclass may differ, so it does not count."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and type(value).__module__.startswith("scipy.sparse.") and module.issparse(value)


def class_name(matrix: Any) -> str:
    is_matrix = sys.modules["scipy.sparse"].isspmatrix(matrix)
    if matrix.format in NATIVE_FORMATS:
        return f"{SPARSE}{matrix.format}_{'matrix' if is_matrix else 'array'}"
    return f"{SPARSE}_Converted{'Matrix' if is_matrix else 'Array'}"


def has_own_members(value: Any, name: str) -> bool:
    """Whether it is a sparse matrix whose attributes are just the members of the class `name`."""
    return is_scipy_sparse(value) and value.format in NATIVE_FORMATS and class_name(value) == name


def sparse_members(matrix: Any, name: str) -> dict[str, Any]:
    """Its members as the class `name`. That is its own, unless it is a direction for a matrix of another format."""
    format = name.removeprefix(SPARSE)[:3]
    if format not in NATIVE_FORMATS:
        return {"_csr": _as_csr(matrix)}
    matrix = (matrix if matrix.format in NATIVE_FORMATS else _as_csr(matrix)).asformat(format)
    shape = tuple(map(int, matrix.shape))
    if format == "coo":
        return {"data": matrix.data, "row": matrix.row, "col": matrix.col, "shape": shape}
    return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": shape}


def _as_csr(matrix: Any) -> Any:
    """A copy with every stored entry. It is read-only, since a write to it would be lost."""
    sparse = sys.modules["scipy.sparse"]
    if matrix.format == "dia":
        # SciPy's own conversion drops zeros, whose derivatives are wanted too. So it is given their positions.
        positions = np.arange(1, matrix.data.size + 1).reshape(matrix.data.shape)
        rows = sparse.dia_array((positions, matrix.offsets), shape=matrix.shape).tocsr()
        rows.data = matrix.data.ravel()[rows.data - 1]
    else:
        rows = sparse.csr_array(matrix.tocsr(copy=True))
    rows.data.flags.writeable = False
    return rows


def make_sparse(type: Tuple, items: Sequence[Any]) -> Any:
    """It gets its own arrays. SciPy sorts them in place, which would corrupt another matrix that shared only some."""
    sparse, name = importlib.import_module("scipy.sparse"), type.name.removeprefix(SPARSE)
    if name == "_NumpyMatrix":
        return items[0].view(np.matrix)
    if name.startswith("_Converted"):
        return sparse.csr_matrix(items[0]) if name.endswith("Matrix") else items[0]
    data, first, second, shape = items
    parts = (data, (first, second)) if name.startswith("coo") else (data, first, second)
    return getattr(sparse, name)(parts, shape=shape, copy=True)
