"""The types of SciPy's sparse matrices, which are instances of the classes in library/scipy/sparse/formats.loma."""

from __future__ import annotations

from adnb.language.layout import leaves
from adnb.language.types import Tuple, Type, parts

SPARSE = "/scipy/sparse:"
"""How the names of those classes start."""


def is_sparse(type: Type) -> bool:
    return isinstance(type, Tuple) and type.form == "object" and type.name.startswith(SPARSE)


def pattern_leaves(type: Type) -> list[bool]:
    """For each leaf, whether it is the shape or an index array of a sparse matrix."""
    if isinstance(type, Tuple) and is_sparse(type) and "data" in type.keys:
        return [key != "data" for key, item in zip(type.keys, type.items, strict=True) for _ in leaves(item)]
    return [flag for part in parts(type) for flag in pattern_leaves(part)] or [False] * len(leaves(type))
