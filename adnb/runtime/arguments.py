"""Splits arguments into leaves: a number for each scalar, and an `ArgumentBuffer` for each buffer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from adnb.language.layout import Buffer, arrays_around, leaves, members
from adnb.language.sparse import is_sparse
from adnb.language.types import Array, Scalar, Static, Struct, Tuple, Type, is_complex
from adnb.runtime.argument_buffers import ArgumentBuffer, Cell, Link, Numbers, Reference, Slot, Stack
from adnb.runtime.coercion import (
    ArgumentError,
    as_array,
    as_number,
    assign,
    check_fit,
    converts,
    description,
    mismatch,
    rank_advice,
)
from adnb.runtime.pointers import dereference
from adnb.runtime.shapes import OBJECT, Number, dtype_of, has_objects
from adnb.runtime.sparse_matrices import is_scipy_sparse, sparse_members
from adnb.runtime.structs import struct_class, zero
from adnb.runtime.views import rank_of, split_array

_NUMBERS = (int, float, np.generic)


class NeedsRagged(ArgumentError):
    """An argument cannot be passed as one block of memory, but may work if its rows are passed by reference."""

    def __init__(self, message: str, parameter: int = -1) -> None:
        super().__init__(ValueError, message)
        self.parameter = parameter


class Seen(NamedTuple):
    value: Any
    type: Type
    arg_buffers: list[ArgumentBuffer]


class Splitter:
    """Splits the arguments of one call. An object that occurs twice gets the same buffers, so that it aliases."""

    def __init__(self, only_reads: bool = False) -> None:
        self._only_reads = only_reads
        """The function writes nothing, so aliasing between instances need not be tracked."""
        self._seen: dict[int, list[Seen]] = {}

    def arrays(self) -> Iterator[Seen]:
        return (seen for entries in self._seen.values() for seen in entries if isinstance(seen.type, Array))

    def by_value(self, value: Any, type: Type, place: str) -> Sequence[ArgumentBuffer | Number]:
        """The leaves of `language.layout.leaves(type)`."""
        if isinstance(type, Scalar):
            return [as_number(value, type, place)]
        if isinstance(type, Static) or (isinstance(type, Tuple) and type.form != "tuple" and not leaves(type)):
            return []
        if isinstance(type, Struct | Tuple):
            return [
                leaf
                for slot, member, inner in _member_slots(dereference(value, type, place), type, place)
                for leaf in self.by_value(_unboxed(slot.get(), member, slot)[0], member, inner)
            ]
        return self.shared(value, type, place, None)

    def shared(self, value: Any, type: Type, place: str, slot: Slot | None) -> list[ArgumentBuffer]:
        """The leaves of `language.layout.leaves(type, shared=True)`. `slot` is where `value` came from."""
        value, slot = _unboxed(value, type, slot)
        if isinstance(type, Static):
            return []
        value = dereference(value, type, place)
        if isinstance(type, Scalar):
            return [_scalar(value, type, place, slot)]
        entries = self._seen.setdefault(id(value), [])
        for seen in entries:
            if seen.type == type:
                return seen.arg_buffers
        assert isinstance(type, Array | Struct | Tuple)
        arg_buffers = self._array(value, type, place) if isinstance(type, Array) else self._struct(value, type, place)
        entries.append(Seen(value, type, arg_buffers))
        return arg_buffers

    def _struct(self, value: Any, type: Struct | Tuple, place: str) -> list[ArgumentBuffer]:
        if isinstance(value, np.ndarray) and not value.dtype.names:
            return split_array(as_array(value, type, place), value, type, place)
        arg_buffers = []
        for slot, member, inner in _member_slots(value, type, place):
            by_reference = isinstance(member, Array) and (isinstance(type, Tuple) or member.length is None)
            arg_buffers += (self._reference if by_reference else self.shared)(slot.get(), member, inner, slot)
        return arg_buffers

    def _reference(self, value: Any, type: Type, place: str, slot: Slot | None) -> list[ArgumentBuffer]:
        value, slot = _unboxed(value, type, slot)
        assert isinstance(type, Array) and slot is not None
        reference = Reference(type, place, slot, self.shared(value, type, place, slot))
        return [ArgumentBuffer(np.array(Link(reference, k), OBJECT), place) for k in range(len(reference.arg_buffers))]

    def _array(self, value: Any, type: Array, place: str) -> list[ArgumentBuffer]:
        if isinstance(value, list | tuple | range):
            _check_length(len(value), value, type, place)
            if isinstance(type.element, Scalar) and (numbers := _numbers(value, type.element, place)):
                return [numbers]
            if is_complex(type.element) and self._only_reads:
                return split_array(np.array(value, complex), value, type, place)
            if self._only_reads and (columns := _columns(value, type.element, place)):
                return columns
            return self._items([Slot(value, k) for k in range(len(value))], type, place)
        array = as_array(value, type, place)
        if array.ndim == 0:
            advice = rank_advice(0, rank_of(type, array)) if array.dtype != OBJECT else ""
            raise mismatch(TypeError, place, type, description(value), advice)
        if not array.dtype.hasobject and not has_objects(type):
            return split_array(array, value, type, place)
        _check_length(len(array), array, type, place)
        return self._items([Slot(array, (k, ...)) for k in range(len(array))], type, place)

    def _items(self, slots: list[Slot], type: Array, place: str) -> list[ArgumentBuffer]:
        if not slots:
            return _empty(type, place)
        split = self._reference if type.ragged else self.shared
        items = [split(slot.get(), type.element, f"{place}[{k}]", slot) for k, slot in enumerate(slots)]
        columns = zip(_buffers(type), zip(*items, strict=True), strict=True)
        return [_stack(list(parts), buffer, place) for buffer, parts in columns]


@cache
def _buffers(type: Type) -> list[Buffer]:
    return [leaf.type for leaf in leaves(type, shared=True) if isinstance(leaf.type, Buffer)]


def _held_dtype(buffer: Buffer) -> np.dtype[Any]:
    return dtype_of(buffer.element) if isinstance(buffer.element, Scalar) else OBJECT


def _unboxed(value: Any, type: Type, slot: Slot | None) -> tuple[Any, Slot | None]:
    """What a cell of an array of objects holds, and that cell as its slot."""
    if not (isinstance(value, np.ndarray) and value.dtype == OBJECT and value.ndim == 0):
        return value, slot
    inner = value[()]
    # `np.zeros(n, P.dtype)` leaves the int 0 where an unsized member belongs.
    is_unset = isinstance(type, Array) and isinstance(inner, int) and inner == 0
    return zero(type) if is_unset else inner, Slot(value, ())


def _member_slots(value: Any, type: Struct | Tuple, place: str) -> list[tuple[Slot, Type, str]]:
    """The slot, type and place of each member."""
    is_record = isinstance(value, np.ndarray | np.void) and value.dtype.names is not None and value.size == 1
    if is_record:
        value = np.asarray(value).reshape(())
    elif isinstance(type, Tuple) and type.form in ("dict", "object", "slice") and not isinstance(value, tuple):
        return _named_slots(value, type, place)
    elif isinstance(type, Tuple) and not (isinstance(value, list | tuple | range) and len(value) == len(type.items)):
        raise mismatch(TypeError, place, type, description(value))
    has_attributes = isinstance(type, Struct) and not is_record and not isinstance(value, Mapping)
    slots = []
    for key, member in members(type):
        slot = Slot(value, str(key) if is_record else key, has_attributes)
        try:
            slot.get()
        except (AttributeError, LookupError, ValueError):
            raise mismatch(TypeError, place, type, f"{description(value)}, which has no `{key}`") from None
        slots.append((slot, member, f"{place}.{key}" if isinstance(key, str) else f"{place}[{key}]"))
    return slots


def _named_slots(value: Any, type: Tuple, place: str) -> list[tuple[Slot, Type, str]]:
    if is_sparse(type) and is_scipy_sparse(value):
        value = sparse_members(value, type.name)
    slots = []
    for key, member in zip(type.keys or ("start", "stop", "step"), type.items, strict=False):
        slot = Slot(value, key, not isinstance(value, Mapping))
        try:
            slot.get()
        except (AttributeError, LookupError, TypeError):
            raise mismatch(TypeError, place, type, f"{description(value)}, which has no `{key}`") from None
        slots.append((slot, member, f"{place}.{key}" if slot.is_attribute else f"{place}[{key!r}]"))
    return slots


def _scalar(value: Any, scalar: Scalar, place: str, slot: Slot | None) -> ArgumentBuffer:
    if not isinstance(value, _NUMBERS):
        array = as_array(value, scalar, place)
        if array.dtype != OBJECT:
            # Within a list, an array of one element is a row too many.
            if array.size != 1 or array.ndim and slot is not None and not isinstance(slot.key, str):
                raise mismatch(ValueError, place, f"one {scalar}", description(array), rank_advice(array.ndim, 0))
            return split_array(array.reshape(()), value, scalar, place)[0]
    cell = np.empty((), dtype_of(scalar))
    assign(cell, np.array(as_number(value, scalar, place)))
    return Cell(cell, place, slot)


def _numbers(sequence: Sequence[Any], scalar: Scalar, place: str) -> Numbers | None:
    """A sequence of plain numbers, converted all at once; None for any other, which goes item by item."""
    if not all(issubclass(kind, _NUMBERS) for kind in set(map(type, sequence))):
        return None
    array = np.array(sequence)
    if not converts(array, scalar):
        return None
    check_fit(array, scalar, place)
    converted = np.empty(len(array), dtype_of(scalar))
    assign(converted, array)
    return Numbers(converted, place, sequence)


def _columns(items: Sequence[Any], element: Type, place: str) -> list[ArgumentBuffer] | None:
    """Instances that hold plain numbers, converted a member at a time; None for any others."""
    if isinstance(element, Scalar):
        numbers = _numbers(items, element, place)
        return None if numbers is None else [ArgumentBuffer(numbers.array, place)]
    if not isinstance(element, Struct) or set(map(type, items)) != {struct_class(element)}:
        return None
    arg_buffers = []
    for name, member in element.members:
        columns = _columns([getattr(item, name, None) for item in items], member, f"{place}.{name}")
        if columns is None:
            return None
        arg_buffers += columns
    return arg_buffers


def _check_length(length: int, value: Any, type: Array, place: str) -> None:
    if type.length not in (None, length):
        raise mismatch(ValueError, place, type, description(value))


def _empty(type: Array, place: str) -> list[ArgumentBuffer]:
    shapes = [[array.length or 0 for array in arrays_around(type, leaf)] for leaf in leaves(type)]
    return [
        ArgumentBuffer(np.zeros(shape, _held_dtype(b)), place) for shape, b in zip(shapes, _buffers(type), strict=True)
    ]


def _stack(parts: list[ArgumentBuffer], buffer: Buffer, place: str) -> Stack:
    first = parts[0]
    array = np.empty((len(parts), *first.array.shape), _held_dtype(buffer))
    for position, part in enumerate(parts):
        if part.array.shape != first.array.shape:
            raise NeedsRagged(
                f"`{place}` wants rows of one shape, but `{first.place}` has {first.array.shape} "
                f"and `{part.place}` has {part.array.shape}"
            )
        assign(array[position, ...], part.array)
    return Stack(array, place, parts)
