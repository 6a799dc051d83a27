"""The tables for the fast path, on which C makes a call without running Python: see native/dispatcher.c."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from adnb.language.layout import Buffer, Leaf, leaves
from adnb.language.signatures import Default, Parameter
from adnb.language.types import Array, Struct, Tuple, Type, parts
from adnb.runtime._native import Entry
from adnb.runtime.results import array_assembler
from adnb.runtime.shapes import DType, axes, dtype_of, has_objects, members
from adnb.runtime.structs import struct_class
from adnb.runtime.variants import Variant

_SCALAR = -1


class LeafDescription(NamedTuple):
    dtype: DType
    rank: int
    written: bool


class Form(NamedTuple):
    """A value that has parts, and the forms of those. The form of a leaf is None."""

    kind: type | DType | Callable[[tuple[Any, ...]], Any]
    """`tuple`, or a struct's class. For an array of structs: its dtype going in, and what makes one coming out."""
    keys: tuple[str | int, ...]
    parts: tuple[Form | None, ...]


class Shortcut(NamedTuple):
    entry: Entry
    parameters: tuple[Form | None, ...]
    defaults: tuple[Default, ...]
    """The default values of the trailing parameters."""
    result: Form | None
    bounds: bytes
    """The `Choice.bounds` of the calls that it takes, as int64s."""
    variant: Variant


def describe_leaf(leaf: Leaf, written: bool = False) -> LeafDescription:
    if not isinstance(leaf.type, Buffer):
        return LeafDescription(dtype_of(leaf.type), _SCALAR, False)
    return LeafDescription(dtype_of(leaf.type.element), leaf.type.rank, written)


def trailing_defaults(parameters: Sequence[Parameter]) -> tuple[Default, ...]:
    return tuple(takewhile(lambda default: default is not None, (p.default for p in reversed(parameters))))[::-1]


def make_shortcut(
    entry: Entry, variant: Variant, parameters: Sequence[Parameter], result: Type | None
) -> Shortcut | None:
    """The fast path's table, which still lacks its bounds.

    None if the signature has references, which only Python can build and follow.
    """
    if result is not None and has_objects(result) or any(has_objects(p.type, p.mode == "out") for p in parameters):
        return None
    forms = tuple(_fields(p.type) if p.mode == "out" else _parameter_form(p.type) for p in parameters)
    result_form = None if result is None else _result_form(result)
    return Shortcut(entry, forms, trailing_defaults(parameters), result_form, b"", variant)


def with_bounds(shortcut: Shortcut, bounds: Sequence[int]) -> Shortcut:
    return shortcut._replace(bounds=struct.pack(f"{len(bounds)}q", *bounds))


def _whole(type: Struct | Tuple, form_of: Callable[[Type], Form | None]) -> Form:
    kind = struct_class(type) if isinstance(type, Struct) else tuple
    return Form(kind, tuple(key for key, _ in members(type)), tuple(map(form_of, parts(type))))


def _parameter_form(type: Type) -> Form | None:
    return _whole(type, _parameter_form) if isinstance(type, Struct | Tuple) else _fields(type)


def _fields(type: Type) -> Form | None:
    """The form of a value that is stored in one structured array."""
    element = axes(type)[1] if isinstance(type, Array) else type
    if not isinstance(element, Struct | Tuple):
        return None
    return Form(dtype_of(element), tuple(str(key) for key, _ in members(element)), tuple(map(_fields, parts(element))))


def _result_form(type: Type) -> Form | None:
    if isinstance(type, Struct | Tuple):
        return _whole(type, _result_form)
    if not isinstance(type, Array) or _fields(type) is None:
        return None
    return Form(array_assembler(type), (), (None,) * len(leaves(type)))
