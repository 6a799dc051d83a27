"""Arithmetic: on numbers, folded where they are literals; on arrays; and on structs and objects, by methods."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from adnb import library
from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    calls,
    classes,
    conversions,
    dtypes,
    elementwise,
    expressions,
    flow,
    lists,
    statics,
)
from adnb.compiler.frontend.check.context import spell
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, innermost, is_number, is_sequence, kind
from adnb.compiler.ir.primitives import normalised
from adnb.language.errors import Refusal
from adnb.language.types import BOOL, I64, Array, Scalar, Static, Struct, is_complex


class Operator(NamedTuple):
    symbol: str
    primitive: str
    method: str
    fold: Callable[..., Any]


_BINARY: dict[type[ast.AST], Operator] = {
    ast.Add: Operator("+", "add", "add", operator.add),
    ast.Sub: Operator("-", "sub", "sub", operator.sub),
    ast.Mult: Operator("*", "mul", "mul", operator.mul),
    ast.Div: Operator("/", "div", "truediv", operator.truediv),
    ast.FloorDiv: Operator("//", "floordiv", "floordiv", operator.floordiv),
    ast.Mod: Operator("%", "mod", "mod", operator.mod),
    ast.Pow: Operator("**", "pow", "pow", operator.pow),
    ast.BitAnd: Operator("&", "and", "and", operator.and_),
    ast.BitOr: Operator("|", "or", "or", operator.or_),
    ast.BitXor: Operator("^", "xor", "xor", operator.xor),
    ast.LShift: Operator("<<", "shl", "lshift", operator.lshift),
    ast.RShift: Operator(">>", "shr", "rshift", operator.rshift),
    ast.MatMult: Operator("@", "", "matmul", operator.matmul),
}
_UNARY: dict[type[ast.AST], Operator] = {
    ast.USub: Operator("-", "neg", "neg", operator.neg),
    ast.UAdd: Operator("+", "", "pos", operator.pos),
    ast.Invert: Operator("~", "xor", "invert", operator.invert),
}
_BITWISE = ("and", "or", "xor", "shl", "shr")
# Repeated squaring stays within 4 ulp up to here.
_MULTIPLIED_POWERS = range(-4, 9)


def binary(
    scope: Scope, node: ast.AST, op: ast.operator, left: tree.Expr, right: tree.Expr, truncating: bool = False
) -> tree.Expr:
    """`truncating` says that the value goes to an int, so that `int / int` follows classic loma."""
    entry, operands = _BINARY[type(op)], [left, right]
    name = entry.primitive
    if not (isinstance(left.type, Scalar) and isinstance(right.type, Scalar)):
        if found := _on_sequences(scope, node, entry, left, right):
            return found
        left, right = operands = as_arrays(scope, operands)
        if entry.symbol == "@" and all(is_number(innermost(x.type)) for x in operands):
            return calls.library(scope, node, "numpy.matmul", left, right)
        if is_complex_arithmetic(operands):
            return on_complex(scope, node, entry, operands)
    if on_arrays(operands):
        return _on_elements(scope, node, op, operands)
    if not (name and isinstance(left.type, Scalar) and isinstance(right.type, Scalar)):
        methods = [f"i{entry.method}"] * isinstance(node, ast.AugAssign) + [entry.method]
        return overloaded(scope, node, entry, operands, methods, f"r{entry.method}")
    promoted, weak = conversions.promotion(operands)
    if promoted == BOOL and name not in _BITWISE[:3]:
        promoted = scope.int
    if promoted.kind == "float" and name in _BITWISE:
        fix = "for a power, write `**`" if name == "xor" else "convert it with `int(...)`"
        raise scope.mistake(node, f"`{entry.symbol}` needs ints, but one side here is a float", fix)
    if name == "pow":
        return _power(scope, node, left, right, promoted, weak)
    if name == "div" and promoted.kind == "int":
        return _quotient(scope, node, operands, promoted, weak, truncating)
    if folded := fold(scope, node, entry.fold, operands, promoted, weak):
        return folded
    for number, other in (left, right), (right, left):
        mask = other.value if isinstance(other, tree.Literal) and promoted.kind == "int" else 0
        is_modulus = name == "mod" and other is right and mask == 2**64
        if (is_modulus or (name == "and" and 2**63 <= mask < 2**64)) and not scope.classic:
            bits = conversions.literal(scope, node, int(mask) - is_modulus)
            return tree.Intrinsic(I64, node, [primitive(scope, node, "and", [number, bits], I64)], "unsigned")
    if name in ("floordiv", "mod") and promoted.kind == "int":
        operands = conversions.exactly(scope, [left, _divisor(scope, node, right)], promoted)
    return primitive(scope, node, name, operands, promoted, weak)


def unary(scope: Scope, node: ast.UnaryOp, operand: tree.Expr) -> tree.Expr:
    entry = _UNARY[type(node.op)]
    (operand,) = as_arrays(scope, [operand])
    if is_complex_arithmetic([operand]):
        return on_complex(scope, node, entry, [operand])
    if on_arrays([operand]):
        if entry.symbol == "~" and innermost(operand.type) == I64 and not (scope.is_typed or scope.context.is_library):
            raise scope.mistake(node, dtypes.WIDENED, "write `-1 - a` for signed ints, or `255 - a` for bytes")
        if innermost(operand.type) != BOOL:
            return lifted(scope, node, entry, [operand], lambda x: unary(scope, node, x))
        if entry.symbol != "~":
            raise _on_bools(scope, node, entry)
        return lifted(scope, node, entry, [operand], lambda x: tree.Primitive(BOOL, node, [x], "not"))
    if not isinstance(operand.type, Scalar):
        return overloaded(scope, node, entry, [operand], [entry.method], None)
    if entry.symbol == "~" and operand.type == BOOL and not (scope.is_typed or isinstance(operand, tree.Literal)):
        # It is NumPy's bool, from a helper that serves both numbers and arrays.
        return expressions.negated(scope, node, operand)
    if entry.symbol == "~" and operand.type.kind != "int":
        fix = "write `not`" if operand.type == BOOL else "convert it with `int(...)`"
        raise scope.mistake(node, f"`~` needs an int, but this is `{scope.show(operand.type)}`", fix)
    promoted = scope.int if operand.type == BOOL else operand.type
    if folded := fold(scope, node, entry.fold, [operand], promoted, operand.weak):
        return folded
    if not entry.primitive:
        return operand if operand.type == promoted else conversions.cast(scope, operand, promoted)
    mask = [tree.Literal(promoted, node, -1)] if entry.symbol == "~" else []
    return primitive(scope, node, entry.primitive, [operand, *mask], promoted, operand.weak)


def primitive(
    scope: Scope, node: ast.AST, name: str, operands: list[tree.Expr], type: Scalar, weak: bool = False
) -> tree.Expr:
    """A primitive whose operands and result have one type. Only a float result can stay weakly typed."""
    operands = [conversions.cast(scope, operand, type) for operand in operands]
    return tree.Primitive(type, node, operands, name, weak=weak and type.kind == "float")


def fold(
    scope: Scope, node: ast.AST, function: Callable[..., Any], operands: list[tree.Expr], type: Scalar, weak: bool
) -> tree.Literal | None:
    """The value that Python gives, if all operands are literals. What would raise there is left for run time."""
    values = [operand.value for operand in operands if isinstance(operand, tree.Literal)]
    if len(values) < len(operands):
        return None
    if not weak and type != BOOL:
        values = [normalised(type, value) for value in values]
    if function in (operator.pow, operator.lshift) and type.kind == "int" and values[1] > 1000:
        return None
    try:
        value = function(*values)
        value = {"float": float, "int": int, "bool": bool}[type.kind](value)
    except (ArithmeticError, ValueError, TypeError):
        return None
    return conversions.literal(scope, node, value) if weak else tree.Literal(type, node, normalised(type, value))


def as_arrays(scope: Scope, operands: list[tree.Expr]) -> list[tree.Expr]:
    """As in NumPy, a list that meets a number or an array is an array."""
    if all(is_number(x.type) or isinstance(x.type, Array) or is_sequence(x.type) for x in operands):
        return [
            x if classes.class_of(scope, x.type) and len(operands) == 1 else lists.as_array(scope, x) for x in operands
        ]
    return operands


def _on_sequences(scope: Scope, node: ast.AST, entry: Operator, left: tree.Expr, right: tree.Expr) -> tree.Expr | None:
    """What Python's own text, tuples, lists and dicts do."""
    if classes.method(scope, left, f"__{entry.method}__") or classes.method(scope, right, f"__r{entry.method}__"):
        return None
    known = [statics.python(left), statics.python(right)]
    if statics.VARIES not in known and any(isinstance(each, str) for each in known) and entry.symbol in "+%":
        with suppress(TypeError, ValueError):
            return statics.from_python(scope, node, entry.fold(*known))
    for items, other in (left, right), (right, left):
        repeats = entry.symbol == "*" and kind(other.type) in ("int", "bool")
        if repeats or (entry.symbol == "+" and is_sequence(other.type)):
            flow.keep_unconverted(scope, items)
    if entry.symbol == "+" and is_sequence(left.type) and is_sequence(right.type):
        return lists.concatenated(scope, node, left, right)
    for items, count in (left, right), (right, left):
        if entry.symbol == "*" and is_sequence(items.type) and kind(count.type) in ("int", "bool"):
            return lists.repeated(scope, node, items, count)
    if entry.symbol == "|" and has_form(left.type, "dict") and has_form(right.type, "dict"):
        return calls.library(scope, node, "core.joined_dicts", left, right)
    return None


