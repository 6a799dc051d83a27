"""Puts leaves together into Python values."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import partial
from itertools import islice
from types import SimpleNamespace
from typing import Any

import numpy as np

from adnb.language import types
from adnb.language.layout import Buffer, leaves, members
from adnb.language.sparse import is_sparse
from adnb.language.types import Array, Scalar, Static, Struct, Tuple, Type, is_complex
from adnb.runtime._native import adopt
from adnb.runtime.argument_buffers import ArgumentBuffer
from adnb.runtime.shapes import OBJECT, AnyArray, Number, axes, dtype_of
from adnb.runtime.sparse_matrices import make_sparse
from adnb.runtime.structs import struct_class

Classes = Callable[[str], Any]
"""The Python class that a name stands for, or None."""

_CONTAINERS: dict[str, Callable[[Any], Any]] = {
    "/core:Table": lambda own: dict(zip(own.stored_keys, own.stored_values, strict=True)),
    "/builtins:set": lambda own: set(own.data),
    "/collections:Counter": lambda own: Counter(own.data),
    "/collections:defaultdict": lambda own: own.data,
    "/collections:deque": lambda own: deque(own.data, own.maxlen),
}
"""Python's containers, from the attributes of the library's classes that stand for them."""


def assemble(type: Type, parts: Iterator[Any], classes: Classes | None = None) -> Any:
    """Takes the leaves of one value from `parts`. A leaf of references is an array whose objects are leaves."""
    match type:
        case Struct() | Tuple() | Static():
            return maker(type, classes)(tuple(assemble(part, parts, classes) for part in types.parts(type)))
        case Array(element, is_list=True):
            own = list(islice(parts, len(leaves(type))))
            if isinstance(element, Scalar):
                return own[0].tolist()
            return [assemble(element, (_item(leaf, k) for leaf in own), classes) for k in range(len(own[0]))]
        case Array() if not isinstance(axes(type)[1], Scalar):
            return array_assembler(type)(list(islice(parts, len(leaves(type)))))
    return next(parts)


def _item(leaf: Any, position: int) -> Any:
    return item.item() if isinstance(item := leaf[position], np.generic) else item


def maker(type: Struct | Tuple | Static, classes: Classes | None) -> Callable[[tuple[Any, ...]], Any]:
    """What makes a value from its parts. A function or an opaque object comes back as None."""
    if isinstance(type, Static):
        value = type.python if type.is_data else np.dtype(str(type.value)) if type.kind == "dtype" else None
        return lambda _: value
    if isinstance(type, Struct):
        make = complex if is_complex(type) else struct_class(type)
        return lambda items: make(*items)
    if type.name in _CONTAINERS:
        return lambda items: _CONTAINERS[type.name](SimpleNamespace(**dict(zip(type.keys, items, strict=True))))
    if is_sparse(type):
        return partial(make_sparse, type)
    cls: Any = (classes(type.name) if classes and type.form in ("object", "named") else None) or SimpleNamespace
    match type.form:
        case "tuple" | "list":
            return tuple if type.form == "tuple" else lambda items: list(items)
        case "dict":
            return lambda items: dict(zip(type.keys, items, strict=True))
        case "cell":
            return lambda items: _item(items[0], 0)
        case "slice":
            return lambda items: slice(*items)
        case "named" if cls is not SimpleNamespace:
            return partial(tuple.__new__, cls)
        case "object" if issubclass(cls, Enum):
            return lambda items: cls[items[0]]
        case "object" | "named":
            return partial(_instance, cls, type.keys)
    return lambda _: None


def _instance(cls: Any, keys: Sequence[str], items: Sequence[Any]) -> Any:
    """Runs no `__init__`, since a gradient need not be a value that it would accept."""
    instance = cls.__new__(cls)
    for key, item in zip(keys, items, strict=True):
        object.__setattr__(instance, key, item)
    return instance


def array_assembler(type: Array) -> Callable[[Sequence[Any]], Any]:
    """A function that builds an array of structs, or of ragged rows, from its leaves. Its dtype is precomputed."""
    lengths, element = axes(type)
    ragged = isinstance(element, Array)
    dtype: np.dtype[Any] = OBJECT if ragged else dtype_of(element)
    flat = dtype.names if dtype.names and all(dtype[name].kind in "fib" for name in dtype.names) else ()

    def make(own: Sequence[Any]) -> Any:
        if dtype.kind == "c":
            numbers = np.empty(own[0].shape, dtype)
            numbers.real, numbers.imag = own
            return numbers
        array: Any = np.zeros(own[0].shape[: len(lengths)] if own else [length or 0 for length in lengths], dtype)
        for name, leaf in zip(flat, own, strict=False):
            array[name] = leaf
        if not flat:
            _fill(array, element, iter(own))
        return array.tolist() if ragged else array

    return make


def _fill(target: AnyArray, type: Type, parts: Iterator[Any]) -> None:
    if target.dtype == OBJECT:
        own = list(islice(parts, len(leaves(type))))
        for index in np.ndindex(target.shape):
            target[index] = assemble(type, (part[index] for part in own))
    elif is_complex(type):
        target.real, target.imag = next(parts), next(parts)
    elif isinstance(type, Struct | Tuple):
        for key, member in members(type):
            _fill(target[str(key)], member, parts)
    elif isinstance(type, Array):
        _fill(target, type.element, parts)
    else:
        target[...] = next(parts)


def _objects(items: Iterable[Any], shape: tuple[int, ...]) -> AnyArray:
    return np.fromiter(items, OBJECT).reshape(shape)


def dereferenced(leaf: Any, type: Scalar | Buffer) -> Any:
    """A leaf that C gave, with each reference in it replaced by the array that it refers to."""
    if isinstance(type, Scalar) or isinstance(type.element, Scalar):
        return leaf
    inner = type.element
    return _objects((referred_to(words, inner) for words in leaf.reshape(-1).tolist()), leaf.shape)


def referred_to(words: bytes, buffer: Buffer) -> Any:
    return dereferenced(adopt(words, dtype_of(buffer.element), True), buffer)


def zero_like(leaf: ArgumentBuffer | Number, type: Scalar | Buffer) -> Any:
    """A leaf of zeros, in the shape of one of an argument's."""
    if isinstance(type, Scalar):
        return dtype_of(type).type().item()
    assert isinstance(leaf, ArgumentBuffer)
    if isinstance(type.element, Scalar):
        return np.zeros(leaf.array.shape, dtype_of(type.element))
    return _objects((zero_like(link.arg_buffer, type.element) for link in leaf.array.flat), leaf.array.shape)
