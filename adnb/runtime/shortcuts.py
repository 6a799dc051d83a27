"""The tables for the fast path, on which C makes a call without running Python: see native/dispatcher.c."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from itertools import takewhile
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from adnb.language.layout import Buffer, Leaf, leaves, members
from adnb.language.signatures import Default, Parameter
from adnb.language.types import DEFAULT, UNKNOWN, Array, Scalar, Static, Struct, Tuple, Type, is_complex, parts, within
from adnb.language.variants import Variant
from adnb.runtime._native import Entry
from adnb.runtime.results import Classes, array_assembler, assemble, maker
from adnb.runtime.shapes import DType, axes, dtype_of, has_objects
from adnb.runtime.sparse_matrices import has_own_members
from adnb.runtime.structs import struct_class

_SCALAR = -1


class _LeftOut:
    def __repr__(self) -> str:
        return "..."


LEFT_OUT = _LeftOut()
"""What is passed for a parameter whose default the compiled code works out."""


class LeafDescription(NamedTuple):
    dtype: DType
    rank: int
    written: bool


class Form(NamedTuple):
    """A value that has parts, and the forms of those. The form of a leaf is None."""

    kind: type | DType | Callable[[tuple[Any, ...]], Any] | None
    """Going in: the value's class, or the dtype of an array of structs. Coming out: that class, or what makes one.

    A class with no keys and one part is that of a number. None, with one key, stands for just that constant."""
    keys: tuple[Any, ...]
    parts: tuple[Form | None, ...]
    is_foreign: bool = False
    """Whether it is one of SciPy's objects, whose other attributes do not matter."""


class Shortcut(NamedTuple):
    entry: Entry
    parameters: tuple[Form | None, ...]
    defaults: tuple[Any, ...]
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
    entry: Entry, variant: Variant, parameters: Sequence[Parameter], result: Type | None, classes: Classes
) -> Shortcut | None:
    """The fast path's table, which still lacks its bounds.

    None if the signature has references, which only Python can build and follow.
    """
    if result is not None and has_objects(result) or any(has_objects(p.type, p.mode == "out") for p in parameters):
        return None
    if any(isinstance(each, Array) and each.is_list for p in parameters for each in within(p.type)):
        return None
    forms = tuple(_fields(p.type) if p.mode == "out" else _parameter_form(p.type) for p in parameters)
    result_form = None if result is None else _result_form(result, classes)
    return Shortcut(entry, forms, trailing_defaults(parameters), result_form, b"", variant)


def with_bounds(shortcut: Shortcut, bounds: Sequence[int]) -> Shortcut:
    return shortcut._replace(bounds=struct.pack(f"{len(bounds)}q", *bounds))


def exact_shortcut(
    shortcut: Shortcut,
    declared: Sequence[Parameter],
    known: Sequence[Parameter],
    values: Sequence[Any],
    defaults: tuple[Any, ...],
) -> Shortcut | None:
    """For the handle of a generic function: the shortcut, but only for arguments of the classes that these have."""
    forms = list(shortcut.parameters)
    try:
        for k, parameter in enumerate(declared):
            if parameter.type == UNKNOWN:
                forms[k] = _exact_form(values[k], known[k].type)
    except LookupError:
        return None
    return shortcut._replace(parameters=tuple(forms), defaults=defaults)


def _exact_form(value: Any, wanted: Type) -> Form | None:
    """Raises `LookupError` if the value's class is not all that decides its type."""
    kind = type(value)
    if isinstance(wanted, Static):
        if wanted.kind == "opaque":
            raise LookupError
        return Form(None, (value,), ())
    if isinstance(wanted, Scalar) or is_complex(wanted):
        if not isinstance(value, int | float | complex | np.generic):
            raise LookupError
        return Form(kind, (), (None,)) if isinstance(wanted, Scalar) else Form(kind, ("real", "imag"), (None, None))
    if not isinstance(wanted, Tuple):
        return _parameter_form(wanted)
    if wanted.form in ("tuple", "list") and kind in (tuple, list):
        keys, items = tuple(range(len(value))), list(value)
    elif wanted.form == "dict" and kind is dict and tuple(value) == wanted.keys:
        keys, items = wanted.keys, list(value.values())
    elif kind is tuple:  # It has been taken apart, so a later call will pass something else.
        raise LookupError
    elif wanted.form in ("object", "named") and not wanted.name.startswith("/") or kind is SimpleNamespace:
        keys, items = wanted.keys, [getattr(value, key) for key in wanted.keys]
    elif has_own_members(value, wanted.name):
        items = [getattr(value, key) for key in wanted.keys]
        return Form(kind, wanted.keys, tuple(map(_exact_form, items, wanted.items)), is_foreign=True)
    else:
        raise LookupError
    return Form(kind, keys, tuple(map(_exact_form, items, wanted.items)))


def _parameter_form(type: Type) -> Form | None:
    if isinstance(type, Static):
        return Form(None, (LEFT_OUT if type == DEFAULT else type.python if type.is_data else type,), ())
    if not isinstance(type, Struct | Tuple):
        return _fields(type)
    kind = complex if is_complex(type) else struct_class(type) if isinstance(type, Struct) else tuple
    return Form(kind, tuple(key for key, _ in members(type)), tuple(map(_parameter_form, parts(type))))


def _fields(type: Type) -> Form | None:
    """The form of a value that is stored in one structured array."""
    element = axes(type)[1] if isinstance(type, Array) else type
    if not isinstance(element, Struct | Tuple):
        return None
    return Form(dtype_of(element), tuple(str(key) for key, _ in members(element)), tuple(map(_fields, parts(element))))


def _result_form(type: Type, classes: Classes) -> Form | None:
    if isinstance(type, Struct | Tuple | Static):
        is_struct = isinstance(type, Struct) and not is_complex(type)
        kind = struct_class(type) if isinstance(type, Struct) and is_struct else maker(type, classes)
        keys = () if isinstance(type, Static) else tuple(key for key, _ in members(type))
        return Form(kind, keys, tuple(_result_form(part, classes) for part in parts(type)))
    if isinstance(type, Array) and type.is_list:
        return Form(lambda own: assemble(type, iter(own), classes), (), (None,) * len(leaves(type)))
    if not isinstance(type, Array) or _fields(type) is None:
        return None
    return Form(array_assembler(type), (), (None,) * len(leaves(type)))
