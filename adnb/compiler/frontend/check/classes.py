"""Structs and Python's classes: their methods and attributes, and making an instance.

An instance of a class is a `Tuple` of its attributes. A class is written in loma, or captured from Python: see
api/capture.py for the links that describe one of those.
"""

from __future__ import annotations

import ast
from typing import NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    arguments,
    calls,
    cells,
    constants,
    containers,
    conversions,
    flow,
    names,
    ownership,
    statics,
)
from adnb.compiler.frontend.check.context import Context, each, spell
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import Holding, Scope
from adnb.language.signatures import Parameter, Signature
from adnb.language.types import UNKNOWN, Array, Form, Static, Struct, Tuple, Type, short_name

KINDS = ("method", "staticmethod", "classmethod", "property", "value")
DECORATORS = {"staticmethod": "staticmethod", "classmethod": "classmethod"} | dict.fromkeys(
    ["property", "cached_property"], "property"
)


class Attribute(NamedTuple):
    kind: str
    """One of `KINDS`; or for a field, "default" or "factory"."""
    value: constants.Constant


def class_of(scope: Scope, type: Type) -> str | None:
    if isinstance(type, Tuple) and type.form in ("object", "named"):
        return type.name
    return type.name if isinstance(type, Struct) and type.name in scope.program.definitions else None


def bases(context: Context) -> list[str]:
    definition = context.definition
    if definition.value:
        return [target for name, target in sorted((definition.links or {}).items()) if name.startswith("base ")]
    assert isinstance(definition.node, ast.ClassDef)
    found = (names.resolve(context, base.id) for base in definition.node.bases if isinstance(base, ast.Name))
    return [each.type.value for each in found if each and isinstance(each.type, Static) and each.type.kind == "class"]


def lineage(scope: Scope, name: str) -> list[str]:
    found = [name]
    for each_name in found:
        found += [base for base in bases(scope.program.context(each_name)) if base not in found]
    return found


def attribute(
    scope: Scope, owner: str, name: str, kinds: tuple[str, ...] = KINDS, after: str | None = None
) -> Attribute | None:
    """`after` is the class in the lineage that `super()` starts behind."""
    classes = lineage(scope, owner)
    for context in map(scope.program.context, classes[classes.index(after) + 1 :] if after in classes else classes):
        definition = context.definition
        if definition.value:
            for kind in kinds:
                if target := (definition.links or {}).get(f"{kind} {name}"):
                    return Attribute(kind, names.defined(context, target))
        elif (found := _written(context, name, "default" in kinds)) and found.kind in kinds:
            return found
    return None


def _written(context: Context, name: str, is_field: bool) -> Attribute | None:
    node = context.definition.node
    assert isinstance(node, ast.ClassDef)
    for statement in node.body:
        match statement:
            case ast.FunctionDef(found, decorator_list=decorators) if found == name:
                kinds = [DECORATORS.get(names.last_name(context, decorator)) for decorator in decorators]
                function = Static("function", f"{context.definition.name}.{name}")
                return Attribute(next(filter(None, kinds), "method"), constants.Constant(function))
            case ast.Assign([ast.Name(found)], value) | ast.AnnAssign(ast.Name(found), _, ast.expr() as value) if (
                found == name
            ):
                kind = "default" if is_field else "value"
                if isinstance(value, ast.Call) and names.last_name(context, value.func) == "field":
                    settings = {keyword.arg: keyword.value for keyword in value.keywords}
                    kind = "factory" if "default_factory" in settings else kind
                    if (value := settings.get("default_factory") or settings.get("default")) is None:  # type: ignore[assignment]
                        return None
                return Attribute(kind, context.program.evaluated(context, value))
    return None


def method(scope: Scope, receiver: tree.Expr, name: str) -> tree.Expr | None:
    """The function behind a special method such as `__add__`, which takes the receiver first."""
    owner = class_of(scope, receiver.type)
    found = attribute(scope, owner, name, ("method",)) if owner else None
    return found and constants.expression(scope, receiver.node, found.value)


def looked_up(
    scope: Scope, node: ast.AST, owner: str, name: str, instance: tree.Expr | None, is_super: bool = False
) -> tuple[tree.Expr, list[tree.Expr]] | None:
    """An attribute of a class, or through one of its instances, with the arguments that a call of it starts with."""
    actual = (instance and class_of(scope, instance.type)) or owner
    if (found := attribute(scope, actual, name, after=owner if is_super else None)) is None:
        return None
    value = constants.expression(scope, node, found.value)
    if found.kind == "classmethod":
        return value, [tree.Known(Static("class", actual), node)]
    if found.kind == "property" and instance:
        return calls.apply(scope, node, value, Given([instance])), []
    return value, [instance] if found.kind == "method" and instance else []


