"""Expressions: names, literals, conditions, and the walk over operators."""

from __future__ import annotations

import ast
import builtins as pythons_builtins
import sys
from collections.abc import Callable

from adnb import library
from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    access,
    advice,
    assignments,
    attributes,
    builtins,
    calls,
    closures,
    comparisons,
    comprehensions,
    constants,
    containers,
    conversions,
    flow,
    joins,
    lists,
    names,
    operators,
    ownership,
    statics,
    text,
    unsupported,
)
from adnb.compiler.frontend.check.context import each, joined, spell, suggestion
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, innermost, is_list, is_sequence, kind
from adnb.language.diagnostics import MAX_SHOWN
from adnb.language.errors import Refusal
from adnb.language.types import BOOL, Array, Scalar, Static, Tuple, Type, is_complex, parts, static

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
    if not scope.classic:
        return expression(scope, node)
    if isinstance(node, ast.Tuple) and isinstance(wanted, Tuple) and len(node.elts) == len(wanted.items):
        values = each(lambda pair: toward(scope, *pair), zip(node.elts, wanted.items, strict=True))
        return containers.made(scope, node, values, "tuple")
    return checked_toward(scope, wanted, lambda truncating: expression(scope, node, truncating))


def toward_int(scope: Scope, node: ast.expr) -> tree.Expr:
    """An index, or what `int2float` is given. Python would raise for `int / int` here, so in loma it can truncate."""
    wanted = None if scope.context.definition.is_python else scope.int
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


def as_number(scope: Scope, value: tree.Expr, role: str) -> tree.Expr:
    if isinstance(value.type, Array):
        raise scope.mistake(value.node, f"{role} is a number, but this is an array", "write the loop over the elements")
    if not isinstance(value.type, Scalar):
        raise conversions.mismatch(scope, value, scope.float, role)
    return value


def whole_number(scope: Scope, value: tree.Expr, role: str, advice: str = "") -> tree.Expr:
    """Refuses a float where Python needs an int, as for an index or a length."""
    refuse_opaque(scope, value)
    if kind(value.type) not in ("int", "bool"):
        divides = isinstance(value.node, ast.BinOp) and isinstance(value.node.op, ast.Div)
        fix = "divide with `//`" if divides else "convert it with `int(...)`" if kind(value.type) else ""
        fix = advice or fix
        notes = []
        binding = scope.binding(value.node.id) if isinstance(value.node, ast.Name) else None
        holding = binding and scope.locals.get(binding.name)
        if binding and holding and holding.origin and not binding.fixed and kind(value.type):
            notes = [(f"this makes `{spell(value.node)}` a float", scope.context.site(holding.origin))]
        raise scope.mistake(value.node, f"{role} is an int, but this is `{scope.show(value.type)}`", fix, *notes)
    return value


def refuse_opaque(scope: Scope, value: tree.Expr) -> None:
    if isinstance(value.type, Static) and value.type.kind == "opaque":
        raise conversions.opaque(scope, value)


def condition(scope: Scope, node: ast.expr) -> tree.Expr:
    """The truth of an expression."""
    if isinstance(node, ast.BoolOp) and scope.depth <= MAX_DEPTH:
        scope.depth += 1
        try:
            return _short_circuit(scope, node, lambda operand: condition(scope, operand))
        finally:
            scope.depth -= 1
    return truth(scope, expression(scope, node))


def truth(scope: Scope, value: tree.Expr) -> tree.Expr:
    type, node = value.type, value.node
    refuse_opaque(scope, value)
    if type == BOOL:
        return value
    if isinstance(type, Static) or (isinstance(type, Tuple) and not has_form(type, "object")):
        holds = bool(type.python) if isinstance(type, Static) and type.is_data else isinstance(type, Static)
        holds = holds or bool(parts(type)) or has_form(type, "closure", "transform")
        return statics.instead(value, conversions.literal(scope, node, holds))
    if is_sequence(type):
        value = access.length(scope, node, value, scope.int)
    elif isinstance(type, Tuple):
        special = calls.special(scope, node, "__bool__", value) or calls.special(scope, node, "__len__", value)
        return truth(scope, special) if special else conversions.literal(scope, node, True)
    elif not (isinstance(type, Scalar) or is_complex(type)):
        fix = f"test `len({spell(node)}) > 0`, or one element" if isinstance(type, Array) else ""
        if isinstance(type, Array) and innermost(type) == BOOL:
            fix = "reduce it with `any(...)` or `all(...)`; combine arrays of bools with `&`, `|` and `~`"
        raise scope.mistake(node, f"a condition is a bool or a number, but this is `{scope.show(type)}`", fix)
    return comparisons.compare(scope, node, ast.NotEq(), value, conversions.literal(scope, node, 0))


def negated(scope: Scope, node: ast.AST, test: tree.Expr) -> tree.Expr:
    return operators.fold(scope, node, lambda x: not x, [test], BOOL, True) or tree.Primitive(BOOL, node, [test], "not")