def is_complex_arithmetic(operands: list[tree.Expr]) -> bool:
    elements = [innermost(operand.type) for operand in operands]
    return all(map(is_number, elements)) and any(map(is_complex, elements))


def on_complex(scope: Scope, node: ast.AST, entry: Operator, operands: list[tree.Expr]) -> tree.Expr:
    types = [statics.type_of(scope, operand) for operand in operands]
    if all(isinstance(type, Static) for type in types):
        with suppress(ArithmeticError, TypeError):
            return statics.from_python(
                scope, node, entry.fold(*(type.python for type in types if isinstance(type, Static)))
            )
    if not library.find(path := f"core.complex_{entry.method}"):
        raise _no_operator(scope, node, entry, operands, None)
    return calls.library(scope, node, path, *operands)


def on_arrays(operands: list[tree.Expr]) -> bool:
    types = [operand.type for operand in operands]
    return any(isinstance(type, Array) for type in types) and all(isinstance(type, Array | Scalar) for type in types)


def lifted(
    scope: Scope, node: ast.AST, entry: Operator, operands: list[tree.Expr], rule: Callable[..., tree.Expr]
) -> tree.Expr:
    return elementwise.lifted(scope, node, operands, rule, f"an operand of `{entry.symbol}`")


def _on_elements(scope: Scope, node: ast.AST, op: ast.operator, operands: list[tree.Expr]) -> tree.Expr:
    entry = _BINARY[type(op)]
    if all(innermost(operand.type) == BOOL for operand in operands):
        if entry.symbol == "-":
            raise _on_bools(scope, node, entry)
        # NumPy's sums and products of bools are bools.
        op = {"+": ast.BitOr(), "*": ast.BitAnd()}.get(entry.symbol, op)
    return lifted(scope, node, entry, operands, lambda x, y: binary(scope, node, op, x, y))


