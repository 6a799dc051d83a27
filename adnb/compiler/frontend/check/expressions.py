"""Expressions: names, literals, conditions, and the walk over operators."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import access, builtins, calls, conversions, library, operators, unsupported
from adnb.compiler.frontend.check.context import each, joined, spell, suggestion
from adnb.compiler.frontend.check.scope import Binding, Scope
from adnb.compiler.frontend.shapes import innermost, is_ragged, kind
from adnb.language import types
from adnb.language.diagnostics import MAX_SHOWN
from adnb.language.errors import Refusal
from adnb.language.types import BOOL, Array, Scalar, Tuple, Type

MAX_DEPTH = 60


def expression(scope: Scope, node: ast.expr, truncating: bool = False) -> tree.Expr:
    """`truncating` says that the value goes to an int: see `toward`."""
    if isinstance(node, ast.Name):
        return _name(scope, node)
    if scope.depth > MAX_DEPTH:
        message = f"this expression nests more than {MAX_DEPTH} deep"
        raise scope.once(message, scope.mistake(node, message, "give its inner parts names of their own"))
    scope.depth += 1
    try:
        return _compound(scope, node, truncating)
    finally:
        scope.depth -= 1


def toward(scope: Scope, node: ast.expr, wanted: Type | None) -> tree.Expr:
    """An expression that goes to something annotated as `wanted`. It is not yet converted."""
    if isinstance(node, ast.Tuple) and isinstance(wanted, Tuple) and len(node.elts) == len(wanted.items):
        return _tuple(node, each(lambda pair: toward(scope, *pair), zip(node.elts, wanted.items, strict=True)))
    return checked_toward(scope, wanted, lambda truncating: expression(scope, node, truncating))


def checked_toward(scope: Scope, wanted: Type | None, check: Callable[[bool], tree.Expr]) -> tree.Expr:
    """`int / int` truncates in an all-int expression that goes to an int.

    That is known only once the expression is checked, so it is checked again if it turns out to be a float.
    """
    if wanted is None or kind(wanted) != "int":
        return check(False)
    before = scope.quotients
    value = check(True)
    divided, scope.quotients = scope.quotients > before, before
    return check(False) if divided and kind(value.type) != "int" else value


def number(scope: Scope, node: ast.expr, role: str, truncating: bool = False) -> tree.Expr:
    return as_number(scope, expression(scope, node, truncating), role)


def as_number(scope: Scope, value: tree.Expr, role: str) -> tree.Expr:
    if isinstance(value.type, Array):
        raise scope.mistake(value.node, f"{role} is a number, but this is an array", "write the loop over the elements")
    if not isinstance(value.type, Scalar):
        raise conversions.mismatch(scope, value, scope.float, role)
    return value


def whole_number(scope: Scope, value: tree.Expr, role: str, advice: str = "") -> tree.Expr:
    """Refuses a float where Python needs an int, as for an index or a length."""
    if kind(value.type) not in ("int", "bool"):
        divides = isinstance(value.node, ast.BinOp) and isinstance(value.node.op, ast.Div)
        fix = "divide with `//`" if divides else "convert it with `int(...)`" if kind(value.type) else ""
        fix = advice or fix
        notes = []
        if (binding := scope.binding_of(value)) and not binding.annotated and kind(value.type):
            notes = [(f"this makes `{binding.name}` a float", scope.context.site(binding.widened_at or binding.node))]
        raise scope.mistake(value.node, f"{role} is an int, but this is `{scope.show(value.type)}`", fix, *notes)
    return value


def condition(scope: Scope, node: ast.expr) -> tree.Expr:
    """Checks a condition. Only here may `and` and `or` take numbers: elsewhere Python gives one of the numbers."""
    if isinstance(node, ast.BoolOp) and scope.depth <= MAX_DEPTH:
        scope.depth += 1
        try:
            return _short_circuit(node, each(lambda operand: condition(scope, operand), node.values))
        finally:
            scope.depth -= 1
    return truth(scope, expression(scope, node))


def truth(scope: Scope, value: tree.Expr) -> tree.Expr:
    if not isinstance(value.type, Scalar):
        fix = f"test `len({spell(value.node)}) > 0`, or one element" if isinstance(value.type, Array) else ""
        if isinstance(value.type, Array) and innermost(value.type) == BOOL:
            fix = "reduce it with `any(...)` or `all(...)`; combine arrays of bools with `&`, `|` and `~`"
        raise scope.mistake(
            value.node, f"a condition is a bool or a number, but this is `{scope.show(value.type)}`", fix
        )
    if value.type == BOOL:
        return value
    return operators.compare(scope, value.node, ast.NotEq(), value, conversions.literal(scope, value.node, 0))


def choose(scope: Scope, node: ast.AST, test: tree.Expr, arms: list[tree.Expr]) -> tree.Expr:
    found: tuple[Type, bool] | None
    if all(kind(arm.type) for arm in arms):
        found = conversions.promotion(arms)
    else:
        found = conversions.widest((arms[0].type, False), (arms[1].type, False))
    if found is None:
        first, second = (scope.show(arm.type) for arm in arms)
        raise scope.mistake(
            node, f"one side of this choice is `{first}` and the other `{second}`", "give both one type"
        )
    type, weak = found
    if isinstance(test, tree.Literal) and isinstance(type, Scalar):
        folded = operators.fold(scope, node, lambda x, y: x if test.value else y, arms, type, weak)
        if folded:
            return folded
    then, otherwise = (conversions.convert(scope, arm, type, "the other side") for arm in arms)
    return tree.Choose(type, node, test, then, otherwise, weak=weak and kind(type) == "float")


def read(scope: Scope, binding: Binding, node: ast.AST) -> tree.Local:
    if scope.statement:
        binding.readers[scope.statement] = None
    if not scope.assigned & binding.bit:
        scope.unsettled = scope.unsettled or not scope.needed_after_loops & binding.bit
        scope.needed_after_loops |= binding.bit
        raise scope.once(binding.name, _unassigned(scope, binding, node))
    if binding.variable is None:
        raise Refusal([])
    return tree.Local(binding.variable.type, node, binding.variable, weak=binding.weak)


def unknown(scope: Scope, node: ast.expr, name: str, called: bool) -> Refusal:
    """The error for a name that is not defined, with a suggestion."""
    if lacking := library.lacking(name):
        return scope.mistake(node, f"cannot use `{spell(node)}` here: {lacking[0]}", lacking[1])
    if not isinstance(node, ast.Name):
        fix = suggestion(name, builtins.names() if called else library.QUALIFIED_NUMBERS, "write it as a function")
        return scope.once(name, scope.mistake(node, f"`{spell(node)}` is not built in", fix))
    if scope.constant and name in map(_bound_name, scope.context.definition.nodes):
        message = f"`{name}` is only known at run time, and this must be a constant"
        return scope.mistake(
            node, message, f"for an array of that length, leave the length out, and use `zeros({name})`"
        )
    defined = [each.name for each in scope.program.definitions.values() if each.name.isidentifier()]
    if len(scope.reported) > MAX_SHOWN:
        fix = ""  # This error will not be shown, and finding suggestions for thousands of names is slow.
    elif called:
        fix = suggestion(name, [*defined, *builtins.names()], "only loma functions can be called; define it as one")
    elif name in ("true", "false", "e"):
        fix = f"write `{'math.e' if name == 'e' else name.title()}`"
    else:
        fix = f"pass it as an argument, or make it a constant: `{name} = ...` at the top level, or `--const {name}`"
        fix = suggestion(name, [*scope.bindings, *defined, *library.NUMBERS], fix)
    return scope.once(name, scope.mistake(node, f"`{name}` is not defined", fix))


def qualified(scope: Scope, node: ast.expr, path: str) -> tree.Expr:
    """Something from `math` or `numpy`, as a value."""
    name = library.name(path)
    if name in library.QUALIFIED_NUMBERS:
        return conversions.literal(scope, node, library.QUALIFIED_NUMBERS[name])
    if path in library.IMPORTABLE:
        raise scope.mistake(node, f"`{spell(node)}` is a module, not a value", f"use a part, as in `{spell(node)}.pi`")
    raise (
        _not_a_value(scope, node, "function") if name in builtins.names() else unknown(scope, node, name, called=False)
    )


def _compound(scope: Scope, node: ast.expr, truncating: bool) -> tree.Expr:
    match node:
        case ast.Constant(bool() | int() | float() as value):
            return conversions.literal(scope, node, value)
        case ast.Subscript():
            return access.subscript(scope, node)
        case ast.UnaryOp(ast.Not(), operand):
            test = condition(scope, operand)
            folded = operators.fold(scope, node, lambda x: not x, [test], BOOL, test.weak)
            return folded or tree.Primitive(BOOL, node, [test], "not")
        case ast.BinOp() | ast.UnaryOp():
            return _arithmetic(scope, node, truncating)
        case ast.Call():
            return calls.with_value(scope, calls.call(scope, node, truncating))
        case ast.Attribute():
            return access.attribute(scope, node)
        case ast.Compare():
            return _comparison(scope, node)
        case ast.BoolOp(_, values):
            return _short_circuit(node, [_bool_operand(scope, operand) for operand in values])
        case ast.IfExp(test, body, orelse):
            checked = each(
                lambda x: condition(scope, x) if x is test else expression(scope, x, truncating), [body, test, orelse]
            )
            return choose(scope, node, checked[1], checked[::2])
        case ast.List(elements):
            return _list(scope, node, elements)
        case ast.Tuple([_, *_] as elements):
            if scope.constant:
                return _list(scope, node, elements)
            return _tuple(node, each(lambda element: expression(scope, element), elements))
    raise unsupported.refusal(scope.context, node)


def _arithmetic(scope: Scope, root: ast.expr, truncating: bool) -> tree.Expr:
    """Uses an explicit stack, since a long sum is a deep tree. None stands for an operand that was refused."""
    order, pending = [], [root]
    while pending:
        order.append(node := pending.pop())
        pending += _operands(node)
    values: list[tree.Expr | None] = []
    refusals: list[Refusal] = []
    for node in reversed(order):
        count = len(_operands(node))
        operands = [value for value in (values.pop() for _ in range(count)) if value][::-1]
        value = None
        try:
            if not count:
                value = expression(scope, node, truncating)
            elif len(operands) == count and isinstance(node, ast.BinOp):
                value = operators.binary(scope, node, node.op, operands[0], operands[1], truncating)
            elif len(operands) == count and isinstance(node, ast.UnaryOp):
                value = operators.unary(scope, node, operands[0])
        except Refusal as refusal:
            refusals.append(refusal)
        values.append(value)
    if values[0] is None:
        raise joined(refusals)
    return values[0]


def _operands(node: ast.expr) -> tuple[ast.expr, ...]:
    if isinstance(node, ast.BinOp):
        return node.left, node.right
    return (node.operand,) if isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not) else ()


def _comparison(scope: Scope, node: ast.Compare) -> tree.Expr:
    for op in node.ops:
        if isinstance(op, ast.Is | ast.IsNot | ast.In | ast.NotIn):
            raise unsupported.refusal(scope.context, node, op)
    if len(node.ops) + scope.depth > MAX_DEPTH + 1:
        raise scope.mistake(node, f"this chain of comparisons is over {MAX_DEPTH} long", "join its parts with `and`")
    left, *rest = each(lambda operand: expression(scope, operand), [node.left, *node.comparators])
    links = []
    for op, right in zip(node.ops, rest, strict=True):
        first, again = (right, right) if right is rest[-1] or isinstance(right, tree.Local) else scope.kept(right)
        links.append(operators.compare(scope, node, op, left, first))
        left = again
    # The links nest to the right, because each reads a temporary that the one before it binds.
    chain = links.pop()
    while links:
        chain = tree.ShortCircuit(BOOL, node, "and", [truth(scope, links.pop()), truth(scope, chain)])
    return chain


def _bool_operand(scope: Scope, node: ast.expr) -> tree.Expr:
    value = expression(scope, node)
    if isinstance(value.type, Array):
        return truth(scope, value)
    if value.type != BOOL:
        message = f"outside a condition, `and` and `or` take bools, but this is `{scope.show(value.type)}`"
        raise scope.mistake(node, message, f"compare it, as in `{spell(node)} != 0`, or write `x if c else y`")
    return value


def _short_circuit(node: ast.BoolOp, operands: list[tree.Expr]) -> tree.Expr:
    conjunction = isinstance(node.op, ast.And)
    known = [operand.value for operand in operands if isinstance(operand, tree.Literal)]
    if len(known) == len(operands):
        return tree.Literal(BOOL, node, all(known) if conjunction else any(known), weak=True)
    return tree.ShortCircuit(BOOL, node, "and" if conjunction else "or", operands)


def _tuple(node: ast.expr, values: list[tree.Expr]) -> tree.Expr:
    return tree.MakeStruct(Tuple(tuple(value.type for value in values)), node, list(map(conversions.owned, values)))


def _list(scope: Scope, node: ast.expr, elements: list[ast.expr]) -> tree.Expr:
    if not elements:
        raise scope.mistake(node, "an empty list has no type, and arrays do not grow", "allocate with `zeros(n)`")
    values = each(lambda element: expression(scope, element), elements)
    element: Type = values[0].type
    weak = all(value.weak for value in values)
    if all(kind(value.type) for value in values):
        element, _ = conversions.promotion(values)
    for value in values:
        if isinstance(node, ast.Tuple) and kind(innermost(value.type)) != kind(innermost(element)):
            raise scope.mistake(node, "a constant tuple holds numbers of one kind", "make each a constant of its own")
        if isinstance(value.type, Tuple) or is_ragged(value.type):
            raise scope.mistake(value.node, "a list cannot hold tuples or ragged arrays", "use lists or structs")
        if isinstance(value.type, Scalar) and isinstance(element, Scalar):
            continue
        wider = conversions.widest((element, False), (value.type, False))
        if wider is None:
            raise conversions.mismatch(scope, value, element, "the first element of this list")
        if _lengths_differ(element, value.type):
            raise scope.mistake(value.node, "the rows of a list must have one length", "pad the shorter rows")
        element = wider[0]
        scope.sharing.store(value)
    values = [conversions.convert(scope, value, element, "an element of this list") for value in values]
    return tree.Pack(Array(element, len(values)), node, values, weak=weak and scope.constant)


def _lengths_differ(first: Type, second: Type) -> bool:
    if not (isinstance(first, Array) and isinstance(second, Array)):
        return False
    known = first.length is not None and second.length is not None
    return (known and first.length != second.length) or _lengths_differ(first.element, second.element)


def _name(scope: Scope, node: ast.Name) -> tree.Expr:
    name = node.id
    if binding := scope.bindings.get(name):
        value = read(scope, binding, node)
        if isinstance(value.type, types.Callable):
            raise _not_a_value(scope, node, "function")
        return value
    if path := library.path(scope.context, node):
        return qualified(scope, node, path)
    if definition := scope.program.definitions.get(name):
        if definition.kind != "constant":
            raise _not_a_value(scope, node, "class" if definition.kind == "struct" else "function")
        return _constant(scope, node)
    if name in library.NUMBERS:
        return conversions.literal(scope, node, library.NUMBERS[name])
    raise (
        _not_a_value(scope, node, "function") if name in builtins.names() else unknown(scope, node, name, called=False)
    )


def _constant(scope: Scope, node: ast.Name) -> tree.Expr:
    constant = scope.program.known(node.id)
    type: Type = constant.element
    if not constant.shape:
        (value,) = constant.values
        return conversions.literal(scope, node, value) if constant.weak else tree.Literal(type, node, value)
    if constant.weak:
        type = conversions.promotion([conversions.literal(scope, node, value) for value in constant.extremes])[0]
    if scope.constant:
        return _spelled_out(node, constant.python, type, constant.weak)
    key = node.id, type
    for length in reversed(constant.shape):
        type = Array(type, length)
    table = scope.tables.setdefault(key, tree.Table(tree.Variable(node.id, type), constant.shape, constant.values))
    return tree.Local(type, node, table.variable)


def _bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.arg(name) | ast.Name(name, ast.Store()):
            return name
    return None


def _spelled_out(node: ast.AST, value: Any, element: Type, weak: bool) -> tree.Expr:
    """A constant table as nested lists of literals, so that indexing it folds in another constant."""
    if not isinstance(value, list):
        return tree.Literal(element, node, value, weak=weak)
    rows = [_spelled_out(node, row, element, weak) for row in value]
    return tree.Pack(Array(rows[0].type, len(rows)), node, rows, weak=weak)


def _not_a_value(scope: Scope, node: ast.expr, what: str) -> Refusal:
    return scope.mistake(node, f"`{spell(node)}` is a {what}, not a value", f"call it, as in `{spell(node)}(...)`")


def _unassigned(scope: Scope, binding: Binding, node: ast.AST) -> Refusal:
    name = binding.name
    note = f"`{name}` is assigned here", scope.context.site(binding.node)
    assert isinstance(node, ast.expr) and isinstance(binding.node, ast.expr)
    if binding.node.lineno < node.lineno:
        fix = f"give `{name}` a value before the branch or loop, or in every arm"
        return scope.mistake(node, f"`{name}` is not assigned on every path to here", fix, note)
    fix = f"give `{name}` a value first"
    if name in scope.program.definitions:
        fix = f"assigning to `{name}` makes it a local, which hides the top-level `{name}`; rename the local"
    return scope.mistake(
        node, f"`{name}` is read before it is assigned", fix, *[note] * (binding.node.lineno > node.lineno)
    )