def choose(scope: Scope, node: ast.AST, test: tree.Expr, arms: list[tree.Expr]) -> tree.Expr:
    found: tuple[Type, bool] | None
    if all(kind(arm.type) for arm in arms):
        found = conversions.promotion(arms)
    else:
        found = joins.join(scope, *((statics.type_of(scope, arm), False) for arm in arms))
    if found is None:
        first, second = (scope.show(arm.type) for arm in arms)
        raise scope.mistake(
            node, f"one side of this choice is `{first}` and the other `{second}`", "give both one type"
        )
    type, weak = found
    then, otherwise = (conversions.widen(scope, arm, type) for arm in arms)
    return containers.settled(tree.Choose(type, node, test, then, otherwise, weak=weak and kind(type) == "float"))


def _either(scope: Scope, node: ast.IfExp, test: tree.Expr, check: Callable[[ast.expr], tree.Expr]) -> tree.Expr:
    """If one arm is a recursive call whose result is not yet known, the other gives a first guess at it."""
    arms, refusals = [], []
    for arm in node.body, node.orelse:
        try:
            arms.append(_sometimes(scope, arm, check))
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals and (not arms or refusals[0].findings):
        raise joined(refusals)
    scope.refusals += refusals
    return arms[0] if refusals else choose(scope, node, test, arms)


def _sometimes(scope: Scope, node: ast.expr, check: Callable[[ast.expr], tree.Expr]) -> tree.Expr:
    """An operand that may not be evaluated. It cannot then give a local another type."""
    before = dict(scope.locals)
    value = check(node)
    for name, holding in scope.locals.items():
        if (old := before.get(name)) is not holding and "#" not in name and (old is None or old.type != holding.type):
            raise scope.mistake(node, f"this changes `{name}`, but only on some paths", "write it as an `if` statement")
    return value


def unknown(scope: Scope, node: ast.AST, name: str, called: bool) -> Refusal:
    """The error for a name, or a dotted path, that is not defined, with a suggestion."""
    if lacking := advice.lacking(name):
        return scope.mistake(node, f"cannot use `{spell(node)}` here: {lacking[0]}", lacking[1])
    module, _, last = name.rpartition(".")
    if module:
        known = [
            *library.public_names(module),
            *(each for each in builtins.names() if names.primitive(f"{module}.{each}")),
        ]
        fix = "write it as a function, or work it out in Python and pass it in"
        # Another function with a name like that of a real one would give other numbers.
        if not hasattr(sys.modules.get(module), last):
            fix = suggestion(last, known if called else [*names.QUALIFIED_NUMBERS, *known], fix)
        return scope.once(name, scope.mistake(node, f"`{spell(node)}` is not built in", fix))
    if scope.constant and name in map(_bound_name, scope.context.definition.nodes):
        message = f"`{name}` is only known at run time, and this must be a constant"
        return scope.mistake(
            node, message, f"for an array of that length, leave the length out, and use `zeros({name})`"
        )
    defined = [each.name for each in scope.program.definitions.values() if each.name.isidentifier()]
    local = [each for each in scope.bindings if each.isidentifier()]
    if len(scope.reported) > MAX_SHOWN:
        fix = ""  # This error will not be shown, and finding suggestions for thousands of names is slow.
    elif scope.context.definition.is_python:
        fix = suggestion(name, local)
    elif called:
        fix = suggestion(name, [*defined, *builtins.names()], "define it in loma, or import it from a module")
    elif name in ("true", "false", "e"):
        fix = f"write `{'math.e' if name == 'e' else name.title()}`"
    else:
        fix = f"pass it as an argument, or make it a constant: `{name} = ...` at the top level, or `--const {name}`"
        fix = suggestion(name, [*local, *defined, *names.NUMBERS], fix)
    is_pythons = scope.context.definition.is_python and hasattr(pythons_builtins, name)
    return scope.once(name, scope.mistake(node, f"`{name}` is not {'built in' if is_pythons else 'defined'}", fix))


