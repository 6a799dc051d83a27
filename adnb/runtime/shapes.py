"""The language's types as NumPy sees them: dtypes, lengths and strides."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from adnb.language.layout import Buffer, Leaf, arrays_around, members, words
from adnb.language.signatures import Signature
from adnb.language.types import Array, Scalar, Struct, Tuple, Type, is_complex, parts

# numpy.typing would add to the time that importing takes.
AnyArray = np.ndarray[Any, np.dtype[Any]]
DType = np.dtype[Any]
Number = bool | int | float

OBJECT = np.dtype(object)


@cache
def dtype_of(type: Type | Buffer) -> DType:
    """The dtype of a value as an element of an array. An array whose length is not fixed is stored as an object."""
    match type:
        case Scalar():
            return np.dtype(str(type))
        case Buffer():
            return np.dtype((np.void, 8 * words(type)))
        case Array(element, int(length)) if dtype_of(element) != OBJECT:
            inner = dtype_of(element)
            return np.dtype((inner.base, (length, *inner.shape)))
        case Struct() if is_complex(type):
            return np.dtype(str(type))
        case Struct() | Tuple():
            fields = np.dtype([(str(key), dtype_of(member)) for key, member in members(type)], align=True)
            # The elements of such an array have their members as attributes, as instances do.
            return np.dtype((np.record, fields))
    return OBJECT


def axes(type: Array) -> tuple[list[int | None], Type]:
    """The lengths of the axes that one NumPy array spans, and what its elements are."""
    if isinstance(type.element, Array) and not type.ragged:
        lengths, element = axes(type.element)
        return [type.length, *lengths], element
    return [type.length], type.element


def has_objects(type: Type, shared: bool = False) -> bool:
    """Whether NumPy would hold some part of it as objects: ragged rows, or unsized members of structs in memory."""
    if isinstance(type, Array):
        return type.ragged or isinstance(axes(type)[1], Tuple) or dtype_of(axes(type)[1]).hasobject
    return dtype_of(type).hasobject if shared else any(map(has_objects, parts(type)))


def default_strides(signature: Signature) -> tuple[int, ...]:
    """`Request.strides` for C-contiguous arguments, in which arrays of structs have their class's dtype."""
    return tuple(_last_stride(parameter.type, leaf) for parameter in signature.parameters for leaf in parameter.leaves)


def _last_stride(type: Type, leaf: Leaf) -> int:
    if isinstance(leaf.type, Scalar) or isinstance(leaf.type.element, Buffer) or leaf.type.rank == 0:
        return 0
    element = arrays_around(type, leaf)[-1].element
    return 0 if isinstance(element, Tuple) else dtype_of(element).itemsize // dtype_of(leaf.type.element).itemsize
