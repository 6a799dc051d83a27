"""The built-in functions. Each has a rule, in one table, that checks a call and gives its tree."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from adnb.frontend import tree
from adnb.frontend.check import access, calls, conversions, expressions, library, operators, type_syntax
from adnb.frontend.check.context import counted, each, spell
from adnb.frontend.check.scope import Scope
from adnb.frontend.shapes import innermost, is_ragged, kind, with_innermost
from adnb.language.types import BOOL, I64, Array, Scalar, Struct, Tuple, Type, dual

MANY = 10**9


@dataclass
class Use:
    """One call of a built-in."""

    scope: Scope
    node: ast.Call
    name: str
    truncating: bool = False

    def arguments(self, least: int, most: int | None = None, keywords: tuple[str, ...] = ()) -> list[ast.expr]:
        most, found, name = most or least, len(self.node.args), spell(self.node.func)
        for keyword in self.node.keywords:
            if keyword.arg not in keywords:
                raise self.scope.mistake(keyword, f"`{name}` does not take `{keyword.arg or '**'}=`")
        if not least <= found <= most:
            bound = "" if least == most else "at least " if found < least else "at most "
            wanted = bound + counted(least if found < least else most, "argument")
            raise self.scope.mistake(self.node, f"`{name}` takes {wanted}, but here has {found}")
        return self.node.args

    def keyword(self, name: str) -> ast.expr | None:
        return next((keyword.value for keyword in self.node.keywords if keyword.arg == name), None)

    @property
    def role(self) -> str:
        return f"an argument of `{spell(self.node.func)}`"

    @property
    def module(self) -> str:
        return (library.path(self.scope.context, self.node.func) or "").partition(".")[0]

    def numbers(self, least: int, most: int | None = None, truncating: bool = False) -> list[tree.Expr]:
        return each(lambda x: expressions.number(self.scope, x, self.role, truncating), self.arguments(least, most))

    def value(self, keywords: tuple[str, ...] = ()) -> tree.Expr:
        return expressions.expression(self.scope, self.arguments(1, keywords=keywords)[0])

    def array(self, value: tree.Expr) -> tree.Expr:
        if not isinstance(value.type, Array):
            message = f"`{spell(self.node.func)}` needs an array, but this is `{self.scope.show(value.type)}`"
            raise self.scope.mistake(value.node, message)
        return value

    def dtype(self) -> Type | None:
        node = self.keyword("dtype")
        type = type_syntax.annotation(self.scope.context, node) if node else None
        if node and not isinstance(type, Scalar | Struct):
            raise self.scope.mistake(node, "a `dtype` is a number type or a struct", "give each axis its own length")
        return type


def call(scope: Scope, node: ast.Call, name: str, truncating: bool) -> tree.Expr:
    if name in STATEMENTS:
        raise scope.mistake(node, f"`{name}` has no result to use", "call it on a line of its own")
    if name in library.QUALIFIED_NUMBERS and (name in library.NUMBERS or not isinstance(node.func, ast.Name)):
        raise scope.mistake(node, f"`{spell(node.func)}` is a number, which cannot be called", "drop the parentheses")
    if name not in _RULES:
        raise expressions.unknown(scope, node.func, name, called=True)
    return _RULES[name](Use(scope, node, name, truncating))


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


def _of_one(use: Use) -> tree.Expr:
    return _maths(use, use.name, use.numbers(1))


def _of_two(use: Use) -> tree.Expr:
    return _maths(use, use.name, use.numbers(2))


def _log(use: Use) -> tree.Expr:
    logarithms = [_maths(use, "log", [value]) for value in use.numbers(1, 2 if use.module != "numpy" else 1)]
    return reduce(lambda x, y: operators.binary(use.scope, use.node, ast.Div(), x, y), logarithms)


def _rounding(use: Use) -> tree.Expr:
    (value,) = use.numbers(1)
    if kind(value.type) == "int":
        return value
    rounded = _maths(use, use.name, [value])
    return _checked_int(use, rounded, use.scope.int) if use.module == "math" else rounded


def _abs(use: Use) -> tree.Expr:
    scope, (argument,) = use.scope, use.arguments(1)
    value = expressions.expression(scope, argument, use.truncating and use.name == "abs")
    if callee := calls.method(scope, value, "__abs__"):
        return calls.invoke(scope, use.node, callee, [value], [])
    type, weak = conversions.promotion([expressions.as_number(scope, value, use.role)])
    if use.name == "fabs":
        type, weak = _as_floats(use, [value])
    type = scope.int if type == BOOL else type
    folded = operators.fold(scope, use.node, abs, [value], type, weak)
    return folded or operators.primitive(scope, use.node, "abs", [value], type, weak)


def _extreme_of(use: Use, name: str, values: list[tree.Expr]) -> tree.Expr:
    scope = use.scope
    type, weak = conversions.promotion(values)
    type = scope.int if type == BOOL else type

    def python(*numbers: float) -> float:
        return math.nan if any(map(math.isnan, numbers)) else min(numbers) if name == "min" else max(numbers)

    return operators.fold(scope, use.node, python, values, type, weak) or reduce(
        lambda x, y: operators.primitive(scope, use.node, name, [x, y], type, weak),
        conversions.exactly(scope, values, type),
    )


def _extreme(use: Use) -> tree.Expr:
    if use.name in ("min", "max") and (len(use.node.args) == 1 or use.module == "numpy"):
        message = f"cannot take `{spell(use.node.func)}` of an array: operations on whole arrays are not supported"
        raise use.scope.mistake(use.node, message, f"{library.WRITE_THE_LOOP}, with `{use.name}(x, y)`")
    return _extreme_of(use, use.name[:3], use.numbers(2, MANY if len(use.name) == 3 else 2, use.truncating))


def _clip(use: Use) -> tree.Expr:
    value, low, high = use.numbers(3)
    return _extreme_of(use, "min", [_extreme_of(use, "max", [value, low]), high])


def _test(use: Use) -> tree.Expr:
    scope, node = use.scope, use.node
    (value,) = use.numbers(1)
    type, _ = _as_floats(use, [value])
    if use.name == "isnan":
        return tree.Primitive(BOOL, node, list(scope.kept(conversions.cast(scope, value, type))), "ne")
    size = operators.primitive(scope, node, "abs", [value], type)
    return tree.Primitive(BOOL, node, [size, tree.Literal(type, node, math.inf)], "lt")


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
    expressions.as_number(scope, value, use.role)
    if type.kind == "int" and use.name != "float2int":
        return _checked_int(use, value, type)
    if isinstance(value, tree.Literal):
        return conversions.cast(scope, value, type)
    return tree.Primitive(type, use.node, [value], "cast")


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


def _sizes(use: Use, most: int) -> list[tree.Expr]:
    scope = use.scope
    values = each(lambda x: expressions.expression(scope, x), use.arguments(1, most, ("dtype",)))
    match values:
        case [tree.Expr(Tuple(items))] if len(items) <= most and use.name != "eye":
            values = conversions.items(scope, values[0])
        case [tree.Expr(Array(Scalar(), int(count)))] if 0 < count <= most and use.name != "eye":
            values = conversions.items(scope, values[0])
    sizes = conversions.exactly(scope, [expressions.whole_number(scope, value, "a length") for value in values], I64)
    return [tree.Intrinsic(I64, size.node, [size], "size") for size in sizes]


def _filled(use: Use) -> tree.Expr:
    sizes = _sizes(use, 2 if use.name == "eye" else type_syntax.MAX_DEPTH // 2)
    type = use.dtype() or use.scope.float
    if isinstance(type, Struct) and use.name != "zeros":
        raise use.scope.mistake(use.node, f"`{use.name}` cannot make structs", "start from `zeros`")
    for _ in range(2 if use.name == "eye" else len(sizes)):
        type = Array(type)
    return tree.Intrinsic(type, use.node, sizes, use.name)


def _zeros_like(use: Use) -> tree.Expr:
    model, element = use.array(use.value(("dtype",))), use.dtype()
    if element and is_ragged(model.type):
        raise use.scope.mistake(use.node, "`zeros_like` of rows that differ in length takes no `dtype`")
    return tree.Intrinsic(with_innermost(model.type, element or innermost(model.type)), use.node, [model], "zeros_like")


def _array(use: Use) -> tree.Expr:
    value, element = use.array(use.value(("dtype",))), use.dtype()
    if isinstance(value, tree.Pack) and element:
        value = conversions.repacked(use.scope, value, element, "an element of this array")
        value.weak = False
    if element and innermost(value.type) != element:
        raise conversions.mismatch(use.scope, value, with_innermost(value.type, element), "the array asked for")
    return value if isinstance(value, tree.Pack) else copied(use.scope, use.node, value)


def _pair(use: Use) -> tree.Expr:
    values = use.numbers(2)
    type, _ = _as_floats(use, values)
    return tree.Gather(dual(type), use.node, [conversions.cast(use.scope, value, type) for value in values])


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
    test, *arms = use.numbers(3)
    type, weak = conversions.promotion(arms)
    operands = [expressions.truth(use.scope, test), *conversions.exactly(use.scope, arms, type)]
    return tree.Primitive(type, use.node, operands, "select", weak=weak and type.kind == "float")


def _power(use: Use) -> tree.Expr:
    base, exponent = use.numbers(2)
    if use.name == "pow" and kind(base.type) != "float":
        type, weak = _as_floats(use, [base, exponent])
        base = conversions.cast(use.scope, base, type)
        base.weak = weak
    return operators.binary(use.scope, use.node, ast.Pow(), base, exponent)


_OF_ONE = "sin cos tan asin acos atan sinh cosh tanh exp expm1 log1p sqrt erf lgamma"
_CASTS = "float int bool float32 float64 int32 int64 int2float float2int"

_RULES: dict[str, Callable[[Use], tree.Expr]] = {
    **dict.fromkeys(_OF_ONE.split(), _of_one),
    **dict.fromkeys(_CASTS.split(), _cast),
    **dict.fromkeys(["atan2", "hypot"], _of_two),
    **dict.fromkeys(["floor", "ceil"], _rounding),
    **dict.fromkeys(["abs", "fabs"], _abs),
    **dict.fromkeys(["pow", "power"], _power),
    **dict.fromkeys(["min", "max", "minimum", "maximum"], _extreme),
    **dict.fromkeys(["isnan", "isfinite"], _test),
    **dict.fromkeys(["uniform", "normal"], _random),
    **dict.fromkeys(["zeros", "ones", "eye"], _filled),
    "log": _log,
    "clip": _clip,
    "where": _where,
    "len": _len,
    "zeros_like": _zeros_like,
    "array": _array,
    "make__dfloat": _pair,
    "stop_gradient": _stop_gradient,
    "thread_id": _thread_id,
}

STATEMENTS = ("print", "atomic_add")
ITERATORS = ("range", "enumerate", "zip", "reversed")
NAMES = frozenset([*_RULES, *STATEMENTS])
