"""The axes of `vmap`, and how they lead from the type of one item to that of a batch and back.

    item                        axes    batch
    float                       0       Array[float]
    Array[float, 3]             -1      Array[Array[float], 3]
    Vec                         0       Array[Vec]
    {"w": float, "b": float}    0       {"w": Array[float], "b": Array[float]}

As in JAX, a tuple, a list, a dict or an object is a container: it stays, and each array in it has the batch axis.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from adnb.language.layout import Buffer, leaves
from adnb.language.recipes import Axes, Recipe, Transform
from adnb.language.types import BOOL, C128, F64, I64, Array, Static, Tuple, Type, parts, with_parts
from adnb.language.types import Callable as CallableType

_CONTAINERS = ("tuple", "list", "dict", "object", "named")
_FUNCTIONS = ("closure", "nested", "transform")
_CONSTANTS: dict[str, Type] = {"bool": BOOL, "int": I64, "float": F64, "complex": C128}


class AxesError(ValueError):
    """The axes do not fit a type. Any advice follows a semicolon."""


class Placement(NamedTuple):
    """Where one leaf of a batch has the batch axis."""

    axis: int | None
    name: str
    lists: int = 0
    """How many lists of unknown length lie around it. The batch holds a reference for each of their items."""
    constant: bool | int | float | None = None
    """Its value, if an item has that in its type and not in a leaf."""


def plain_axes(given: object, option: str) -> Axes:
    """`in_axes` or `out_axes` as the user wrote it, in the form that recipes and pickles hold."""
    if given is None:
        return None
    if isinstance(given, numbers.Integral) and not isinstance(given, bool):
        return int(given)
    if isinstance(given, tuple | list):
        return tuple(plain_axes(each, option) for each in given)
    if isinstance(given, Mapping):
        return ("dict", tuple(given), tuple(plain_axes(each, option) for each in given.values()))
    raise TypeError(f"{option} must be an int, None, or a tuple or a dict of those, not {given!r}")


def written_axes(axes: Axes) -> Any:
    """The inverse of `plain_axes`."""
    match axes:
        case "dict", keys, items:
            return dict(zip(keys, map(written_axes, items), strict=True))
        case tuple():
            return tuple(map(written_axes, axes))
    return axes


def batch_of(type: Type, axes: Axes, name: str) -> tuple[Type, list[Placement]]:
    """The type of a batch of values, and a placement for each of its leaves."""
    found: list[Placement] = []

    def batched(item: Type, axis: int | None, name: str) -> Type:
        if isinstance(item, Static) and item.is_number and axis is not None:
            number = item.python
            for constant in (number.real, number.imag) if item.kind == "complex" else (number,):
                found.append(Placement(_position(axis, 1, name), name, constant=constant))
            return Array(_CONSTANTS[item.kind])
        if axis is None or not leaves(item) or _is_function(item):
            found.extend(Placement(None, leaf.spelled(name)) for leaf in leaves(item))
            return item
        if isinstance(item, Array) and item.is_list:
            if any(isinstance(leaf.type, Buffer) and leaf.type.rank > 1 for leaf in leaves(item)):
                raise AxesError(f"vmap cannot batch the list {name}; make it an array")
            element, inner = batch_of(item.element, axis, f"{name}[...]")
            found.extend(each._replace(lists=each.lists + 1) for each in inner)
            return replace(item, element=element, ragged=isinstance(element, Array))
        if isinstance(item, Tuple):
            raise AxesError(f"vmap cannot batch {name}, which is {item}; return a copy, or make it an array")
        position = _position(axis, _rank(item, axis, name) + 1, name)
        found.extend(Placement(position, leaf.spelled(name)) for leaf in leaves(item))
        return _changed_at(item, position, Array)

    return _each_part(type, axes, name, batched), found


def item_of(type: Type, axes: Axes, name: str) -> Type:
    """The type of one item of a batch. A list of numbers counts as an array."""

    def item(batch: Type, axis: int | None, name: str) -> Type:
        is_data = not isinstance(batch, Static) or batch.is_number
        if axis is None or not is_data or _is_function(batch):
            return batch
        if not isinstance(batch, Array):
            raise AxesError(f"vmap cannot map {name}, which is {batch} and has no axis; give None for it in `in_axes`")
        if batch.is_list and isinstance(batch.element, Array | Tuple):
            _refuse_nested_list(batch, name)
            element = item_of(batch.element, axis, f"{name}[...]")
            return replace(batch, element=element, ragged=isinstance(element, Array))
        return _changed_at(batch, _position(axis, _rank(batch, axis, name), name), lambda array: parts(array)[0])

    _refuse_nested_list(type if axes is not None else Tuple(()), name)
    return _each_part(type, axes, name, item)


def source_type(recipe: Recipe, position: int, type: Type, name: str) -> Type:
    """What the written function is given, if its transform `recipe` is given `type`."""
    while isinstance(recipe, Transform):
        if recipe.kind == "vmap":
            type = item_of(type, recipe.in_axes[position], f"`{name}`")
        recipe = recipe.of
    return type


def argument_type(recipe: Recipe, position: int, type: Type) -> Type:
    """The inverse of `source_type`."""
    if not isinstance(recipe, Transform):
        return type
    type = argument_type(recipe.of, position, type)
    return batch_of(type, recipe.in_axes[position], "")[0] if recipe.kind == "vmap" else type


def is_mapped(recipe: Recipe, position: int) -> bool:
    if not isinstance(recipe, Transform):
        return False
    return any(each is not None for each in recipe.in_axes[position : position + 1]) or is_mapped(recipe.of, position)


def leaving_out(recipe: Any, positions: Sequence[int]) -> Any:
    """The recipe for a call that leaves these parameters to their defaults, which no `vmap` maps."""
    if not isinstance(recipe, Transform):
        return recipe
    axes = tuple(None if k in positions else each for k, each in enumerate(recipe.in_axes))
    return replace(recipe, of=leaving_out(recipe.of, positions), in_axes=axes)


def _each_part(type: Type, axes: Axes, name: str, change: Callable[[Type, int | None, str], Type]) -> Type:
    """Follows `axes` down through the containers, and changes what they hold."""
    if not (isinstance(type, Tuple) and type.form in _CONTAINERS):
        if isinstance(axes, tuple):
            raise AxesError(f"the axes {written_axes(axes)} do not fit {name}, which is {type}; give an int or None")
        return change(type, axes, name)
    keys, given = type.keys or range(len(type.items)), written_axes(axes)
    if not isinstance(axes, tuple):
        inner = [axes] * len(keys)
    elif isinstance(given, dict) and type.keys and set(given) == set(keys):
        inner = [axes[2][axes[1].index(key)] for key in keys]
    elif isinstance(given, tuple) and type.form != "dict" and len(given) == len(keys):
        inner = list(axes)
    else:
        raise AxesError(f"the axes {given} do not fit {name}, which is {type}; give one entry for each of its parts")
    steps = [f".{key}" if type.form in ("object", "named") else f"[{key!r}]" for key in keys]
    names = [f"{name[:-1]}{step}`" if name.endswith("`") else name + step for step in steps]
    return with_parts(type, [_each_part(*each, change) for each in zip(type.items, inner, names, strict=True)])


def _refuse_nested_list(type: Type, name: str) -> None:
    """Its inner lists would be mapped, as a container's arrays are, where a reader expects its rows to be."""
    is_list = type.form == "list" if isinstance(type, Tuple) else isinstance(type, Array) and type.is_list
    if is_list and any(isinstance(x, Array) and x.is_list and not parts(x.element) for x in parts(type)):
        raise AxesError(f"vmap cannot tell which axis of {name} is meant, as it is a list of lists; pass an array")
    for part in parts(type) if isinstance(type, Tuple) and type.form == "tuple" else ():
        _refuse_nested_list(part, name)


def _is_function(type: Type) -> bool:
    return isinstance(type, CallableType) or (isinstance(type, Tuple) and type.form in _FUNCTIONS)


def _rank(type: Type, axis: int, name: str) -> int:
    if not isinstance(type, Array):
        return 0
    if type.ragged and axis:
        raise AxesError(f"the rows of {name} may differ in length, so its batch axis has to be 0")
    return 1 + _rank(type.element, axis, name)


def _position(axis: int, rank: int, name: str) -> int:
    if not -rank <= axis < rank:
        raise AxesError(f"vmap cannot use axis {axis} of {name}, which has {rank} {'axes' if rank > 1 else 'axis'}")
    return axis % rank


def _changed_at(type: Type, depth: int, change: Callable[[Type], Type]) -> Type:
    return with_parts(type, [_changed_at(parts(type)[0], depth - 1, change)]) if depth else change(type)
