"""`x.name`, for every kind of `x`. Most methods of arrays, lists and dicts are functions in the library."""

from __future__ import annotations

import ast
from functools import reduce

from adnb import library
from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    advice,
    calls,
    classes,
    constants,
    containers,
    conversions,
    expressions,
    lists,
    names,
    operators,
    statics,
    views,
)
from adnb.compiler.frontend.check.context import listed, spell, suggestion
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import (
    axes,
    has_form,
    innermost,
    is_list,
    is_number,
    is_sequence,
    rank,
    with_innermost,
)
from adnb.language.errors import Refusal
from adnb.language.types import RECORD, Array, Scalar, Static, Struct, Tuple, Type, is_complex, parts, static

_OF_NUMPY = (
    "copy astype reshape ravel flatten transpose sum mean prod min max any all clip dot trace diagonal argmax argmin "
    "argsort conj conjugate cumprod cumsum nonzero repeat round searchsorted squeeze std swapaxes take var"
)
METHODS = _OF_NUMPY.split()
"""The methods of an array that are NumPy's functions of the same name."""


def attribute(scope: Scope, node: ast.Attribute) -> tree.Expr:
    return member(scope, node, expressions.expression(scope, node.value), node.attr)


def member(scope: Scope, node: ast.AST, base: tree.Expr, name: str) -> tree.Expr:
    found = lookup(scope, node, base, name)
    if found is None or (found[1] and isinstance(base.type, Array | Struct)):
        raise _no_member(scope, node, base, name, is_method=found is not None)
    return classes.bound(scope, node, *found)


def to_call(scope: Scope, node: ast.AST, base: tree.Expr, name: str) -> tuple[tree.Expr, list[tree.Expr]]:
    """The callee of `base.name(...)`, and the arguments that come before those that are written."""
    found = lookup(scope, node, base, name)
    if found is None:
        raise _no_member(scope, node, base, name, called=True)
    return found


def lookup(scope: Scope, node: ast.AST, base: tree.Expr, name: str) -> tuple[tree.Expr, list[tree.Expr]] | None:
    type = base.type
    if isinstance(type, Static):
        return _of_static(scope, node, base, type, name)
    if has_form(type, "object") and type.name == "super":  # type: ignore[union-attr]
        owner, instance = base.operands  # type: ignore[attr-defined]
        inherited = classes.looked_up(scope, node, owner.type.value, name, instance, is_super=True)
        return inherited or ((_builtin(node, "core.nothing"), []) if name == "__init__" else None)
    keys = [key for key, _ in type.members] if isinstance(type, Struct) else list(getattr(type, "keys", ()))
    keys = ["start", "stop", "step"] if has_form(type, "slice") else keys
    if name in keys and not has_form(type, "dict", "closure", "transform"):
        return containers.part(scope, node, base, keys.index(name)), []
    if (owner := classes.class_of(scope, type)) and (found := classes.looked_up(scope, node, owner, name, base)):
        return found
    if owner and name in ("__class__", "__dict__", "_fields"):
        return _about_class(scope, node, base, owner, name), []
    if owner and (found_late := calls.special(scope, node, "__getattr__", base, tree.Known(static(name), node))):
        return found_late, []
    if isinstance(row := innermost(type), Struct) and row.name == RECORD and name in dict(row.members):
        position = [key for key, _ in row.members].index(name)
        return tree.Part(with_innermost(type, parts(row)[position]), node, [base], position), []
    if is_list(type) and name == "append":
        return _builtin(node, "core.append"), [base]
    family = "list" if is_list(type) else type.form if isinstance(type, Tuple) else "array"
    for each in [family, *["tuple"] * is_sequence(type)] if family != "array" or _is_numeric(type) else ():
        if library.find(path := f"core.{each}_{name}"):
            return _builtin(node, path), [base]
    if is_list(type) and name in (*METHODS, "shape", "size", "ndim", "T"):
        base = lists.as_array(scope, base)
    if isinstance(base.type, Array) or is_number(base.type):
        if value := _of_array(scope, node, base, name):
            return value, []
        if name in METHODS:
            return _builtin(node, f"numpy.{name}"), [base]
    return None


def _about_class(scope: Scope, node: ast.AST, base: tree.Expr, owner: str, name: str) -> tree.Expr:
    if name == "__dict__":
        return calls.library(scope, node, "core.members", base)
    fields = statics.from_python(scope, node, tuple(classes.fields_of(scope, owner)[1]))
    return statics.instead(base, tree.Known(Static("class", owner), node) if name == "__class__" else fields)


def _is_numeric(type: Type) -> bool:
    return is_number(innermost(type))


def _builtin(node: ast.AST, path: str) -> tree.Expr:
    return tree.Known(Static("builtin", path), node)


