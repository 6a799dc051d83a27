"""Queries on types, shared by the checker and the normaliser."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from adnb.language.layout import Buffer, leaves
from adnb.language.types import Array, Callable, Scalar, Struct, Tuple, Type, is_complex, parts, with_parts, within

Lengths = tuple[int | None, ...]
"""A shape, as far as a type fixes it."""


@lru_cache(maxsize=1024)
def leaf_types(type: Type, shared: bool = False) -> tuple[Scalar | Buffer, ...]:
    return tuple(leaf.type for leaf in leaves(type, shared))


@lru_cache(maxsize=1024)
def leaf_span(type: Type, position: int) -> tuple[int, int]:
    """Where the leaves of one part of a struct or tuple start and stop."""
    start = sum(len(leaf_types(part)) for part in parts(type)[:position])
    return start, start + len(leaf_types(parts(type)[position]))


@lru_cache(maxsize=1024)
def owned_leaves(type: Type, member: bool = False) -> tuple[bool, ...]:
    """For each leaf, whether it is a struct's sized array: those are copied with the struct, and others are shared."""
    if isinstance(type, Struct | Tuple):
        return tuple(flag for part in parts(type) for flag in owned_leaves(part, isinstance(type, Struct)))
    return (member and isinstance(type, Array) and type.length is not None,) * len(leaf_types(type))


def fixed_shapes(type: Type, by_reference: bool = False, in_memory: bool = False) -> list[tuple[int, ...]]:
    """For each leaf, the axes that one zeroed value of this type adds to the buffer that holds it."""
    match type:
        case Array(element, length, ragged) if not by_reference:
            return [(length or 0, *shape) for shape in fixed_shapes(element, ragged, in_memory=True)]
        case Struct():
            unsized = [isinstance(part, Array) and part.length is None for part in parts(type)]
            return [shape for pair in zip(parts(type), unsized, strict=True) for shape in fixed_shapes(*pair, True)]
        case Tuple(items):
            return [shape for item in items for shape in fixed_shapes(item, in_memory, in_memory)]
    return [()] * len(leaf_types(type))


def axes(type: Type) -> list[Array]:
    """The array types from `type` inwards that lie in one buffer: they end with the first that is ragged."""
    found: list[Array] = []
    while isinstance(type, Array) and not (found and found[-1].ragged):
        found.append(type)
        type = type.element
    return found


def innermost(type: Type) -> Type:
    """The element type under all of an array's axes."""
    return innermost(type.element) if isinstance(type, Array) else type


def with_innermost(type: Type, element: Type) -> Type:
    return with_parts(type, [with_innermost(type.element, element)]) if isinstance(type, Array) else element


def rank(type: Type) -> int:
    return 1 + rank(type.element) if isinstance(type, Array) else 0


def element_of(type: Type) -> Scalar:
    """The scalar type of an array of numbers."""
    element = innermost(type)
    assert isinstance(element, Scalar)
    return element


def lengths(type: Type) -> Lengths:
    return (type.length, *lengths(type.element)) if isinstance(type, Array) else ()


def array_of(element: Type, shape: Sequence[int | None]) -> Type:
    """The type of an array of this shape. With an empty shape it is `element` itself."""
    return Array(array_of(element, shape[1:]), shape[0]) if shape else element


def shape_text(shape: Sequence[object]) -> str:
    """As Python shows a tuple, with `?` for a length that is not known."""
    return f"({', '.join('?' if length is None else str(length) for length in shape)}{',' * (len(shape) == 1)})"


def is_ragged(type: Type) -> bool:
    return (isinstance(type, Array) and type.ragged) or any(map(is_ragged, parts(type)))


def holds_references(type: Type) -> bool:
    """Whether a copy of this type's memory still shares arrays with the original."""
    if isinstance(type, Struct) and any(isinstance(part, Array) and part.length is None for part in parts(type)):
        return True
    if isinstance(type, Array) and isinstance(type.element, Tuple):
        return any(isinstance(part, Array) for part in within(type.element))
    return (isinstance(type, Array) and type.ragged) or any(map(holds_references, parts(type)))


def outline(type: Type) -> Type:
    """`type` without lengths or raggedness: two types with one outline differ only in what is known of their shapes."""
    if isinstance(type, Array):
        return Array(outline(type.element))
    if isinstance(type, Callable):
        return Callable(tuple(map(outline, type.parameters)), type.result and outline(type.result))
    return with_parts(type, [outline(part) for part in parts(type)])


def is_number(type: Type) -> bool:
    return isinstance(type, Scalar) or is_complex(type)


def is_list(type: Type) -> bool:
    """Whether it is any of the three forms of a list."""
    return type.is_list if isinstance(type, Array) else isinstance(type, Tuple) and type.form in ("list", "growing")


def is_sequence(type: Type) -> bool:
    """Whether it is a list or a tuple."""
    return is_list(type) or (isinstance(type, Tuple) and type.form in ("tuple", "named"))


def has_form(type: Type, *forms: str) -> bool:
    return isinstance(type, Tuple) and type.form in forms


def kind(type: Type) -> str:
    """`float`, `int` or `bool` for a scalar, and otherwise nothing."""
    return type.kind if isinstance(type, Scalar) else ""
