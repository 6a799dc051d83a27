"""Follows a ctypes pointer to the object that it points into, which gives it an extent.

A pointer is trusted only as far as an object that it keeps alive: NumPy's `data_as` leaves the array in `_arr`, `byref`
has its object in `_obj`, and ctypes keeps what was given to `pointer`, to `cast` or to an item in `_objects`. The
pointer may have moved since, so its address must lie in one of those. An address alone is never read.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from adnb.language.types import Array, Struct, Type, is_complex
from adnb.runtime.coercion import BYREF, ArgumentError, as_array, description, holds_pointers, mismatch
from adnb.runtime.shapes import AnyArray, axes
from adnb.runtime.structs import Instance
from adnb.runtime.views import plain_width

_DATA: Any = ctypes.Array.__base__
"""The base of all of ctypes' classes of data."""


class PointerArray(tuple[Any, ...]):
    """What some pointers lead to. It is a tuple, so that a function which would aim one elsewhere is refused."""


def dereference(value: Any, wanted: Type, place: str) -> Any:
    """What a pointer, or an array of pointers, stands for as a `wanted`. Any other value comes back as it is."""
    if holds_pointers(type(value)):
        return _Targets(value).follow(value, wanted, place)
    return value


class _Targets:
    """The objects that one argument keeps alive."""

    def __init__(self, root: Any) -> None:
        # Of two that start together, such as a matrix and its first row, the shorter comes last and is kept.
        self._by_start = {_start(each): each for each in sorted(_kept_alive(root), key=_bytes, reverse=True)}
        self._advice = "pass the array itself"

    def follow(self, pointer: Any, wanted: Type, place: str) -> Any:
        if isinstance(pointer, ctypes.Array):
            return self._rows(pointer, 0, wanted, place)
        address = _address(pointer)
        if address is None:
            raise mismatch(TypeError, place, wanted, "a null pointer")
        target = self._around(address)
        if target is None:
            raise mismatch(TypeError, place, wanted, "a pointer whose extent is unknown", self._advice)
        offset = address - _start(target)
        if holds_pointers(type(target)):
            return self._rows(target, offset, wanted, place)
        if isinstance(target, ctypes.Structure):
            if offset:
                raise _misaligned(place, wanted)
            return PointerArray([target]) if isinstance(wanted, Array) else target
        return _shaped(_numbers(pointer, target, offset, wanted, place), wanted, place)

    def _around(self, address: int) -> Any:
        if address in self._by_start:
            return self._by_start[address]
        return next((each for start, each in self._by_start.items() if start < address < start + _bytes(each)), None)

    def _rows(self, table: Any, offset: int, wanted: Type, place: str) -> PointerArray:
        if not isinstance(wanted, Array) or not isinstance(wanted.element, Array | Struct):
            raise mismatch(TypeError, place, wanted, "an array of pointers", "the rank is wrong: it is too high")
        kind: Any = table._type_ if isinstance(table, ctypes.Array) else type(table)
        step = ctypes.sizeof(kind) or 1
        if offset % step:
            raise _misaligned(place, wanted)
        # Indexing would turn a `c_void_p` into an int, and read the text behind a `c_char_p`.
        rows = [kind.from_buffer(table, start) for start in range(offset, _bytes(table), step)]
        self._advice = "pass a list of the rows, since a ctypes array does not keep the array behind `data_as`"
        return PointerArray(self.follow(row, wanted.element, f"{place}[{k}]") for k, row in enumerate(rows))


def _kept_alive(root: Any) -> Iterator[Any]:
    pending, seen = [root], set[int]()
    for each in pending:
        if id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, dict | tuple):
            pending += each.values() if isinstance(each, dict) else each
        elif isinstance(each, BYREF):
            pending.append(each._obj)
        elif isinstance(each, np.ndarray | Instance):
            yield each
        elif isinstance(each, _DATA):
            yield each
            pending += [_outermost(each)._objects, getattr(each, "_arr", None)]


def _outermost(data: Any) -> Any:
    """An item or a field keeps nothing alive itself: the object that it is part of does."""
    return data if data._b_base_ is None else _outermost(data._b_base_)


def _address(pointer: Any) -> int | None:
    if isinstance(pointer, BYREF):
        return ctypes.cast(pointer, ctypes.c_void_p).value
    # A cast would tie the pointer into a cycle, and its array would outlive it.
    return ctypes.c_void_p.from_buffer(pointer).value


def _start(target: Any) -> int:
    return int(target.ctypes.data) if isinstance(target, np.ndarray) else ctypes.addressof(target)


def _bytes(target: Any) -> int:
    return target.nbytes if isinstance(target, np.ndarray) else ctypes.sizeof(target)


def _misaligned(place: str, wanted: Type) -> ArgumentError:
    return mismatch(ValueError, place, wanted, "a pointer into the middle of an element")


def _numbers(pointer: Any, target: Any, offset: int, wanted: Type, place: str) -> AnyArray:
    """The elements of `target`, from the one that is `offset` bytes in."""
    array = np.asarray(target) if isinstance(target, np.ndarray) else as_array(target, wanted, place)
    if not array.flags.c_contiguous:
        raise mismatch(ValueError, place, wanted, "a pointer into an array that is not C-contiguous", "pass the array")
    claimed: Any = pointer._type_ if isinstance(pointer, ctypes._Pointer) else object
    while issubclass(claimed, ctypes.Array):
        claimed = claimed._type_
    if holds_pointers(claimed) or (issubclass(claimed, ctypes._SimpleCData) and np.dtype(claimed) != array.dtype):
        raise mismatch(TypeError, place, wanted, f"a pointer to {claimed.__name__} into {description(array)}")
    if offset % (array.itemsize or 1):
        raise _misaligned(place, wanted)
    return array.reshape(-1)[offset // array.itemsize :] if offset else array


def _shaped(array: AnyArray, wanted: Type, place: str) -> AnyArray:
    """A pointer has no shape, so the elements take that of `wanted`, unless its rows have no fixed length."""
    lengths, element = axes(wanted) if isinstance(wanted, Array) else ([], wanted)
    if isinstance(element, Struct) and not is_complex(element) and array.dtype.names is None:
        lengths = [*lengths, plain_width(element)]
    shape = [length for length in lengths if length is not None]
    size = math.prod(shape)
    if None in lengths[1:] or not size:
        return array
    if shape == lengths and size <= array.size:
        return array.reshape(-1)[:size].reshape(shape)
    if shape != lengths and array.size % size == 0:
        return array.reshape(array.size // size, *shape)
    raise mismatch(ValueError, place, wanted, f"a pointer to {array.size} elements", f"it takes them {size} at a time")
