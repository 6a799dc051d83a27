"""The type that holds the values of two types, which is what a local has where paths meet."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from adnb.compiler.frontend.check import conversions, statics
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, is_list, is_number, is_sequence, leaf_types
from adnb.language.types import (
    BOOL,
    I64,
    Array,
    Scalar,
    Static,
    Struct,
    Tuple,
    Type,
    complex_of,
    is_complex,
    make_ragged,
    parts,
    static,
    with_parts,
)

Typed = tuple[Type, bool]
"""A type, and whether it is weak."""
TABLE = "/core:Table"
"""The class of a dict whose keys are not known at compile time."""


def join(scope: Scope, first: Typed, second: Typed) -> Typed | None:
    (x, x_weak), (y, y_weak) = first, second
    if x == y:
        return x, x_weak and y_weak
    if isinstance(x, Static) or isinstance(y, Static):
        (x, x_weak), (y, y_weak) = first, second = _as_number(scope, first), _as_number(scope, second)
    if is_number(x) and is_number(y):
        (part, weak) = max(map(_real_part, (first, second)), key=lambda each: conversions.order(*each))
        if is_complex(x) or is_complex(y):
            return complex_of(part if part.kind == "float" else scope.float), False
        return part, weak and part.kind == "float"
    found = _containers(scope, x, y)
    return (found, False) if found else None


def join_all(scope: Scope, types: Iterable[Type]) -> Type | None:
    result: Typed | None = None
    for type in types:
        result = join(scope, result, (type, False)) if result else (type, False)
        if result is None:
            break
    return result and result[0]


def growing(storage: Array) -> Tuple:
    return Tuple((replace(storage, length=None), I64), "growing")


def list_of(scope: Scope, types: Iterable[Type], length: int | None) -> Array | None:
    """The type of a list in memory whose items have these types, if there is one."""
    element = join_all(scope, (_as_element(scope, type) for type in types))
    if element is None or not leaf_types(element):
        return None
    return Array(element, length, ragged=isinstance(element, Array), is_list=True)


def settled(type: Type) -> Type:
    """`type` with each growing list as a plain one."""
    return settled(parts(type)[0]) if has_form(type, "growing") else with_parts(type, list(map(settled, parts(type))))


def _as_element(scope: Scope, type: Type) -> Type:
    if isinstance(type, Tuple) and type.form == "list":
        type = list_of(scope, type.items, len(type.items)) or type
    return statics.varying(scope, settled(type))


def _as_number(scope: Scope, typed: Typed) -> Typed:
    type = statics.varying(scope, typed[0]) if isinstance(typed[0], Static) else typed[0]
    return typed if type == typed[0] else (type, typed[0].kind != "int")  # type: ignore[union-attr]


def _real_part(typed: Typed) -> tuple[Scalar, bool]:
    part = parts(typed[0])[0] if is_complex(typed[0]) else typed[0]
    assert isinstance(part, Scalar)
    return part, typed[1]


def _containers(scope: Scope, x: Type, y: Type) -> Type | None:
    if isinstance(x, Array) and isinstance(y, Array):
        return _arrays(scope, x, y)
    if has_form(x, "cell") or has_form(y, "cell"):
        return None
    for table, other in (x, y), (y, x):
        if isinstance(table, Tuple) and table.name == TABLE and isinstance(other, Tuple) and other.form == "dict":
            keys = [_type_of_key(key) for key in other.keys]
            lists = Tuple(tuple(keys), "list"), Tuple(other.items, "list")
            return _containers(scope, table, replace(table, items=(*lists, *table.items[2:])))
    if isinstance(x, Tuple) and isinstance(y, Tuple) and _are_alike(x, y):
        items = [join_all(scope, pair) for pair in zip(x.items, y.items, strict=True)]
        if all(items):
            return replace(x, items=tuple(item for item in items if item))
    if is_list(x) and is_list(y):
        return _lists(scope, x, y)
    for array, other in (x, y), (y, x):
        if isinstance(array, Array) and isinstance(other, Tuple) and is_sequence(other) and other.form != "growing":
            like = list_of(scope, other.items, len(other.items))
            return like and _arrays(scope, array, replace(like, ragged=array.ragged and like.ragged))
    return make_ragged(x) if isinstance(x, Struct) and make_ragged(x) == make_ragged(y) else None


def _type_of_key(key: object) -> Type:
    return Tuple(tuple(map(_type_of_key, key))) if isinstance(key, tuple) else static(key)


def _are_alike(x: Tuple, y: Tuple) -> bool:
    """A tuple and a list of one length are, as when a state starts as one and each step returns the other."""
    same_form = x.form == y.form or {x.form, y.form} == {"tuple", "list"}
    return same_form and (x.keys, x.name, len(x.items)) == (y.keys, y.name, len(y.items))


def _arrays(scope: Scope, x: Array, y: Array) -> Array | None:
    element = join_all(scope, [x.element, y.element])
    # A mask that became ints would index otherwise.
    if element is None or (x.element != y.element and BOOL in (x.element, y.element) and not (x.is_list and y.is_list)):
        return None
    return Array(element, x.length if x.length == y.length else None, x.ragged or y.ragged, x.is_list and y.is_list)


def _lists(scope: Scope, x: Type, y: Type) -> Type | None:
    arrays: list[Array | None] = []
    for each in x, y:
        if isinstance(each, Tuple) and each.form == "list":
            arrays += [list_of(scope, each.items, len(each.items))] if each.items else []
        else:
            arrays.append(found if isinstance(found := settled(each), Array) else None)
    storage = join_all(scope, filter(None, arrays)) if all(arrays) else None
    if not isinstance(storage, Array):
        return None
    has_fixed_length = len(arrays) == 2 and storage.length is not None
    return (
        storage if has_fixed_length and not has_form(x, "growing") and not has_form(y, "growing") else growing(storage)
    )
