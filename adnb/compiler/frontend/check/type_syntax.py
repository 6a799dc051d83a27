"""Annotations as types, and classes as structs."""

from __future__ import annotations

import ast
import builtins
from dataclasses import dataclass
from typing import Literal

from adnb.compiler.frontend.check import constants, names
from adnb.compiler.frontend.check.context import Context, each, spell, suggestion
from adnb.compiler.frontend.shapes import leaf_types
from adnb.language.definitions import quoted_annotation
from adnb.language.signatures import Parameter
from adnb.language.types import (
    BOOL,
    C64,
    C128,
    F32,
    F64,
    I32,
    I64,
    UNKNOWN,
    Array,
    Callable,
    Scalar,
    Static,
    Struct,
    Tuple,
    Type,
    complex_of,
    dual,
    parts,
)

Mode = Literal["plain", "in", "out"]

MAX_DEPTH = 24
MAX_AXES = MAX_DEPTH // 2
MAX_LEAVES = 4096

_SCALARS: dict[str, Type] = {
    "float32": F32,
    "float64": F64,
    "int32": I32,
    "int64": I64,
    "bool": BOOL,
    "complex64": C64,
    "complex128": C128,
}
_EXAMPLES = {
    "Array": "`Array[float]`, `Array[float, 3]` or, for a matrix, `Array[Array[float]]`",
    "Diff": "`Diff[float]`",
    "tuple": "`tuple[float, int]`",
    "Callable": "`Callable[[float, int], float]`",
    "In": "`In[float]`",
    "Out": "`Out[float]`",
}
_HINTS = (
    *(
        "ndarray",
        "NDArray",
        "ArrayLike",
        "array",
        "floating",
        "integer",
        "number",
        "list",
        "List",
        "Sequence",
        "Iterable",
    ),
    *("dict", "Dict", "Mapping", "Tuple", "str", "Optional", "Union", "Any", "object", "Literal"),
)
"""Python's annotations that leave the type to each call."""


class _Hint(Exception):
    """An annotation is, or holds, a hint."""


@dataclass(frozen=True)
class Class:
    type: Struct
    members: tuple[Parameter, ...]
    """The members, as the parameters of its constructor."""


def scalar_named(context: Context, name: str) -> Type | None:
    """The type of a number."""
    plain: dict[str, Type] = {"float": context.float, "int": context.int, "complex": complex_of(context.float)}
    return plain.get(name) or _SCALARS.get(name)