def bound(scope: Scope, node: ast.AST, function: tree.Expr, first: list[tree.Expr]) -> tree.Expr:
    """A method as a value, which is a `functools.partial`."""
    if not first:
        return function
    members = [function, containers.made(scope, node, first, "tuple"), containers.made(scope, node, [], "dict")]
    return containers.made(scope, node, members, "object", ("func", "args", "keywords"), "/functools:partial")


def fields_of(scope: Scope, name: str) -> tuple[Form, list[str]]:
    """The form of a dataclass or a named tuple, and its fields. Any other class has none."""
    form: Form = "object"
    fields: dict[str, None] = {}
    for context in map(scope.program.context, reversed(lineage(scope, name))):
        definition, node = context.definition, context.definition.node
        if definition.value and isinstance(definition.value.type, Tuple):
            form, fields = definition.value.type.form, dict.fromkeys(definition.value.type.keys)
        elif isinstance(node, ast.ClassDef):
            form = "named" if any(names.last_name(context, base) == "NamedTuple" for base in node.bases) else form
            annotated = (each.target for each in node.body if isinstance(each, ast.AnnAssign))
            if node.decorator_list or form == "named":
                fields |= {target.id: None for target in annotated if isinstance(target, ast.Name)}
    return form, list(fields)


def construct(scope: Scope, node: ast.AST, name: str, given: Given) -> tree.Expr:
    if scope.program.definitions[name].kind == "struct":
        return construct_struct(scope, node, scope.program.struct(name), given)
    form, fields = fields_of(scope, name)
    if attribute(scope, name, "__new__", ("staticmethod",)):
        raise scope.mistake(node, "a class with its own `__new__` cannot be built here", "build it in Python")
    before: list[tree.Statement] = []
    if initialiser := attribute(scope, name, "__init__", ("method",)):
        value: tree.Expr = containers.made(scope, node, [], form, (), name)
    else:
        defaults = {field: attribute(scope, name, field, ("default", "factory")) for field in fields}
        links = scope.program.definitions[name].links or {}
        parameters = tuple(
            Parameter(
                x, UNKNOWN, optional=bool(defaults[x]), passing="keyword" if f"keyword {x}" in links else "either"
            )
            for x in fields
        )
        matched = arguments.matched(scope, node, short_name(name), Signature(parameters, None), given, before)
        values = {fields[k]: value for k, value in matched.items()}
        if list(matched) != sorted(matched):
            values = {field: scope.evaluated(value, before) for field, value in values.items()}
        for field, default in defaults.items():
            if default and field not in values:
                values[field] = constants.expression(scope, node, default.value)
                if default.kind == "factory":
                    values[field] = calls.apply(scope, node, values[field], Given([]))
        value, given = (
            containers.made(scope, node, [values[field] for field in fields], form, tuple(fields), name),
            Given([]),
        )
        if (initialiser := attribute(scope, name, "__post_init__", ("method",))) is None:
            return statics.after(before, cells.boxed(scope, value))
    instance = scope.declare(f"self#{scope.context.site(node).node}", node)
    before += flow.bind(scope, instance.name, node, value, Holding(value.type, shared=ownership.taken(scope, value)))
    given = given.after(flow.read(scope, instance, node))
    before.append(
        tree.Evaluate(node, calls.apply(scope, node, constants.expression(scope, node, initialiser.value), given))
    )
    value = scope.evaluated(cells.boxed(scope, flow.read(scope, instance, node)), before)
    return tree.Compound(value.type, node, before, value, scope.locals.pop(instance.name).shared)


def construct_struct(scope: Scope, node: ast.AST, struct: Struct, given: Given) -> tree.Expr:
    members = tuple(Parameter(name, type) for name, type in struct.members)
    if struct.name in scope.program.definitions:
        members = scope.program.members(struct.name)
    name = spell(node.func) if isinstance(node, ast.Call) else short_name(struct.name)
    fix = (
        ""
        if given.positional or given.keywords
        else f"pass every member, or declare `x: {name}` to start them all at zero"
    )
    before: list[tree.Statement] = []
    matched = arguments.matched(scope, node, name, Signature(members, struct), given, before, fix)
    for position, parameter in enumerate(members):
        if position not in matched and parameter.default is not None:
            matched[position] = tree.Literal(parameter.type, node, parameter.default)

    def member(position: int) -> tree.Expr:
        type, role = members[position].type, f"the member `{members[position].name}` of `{scope.show(struct)}`"
        value = conversions.convert(scope, matched[position], type, role)
        scope.sharing.store(value, member=True)
        if isinstance(type, Array) and type.length is not None and not isinstance(value, tree.Pack):
            return tree.Intrinsic(type, value.node, [value], "copy")
        return conversions.owned(value)

    values = dict(zip(matched, each(member, matched), strict=True))
    if list(values) != sorted(values):
        values = {position: scope.evaluated(value, before) for position, value in values.items()}
    return statics.after(before, tree.MakeStruct(struct, node, [values[position] for position in sorted(values)]))