def _compound(scope: Scope, node: ast.expr, truncating: bool) -> tree.Expr:
    match node:
        case ast.Constant(value) if not isinstance(value, bytes):
            return statics.of(scope, node, static(value))
        case ast.Subscript():
            return access.subscript(scope, node)
        case ast.UnaryOp(ast.Not(), operand):
            return negated(scope, node, condition(scope, operand))
        case ast.BinOp() | ast.UnaryOp():
            return _arithmetic(scope, node, truncating)
        case ast.Call():
            return calls.with_value(scope, calls.call(scope, node, truncating))
        case ast.Attribute():
            return attributes.attribute(scope, node)
        case ast.Compare():
            return _comparison(scope, node)
        case ast.BoolOp():
            return _short_circuit(scope, node, lambda operand: expression(scope, operand))
        case ast.IfExp(test, body, orelse):
            decided = condition(scope, test)
            if isinstance(decided, tree.Literal):
                return expression(scope, body if decided.value else orelse, truncating)
            return _either(scope, node, decided, lambda arm: expression(scope, arm, truncating))
        case ast.List():
            return lists.display(scope, node)
        case ast.Tuple():
            return containers.tuple_display(scope, node)
        case ast.Dict():
            return containers.dict_display(scope, node)
        case ast.Slice(lower, upper, step):
            bounds = each(lambda x: toward_int(scope, x) if x else statics.none(node), [lower, upper, step])
            return containers.made(scope, node, bounds, "slice")
        case ast.ListComp() | ast.GeneratorExp():
            return comprehensions.list_of(scope, node)
        case ast.Set() | ast.SetComp():
            items = (
                comparisons.operand(scope, node) if isinstance(node, ast.Set) else comprehensions.list_of(scope, node)
            )
            return calls.apply(scope, node, tree.Known(Static("class", "/builtins:set"), node), Given([items]))
        case ast.DictComp():
            return comprehensions.dict_of(scope, node)
        case ast.Lambda():
            return closures.completed(scope, node, closures.defined(scope, node))
        case ast.JoinedStr():
            return text.formatted(scope, node)
        case ast.NamedExpr(target, value) if scope.binding(target.id):
            return statics.after(assignments.assign(scope, [target], value), _name(scope, target))
    raise unsupported.refusal(scope.context, node)


def _arithmetic(scope: Scope, root: ast.expr, truncating: bool) -> tree.Expr:
    """Uses an explicit stack, since a long sum is a deep tree. None stands for an operand that was refused."""
    order, pending = [], [root]
    while pending:
        order.append(node := pending.pop())
        pending += _operands(node)
    values: list[tree.Expr | None] = []
    read_at: dict[tree.Expr | None, int] = {}
    refusals: list[Refusal] = []
    for node in reversed(order):
        count = len(_operands(node))
        operands = [value for value in (values.pop() for _ in range(count)) if value][::-1]
        value = None
        try:
            if not count:
                value = expression(scope, node, truncating)
                read_at[value] = scope.change_count
            elif len(operands) == count and isinstance(node, ast.BinOp):
                if is_list(operands[0].type) and operands[0] in read_at:
                    ownership.refuse_if_changed(scope, node, operands[0], read_at[operands[0]])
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
    if test := comparisons.is_none_test(scope, node):
        return test
    if len(node.ops) + scope.depth > MAX_DEPTH + 1:
        raise scope.mistake(node, f"this chain of comparisons is over {MAX_DEPTH} long", "join its parts with `and`")
    left, *rest = each(lambda operand: comparisons.operand(scope, operand), [node.left, *node.comparators])
    links = []
    for op, right in zip(node.ops, rest, strict=True):
        first, again = (right, right) if right is rest[-1] or isinstance(right, tree.Local) else scope.kept(right)
        links.append(comparisons.compare(scope, node, op, left, first))
        left = again
    if len(links) > 1 and all(isinstance(link, tree.Literal) for link in links):
        return conversions.literal(scope, node, all(map(statics.python, links)))
    # The links nest to the right, because each reads a temporary that the one before it binds.
    chain = links.pop()
    while links:
        chain = tree.ShortCircuit(BOOL, node, "and", [truth(scope, links.pop()), truth(scope, chain)])
    return chain


def _short_circuit(scope: Scope, node: ast.BoolOp, check: Callable[[ast.expr], tree.Expr]) -> tree.Expr:
    """An operand whose truth is known is left out, or else ends the chain. What follows it is then not checked."""
    conjunction = isinstance(node.op, ast.And)
    operands: list[tree.Expr] = []
    for operand in node.values:
        value = _sometimes(scope, operand, check) if operands else check(operand)
        test = None if operand is node.values[-1] else truth(scope, value)
        if not isinstance(test, tree.Literal) or bool(test.value) != conjunction:
            operands.append(value)
            if isinstance(test, tree.Literal):
                break
    if len(operands) > 1 and all(operand.type == BOOL for operand in operands):
        return tree.ShortCircuit(BOOL, node, "and" if conjunction else "or", operands)
    result = operands.pop()
    while operands:
        first, again = scope.kept(operands.pop())
        result = choose(scope, node, truth(scope, first), [result, again] if conjunction else [again, result])
    return result


def _name(scope: Scope, node: ast.Name) -> tree.Expr:
    if binding := scope.binding(node.id):
        return flow.read(scope, binding, node)
    if found := names.resolve(scope.context, node.id):
        return constants.expression(scope, node, found)
    raise unknown(scope, node, node.id, called=False)


def _bound_name(node: ast.AST) -> str | None:
    match node:
        case ast.arg(name) | ast.Name(name, ast.Store()):
            return name
    return None
