"""Splits one NumPy array, of numbers or of records, into a view for each leaf."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from adnb.language.layout import leaves, scalar_of
from adnb.language.types import Array, Scalar, Struct, Tuple, Type, is_complex
from adnb.runtime.argument_buffers import ArgumentBuffer, View
from adnb.runtime.coercion import ArgumentError, check_fit, converts, description, mismatch
from adnb.runtime.shapes import AnyArray, axes, dtype_of, members


def split_array(array: AnyArray, source: Any, type: Type, place: str) -> list[ArgumentBuffer]:
    """`array` is what NumPy made of `source`, and holds no objects."""
    return list(_ArraySplitter(array, source, type, place).split(array, type, 0, place))


class _ArraySplitter(NamedTuple):
    """Splits an array. It keeps the array as it was given, for error messages."""

    array: AnyArray
    source: Any
    wanted: Type
    place: str

    def error(self, kind: type[Exception], advice: str = "") -> ArgumentError:
        return mismatch(kind, self.place, self.wanted, description(self.array), advice)

    def split(self, array: AnyArray, type: Type, outer: int, place: str) -> Iterator[ArgumentBuffer]:
        """The first `outer` axes are those of the arrays around `type`."""
        match type:
            case Scalar():
                if not converts(array, type):
                    raise self.error(TypeError, "`.astype(int)` truncates floats" if array.dtype.kind == "f" else "")
                if array.ndim != outer:
                    raise self.error(ValueError)
                check_fit(array, type, place)
                yield View(array, place, self.source)
            case Array(element, length):
                if array.ndim == outer or length not in (None, array.shape[outer]):
                    raise self.error(ValueError)
                yield from self.split(array, element, outer + 1, place)
            case Struct() | Tuple():
                if is_complex(type):
                    fields = [array.real, array.imag]
                elif array.dtype.names is None:
                    fields = plain_fields(array, type, outer, self.error)
                else:
                    fields = self._named_fields(array, type, outer)
                for (key, member), field in zip(members(type), fields, strict=True):
                    yield from self.split(field, member, outer, f"{place}.{key}")

    def _named_fields(self, array: AnyArray, type: Struct | Tuple, outer: int) -> list[AnyArray]:
        names = [str(key) for key, _ in members(type)]
        if missing := [name for name in names if name not in (array.dtype.names or ())]:
            raise self.error(TypeError, f"it has no `{missing[0]}`")
        if array.ndim != outer:
            raise self.error(ValueError)
        return [array[name] for name in names]


def plain_fields(array: Any, type: Struct | Tuple, outer: int, error: Callable[[Any, str], Exception]) -> list[Any]:
    """The members of structs that are laid out as rows of numbers, in an array or another library's tensor."""
    shapes = _plain_shapes(type)
    if shapes is None:
        raise error(TypeError, f"the members of {type} are not all alike, so use its `.dtype`")
    ends = list(accumulate(map(math.prod, shapes), initial=0))
    if array.shape[outer:] != (ends[-1],):
        raise error(ValueError, f"as plain numbers, each {type} takes a last axis of length {ends[-1]}")
    pieces = zip(ends, ends[1:], shapes, strict=False)
    return [array[..., start:end].reshape(array.shape[:outer] + shape) for start, end, shape in pieces]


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
