"""Calls: working out the callee and the arguments, and handing them to what knows that kind of callee."""

from __future__ import annotations

import ast
from collections.abc import Callable

from adnb import library as library_files
from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    attributes,
    builtins,
    classes,
    comprehensions,
    constants,
    containers,
    expressions,
    generators,
    names,
    ownership,
    specialisation,
    statics,
    type_syntax,
)
from adnb.compiler.frontend.check.context import each, spell
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, kind, leaf_types, outline
from adnb.language import types
from adnb.language.recipes import Written
from adnb.language.types import NONE, UNKNOWN, Array, Scalar, Static, Struct, Tuple, Type


def call(scope: Scope, node: ast.Call, truncating: bool = False) -> tree.Expr:
    function, first = _callee(scope, node.func)
    path = function.type.value if isinstance(function.type, Static) and function.type.kind == "builtin" else ""
    primitive = names.primitive(path) if path else None
    match primitive, node.args, node.keywords:
        case "sum", [ast.GeneratorExp() as items], [] if not first:
            return comprehensions.sum_of(scope, items)
        case "sum", [ast.ListComp() as items], [] if path in ("sum", "builtins.sum"):
            return comprehensions.sum_of(scope, items)
        case "any" | "all", [ast.GeneratorExp(generators=[_]) as items], [] if path in (
            primitive,
            f"builtins.{primitive}",
        ):
            return comprehensions.any_or_all(scope, items, primitive == "any")
        case None, [items, *default], [] if path == "builtins.next" and generators.is_used_once(scope, items):
            is_simple = isinstance(items, ast.GeneratorExp) and len(items.generators) == 1
            found = comprehensions.first_of(scope, items) if is_simple else expressions.expression(scope, items)  # type: ignore[arg-type]
            return library(scope, node, "core.first_item", found, *(expressions.expression(scope, x) for x in default))
        case "print", _, _:
            raise scope.mistake(node, "`print` has no result to use", "call it on a line of its own")
        case "bool", [ast.BoolOp() as test], []:
            return expressions.condition(scope, test)
    wanted = dict(zip(node.args, _wanted(scope, function)[len(first) :], strict=False))
    passes_on = truncating and primitive in builtins.TRUNCATING

    def argument(node: ast.expr) -> tree.Expr:
        if primitive == "int2float":
            return expressions.toward_int(scope, node)
        return (
            expressions.expression(scope, node, True)
            if passes_on
            else expressions.toward(scope, node, wanted.get(node))
        )

    changes = scope.change_count
    given = arguments_of(scope, node, argument, first)
    before = list(given.before)
    if scope.change_count > changes:
        given = _after_changes(scope, given, before)
    if not leaf_types(function.type) and not statics.is_pure(function):
        function = tree.Known(function.type, function.node) if scope.evaluated(function, before) else function
    return statics.after(before, apply(scope, node, function, given._replace(before=())))


def _after_changes(scope: Scope, given: Given, before: list[tree.Statement]) -> Given:
    """In `self.f(self.g())`, `f` has to see what `g` has changed. So containers are read after the other arguments."""

    def late(value: tree.Expr) -> tree.Expr:
        is_container = ownership.has_containers(value.type) and ownership.place_of(scope, value)
        return ownership.current(scope, value) if is_container else scope.evaluated(value, before)

    positional = list(map(late, given.positional))
    return given._replace(positional=positional, keywords={name: late(x) for name, x in given.keywords.items()})


def _callee(scope: Scope, node: ast.expr) -> tuple[tree.Expr, list[tree.Expr]]:
    """A function, and the receiver if it is a method."""
    if isinstance(node, ast.Attribute):
        return attributes.to_call(scope, node, expressions.expression(scope, node.value), node.attr)
    if isinstance(node, ast.Name) and not _is_local_function(scope, node.id):
        if isinstance(type := type_syntax.type_named(scope.context, node.id), Struct) and type.name.startswith("_d"):
            return tree.Known(Static("dtype", type), node), []
        if found := names.resolve(scope.context, node.id):
            return constants.expression(scope, node, found), []
        if not scope.binding(node.id):
            raise expressions.unknown(scope, node, node.id, called=True)
    return expressions.expression(scope, node), []


def _is_local_function(scope: Scope, name: str) -> bool:
    """A local that holds a number or an array does not hide a function, so `len = len(a)` works."""
    binding = scope.binding(name)
    holding = binding and scope.locals.get(binding.name)
    if not holding:
        return binding is not None and isinstance(binding.node, ast.FunctionDef)
    return not (
        isinstance(holding.type, Scalar | Array) or (isinstance(holding.type, Static) and holding.type.is_number)
    )


def primitive_called(scope: Scope, function: ast.expr) -> str | None:
    """The checker's own rule that a callee names, if any."""
    root = function
    while isinstance(root, ast.Attribute):
        root = root.value
    if (
        not isinstance(root, ast.Name)
        or _is_local_function(scope, root.id)
        or (root is not function and scope.binding(root.id))
    ):
        return None
    path = names.path(scope.context, function)
    return names.primitive(path) if path else None


