"""The built-in functions. The checker has a rule for each primitive, and the library has the rest.

The library may also have a function under a primitive's name. That takes the calls which the rule refuses, such as
those on complex numbers or on stacks of matrices.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    arguments,
    calls,
    containers,
    conversions,
    creation,
    derivatives,
    elementwise,
    expressions,
    externs,
    linear_algebra,
    objects,
    operators,
    reductions,
    specialisation,
    statics,
    type_syntax,
    views,
)
from adnb.compiler.frontend.check import names as global_names
from adnb.compiler.frontend.check import use as uses
from adnb.compiler.frontend.check.context import spell
from adnb.compiler.frontend.check.given import MANY, Given
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import innermost, is_number, is_sequence, kind
from adnb.language.errors import Refusal
from adnb.language.types import BOOL, I64, NONE, Array, Scalar, Static, dual, is_complex

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use


def call(scope: Scope, node: ast.AST, path: str, given: Given) -> tree.Expr:
    name, refusals = global_names.primitive(path), list[Refusal]()
    if name in STATEMENTS:
        raise scope.mistake(node, f"`{name}` has no result to use", "call it on a line of its own")
    if path.startswith(("numpy.", "scipy.special.")) and (out := given.keywords.get("out")):
        others = {keyword: value for keyword, value in given.keywords.items() if keyword not in ("out", "where")}
        mask = [given.keywords["where"]] if "where" in given.keywords else []
        if not (mask and path.rpartition(".")[2] in reductions.RULES):
            result = call(scope, node, path, given._replace(keywords=others))
            return calls.library(scope, node, "numpy._delivered", result, out, *mask)
    if name:
        use = uses.Use(scope, node, name, module=path.rpartition(".")[0])
        try:
            use.positional, use.keywords = arguments.closed(scope, given, use.before)[:2]
            result = _rules()[name](use)
            return statics.after(use.before, result)
        except Refusal as refusal:
            refusals.append(refusal)
    for definition in global_names.in_library(path):
        try:
            return specialisation.invoke(scope, node, tree.Known(Static("function", definition), node), given)
        except Refusal as refusal:
            is_beyond_rule = name and use.lacks_keyword or any(is_complex(innermost(x.type)) for x in given.positional)
            refusals.insert(0 if is_beyond_rule and len(refusals) == 1 else len(refusals), refusal)
    if refusals:
        raise refusals[0]
    assert not path.startswith("core."), f"the library lacks {path}"
    callee = node.func if isinstance(node, ast.Call) else node
    raise scope.mistake(
        callee, f"`{spell(callee)}` is not a built-in function", "work this out in Python, and pass it in"
    )


@cache
def names() -> frozenset[str]:
    """The primitives that a program can name."""
    return frozenset([*_rules(), *STATEMENTS]) - frozenset(OF_THE_LIBRARY)


def shape_given(use: Use, values: Sequence[tree.Expr], most: int) -> list[tree.Expr]:
    """Lengths as int64, from `(n, m)` or from `n, m`."""
    scope = use.scope
    if len(values) == 1 and most and (is_sequence(values[0].type) or isinstance(values[0].type, Array)):
        values = containers.items(scope, values[0], use.before)
        if len(values) > most:
            raise scope.mistake(use.node, f"an array has at most {most} axes")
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
    values = use.arguments(2 if use.name in ("atan2", "hypot") else 1)
    return use.each_element(values, lambda *numbers: _maths(use, use.name, list(numbers)))


def _log(use: Use) -> tree.Expr:
    def rule(*numbers: tree.Expr) -> tree.Expr:
        logarithms = [_maths(use, "log", [number]) for number in numbers]
        return reduce(lambda x, y: operators.binary(use.scope, use.node, ast.Div(), x, y), logarithms)

    return use.each_element(use.arguments(1, 2 if use.module not in ("numpy", "core") else 1), rule)


def _rounding(use: Use) -> tree.Expr:
    def rule(number: tree.Expr) -> tree.Expr:
        if kind(number.type) == "int":
            return number
        rounded = _maths(use, use.name, [number])
        if isinstance(number, tree.Literal) and math.isfinite(number.value):
            rounded = tree.Literal(
                rounded.type, use.node, float(getattr(math, use.name)(number.value)), weak=rounded.weak
            )
        return _checked_int(use, rounded, use.scope.int) if use.module == "math" else rounded

    return use.each_element(use.arguments(1), rule)


def _abs(use: Use) -> tree.Expr:
    scope, (value,) = use.scope, use.arguments(1)
    if special := calls.special(scope, use.node, "__abs__", value):
        return special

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
    if len(use.positional) == 1 or use.module in ("numpy", "core"):
        return reductions.reduction(use)
    values = use.arguments(2, MANY)
    if any(isinstance(value.type, Array) or is_sequence(value.type) for value in values):
        fix = f"write `{use.name}imum(x, y)` to compare elements, or `{use.name}(a, axis=...)` to reduce an axis"
        raise use.scope.mistake(use.node, f"{use.spelled} of several arguments takes numbers, not arrays", fix)
    return use.each_element(values, partial(_extreme_of, use, use.name))


def _pairwise_extreme(use: Use) -> tree.Expr:
    return use.each_element(use.arguments(2), partial(_extreme_of, use, use.name[:3]))


def _clip(use: Use) -> tree.Expr:
    value, *given = use.arguments(3)
    bounds = {name: bound for name, bound in zip(("max", "min"), given, strict=True) if bound.type != NONE}

    def rule(number: tree.Expr, *limits: tree.Expr) -> tree.Expr:
        for name, limit in zip(bounds, limits, strict=True):
            number = _extreme_of(use, name, number, limit)
        return number

    return use.each_element([value, *bounds.values()], rule)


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

    return use.each_element(use.arguments(1), rule)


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
    (value,) = use.arguments(0, 1) or [conversions.literal(scope, use.node, 0)]
    if isinstance(text := statics.python(value), str) and use.name in ("float", "int"):
        try:
            return conversions.literal(scope, use.node, float(text) if use.name == "float" else int(text))
        except ValueError as error:
            raise scope.mistake(value.node, str(error)) from None
    if use.name == "bool":
        return expressions.truth(scope, value)
    assert isinstance(type, Scalar)
    if isinstance(value.type, Array):
        message = f"{use.spelled} converts one number, but this is `{scope.show(value.type)}`"
        raise scope.mistake(value.node, message, f"write `.astype({scope.show(type)})`, or index it")
    expressions.as_number(scope, value, use.role)
    if type.kind == "int" and use.name != "float2int":
        return _checked_int(use, value, type)
    if isinstance(value, tree.Literal):
        return conversions.cast(scope, value, type)
    return tree.Primitive(type, use.node, [value], "cast")


def _copy(use: Use) -> tree.Expr:
    (value,) = use.arguments(1)
    return value if is_number(value.type) else copied(use.scope, use.node, use.array(value))


def _random(use: Use) -> tree.Expr:
    keys = [expressions.whole_number(use.scope, value, use.role) for value in use.numbers(1, MANY)]
    return tree.Intrinsic(use.scope.float, use.node, [conversions.cast(use.scope, key, I64) for key in keys], use.name)


def _pair(use: Use) -> tree.Expr:
    values = use.numbers(2)
    type, _ = _as_floats(use, values)
    return tree.MakeStruct(dual(type), use.node, [conversions.cast(use.scope, value, type) for value in values])


def _stop_gradient(use: Use) -> tree.Expr:
    value = use.value()
    if isinstance(value, tree.Literal | tree.Known):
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

    return use.each_element(use.arguments(3), rule)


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

    return use.each_element(use.arguments(2), rule)


_OF_NUMBERS = "sin cos tan asin acos atan sinh cosh tanh exp expm1 log1p sqrt erf lgamma atan2 hypot"
_CASTS = "float int bool float32 float64 int32 int64 int2float float2int"

STATEMENTS = ("print", "atomic_add")
TRUNCATING = ("abs", "min", "max", "minimum", "maximum")
"""Those that an int passes through, for the sake of classic loma's `int / int`."""
OF_THE_LIBRARY = (
    "append",
    "replace",
    "pair",
    "refuse",
    "is_constant",
    "text_method",
    "product_of",
    "count_from",
    "sorted_positions",
    "narrow_int",
    "is_dtype",
    "with_members",
    "members",
    "values_of",
    "is_instance",
    "call_python",
    "special",
    "polygamma",
    "each",
    "is_varied",
    "probe",
    "moved",
)
"""The primitives that only the library names, as `core.pair` and so on."""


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
        "square": _square,
        "copy": _copy,
        "make__dfloat": _pair,
        "stop_gradient": _stop_gradient,
        "thread_id": _thread_id,
        **creation.RULES,
        **objects.RULES,
        **derivatives.RULES,
        **views.RULES,
        **reductions.RULES,
        **linear_algebra.RULES,
        **externs.RULES,
    }
