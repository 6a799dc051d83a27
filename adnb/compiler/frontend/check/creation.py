"""The built-ins that make new arrays: `zeros`, `full`, `arange` and their kin."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    attributes,
    builtins,
    calls,
    comparisons,
    conversions,
    dtypes,
    elementwise,
    expressions,
    iteration,
    lists,
    operators,
    type_syntax,
)
from adnb.compiler.frontend.check.context import each
from adnb.compiler.frontend.shapes import array_of, innermost, is_list, is_number, is_ragged, with_innermost
from adnb.language.types import I64, Array, Scalar, Static, Struct, Tuple, Type, is_complex, static

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use

_POINTS = 50


def _sizes(lengths: list[tree.Expr]) -> list[tree.Expr]:
    return [tree.Intrinsic(I64, length.node, [length], "size") for length in lengths]


def _filled(use: Use) -> tree.Expr:
    """`empty` is zeroed too, so that no result depends on what memory held before."""
    scope, name = use.scope, {"empty": "zeros", "identity": "eye"}.get(use.name, use.name)
    nodes = use.arguments(1, 2 if name == "eye" else type_syntax.MAX_AXES, ("dtype",))
    typed = len(nodes) == 2 and use.name != "eye" and isinstance(nodes[1].type, Static)
    given = builtins.shape_given(use, nodes[:1] if typed else nodes, 0 if name == "eye" else type_syntax.MAX_AXES)
    element = use.dtype(nodes[1:] * typed) or scope.float
    if not given:
        raise scope.mistake(use.node, "an array has at least one axis", "use a number")
    if isinstance(element, Struct) and name != "zeros":
        raise scope.mistake(use.node, f"{use.spelled} cannot make structs", "start from `zeros`")
    return tree.Intrinsic(
        array_of(element, [None] * (2 if name == "eye" else len(given))), use.node, _sizes(given), name
    )


def _zeros_like(use: Use, model: tree.Expr, element: Type | None) -> tree.Expr:
    model = use.array(model)
    if element and is_ragged(model.type):
        raise use.scope.mistake(use.node, f"{use.spelled} of rows that differ in length takes no `dtype`")
    return tree.Intrinsic(with_innermost(model.type, element or innermost(model.type)), use.node, [model], "zeros_like")


def _all_set_to(use: Use, array: tree.Expr, value: tree.Expr) -> tree.Expr:
    def rule(old: tree.Expr, new: tree.Expr) -> tree.Expr:
        return conversions.convert(use.scope, new, old.type, "an element of this array", truncates=True)

    return use.each_element([array, value], rule)


def _like(use: Use) -> tree.Expr:
    count = 2 if use.name == "full_like" else 1
    nodes = use.arguments(count, count + 1, ("dtype",))
    zeros = _zeros_like(use, nodes[0], use.dtype(nodes[count:]))
    if use.name == "full_like":
        return _all_set_to(use, zeros, expressions.as_number(use.scope, nodes[1], use.role))
    return _all_set_to(use, zeros, conversions.literal(use.scope, use.node, 1)) if use.name == "ones_like" else zeros


def _full(use: Use) -> tree.Expr:
    shape, node, *rest = use.arguments(2, 3, ("dtype",))
    sizes = _sizes(builtins.shape_given(use, [shape], type_syntax.MAX_AXES))
    value = expressions.as_number(use.scope, node, use.role)
    if not sizes:
        raise use.scope.mistake(use.node, "an array has at least one axis", "use a number")
    type = array_of(use.dtype(rest) or value.type, [None] * len(sizes))
    return _all_set_to(use, tree.Intrinsic(type, use.node, sizes, "zeros"), value)


def _positions(use: Use, count: tree.Expr) -> tree.Expr:
    return tree.Intrinsic(Array(I64), use.node, [count], "positions")


def _as_asked(use: Use, array: tree.Expr) -> tree.Expr:
    element = use.dtype() or innermost(array.type)
    if not isinstance(element, Scalar):
        raise use.scope.mistake(use.node, f"{use.spelled} cannot make structs", "start from `zeros`")
    return elementwise.as_elements(use.scope, array, element)


def _arange(use: Use) -> tree.Expr:
    numbers = iteration.counting(use, use.arguments(1, 3, ("dtype",)))
    use.before += numbers.before
    return _as_asked(use, use.each_element([_positions(use, numbers.total)], numbers.item))


def _linspace(use: Use) -> tree.Expr:
    scope, node = use.scope, use.node
    ends, settings = use.operands(2, ("num", "endpoint"), ("dtype",))
    closed = use.setting(settings.get("endpoint"), "endpoint", 1)
    count = conversions.index(node, _POINTS)
    first, again = scope.kept(builtins.shape_given(use, [settings["num"]], 0)[0] if "num" in settings else count)

    def rule(start: tree.Expr, stop: tree.Expr, k: tree.Expr) -> tree.Expr:
        def combined(x: tree.Expr, op: ast.operator, y: tree.Expr) -> tree.Expr:
            return operators.binary(scope, node, op, x, y)

        start, stop = conversions.exactly(scope, [start, stop], scope.float)
        fewer = combined(again, ast.Sub(), conversions.index(node, int(bool(closed))))
        steps = operators.primitive(scope, node, "max", [fewer, conversions.index(node, 1)], I64)
        step = combined(combined(stop, ast.Sub(), start), ast.Div(), steps)
        point = combined(combined(k, ast.Mult(), step), ast.Add(), start)
        # The last point is the end itself, whatever the rounding of the step.
        last = comparisons.compare(scope, node, ast.Eq(), k, steps)
        return tree.Primitive(scope.float, node, [last, stop, point], "select")

    ends = each(lambda end: expressions.as_number(scope, end, use.role), ends)
    return _as_asked(use, use.each_element([*ends, _positions(use, *_sizes([first]))], rule))


def _array(use: Use) -> tree.Expr:
    """A number counts as an array without axes. A list is copied, even by `asarray`."""
    scope, (given, *rest) = use.scope, use.arguments(1, 2, ("dtype",))
    if not scope.context.is_library:
        given = calls.special(scope, use.node, "__array__", given) or given
    value, element = lists.as_array(scope, given), use.dtype(rest)
    if not (isinstance(value.type, Array) or is_number(value.type)):
        raise conversions.mismatch(scope, value, Array(scope.float), use.role)
    if isinstance(value, tree.Pack) and element:
        value = conversions.repacked(scope, value, element, "an element of this array")
    if element and innermost(value.type) != element:
        if is_number(element) and is_number(innermost(value.type)):
            return _converted(use, value, element)
        raise conversions.mismatch(scope, value, with_innermost(value.type, element), "the array asked for")
    if isinstance(value, tree.Pack):
        return replace(value, node=use.node, weak=value.weak and not element)
    is_new = isinstance(given.type, Tuple) or (
        isinstance(given.type, Array) and given.type.is_list and given.type.ragged
    )
    if is_number(value.type) or is_new or (use.name == "asarray" and not is_list(given.type)):
        return value
    return builtins.copied(scope, use.node, value)


def _astype(use: Use) -> tree.Expr:
    array, given = use.arguments(2, keywords=("copy",))
    element = dtypes.named(use.scope, given)
    if not (element and is_number(element)):
        raise use.scope.mistake(given.node, f"{use.spelled} takes a number type, such as `float` or `int32`")
    if name := dtypes.narrow_int(given.type):
        return calls.library(use.scope, use.node, "core.wrapped_to", array, tree.Known(static(name), use.node))
    copies = use.setting(use.keyword("copy"), "copy", True)
    return _converted(use, array, element) if copies or innermost(array.type) != element else array


def _converted(use: Use, array: tree.Expr, element: Type) -> tree.Expr:
    """A new array."""
    scope, old = use.scope, innermost(array.type)
    if isinstance(element, Scalar):
        return elementwise.cast(
            scope, use.node, attributes.member(scope, use.node, array, "real") if is_complex(old) else array, element
        )
    if is_number(array.type):
        return conversions.as_number_of(scope, array, element)
    array = builtins.copied(scope, use.node, array) if old == element else array
    return conversions.widen(scope, array, with_innermost(array.type, element))


RULES: dict[str, Callable[[Use], tree.Expr]] = {
    **dict.fromkeys(["zeros", "empty", "ones", "eye", "identity"], _filled),
    **dict.fromkeys(["zeros_like", "empty_like", "ones_like", "full_like"], _like),
    **dict.fromkeys(["array", "asarray"], _array),
    "astype": _astype,
    "full": _full,
    "arange": _arange,
    "linspace": _linspace,
}