def _wanted(scope: Scope, function: tree.Expr) -> list[Type]:
    """The annotations of the callee's parameters, where they decide what `int / int` means."""
    type = function.type
    if not scope.classic or not isinstance(type, Static):
        return []
    if type.kind == "class" and scope.program.definitions[type.value].kind == "struct":
        return [member.type for member in scope.program.members(type.value)]
    if type.kind == "function":
        return [p.type for p in scope.program.declared(scope.program.recipe(type.value)).parameters]
    return []


def arguments_of(
    scope: Scope, node: ast.Call, check: Callable[[ast.expr], tree.Expr], first: list[tree.Expr] | None = None
) -> Given:
    nodes: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
    values = each(lambda x: check(x.value if isinstance(x, ast.Starred | ast.keyword) else x), nodes)
    positional, keywords = list(first or []), dict[str, tree.Expr]()
    before: list[tree.Statement] = []
    open_ended = None
    for written, value in zip(nodes, values, strict=True):
        if isinstance(written, ast.Starred):
            if isinstance(value.type, Array) and value.type.length is None and open_ended is None:
                open_ended = len(positional)
                positional.append(value)
            else:
                positional += containers.iterated(scope, value, before)
        elif isinstance(written, ast.keyword):
            added = {written.arg: value} if written.arg else containers.entries_of(scope, value, before)
            if twice := added.keys() & keywords.keys():
                raise scope.mistake(written, f"`{min(twice)}` is given twice")
            keywords |= added
        else:
            positional.append(value)
    return Given(positional, keywords, before, open_ended)


def apply(scope: Scope, node: ast.AST, function: tree.Expr, given: Given) -> tree.Expr:
    type = function.type
    if isinstance(type, Static) and type.kind in ("builtin", "dtype"):
        if isinstance(type.value, Struct) and not types.is_complex(type.value):
            return classes.construct_struct(scope, node, type.value, given)
        return builtins.call(scope, node, type.value if type.kind == "builtin" else f"numpy.{type.value}", given)
    if isinstance(type, Static) and type.kind == "class":
        return classes.construct(scope, node, type.value, given)
    if (isinstance(type, Static) and type.kind == "function") or has_form(type, "closure", "transform"):
        return specialisation.invoke(scope, node, function, given)
    if isinstance(type, types.Callable):
        return specialisation.invoke_unbound(scope, node, function, given)
    if special := classes.method(scope, function, "__call__"):
        return apply(scope, node, special, given.after(function))
    expressions.refuse_opaque(scope, function)
    fix = "index it with `[...]`" if isinstance(type, Array) else "to multiply, write `*`" * bool(kind(type))
    raise scope.mistake(function.node, f"`{spell(function.node)}` is `{scope.show(type)}`, which cannot be called", fix)


def is_callable(scope: Scope, value: tree.Expr) -> bool:
    type = value.type
    if isinstance(type, Static):
        return type.kind in ("function", "class") or (
            type.kind == "builtin" and not library_files.is_module(type.value)
        )
    return (
        has_form(type, "closure", "transform")
        or isinstance(type, types.Callable)
        or bool(classes.method(scope, value, "__call__"))
    )


def library(scope: Scope, node: ast.AST, path: str, *values: tree.Expr) -> tree.Expr:
    """A call that stands for an operator, a subscript or a conversion."""
    return builtins.call(scope, node, path, Given(values))


def special(scope: Scope, node: ast.AST, name: str, *values: tree.Expr) -> tree.Expr | None:
    """A call of a method such as `__len__` of the first value, if it has one."""
    function = classes.method(scope, values[0], name)
    return function and apply(scope, node, function, Given(values))


def accepts(scope: Scope, function: tree.Expr, operands: list[tree.Expr]) -> bool:
    """Whether these operands have the right types, as far as choosing between `__add__` and `__radd__` goes."""
    type = function.type
    name = type.value if isinstance(type, Static) else type.name if isinstance(type, Tuple) else None
    if not name or has_form(type, "object") or (isinstance(type, Static) and type.kind != "function"):
        return True
    pairs = zip(scope.program.declared(Written(name)).parameters, operands, strict=False)
    return all(
        p.type == UNKNOWN or (kind(p.type) and kind(x.type)) or outline(p.type) == outline(x.type) for p, x in pairs
    )


def with_value(scope: Scope, value: tree.Expr) -> tree.Expr:
    """Refuses to use what a typed function without a result gives."""
    if isinstance(value, tree.Call) and value.type == NONE and value.outcome is None:
        name = spell(value.node.func) if isinstance(value.node, ast.Call) else "this method"
        fix = "call it on a line of its own, or give it a result with `-> float`"
        raise scope.mistake(value.node, f"`{name}` has no result to use", fix)
    return value
