"""Comparisons, `is` and `in`. Those of what is known at compile time are folded, so that they can choose the code."""

from __future__ import annotations

import ast
import operator

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    calls,
    classes,
    containers,
    conversions,
    dtypes,
    expressions,
    flow,
    operators,
    statics,
)
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, is_number, is_sequence
from adnb.language.types import BOOL, I64, NONE, Array, Scalar, Static, Tuple, Type

_SYMBOLS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_NAMES = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def operand(scope: Scope, node: ast.expr) -> tree.Expr:
    """A set that is written out can only be searched, so it is a tuple."""
    if isinstance(node, ast.Set):
        return containers.made(scope, node, [expressions.expression(scope, each) for each in node.elts], "tuple")
    return expressions.expression(scope, node)


def is_none_test(scope: Scope, node: ast.Compare) -> tree.Expr | None:
    """`x is None`, for a local that is None on some paths only."""
    match node:
        case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
            binding = scope.binding(name)
            if binding and flow.holding_to_read(scope, binding, node.left).absent:
                test = flow.has_value(binding, node)
                return test if isinstance(op, ast.IsNot) else expressions.negated(scope, node, test)
    return None


def compare(scope: Scope, node: ast.AST, op: ast.cmpop, left: tree.Expr, right: tree.Expr) -> tree.Expr:
    if isinstance(op, ast.Is | ast.In | ast.IsNot | ast.NotIn):
        test = (_is if isinstance(op, ast.Is | ast.IsNot) else _contains)(scope, node, left, right)
        return test if isinstance(op, ast.Is | ast.In) else expressions.negated(scope, node, test)
    name = _NAMES[symbol := _SYMBOLS[type(op)]]
    entry, operands = operators.Operator(symbol, name, name, getattr(operator, name)), [left, right]
    if isinstance(left.type, Scalar) and isinstance(right.type, Scalar):
        promoted, _ = conversions.promotion(operands)
        folded = operators.fold(scope, node, entry.fold, operands, BOOL, left.weak and right.weak)
        return folded or tree.Primitive(BOOL, node, conversions.exactly(scope, operands, promoted), name)
    has_method = any(classes.method(scope, side, f"__{name}__") for side in operands)
    if name in ("eq", "ne") and not has_method and (equal := _equal(scope, node, left, right)):
        return equal if name == "eq" else expressions.negated(scope, node, equal)
    if not all(is_sequence(side.type) for side in operands):
        operands = operators.as_arrays(scope, operands)
    if operators.is_complex_arithmetic(operands):
        return operators.on_complex(scope, node, entry, operands)
    if operators.on_arrays(operands) and not any(is_sequence(side.type) for side in operands):
        return operators.lifted(scope, node, entry, operands, lambda x, y: compare(scope, node, op, x, y))
    return operators.overloaded(scope, node, entry, operands, [name], _MIRRORED[name])


def _decided(scope: Scope, node: ast.AST, operands: list[tree.Expr], holds: bool) -> tree.Expr:
    result: tree.Expr = conversions.literal(scope, node, holds)
    for value in reversed(operands):
        result = statics.instead(value, result)
    return result


def _equal(scope: Scope, node: ast.AST, left: tree.Expr, right: tree.Expr) -> tree.Expr | None:
    """Equality that is not of numbers, or not by a method of its own."""
    operands, types = [left, right], [left.type, right.type]
    if any(map(_is_member_of_enum, types)):
        return _decided(scope, node, operands, types[0] == types[1])
    if any(isinstance(type, Static) for type in types) and not any(isinstance(type, Array) for type in types):
        for side in operands:
            expressions.refuse_opaque(scope, side)
        if any(isinstance(type, Static) and type.kind == "dtype" for type in types):
            if any(map(dtypes.narrow_int, types)) and all(dtypes.named(scope, side) == I64 for side in operands):
                raise scope.mistake(node, dtypes.WIDENED, "test this in Python, or test `dtype.kind`")
            return _decided(scope, node, operands, dtypes.named(scope, left) == dtypes.named(scope, right))
        return _decided(scope, node, operands, types[0] == types[1])
    if all(isinstance(type, Tuple) and is_sequence(type) for type in types):
        before: list[tree.Statement] = []
        xs, ys = containers.items(scope, left, before), containers.items(scope, right, before)
        tests = [expressions.truth(scope, compare(scope, node, ast.Eq(), x, y)) for x, y in zip(xs, ys, strict=False)]
        alike = len(xs) == len(ys) and has_form(types[0], "list") == has_form(types[1], "list")
        return statics.after(before, _combined(scope, node, "and", [conversions.literal(scope, node, alike), *tests]))
    if all(map(is_sequence, types)):
        if any(isinstance(side, tree.Pack) for side in operands) and any(has_form(x, "tuple") for x in types):
            return _decided(scope, node, operands, False)
        return calls.library(scope, node, "core.lists_are_equal", left, right)
    if equal := calls.special(scope, node, "__eq__", left, right):
        return conversions.convert(scope, equal, BOOL, "the result of `__eq__`")
    return None


def _is_member_of_enum(type: Type) -> bool:
    return isinstance(type, Tuple) and type.form == "object" and "_name_" in type.keys


def _combined(scope: Scope, node: ast.AST, name: str, tests: list[tree.Expr]) -> tree.Expr:
    neutral = name == "and"
    if any(isinstance(test, tree.Literal) and bool(test.value) != neutral for test in tests):
        return conversions.literal(scope, node, not neutral)
    varying = [test for test in tests if not isinstance(test, tree.Literal)]
    return tree.ShortCircuit(BOOL, node, name, varying) if varying else conversions.literal(scope, node, neutral)


def _is(scope: Scope, node: ast.AST, left: tree.Expr, right: tree.Expr) -> tree.Expr:
    types: list[Type] = [statics.type_of(scope, side) for side in (left, right)]
    if left.type == right.type == BOOL:
        return compare(scope, node, ast.Eq(), left, right)
    if NONE in types or any(isinstance(type, Static) and type.kind in ("bool", "ellipsis") for type in types):
        return _decided(scope, node, [left, right], types[0] == types[1])
    if any(_is_member_of_enum(type) or (isinstance(type, Static) and not type.is_number) for type in types):
        return _decided(scope, node, [left, right], types[0] == types[1])
    fix = "compare numbers with `==`" if is_number(left.type) else ""
    raise scope.mistake(node, "`is` compares only with None, True, False, or a function", fix)


def _contains(scope: Scope, node: ast.AST, item: tree.Expr, items: tree.Expr) -> tree.Expr:
    type, known = items.type, [statics.python(item), statics.python(items)]
    if statics.VARIES not in known and (isinstance(known[0], str) or not isinstance(known[1], str | int | float)):
        return _decided(scope, node, [item, items], known[0] in (known[1] or ()))
    if isinstance(type, Tuple) and type.form == "dict":
        if containers.is_varying_key(item):
            position = calls.library(scope, node, "core.position_of_key", items, item)
            return compare(scope, node, ast.GtE(), position, conversions.literal(scope, node, 0))
        return _decided(scope, node, [items], containers.key_of(scope, item) in type.keys)
    if isinstance(type, Array):
        return calls.library(scope, node, "core.contains", items, item)
    if special := calls.special(scope, node, "__contains__", items, item):
        return expressions.truth(scope, special)
    before: list[tree.Statement] = []
    item = scope.evaluated(item, before)
    tests = [compare(scope, node, ast.Eq(), item, each) for each in containers.iterated(scope, items, before)]
    return statics.after(before, _combined(scope, node, "or", [expressions.truth(scope, test) for test in tests]))
