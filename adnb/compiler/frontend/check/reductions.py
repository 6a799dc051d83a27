"""`sum`, `min`, `norm`, `diff` and their kin, over a whole array or some of its axes."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import conversions, elementwise, operators, statics, views
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import array_of, element_of, innermost, lengths, rank
from adnb.language.types import BOOL, Scalar

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use


def reduction(use: Use) -> tree.Expr:
    scope, name = use.scope, use.name
    (array,), settings = use.operands(1, ("axis",), ("keepdims",))
    array = use.numeric_array(array)
    if use.module == "builtins" and (rank(array.type) > 1 or settings):
        raise scope.mistake(use.node, f"Python's `{name}` runs over the rows")
    element = element_of(array.type)
    if name in ("any", "all"):
        element = BOOL
    elif element == BOOL and name in ("min", "max"):
        name = "all" if name == "min" else "any"
    elif name == "mean":
        element = floats_for(scope, element)
    elif name in ("sum", "prod"):
        element = _totals_for(scope, element)
    return _reduced(use, name, elementwise.as_elements(scope, array, element), settings)


def total(scope: Scope, node: ast.AST, vector: tree.Expr) -> tree.Expr:
    element = _totals_for(scope, element_of(vector.type))
    return _over(node, "sum", elementwise.as_elements(scope, vector, element), [0])


def floats_for(scope: Scope, element: Scalar) -> Scalar:
    return element if element.kind == "float" else scope.float


def _totals_for(scope: Scope, element: Scalar) -> Scalar:
    return element if element.kind == "float" or element.bits > scope.int.bits else scope.int


def _over(node: ast.AST, name: str, array: tree.Expr, axes: Sequence[int], keep: bool = False) -> tree.Expr:
    shape = [1 if k in axes else length for k, length in enumerate(lengths(array.type)) if keep or k not in axes]
    return tree.Reduce(array_of(innermost(array.type), shape), node, [array], name, frozenset(axes), keep)


def _axes(use: Use, array: tree.Expr, settings: dict[str, tree.Expr]) -> Sequence[int]:
    return views.axes_named(use, [settings["axis"]], array) if "axis" in settings else range(rank(array.type))


def _reduced(use: Use, name: str, array: tree.Expr, settings: dict[str, tree.Expr]) -> tree.Expr:
    keep = bool(use.setting(settings.get("keepdims"), "keepdims"))
    return _over(use.node, name, array, _axes(use, array, settings), keep)


def _norm(use: Use) -> tree.Expr:
    scope, node = use.scope, use.node
    (array,), settings = use.operands(1, ("ord", "axis", "keepdims"))
    array = use.numeric_array(array)
    element = floats_for(scope, element_of(array.type))
    array = elementwise.as_elements(scope, array, element)
    order = _order(use, settings.get("ord"), len(_axes(use, array, settings)))
    if order != 2:
        sizes = use.each_element([array], lambda x: operators.primitive(scope, node, "abs", [x], element))
        return _reduced(use, "sum" if order == 1 else "peak", sizes, settings)
    return _reduced(use, "norm", array, settings)


def _order(use: Use, value: tree.Expr | None, axes: int) -> float:
    if value is None or (statics.python(value) == "fro" and axes == 2):
        return 2
    if axes != 1 or not (isinstance(value, tree.Literal) and value.value in (1, 2, math.inf)):
        message = f'{use.spelled} takes an `ord` of 1, 2 or `inf` for vectors, and "fro" for matrices'
        raise use.scope.mistake(value.node, message, "write the norm with `sum`, `max` and `abs`")
    return value.value


def _diff(use: Use) -> tree.Expr:
    scope, node = use.scope, use.node
    (array,), settings = use.operands(1, keywords=("axis",))
    array = use.numeric_array(array)
    *others, axis = _axes(use, array, settings)
    if others and "axis" in settings:
        raise scope.mistake(settings["axis"].node, f"{use.spelled} works along one axis", "call it once for each")
    first, again = scope.kept(array)
    later = views.window(scope, node, first, axis, {"start": conversions.index(node, 1)})
    earlier = views.window(scope, node, again, axis, {"stop": conversions.index(node, -1)})
    return operators.binary(scope, node, ast.Sub(), later, earlier)


RULES: dict[str, Callable[[Use], tree.Expr]] = {
    **dict.fromkeys(["sum", "mean", "prod", "any", "all"], reduction),
    "norm": _norm,
    "diff": _diff,
}
