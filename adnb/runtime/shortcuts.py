"""The tables by which C makes a call on its own: see native/dispatcher.c."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from adnb.language.layout import Buffer, Leaf
from adnb.language.signatures import Default, Parameter
from adnb.language.types import Array, Scalar, Struct, Tuple, Type
from adnb.runtime._native import Entry
from adnb.runtime.shapes import DType, arrays_around, axes, dtype_of, members
from adnb.runtime.structs import struct_class

_SCALAR = -1


class LeafDescription(NamedTuple):
    dtype: DType
    rank: int
    written: bool
    lengths: tuple[int | None, ...] | None
    """None if no length is fixed."""


class Form(NamedTuple):
    """A tuple or an instance, and the forms of its parts. The form of a leaf is None."""

    kind: type
    names: tuple[str | int, ...]
    parts: tuple[Form | None, ...]


class Shortcut(NamedTuple):
    entry: Entry
    parameters: tuple[Form | None, ...]
    defaults: tuple[Default, ...]
    """Those of the last parameters."""
    result: Form | None


class _NeedsPython(Exception):
    pass


def describe_leaf(type: Type, leaf: Leaf, written: bool = False) -> LeafDescription:
    if not isinstance(leaf.type, Buffer):
        return LeafDescription(dtype_of(leaf.type), _SCALAR, False, None)
    lengths = tuple(array.length for array in arrays_around(type, leaf))
    fixed = any(length is not None for length in lengths)
    return LeafDescription(dtype_of(leaf.type.element), leaf.type.rank, written, lengths if fixed else None)


def trailing_defaults(parameters: Sequence[Parameter]) -> tuple[Default, ...]:
    return tuple(takewhile(lambda default: default is not None, (p.default for p in reversed(parameters))))[::-1]


def make_shortcut(entry: Entry, parameters: Sequence[Parameter], result: Type | None) -> Shortcut | None:
    """None if every call needs Python, to take an argument apart or put the result together."""
    if any(p.mode == "out" and isinstance(p.type, Struct | Tuple) for p in parameters):
        return None
    try:
        forms = tuple(_form(parameter.type) for parameter in parameters)
        return Shortcut(entry, forms, trailing_defaults(parameters), None if result is None else _form(result))
    except _NeedsPython:
        return None


def _form(type: Type) -> Form | None:
    if isinstance(type, Struct | Tuple):
        kind = struct_class(type) if isinstance(type, Struct) else tuple
        return Form(kind, tuple(key for key, _ in members(type)), tuple(_form(part) for _, part in members(type)))
    if isinstance(axes(type)[1] if isinstance(type, Array) else type, Scalar):
        return None
    raise _NeedsPython
