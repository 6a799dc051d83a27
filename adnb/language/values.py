"""The type that compiled code gives to an object of Python's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np

from adnb.language.source import Value
from adnb.language.types import (
    BOOL,
    C64,
    C128,
    F32,
    F64,
    I32,
    I64,
    RECORD,
    Array,
    Form,
    Scalar,
    Static,
    Struct,
    Tuple,
    Type,
    complex_of,
    is_complex,
    parts,
    static,
    with_parts,
)

Role = Literal["argument", "exact", "global"]
"""An argument's numbers and lengths vary from call to call. An exact one has its ints, bools and short lengths in its
type. A global has all of its numbers and lengths there."""

SHORT = 32
"""A list or a tuple up to this length may have a type for each item."""
_MOST_DEPTH = 12
_NUMBERS = (bool, int, float, complex, np.bool_, np.number)


class Typer:
    """Types one value. Subclasses add functions and classes, in `other`."""

    def __init__(self, role: Role, precision: int = 64, ints_as_floats: bool = False) -> None:
        self.role, self.ints_as_floats = role, ints_as_floats
        self.float, self.int = Scalar("float", precision), Scalar("int", precision)
        self.arrays: list[Any] = []
        """For a global, the `Value.arrays`."""
        self._open: list[int] = []

    def value(self, value: object) -> Value:
        return Value(self.type(value), tuple(self.arrays))

    def type(self, value: Any) -> Type:
        if value is None or value is ... or isinstance(value, str):
            return static(str.__str__(value) if isinstance(value, str) else value)
        if isinstance(value, _NUMBERS):
            return self._number(value)
        if isinstance(value, np.ndarray) and value.dtype.names and value.ndim:
            return self._records(value)
        if type(value) is np.ndarray:
            return self.array(value) if value.ndim else self._cell(value)
        if isinstance(value, np.dtype) and (element := element_type(value)):
            return Static("dtype", element)
        if id(value) in self._open or len(self._open) > _MOST_DEPTH:
            return opaque("an object that contains itself, or nests too deeply")
        self._open.append(id(value))
        try:
            return self._container(value)
        finally:
            self._open.pop()

    def other(self, value: object) -> Type:
        return opaque(f"an object of type {type(value).__name__}")

    def watch(self, container: Any) -> None:
        """Called for each list, dict and set whose contents went into the type."""

    def held(self, array: Any, dtype: np.dtype[Any]) -> Any:
        """A global array as compiled code reads it."""
        return np.require(array, dtype, ["C", "A"])

    def record(self, members: Mapping[Any, object], form: Form, name: str = "") -> Tuple:
        return Tuple(tuple(map(self.type, members.values())), form, _plain_key(tuple(members)), name)

    def array(self, array: Any, is_list: bool = False) -> Type:
        element = element_type(array.dtype)
        if element is None:
            return opaque(f"an array of {array.dtype}")
        if self.ints_as_floats and self.role == "argument" and array.dtype.kind in "iu":
            element = self.float
        if self.role == "global":
            self.arrays.append(self.held(array, np.dtype(str(element))))
        type: Type = element
        for length in reversed(array.shape):
            known = self.role == "global" or (self.role == "exact" and length <= SHORT)
            type = Array(type, length if known else None, is_list=is_list)
        return type

    def _records(self, array: Any) -> Type:
        """A structured array is an array of structs. Fields that hold no real numbers are left out."""
        names = [name for name in array.dtype.names if isinstance(element_type(array.dtype[name].base), Scalar)]
        if not names:
            return opaque(f"an array of {array.dtype}")
        members = []
        for name in names:
            whole = field = self.array(np.asarray(array[name]))
            for _ in range(array.ndim):
                field = parts(field)[0]
            members.append((name, _sized(field, array.dtype[name].shape)))
        return _around(whole, array.ndim, Struct(RECORD, tuple(members)))

    def _cell(self, array: Any) -> Type:
        """An array without axes is a number, but it can be written to."""
        return self.array(array) if self.role == "global" else self._number(array[()])

    def _number(self, number: Any) -> Type:
        if not isinstance(number, _NUMBERS):
            return self.type(number)
        if isinstance(number, np.float32 | np.complex64):
            return self.array(np.array(number))
        number = number.item() if isinstance(number, np.generic) else number
        if self.role == "global" or (self.role == "exact" and isinstance(number, int)):
            return static(int(number) if isinstance(number, int) and not isinstance(number, bool) else number)
        if isinstance(number, int):
            return BOOL if isinstance(number, bool) else self.float if self.ints_as_floats else self.int
        return self.float if isinstance(number, float) else complex_of(self.float)

    def _container(self, value: Any) -> Type:
        if type(value) in (list, tuple, range):
            return self._sequence(value)
        if type(value) is slice:
            return Tuple(tuple(map(self.type, (value.start, value.stop, value.step))), "slice")
        if isinstance(value, dict) and not hasattr(value, "__missing__") and all(map(is_key, value)):
            self.watch(value)
            return self.record(value, "dict")
        if isinstance(value, set | frozenset) and all(map(is_key, value)):
            self.watch(value)
            keys = _plain_key(tuple(sorted(value, key=repr)))
            return Tuple((Tuple((static(True),) * len(keys), "dict", keys),), "object", ("data",), "/builtins:set")
        return self.other(value)

    def _sequence(self, items: Any) -> Type:
        form: Form = "tuple" if isinstance(items, tuple) else "list"
        if isinstance(items, list):
            self.watch(items)
        by_item = len(items) <= SHORT and (form == "tuple" or self.role == "global")
        if self.role == "exact" and len(items) <= SHORT:
            by_item = by_item or not _all_are(items, float)
        if items and not by_item and _all_are(items, _NUMBERS):
            numbers = np.array(items)
            if numbers.dtype in (np.float64, np.int64) and self.role != "global":
                numbers = np.empty(len(items), str(self.float if numbers.dtype.kind == "f" else self.int))
            return self.array(numbers, is_list=True)
        types = tuple(map(self.type, items))
        if len(types) > SHORT and self.role != "global" and len(set(types)) == 1 and not isinstance(types[0], Static):
            return Array(types[0], None, ragged=isinstance(types[0], Array), is_list=True)
        return Tuple(types, form)


def _sized(type: Type, shape: tuple[int, ...]) -> Type:
    return Array(_sized(parts(type)[0], shape[1:]), shape[0]) if shape else type


def _around(model: Type, rank: int, element: Type) -> Type:
    """An array with the first axes of `model`."""
    return with_parts(model, [_around(parts(model)[0], rank - 1, element)]) if rank else element


def _all_are(items: Iterable[object], kinds: Any) -> bool:
    return all(issubclass(kind, kinds) for kind in set(map(type, items)))


def is_key(key: object) -> bool:
    is_plain = type(key) in (str, int, bool, float) or isinstance(key, np.str_ | np.integer | np.float64)
    return is_plain or (type(key) is tuple and all(map(is_key, key)))


def _plain_key(key: Any) -> Any:
    return tuple(map(_plain_key, key)) if isinstance(key, tuple) else key.item() if isinstance(key, np.generic) else key


def opaque(description: str) -> Static:
    """What compiled code can pass on, but not look at."""
    return Static("opaque", description)


def element_type(dtype: np.dtype[Any]) -> Type | None:
    """Small and unsigned ints are widened, and half-width floats too."""
    match dtype.kind:
        case "b":
            return BOOL
        case "i" | "u":
            return I32 if dtype == np.int32 else I64
        case "f" if dtype.itemsize <= 8:
            return F64 if dtype.itemsize == 8 else F32
        case "c" if dtype.itemsize <= 16:
            return C128 if dtype.itemsize == 16 else C64
    return None


def holds_numbers(type: Type) -> bool:
    """Whether it is a number or an array of them, and so has one of `Value.arrays`."""
    return isinstance(type, Scalar | Array) or is_complex(type)