def _of_static(
    scope: Scope, node: ast.AST, base: tree.Expr, type: Static, name: str
) -> tuple[tree.Expr, list[tree.Expr]] | None:
    if type.kind == "class":
        if name == "_fields":
            return _about_class(scope, node, base, type.value, name), []
        return classes.looked_up(scope, node, type.value, name, None)
    if type.kind == "str" and name == "value":  # It is a member of an `Enum` of text.
        return base, []
    if type.kind == "str" and hasattr(str, name) and not name.startswith("_"):
        return _builtin(node, "core.text_method"), [base, tree.Known(static(name), node)]
    if type.kind == "dtype" and name == "names" and isinstance(type.value, Struct):
        return statics.from_python(scope, node, tuple(key for key, _ in type.value.members)), []
    if type.kind == "dtype" and name in ("kind", "type", "itemsize"):
        element = type.value
        letter = element.kind[0] if isinstance(element, Scalar) else "c" if is_complex(element) else "V"
        size = sum(part.bits // 8 for part in parts(element) or [element] if isinstance(part, Scalar))
        return (base if name == "type" else statics.from_python(scope, node, letter if name == "kind" else size)), []
    if path := names.ufunc_method(type, name):
        return _builtin(node, path), [base]
    found = names.attribute(scope.context, type, name)
    return (constants.expression(scope, node, found), []) if found else None


def _of_array(scope: Scope, node: ast.AST, base: tree.Expr, name: str) -> tree.Expr | None:
    """A number counts as an array without axes."""
    type, element = base.type, innermost(base.type)
    match name:
        case "shape":
            return shape(scope, node, base)
        case "T":
            return views.transposed(scope, node, base) if rank(type) else base
        case "ndim":
            return statics.instead(base, conversions.literal(scope, node, rank(type)))
        case "dtype":
            return statics.instead(base, tree.Known(Static("dtype", element), node))
        case "size" if len(axes(type)) == rank(type):
            before: list[tree.Statement] = []
            lengths = containers.items(scope, shape(scope, node, base), before) or [conversions.literal(scope, node, 1)]
            return statics.after(before, reduce(lambda x, y: operators.binary(scope, node, ast.Mult(), x, y), lengths))
        case "real" | "imag" if is_complex(element):
            return tree.Part(with_innermost(type, parts(element)[0]), node, [base], int(name == "imag"))
        case "real" if isinstance(element, Scalar):
            return base
        case "imag" if isinstance(element, Scalar):
            return calls.library(scope, node, "numpy.zeros_like", base)
        case "flat":
            return calls.library(scope, node, "numpy.ravel", base)
        case "mT" if rank(type) > 1:
            return views.rearranged(scope, node, base, [*range(rank(type) - 2), rank(type) - 1, rank(type) - 2])
    return None


def shape(scope: Scope, node: ast.AST, array: tree.Expr) -> tree.Expr:
    """The lengths that the type fixes are constants."""
    known = [each.length for each in axes(array.type)]
    if all(length is None for length in known) and known:
        return tree.Intrinsic(Tuple((scope.int,) * len(known)), node, [array], "shape")
    before: list[tree.Statement] = []
    if None in known:
        whole = tree.Intrinsic(Tuple((scope.int,) * len(known)), node, [array], "shape")
        found = containers.items(scope, whole, before)
    values = [
        found[k] if length is None else conversions.literal(scope, node, length) for k, length in enumerate(known)
    ]
    result = containers.made(scope, node, values, "tuple")
    return statics.after(before, result) if None in known else statics.instead(array, result)


def _no_member(
    scope: Scope, node: ast.AST, base: tree.Expr, name: str, is_method: bool = False, called: bool = False
) -> Refusal:
    type, shown = base.type, scope.show(base.type)
    expressions.refuse_opaque(scope, base)
    if is_method:
        return scope.mistake(node, f"`{name}` is a method of `{shown}`", f"call it, as in `{spell(node)}(...)`")
    if isinstance(type, Static) and type.kind == "builtin":
        return expressions.unknown(scope, node, f"{type.value}.{name}", called)
    if isinstance(type, Struct) or has_form(type, "object", "named"):
        members = [key for key, _ in type.members] if isinstance(type, Struct) else list(type.keys)  # type: ignore[union-attr]
        methods = scope.program.methods(owner) if (owner := classes.class_of(scope, type)) else {}
        fix = suggestion(name, [*members, *methods], f"it has {listed(members[:12])}" if members else "")
        return scope.mistake(node, f"`{shown}` has no member `{name}`", fix)
    if isinstance(type, Array):
        fix = "for its length, write `len(...)`" if name in ("len", "length") else "index it first"
        if name == "append":
            fix = "only a list grows; `np.append(a, x)` gives a new array"
        elif not (isinstance(type.element, Struct) or name in ("len", "length")):
            fix = suggestion(name, ["shape", "size", "ndim", *METHODS], (advice.lacking(name) or ("", ""))[1])
        return scope.mistake(node, f"`{shown}` has no member `{name}`", fix)
    fix = "only a `Diff[float]` has `.val` and `.dval`" if name in ("val", "dval") else ""
    return scope.mistake(node, f"`{spell(base.node)}` is `{shown}`, which has no member `{name}`", fix)
