"""The built-ins that make new arrays: `zeros`, `full`, `arange` and their kin."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    builtins,
    conversions,
    elementwise,
    expressions,
    iteration,
    operators,
    type_syntax,
)
from adnb.compiler.frontend.check.context import each
from adnb.compiler.frontend.shapes import array_of, innermost, is_ragged, with_innermost
from adnb.language.types import I64, Array, Scalar, Struct, Type

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use

_POINTS = 50


def _sizes(lengths: list[tree.Expr]) -> list[tree.Expr]:
    return [tree.Intrinsic(I64, length.node, [length], "size") for length in lengths]


def _filled(use: Use) -> tree.Expr:
    """`empty` is zeroed too, so that no result depends on what memory held before."""
    scope, name = use.scope, {"empty": "zeros", "identity": "eye"}.get(use.name, use.name)
    nodes = use.arguments(1, 2 if name == "eye" else type_syntax.MAX_AXES, ("dtype",))
    typed = len(nodes) == 2 and use.name != "eye" and use.names_type(nodes[1])
    given = builtins.shape_given(scope, nodes[:1] if typed else nodes, 0 if name == "eye" else type_syntax.MAX_AXES)
    element = use.dtype(nodes[1:] * typed) or scope.float
    if isinstance(element, Struct) and name != "zeros":
        raise scope.mistake(use.node, f"{use.spelled} cannot make structs", "start from `zeros`")
    return tree.Intrinsic(
        array_of(element, [None] * (2 if name == "eye" else len(given))), use.node, _sizes(given), name
    )


def _zeros_like(use: Use, node: ast.expr, element: Type | None) -> tree.Expr:
    model = use.array(expressions.expression(use.scope, node))
    if element and is_ragged(model.type):
        raise use.scope.mistake(use.node, f"{use.spelled} of rows that differ in length takes no `dtype`")
    return tree.Intrinsic(with_innermost(model.type, element or innermost(model.type)), use.node, [model], "zeros_like")


def _all_set_to(use: Use, array: tree.Expr, value: tree.Expr) -> tree.Expr:
    def rule(old: tree.Expr, new: tree.Expr) -> tree.Expr:
        return conversions.convert(use.scope, new, old.type, "an element of this array")

    return use.each_element([array, value], rule)


def _like(use: Use) -> tree.Expr:
    count = 2 if use.name == "full_like" else 1
    nodes = use.arguments(count, count + 1, ("dtype",))
    zeros = _zeros_like(use, nodes[0], use.dtype(nodes[count:]))
    if use.name == "full_like":
        return _all_set_to(use, zeros, expressions.number(use.scope, nodes[1], use.role))
    return _all_set_to(use, zeros, conversions.literal(use.scope, use.node, 1)) if use.name == "ones_like" else zeros


def _full(use: Use) -> tree.Expr:
    shape, node, *rest = use.arguments(2, 3, ("dtype",))
    sizes = _sizes(builtins.shape_given(use.scope, [shape], type_syntax.MAX_AXES))
    value = expressions.number(use.scope, node, use.role)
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
    advice = "for floats, write `start + step * np.arange(count)`, or use `np.linspace`"
    total, item, *_ = iteration.counting(use, use.arguments(1, 3, ("dtype",)), advice)
    return _as_asked(use, use.each_element([_positions(use, total)], item))


def _linspace(use: Use) -> tree.Expr:
    scope, node = use.scope, use.node
    ends, settings = use.operands(2, ("num", "endpoint"), ("dtype",))
    closed = use.setting(settings.get("endpoint"), "endpoint", 1)
    count = conversions.index(node, _POINTS)
    first, again = scope.kept(builtins.shape_given(scope, [settings["num"]], 0)[0] if "num" in settings else count)

    def rule(start: tree.Expr, stop: tree.Expr, k: tree.Expr) -> tree.Expr:
        def combined(x: tree.Expr, op: ast.operator, y: tree.Expr) -> tree.Expr:
            return operators.binary(scope, node, op, x, y)

        start, stop = conversions.exactly(scope, [start, stop], scope.float)
        fewer = combined(again, ast.Sub(), conversions.index(node, int(bool(closed))))
        steps = operators.primitive(scope, node, "max", [fewer, conversions.index(node, 1)], I64)
        step = combined(combined(stop, ast.Sub(), start), ast.Div(), steps)
        point = combined(combined(k, ast.Mult(), step), ast.Add(), start)
        # The last point is the end itself, whatever the rounding of the step.
        last = operators.compare(scope, node, ast.Eq(), k, steps)
        return tree.Primitive(scope.float, node, [last, stop, point], "select")

    ends = each(lambda end: expressions.as_number(scope, end, use.role), ends)
    return _as_asked(use, use.each_element([*ends, _positions(use, *_sizes([first]))], rule))


def _array(use: Use) -> tree.Expr:
    node, *rest = use.arguments(1, 2, ("dtype",))
    value, element = use.array(expressions.expression(use.scope, node)), use.dtype(rest)
    if isinstance(value, tree.Pack) and element:
        value = conversions.repacked(use.scope, value, element, "an element of this array")
        value.weak = False
    if element and innermost(value.type) != element:
        if isinstance(element, Scalar):
            return elementwise.cast(use.scope, use.node, value, element)
        raise conversions.mismatch(use.scope, value, with_innermost(value.type, element), "the array asked for")
    if isinstance(value, tree.Pack):
        return replace(value, node=use.node)
    # In Python `asarray` copies a list, so it has to copy a local that was assigned one.
    source = conversions.holder(use.scope, value)
    shares = use.name == "asarray" and not (source and source.is_plain_list)
    return value if shares else builtins.copied(use.scope, use.node, value)


RULES: dict[str, Callable[[Use], tree.Expr]] = {
    **dict.fromkeys(["zeros", "empty", "ones", "eye", "identity"], _filled),
    **dict.fromkeys(["zeros_like", "empty_like", "ones_like", "full_like"], _like),
    **dict.fromkeys(["array", "asarray"], _array),
    "full": _full,
    "arange": _arange,
    "linspace": _linspace,
}
