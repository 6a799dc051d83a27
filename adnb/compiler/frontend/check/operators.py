"""Arithmetic and comparisons: on numbers, folded where they are literals; on arrays; and on structs, by methods."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import calls, conversions, elementwise, linear_algebra
from adnb.compiler.frontend.check.context import spell
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import innermost, kind
from adnb.compiler.ir.primitives import normalised
from adnb.language.errors import Refusal
from adnb.language.types import BOOL, I64, Array, Scalar, Struct, Tuple, Type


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
_COMPARISONS: dict[type[ast.AST], Operator] = {
    ast.Eq: Operator("==", "eq", "eq", operator.eq),
    ast.NotEq: Operator("!=", "ne", "ne", operator.ne),
    ast.Lt: Operator("<", "lt", "lt", operator.lt),
    ast.LtE: Operator("<=", "le", "le", operator.le),
    ast.Gt: Operator(">", "gt", "gt", operator.gt),
    ast.GtE: Operator(">=", "ge", "ge", operator.ge),
}
_UNARY: dict[type[ast.AST], Operator] = {
    ast.USub: Operator("-", "neg", "neg", operator.neg),
    ast.UAdd: Operator("+", "", "pos", operator.pos),
    ast.Invert: Operator("~", "xor", "invert", operator.invert),
}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_BITWISE = ("and", "or", "xor", "shl", "shr")
# Repeated squaring stays within 4 ulp up to here.
_MULTIPLIED_POWERS = range(-4, 9)


def binary(
    scope: Scope, node: ast.AST, op: ast.operator, left: tree.Expr, right: tree.Expr, truncating: bool = False
) -> tree.Expr:
    """`truncating` says that the value goes to an int, so that `int / int` follows classic loma."""
    entry, operands = _BINARY[type(op)], [left, right]
    name = entry.primitive
    if _on_arrays(operands):
        return _on_elements(scope, node, op, operands)
    if not (name and isinstance(left.type, Scalar) and isinstance(right.type, Scalar)):
        methods = [f"i{entry.method}"] * isinstance(node, ast.AugAssign) + [entry.method]
        return _overloaded(scope, node, entry, operands, methods, f"r{entry.method}")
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
    if name in ("floordiv", "mod") and promoted.kind == "int":
        operands = conversions.exactly(scope, [left, _divisor(scope, node, right)], promoted)
    return primitive(scope, node, name, operands, promoted, weak)


def unary(scope: Scope, node: ast.UnaryOp, operand: tree.Expr) -> tree.Expr:
    entry = _UNARY[type(node.op)]
    if _on_arrays([operand]):
        if innermost(operand.type) != BOOL:
            return _lifted(scope, node, entry, [operand], lambda x: unary(scope, node, x))
        if entry.symbol != "~":
            raise _on_bools(scope, node, entry)
        return _lifted(scope, node, entry, [operand], lambda x: tree.Primitive(BOOL, node, [x], "not"))
    if not isinstance(operand.type, Scalar):
        return _overloaded(scope, node, entry, [operand], [entry.method], None)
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


def compare(scope: Scope, node: ast.AST, op: ast.cmpop, left: tree.Expr, right: tree.Expr) -> tree.Expr:
    entry, operands = _COMPARISONS[type(op)], [left, right]
    if _on_arrays(operands):
        return _lifted(scope, node, entry, operands, lambda x, y: compare(scope, node, op, x, y))
    if isinstance(op, ast.Eq | ast.NotEq) and all(_is_tuple_of_numbers(side.type) for side in operands):
        equal = _tuples_equal(scope, node, left, right)
        return equal if isinstance(op, ast.Eq) else tree.Primitive(BOOL, node, [equal], "not")
    if not (isinstance(left.type, Scalar) and isinstance(right.type, Scalar)):
        return _overloaded(scope, node, entry, operands, [entry.method], _MIRRORED[entry.method])
    promoted, _ = conversions.promotion(operands)
    folded = fold(scope, node, entry.fold, operands, BOOL, left.weak and right.weak)
    return folded or tree.Primitive(BOOL, node, conversions.exactly(scope, operands, promoted), entry.primitive)


def _is_tuple_of_numbers(type: Type) -> bool:
    return isinstance(type, Tuple) and all(isinstance(item, Scalar) for item in type.items)


def _tuples_equal(scope: Scope, node: ast.AST, left: tree.Expr, right: tree.Expr) -> tree.Expr:
    """Compares two tuples of numbers item by item, as in `a.shape == b.shape`."""
    firsts, (left, right) = zip(scope.kept(left), scope.kept(right), strict=True)
    xs, ys = conversions.items(scope, left), conversions.items(scope, right)
    equal: tree.Expr = tree.Literal(BOOL, node, len(xs) == len(ys))
    for x, y in zip(xs, ys, strict=False):
        equal = tree.Primitive(BOOL, node, [equal, compare(scope, node, ast.Eq(), x, y)], "and")
    return conversions.one_of(node, [*firsts, equal], -1)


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


def _on_arrays(operands: list[tree.Expr]) -> bool:
    types = [operand.type for operand in operands]
    return any(isinstance(type, Array) for type in types) and all(isinstance(type, Array | Scalar) for type in types)


def _lifted(
    scope: Scope, node: ast.AST, entry: Operator, operands: list[tree.Expr], rule: Callable[..., tree.Expr]
) -> tree.Expr:
    return elementwise.lifted(scope, node, operands, rule, f"an operand of `{entry.symbol}`")


def _on_elements(scope: Scope, node: ast.AST, op: ast.operator, operands: list[tree.Expr]) -> tree.Expr:
    entry = _BINARY[type(op)]
    if entry.symbol == "@":
        return linear_algebra.product(scope, node, operands, "`@`")
    if _would_grow(scope, entry, operands):
        message = f"`{entry.symbol}` on a list would join or repeat it, and arrays do not grow"
        raise scope.mistake(
            node, message, "for arithmetic, wrap it in `np.array(...)`; for `n` zeros, write `zeros(n)`"
        )
    if all(innermost(operand.type) == BOOL for operand in operands):
        if entry.symbol == "-":
            raise _on_bools(scope, node, entry)
        # NumPy's sums and products of bools are bools.
        op = {"+": ast.BitOr(), "*": ast.BitAnd()}.get(entry.symbol, op)
    return _lifted(scope, node, entry, operands, lambda x, y: binary(scope, node, op, x, y))


def _would_grow(scope: Scope, entry: Operator, operands: list[tree.Expr]) -> bool:
    """Whether Python would concatenate or repeat a list here, and not do arithmetic on it."""
    if entry.symbol not in ("+", "*"):
        return False
    lists = [_names_a_list(scope, operand.node) for operand in operands]
    repeats = any(lists) and any(kind(operand.type) in ("int", "bool") for operand in operands)
    return any(isinstance(x.node, ast.List) for x in operands) or (all(lists) if entry.symbol == "+" else repeats)


def _names_a_list(scope: Scope, node: ast.AST) -> bool:
    if not isinstance(node, ast.Name):
        return False
    if binding := scope.bindings.get(node.id):
        return binding.is_plain_list
    constant = scope.program.definitions.get(node.id)
    statement = constant and constant.node
    return isinstance(statement, ast.Assign) and isinstance(statement.value, ast.List | ast.Tuple)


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


def _overloaded(
    scope: Scope, node: ast.AST, entry: Operator, operands: list[tree.Expr], methods: list[str], mirrored: str | None
) -> tree.Expr:
    candidates = [(method, operands) for method in methods] + ([(mirrored, operands[::-1])] if mirrored else [])
    found = [
        (callee, ordered) for name, ordered in candidates if (callee := calls.method(scope, ordered[0], f"__{name}__"))
    ]
    if found:
        callee, ordered = next((each for each in found if calls.accepts(*each)), found[0])
        return calls.with_value(scope, calls.invoke(scope, node, callee, ordered, []))
    if entry.method == "ne" and calls.method(scope, operands[0], "__eq__"):
        equal = compare(scope, node, ast.Eq(), *operands)
        return tree.Primitive(BOOL, node, [conversions.convert(scope, equal, BOOL, "the result of `__eq__`")], "not")
    raise _no_operator(scope, node, entry, operands, mirrored)


def _no_operator(
    scope: Scope, node: ast.AST, entry: Operator, operands: list[tree.Expr], mirrored: str | None
) -> Refusal:
    types = [operand.type for operand in operands]
    fix = ""
    for type, method in zip(types, (entry.method, mirrored), strict=False):
        if isinstance(type, Struct) and not fix:
            written = type.name in scope.program.definitions
            fix = f"give `{type.name}` a method `__{method}__`" if written else "compute with its `.val` and `.dval`"
    shown = " and ".join(f"`{scope.show(type)}`" for type in types)
    return scope.mistake(node, f"cannot use `{entry.symbol}` on {shown}", fix)
