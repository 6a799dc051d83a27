"""Splits one NumPy array, of numbers or of records, into a view for each leaf."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from adnb.language.layout import leaves, members, scalar_of
from adnb.language.types import Array, Scalar, Struct, Tuple, Type, is_complex
from adnb.runtime.argument_buffers import ArgumentBuffer, View
from adnb.runtime.coercion import ArgumentError, check_fit, converts, description, mismatch, rank_advice
from adnb.runtime.shapes import AnyArray, axes, dtype_of


def split_array(array: AnyArray, source: Any, type: Type, place: str) -> list[ArgumentBuffer]:
    """`array` is what NumPy made of `source`, and holds no objects."""
    splitter = _ArraySplitter(array, source, type, place)
    if isinstance(type, Array) and _is_struct(type.element) and array.dtype.names is None and array.ndim > 2:
        # An image is its pixels, row after row, as it is in C.
        if not array.flags.c_contiguous:
            raise mismatch(ValueError, place, type, description(array), "only a C-contiguous one is read row after row")
        array = array.reshape(math.prod(array.shape[:-1]), array.shape[-1])
    return list(splitter.split(array, type, 0, place))


def rank_of(type: Type, array: AnyArray) -> int:
    """The axes that a `type` has in an array like this one. In one of plain numbers, a struct takes an axis."""
    if isinstance(type, Array):
        return 1 + rank_of(type.element, array)
    return int(_is_struct(type) and array.dtype.names is None)


def _is_struct(type: Type) -> bool:
    return isinstance(type, Struct | Tuple) and not is_complex(type)


class _ArraySplitter(NamedTuple):
    """Splits an array. It keeps the array as it was given, for error messages."""

    array: AnyArray
    source: Any
    wanted: Type
    place: str

    def error(self, kind: type[Exception], advice: str = "") -> ArgumentError:
        return mismatch(kind, self.place, self.wanted, description(self.array), advice)

    def rank_error(self, place: str) -> ArgumentError:
        """If the array's own rank is right, the fault is in the field of its records that stands for `place`."""
        advice = rank_advice(self.array.ndim, rank_of(self.wanted, self.array))
        return self.error(ValueError, advice or f"the rank of `{place}` is wrong")

    def split(self, array: AnyArray, type: Type, outer: int, place: str) -> Iterator[ArgumentBuffer]:
        """The first `outer` axes are those of the arrays around `type`."""
        match type:
            case Scalar():
                if not converts(array, type):
                    raise self.error(TypeError, "`.astype(int)` truncates floats" if array.dtype.kind == "f" else "")
                if array.ndim != outer:
                    raise self.rank_error(place)
                check_fit(array, type, place)
                yield View(array, place, self.source)
            case Array(element, length):
                if array.ndim == outer:
                    raise self.rank_error(place)
                if length not in (None, array.shape[outer]):
                    raise self.error(ValueError)
                yield from self.split(array, element, outer + 1, place)
            case Struct() | Tuple():
                if is_complex(type):
                    fields = [array.real, array.imag]
                elif array.dtype.names is None:
                    fields = plain_fields(array, type, outer, self.error)
                else:
                    fields = self._named_fields(array, type, outer, place)
                for (key, member), field in zip(members(type), fields, strict=True):
                    yield from self.split(field, member, outer, f"{place}.{key}")

    def _named_fields(self, array: AnyArray, type: Struct | Tuple, outer: int, place: str) -> list[AnyArray]:
        names = [str(key) for key, _ in members(type)]
        if missing := [name for name in names if name not in (array.dtype.names or ())]:
            raise self.error(TypeError, f"it has no `{missing[0]}`")
        if array.ndim != outer:
            raise self.rank_error(place)
        return [array[name] for name in names]


def plain_fields(array: Any, type: Struct | Tuple, outer: int, error: Callable[[Any, str], Exception]) -> list[Any]:
    """The members of structs that are laid out as rows of numbers, in an array or another library's tensor."""
    shapes = _plain_shapes(type)
    if shapes is None:
        raise error(TypeError, f"the members of {type} are not all alike, so use its `.dtype`")
    ends = list(accumulate(map(math.prod, shapes), initial=0))
    if array.shape[outer:] != (ends[-1],):
        layout = f"as plain numbers, each {type} takes a last axis of length {ends[-1]}"
        raise error(ValueError, "; ".join(filter(None, [rank_advice(array.ndim, outer + 1), layout])))
    pieces = zip(ends, ends[1:], shapes, strict=False)
    return [array[..., start:end].reshape(array.shape[:outer] + shape) for start, end, shape in pieces]


def plain_width(type: Struct) -> int | None:
    """The length of the row of numbers that stands for a struct; None if there is no such row."""
    shapes = _plain_shapes(type)
    return None if shapes is None else sum(map(math.prod, shapes))


@cache
def _plain_shapes(type: Struct | Tuple) -> list[tuple[int, ...]] | None:
    """The shape of each member where a struct is laid out as a row of numbers; None if it cannot be."""
    scalars = {scalar_of(leaf.type) for leaf in leaves(type)}
    if len(scalars) != 1 or dtype_of(type).hasobject:
        return None
    number_bytes = dtype_of(scalars.pop()).itemsize

    def shape(member: Type) -> tuple[int, ...]:
        if isinstance(member, Array):
            return dtype_of(member).shape + shape(axes(member)[1])
        return () if isinstance(member, Scalar) else (dtype_of(member).itemsize // number_bytes,)

    return [shape(member) for _, member in members(type)]
