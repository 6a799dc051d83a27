"""The built-in functions. Each has a rule, in one table, that checks a call and gives its tree."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from functools import cache, partial, reduce

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    access,
    calls,
    conversions,
    creation,
    elementwise,
    expressions,
    library,
    linear_algebra,
    operators,
    reductions,
    type_syntax,
    views,
)
from adnb.compiler.frontend.check.context import each, spell
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.check.use import MANY, Use, is_none
from adnb.compiler.frontend.shapes import kind
from adnb.language.types import BOOL, I64, Array, Scalar, Tuple, dual


def call(
    scope: Scope, node: ast.Call, name: str, truncating: bool = False, receiver: tree.Expr | None = None
) -> tree.Expr:
    if name in STATEMENTS:
        raise scope.mistake(node, f"`{name}` has no result to use", "call it on a line of its own")
    if name in library.QUALIFIED_NUMBERS and (name in library.NUMBERS or not isinstance(node.func, ast.Name)):
        raise scope.mistake(node, f"`{spell(node.func)}` is a number, which cannot be called", "drop the parentheses")
    if name not in _rules():
        raise expressions.unknown(scope, node.func, name, called=True)
    return _rules()[name](Use(scope, node, name, truncating, receiver))


@cache
def names() -> frozenset[str]:
    return frozenset([*_rules(), *STATEMENTS])


def shape_given(scope: Scope, nodes: list[ast.expr], most: int) -> list[tree.Expr]:
    """Lengths as int64, from `(n, m)` or from `n, m`."""
    values = each(lambda x: expressions.expression(scope, x), nodes)
    match values:
        case [tree.Expr(Tuple(items))] if len(items) <= most:
            values = conversions.items(scope, values[0])
        case [tree.Expr(Array(Scalar(), int(count)))] if 0 < count <= most:
            values = conversions.items(scope, values[0])
    return conversions.exactly(scope, [expressions.whole_number(scope, value, "a length") for value in values], I64)


def copied(scope: Scope, node: ast.AST, array: tree.Expr) -> tree.Expr:
    scope.sharing.store(array)
    return tree.Intrinsic(array.type, node, [array], "copy")


def _as_floats(use: Use, values: list[tree.Expr]) -> tuple[Scalar, bool]:
    type, weak = conversions.promotion(values)
    return (type, weak) if type.kind == "float" else (use.scope.float, True)


def _maths(use: Use, name: str, values: list[tree.Expr]) -> tree.Expr:
    type, weak = _as_floats(use, values)
    # Python's library may round differently from the one that runs the program, so only constants use it.
    if use.scope.constant and (folded := operators.fold(use.scope, use.node, getattr(math, name), values, type, weak)):
        return folded
    return operators.primitive(use.scope, use.node, name, values, type, weak)


def _of_numbers(use: Use) -> tree.Expr:
    values = use.values(2 if use.name in ("atan2", "hypot") else 1)
    return use.each_element(values, lambda *numbers: _maths(use, use.name, list(numbers)))


def _log(use: Use) -> tree.Expr:
    def rule(*numbers: tree.Expr) -> tree.Expr:
        logarithms = [_maths(use, "log", [number]) for number in numbers]
        return reduce(lambda x, y: operators.binary(use.scope, use.node, ast.Div(), x, y), logarithms)

    return use.each_element(use.values(1, 2 if use.module != "numpy" else 1), rule)


def _rounding(use: Use) -> tree.Expr:
    def rule(number: tree.Expr) -> tree.Expr:
        if kind(number.type) == "int":
            return number
        rounded = _maths(use, use.name, [number])
        return _checked_int(use, rounded, use.scope.int) if use.module == "math" else rounded

    return use.each_element(use.values(1), rule)


def _abs(use: Use) -> tree.Expr:
    scope, (value,) = use.scope, use.values(1, truncating=use.truncating and use.name == "abs")
    if callee := calls.method(scope, value, "__abs__"):
        return calls.invoke(scope, use.node, callee, [value], [])

    def rule(number: tree.Expr) -> tree.Expr:
        type, weak = _as_floats(use, [number]) if use.name == "fabs" else conversions.promotion([number])
        type = scope.int if type == BOOL else type
        folded = operators.fold(scope, use.node, abs, [number], type, weak)
        return folded or operators.primitive(scope, use.node, "abs", [number], type, weak)

    return use.each_element([value], rule)


def _extreme_of(use: Use, name: str, *numbers: tree.Expr) -> tree.Expr:
    scope, values = use.scope, list(numbers)
    type, weak = conversions.promotion(values)
    type = scope.int if type == BOOL else type

    def python(*numbers: float) -> float:
        return math.nan if any(map(math.isnan, numbers)) else min(numbers) if name == "min" else max(numbers)

    return operators.fold(scope, use.node, python, values, type, weak) or reduce(
        lambda x, y: operators.primitive(scope, use.node, name, [x, y], type, weak),
        conversions.exactly(scope, values, type),
    )


def _extreme(use: Use) -> tree.Expr:
    if len(use.node.args) == 1 or use.module == "numpy":
        return reductions.reduction(use)
    values = use.values(2, MANY, use.truncating)
    if any(isinstance(value.type, Array) for value in values):
        fix = f"write `{use.name}imum(x, y)` to compare elements, or `{use.name}(a, axis=...)` to reduce an axis"
        raise use.scope.mistake(use.node, f"{use.spelled} of several arguments takes numbers, not arrays", fix)
    return use.each_element(values, partial(_extreme_of, use, use.name))


def _pairwise_extreme(use: Use) -> tree.Expr:
    return use.each_element(use.values(2, truncating=use.truncating), partial(_extreme_of, use, use.name[:3]))


def _clip(use: Use) -> tree.Expr:
    nodes = use.arguments(2 if use.receiver else 3)
    value = use.receiver or expressions.expression(use.scope, nodes[0])
    bounds = {name: node for name, node in zip(("max", "min"), nodes[-2:], strict=True) if not is_none(node)}

    def rule(number: tree.Expr, *limits: tree.Expr) -> tree.Expr:
        for name, limit in zip(bounds, limits, strict=True):
            number = _extreme_of(use, name, number, limit)
        return number

    return use.each_element([value, *each(lambda x: expressions.expression(use.scope, x), bounds.values())], rule)


def _test(use: Use) -> tree.Expr:
    scope, node = use.scope, use.node

    def rule(number: tree.Expr) -> tree.Expr:
        type, _ = _as_floats(use, [number])
        if use.name == "isnan":
            return tree.Primitive(BOOL, node, list(scope.kept(conversions.cast(scope, number, type))), "ne")
        size = operators.primitive(scope, node, "abs", [number], type)
        return tree.Primitive(
            BOOL, node, [size, tree.Literal(type, node, math.inf)], "eq" if use.name == "isinf" else "lt"
        )

    return use.each_element(use.values(1), rule)


def _checked_int(use: Use, value: tree.Expr, type: Scalar) -> tree.Expr:
    assert isinstance(value.type, Scalar)
    limit = 2 ** (type.bits - 1)
    if isinstance(value, tree.Literal) and -limit <= value.value < limit:
        return tree.Literal(type, use.node, int(value.value))
    if value.type.kind == "float" or value.type.bits > type.bits or isinstance(value, tree.Literal):
        return tree.Intrinsic(type, use.node, conversions.exactly(use.scope, [value], value.type), "int")
    return conversions.cast(use.scope, value, type)


def _cast(use: Use) -> tree.Expr:
    scope = use.scope
    type = type_syntax.scalar_named(scope.context, {"int2float": "float", "float2int": "int"}.get(use.name, use.name))
    assert type is not None
    match use.name, use.arguments(1):
        case "float", [ast.Constant("inf" | "-inf" | "nan" as text)]:
            return conversions.literal(scope, use.node, float(text))
        case "bool", [argument]:
            return expressions.condition(scope, argument)
        case _, [argument]:
            value = expressions.toward(scope, argument, scope.int if use.name == "int2float" else None)
    if isinstance(value.type, Array):
        message = f"{use.spelled} converts one number, but this is `{scope.show(value.type)}`"
        raise scope.mistake(value.node, message, f"write `.astype({scope.show(type)})`, or index it")
    expressions.as_number(scope, value, use.role)
    if type.kind == "int" and use.name != "float2int":
        return _checked_int(use, value, type)
    if isinstance(value, tree.Literal):
        return conversions.cast(scope, value, type)
    return tree.Primitive(type, use.node, [value], "cast")


def _astype(use: Use) -> tree.Expr:
    array, (node,) = use.operand_and_rest(1, 1)
    type = use.element_type(node)
    if not isinstance(type, Scalar):
        raise use.scope.mistake(node, f"{use.spelled} takes a number type, such as `float` or `int32`")
    return elementwise.cast(use.scope, use.node, array, type)


def _copy(use: Use) -> tree.Expr:
    return copied(use.scope, use.node, use.array(use.operands(1)[0][0]))


def _random(use: Use) -> tree.Expr:
    keys = [expressions.whole_number(use.scope, value, use.role) for value in use.numbers(1, MANY)]
    return tree.Intrinsic(use.scope.float, use.node, [conversions.cast(use.scope, key, I64) for key in keys], use.name)


def _len(use: Use) -> tree.Expr:
    value = use.value()
    if callee := calls.method(use.scope, value, "__len__"):
        return calls.invoke(use.scope, use.node, callee, [value], [])
    if isinstance(value.type, Tuple):
        return conversions.literal(use.scope, use.node, len(value.type.items))
    return access.length(use.scope, use.node, use.array(value), use.scope.int)


def _pair(use: Use) -> tree.Expr:
    values = use.numbers(2)
    type, _ = _as_floats(use, values)
    return tree.MakeStruct(dual(type), use.node, [conversions.cast(use.scope, value, type) for value in values])


def _stop_gradient(use: Use) -> tree.Expr:
    value = use.value()
    if isinstance(value, tree.Literal):
        return value
    return tree.Intrinsic(value.type, use.node, [value], "stop_gradient", weak=value.weak)


def _thread_id(use: Use) -> tree.Expr:
    use.arguments(0)
    if use.scope.thread is None:
        fix = "put `@simd` on this function, or pass the id in from one that has it"
        raise use.scope.mistake(use.node, "`thread_id()` only has a meaning in a `@simd` function", fix)
    return tree.Local(use.scope.thread.type, use.node, use.scope.thread)


def _where(use: Use) -> tree.Expr:
    def rule(test: tree.Expr, *arms: tree.Expr) -> tree.Expr:
        type, weak = conversions.promotion(arms)
        operands = [expressions.truth(use.scope, test), *conversions.exactly(use.scope, arms, type)]
        return tree.Primitive(type, use.node, operands, "select", weak=weak and type.kind == "float")

    return use.each_element(use.values(3), rule)


def _square(use: Use) -> tree.Expr:
    value = elementwise.numeric(use.scope, use.value(), use.role)
    return operators.binary(use.scope, use.node, ast.Pow(), value, conversions.literal(use.scope, use.node, 2))


def _power(use: Use) -> tree.Expr:
    def rule(base: tree.Expr, exponent: tree.Expr) -> tree.Expr:
        if use.name == "pow" and kind(base.type) != "float":
            type, weak = _as_floats(use, [base, exponent])
            base = conversions.cast(use.scope, base, type)
            base.weak = weak
        return operators.binary(use.scope, use.node, ast.Pow(), base, exponent)

    return use.each_element(use.values(2), rule)


_OF_NUMBERS = "sin cos tan asin acos atan sinh cosh tanh exp expm1 log1p sqrt erf lgamma atan2 hypot"
_CASTS = "float int bool float32 float64 int32 int64 int2float float2int"

STATEMENTS = ("print", "atomic_add")
ITERATORS = ("range", "prange", "enumerate", "zip", "reversed")


@cache
def _rules() -> dict[str, Callable[[Use], tree.Expr]]:
    """The table of built-ins. It is made on first use, since the modules that add to it import this one."""
    return {
        **dict.fromkeys(_OF_NUMBERS.split(), _of_numbers),
        **dict.fromkeys(_CASTS.split(), _cast),
        **dict.fromkeys(["floor", "ceil"], _rounding),
        **dict.fromkeys(["abs", "fabs"], _abs),
        **dict.fromkeys(["pow", "power"], _power),
        **dict.fromkeys(["min", "max"], _extreme),
        **dict.fromkeys(["minimum", "maximum"], _pairwise_extreme),
        **dict.fromkeys(["isnan", "isinf", "isfinite"], _test),
        **dict.fromkeys(["uniform", "normal"], _random),
        "log": _log,
        "clip": _clip,
        "where": _where,
        "len": _len,
        "square": _square,
        "astype": _astype,
        "copy": _copy,
        "make__dfloat": _pair,
        "stop_gradient": _stop_gradient,
        "thread_id": _thread_id,
        **creation.RULES,
        **views.RULES,
        **reductions.RULES,
        **linear_algebra.RULES,
    }