def _on_bools(scope: Scope, node: ast.AST, entry: Operator) -> Refusal:
    fix = "write `~` or `^`, or convert with `.astype(int)`"
    return scope.mistake(node, f"cannot use `{entry.symbol}` on arrays of bools", fix)


def _divisor(scope: Scope, node: ast.AST, value: tree.Expr) -> tree.Expr:
    if isinstance(value, tree.Literal) and value.value:
        return value
    value = conversions.cast(scope, value, scope.int) if value.type == BOOL else value
    return tree.Intrinsic(value.type, node, [value], "divisor")


def _quotient(
    scope: Scope, node: ast.AST, operands: list[tree.Expr], promoted: Scalar, weak: bool, truncating: bool
) -> tree.Expr:
    checked = [operands[0], _divisor(scope, node, operands[1])]
    if truncating:
        scope.quotients += 1
        folded = fold(scope, node, lambda x, y: abs(x) // abs(y) * (1 if x * y >= 0 else -1), operands, promoted, weak)
        return folded or primitive(scope, node, "truncdiv", conversions.exactly(scope, checked, promoted), promoted)
    if scope.classic:
        left, right = (spell(operand.node) for operand in operands)
        if isinstance(operands[1].node, ast.BinOp):
            right = f"({right})"
        message = "`int / int` is ambiguous here: classic loma truncates it, and Python does not"
        raise scope.mistake(node, message, f"write `float({left}) / {right}` to divide, or `//` to round down")
    folded = fold(scope, node, operator.truediv, operands, scope.float, True)
    return folded or primitive(scope, node, "div", checked, scope.float, weak=True)


def _power(
    scope: Scope, node: ast.AST, base: tree.Expr, exponent: tree.Expr, promoted: Scalar, weak: bool
) -> tree.Expr:
    whole = exponent.value if isinstance(exponent, tree.Literal) and kind(exponent.type) != "float" else None
    if promoted.kind == "int" and whole is not None and whole < 0:
        promoted, weak = scope.float, True
    if folded := fold(scope, node, operator.pow, [base, exponent], promoted, weak):
        return folded
    if promoted.kind == "float" and whole not in _MULTIPLIED_POWERS:
        return primitive(scope, node, "pow", [base, exponent], promoted, weak)
    (count,) = conversions.exactly(scope, [exponent], I64)
    if whole is None:
        count = tree.Intrinsic(I64, node, [count], "exponent")
    operands = [conversions.cast(scope, base, promoted), count]
    return tree.Intrinsic(promoted, node, operands, "power", weak=weak and promoted.kind == "float")


def overloaded(
    scope: Scope, node: ast.AST, entry: Operator, operands: list[tree.Expr], methods: list[str], mirrored: str | None
) -> tree.Expr:
    candidates = [(method, operands) for method in methods] + ([(mirrored, operands[::-1])] if mirrored else [])
    found = [(x, ordered) for name, ordered in candidates if (x := classes.method(scope, ordered[0], f"__{name}__"))]
    if found:
        function, ordered = next((each for each in found if calls.accepts(scope, *each)), found[0])
        return calls.with_value(scope, calls.apply(scope, node, function, Given(ordered)))
    raise _no_operator(scope, node, entry, operands, mirrored)


def _no_operator(
    scope: Scope, node: ast.AST, entry: Operator, operands: list[tree.Expr], mirrored: str | None
) -> Refusal:
    types = [operand.type for operand in operands]
    fix = ""
    for operand in operands:
        expressions.refuse_opaque(scope, operand)
        if calls.is_callable(scope, operand) and not isinstance(operand.type, Struct):
            fix = f"call it, as in `{spell(operand.node)}(...)`"
    for type, method in zip(types, (entry.method, mirrored), strict=False):
        if isinstance(type, Struct) and not is_complex(type) and not fix:
            written = type.name in scope.program.definitions
            fix = f"give `{type.name}` a method `__{method}__`" if written else "compute with its `.val` and `.dval`"
    shown = " and ".join(f"`{scope.show(type)}`" for type in types)
    return scope.mistake(node, f"cannot use `{entry.symbol}` on {shown}", fix)