def is_adnbs(context: Context, node: ast.expr) -> bool:
    """Whether an annotation in Python has one of adnb's own names in it."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        node = quoted_annotation(node.value) or node
    paths = (names.path(context, each) for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))
    return any(path and path.startswith("adnb.") for path in paths)


def type_named(context: Context, name: str) -> Type | None:
    """A struct, a scalar, or `Diff` of one under its `_d` name."""
    target = context.linked(name)
    definition = context.program.definitions[target] if target else None
    while definition and definition.kind == "import" and (target := (definition.links or {}).get("")):
        definition = context.program.definitions[target]
    if definition and definition.kind == "struct":
        return context.program.struct(definition.name)
    if name.startswith("_d") and not definition and name.count("_d") <= 8:
        inner = type_named(context, name[2:])
        return dual(inner) if isinstance(inner, Struct) or name == "_dfloat" and inner else None
    return scalar_named(context, name)


def parameter_type(context: Context, node: ast.expr) -> tuple[Type, Mode]:
    wrapper = names.last_name(context, node.value) if isinstance(node, ast.Subscript) else ""
    if isinstance(node, ast.Subscript) and wrapper == "Out":
        type = annotation(context, node.slice)
        if isinstance(type, Tuple):
            raise context.mistake(node, "a tuple cannot be an `Out`", "return it, or give each item its own `Out`")
        return type, "out"
    try:
        if isinstance(node, ast.Subscript) and wrapper == "In":
            return _type(context, node.slice, None, 0, functions=True), "in"
        return _type(context, node, None, 0, functions=True), "plain"
    except _Hint:
        return UNKNOWN, "plain"


def constraint(context: Context, node: ast.expr) -> Type | None:
    """The type that an annotation asks for, or None if it is only a hint."""
    try:
        return _type(context, node, None, 0)
    except _Hint:
        return None


def annotation(context: Context, node: ast.expr) -> Type:
    """For where a hint will not do."""
    if (type := constraint(context, node)) is None:
        fix = f"write a number type, a struct, {_EXAMPLES['Array']}; or make the class a `@dataclass`"
        raise context.mistake(node, f"`{spell(node)}` does not say exactly what this holds", fix)
    return type


def struct_of(context: Context, node: ast.ClassDef) -> Class:
    """Reads only the members, so that a mistake in a method causes no errors where the struct is used."""
    seen: set[str] = set()

    def member(statement: ast.AnnAssign) -> Parameter:
        if not isinstance(statement.target, ast.Name):
            raise context.mistake(statement.target, "a member needs a plain name", "write it as `x: float`")
        name = statement.target.id
        if name in seen:
            raise context.mistake(statement.target, f"`{node.name}` already has a member `{name}`", "rename one")
        seen.add(name)
        type = _storable(context, annotation(context, statement.annotation), statement.annotation, "a member")
        if isinstance(type, Array) and type.length is not None and not _fully_sized(type):
            message = "this member has a fixed number of rows, but its rows have no fixed length"
            raise context.mistake(statement.annotation, message, "give a length to every axis, or not to the first")
        if statement.value and not isinstance(type, Scalar):
            message = f"only a number or a bool can have a default, and this is `{context.show(type)}`"
            raise context.mistake(statement.value, message)
        given = statement.value
        default = constants.number(context, given, type, "what this is the default of") if given else None
        return Parameter(name, type, default=default)

    members = each(member, [statement for statement in node.body if isinstance(statement, ast.AnnAssign)])
    if not members:
        raise context.mistake(node, f"`{node.name}` has no members", "list them with their types, as in `x: float`")
    struct = Struct(context.definition.name, tuple((each.name, each.type) for each in members))
    check_size(context, struct, node)
    return Class(struct, tuple(members))


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _fully_sized(type: Type) -> bool:
    return not isinstance(type, Array) or (type.length is not None and _fully_sized(type.element))


def _storable(context: Context, type: Type, at: ast.AST, role: str) -> Type:
    if isinstance(type, Tuple):
        raise context.mistake(at, f"{role} cannot be a tuple", "use a struct")
    return type


def _depth(type: Type) -> int:
    return 1 + max(map(_depth, parts(type)), default=0)


def check_size(context: Context, type: Type, at: ast.AST) -> None:
    if len(leaf_types(type)) > MAX_LEAVES:
        raise context.mistake(at, f"this type has over {MAX_LEAVES} scalar members in all", "group them in arrays")
    if _depth(type) > MAX_DEPTH:
        raise context.mistake(at, f"this type nests more than {MAX_DEPTH} deep", "flatten it")


def _type(context: Context, node: ast.expr, quote: ast.expr | None, depth: int, functions: bool = False) -> Type:
    """Inside a forward reference such as `"Vec"`, mistakes point at the `quote`."""
    at = quote or node
    if depth > MAX_DEPTH:
        raise context.mistake(at, f"this type nests more than {MAX_DEPTH} deep", "flatten it")
    match node:
        case ast.Constant(str(text)) if not quote and (parsed := quoted_annotation(text)):
            return _type(context, parsed, node, depth, functions)
        case ast.Name(name) if found := type_named(context, name):
            return found
        case ast.Name() | ast.Attribute() if names.path(context, node) and (
            scalar := scalar_named(context, names.last_name(context, node))
        ):
            return scalar
        case (
            ast.BinOp(op=ast.BitOr())
            | ast.Constant(None)
            | ast.Subscript(_, ast.Tuple([*_, ast.Constant(builtins.Ellipsis)]))
        ):
            raise _Hint
        case ast.Subscript(_, ast.Tuple([ast.Constant(builtins.Ellipsis), _])):
            raise _Hint
        case ast.Subscript(head, inner) if (name := names.last_name(context, head)) in _EXAMPLES:
            if name == "Callable" and not functions and context.definition.kind != "struct":
                raise _Hint
            if name == "Callable" and not functions:
                raise context.mistake(at, "only a parameter can be a `Callable`", "pass the function as an argument")
            type = _applied(context, name, inner.elts if isinstance(inner, ast.Tuple) else [inner], at, quote, depth)
            check_size(context, type, at)
            return type
        case ast.Name(name) if name in _EXAMPLES and name not in ("tuple", "Callable"):
            raise context.mistake(at, f"`{name}` needs to say what it holds", f"write {_EXAMPLES[name]}")
        case ast.Tuple():
            raise context.mistake(at, f"`{spell(node)}` is not a type", f"write {_EXAMPLES['tuple']}")
    head = node.value if isinstance(node, ast.Subscript) else node
    name = names.last_name(context, head)
    meant = names.resolve(context, head.id) if isinstance(head, ast.Name) and context.linked(head.id) else None
    is_class = meant and isinstance(meant.type, Static) and meant.type.kind in ("class", "builtin")
    if name in (*_HINTS, "tuple", "Callable") or is_class or context.definition.is_python:
        raise _Hint
    structs = [each.name for each in context.program.definitions.values() if each.kind == "struct"]
    fix = suggestion(name, [*structs, "float", "int", *_SCALARS, *_EXAMPLES])
    if isinstance(node, ast.Subscript) and scalar_named(context, name):
        fix = f"for an array, write `Array[{name}]`"
    raise context.mistake(
        at, f"`{spell(node)}` is not a type", fix or "use `float`, `int`, `bool`, `Array[...]` or a class"
    )


def _applied(
    context: Context, name: str, arguments: list[ast.expr], at: ast.expr, quote: ast.expr | None, depth: int
) -> Type:
    def inner(node: ast.expr) -> Type:
        return _type(context, node, quote, depth + 1)

    def passed(node: ast.expr) -> Type:
        match node:
            case ast.Subscript(ast.Name("In" | "Out" as wrapper), wrapped):
                type = inner(wrapped)
                if wrapper == "Out" and not isinstance(type, Array):
                    raise context.mistake(at, "in a `Callable`, only an array can be an `Out`", "return the value")
                return type
        return inner(node)

    match name, arguments:
        case "Array", [element]:
            return Array(_storable(context, inner(element), at, "an element"))
        case "Array", [element, length] if not quote:
            return Array(_storable(context, inner(element), at, "an element"), constants.length(context, length))
        case "Array", [element, ast.Constant(int(length))] if 0 <= length <= constants.MAX_LENGTH:
            return Array(_storable(context, inner(element), at, "an element"), int(length))
        case "Diff", [of]:
            return dual(inner(of))
        case "tuple", [_, *_]:
            return Tuple(tuple(each(inner, arguments)))
        case "Callable", [ast.List(parameters), result]:
            return Callable(tuple(each(passed, parameters)), None if _is_none(result) else inner(result))
        case "In" | "Out", _:
            raise context.mistake(at, f"`{name}` only goes around the whole type of a parameter", "remove it")
    raise context.mistake(at, f"this is not a form that `{name}` takes", f"write {_EXAMPLES[name]}")
