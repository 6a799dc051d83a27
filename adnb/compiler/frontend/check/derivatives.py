"""Derivatives, declared as in `g = grad(f, wrt="x")` or written inline, and the signatures of custom rules."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    arguments,
    calls,
    constants,
    containers,
    conversions,
    names,
    statics,
    type_syntax,
)
from adnb.compiler.frontend.check.context import Context, counted, listed, spell, suggestion
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form
from adnb.language.batching import AxesError, plain_axes
from adnb.language.definitions import RULE_DECORATORS, TRANSFORMS, Mode
from adnb.language.recipes import COMPRESSED, Recipe, Transform, TransformKind, Written, artefact_name, written
from adnb.language.signatures import EXTRA_PARAMETERS, Signature, TransformError, axes_by_parameter, transformed
from adnb.language.types import Static, Tuple, Type

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use

MAX_ORDER = 8

_OPTIONS: dict[TransformKind, tuple[str, ...]] = {
    "rev_diff": ("memory",),
    "fwd_diff": (),
    "grad": ("wrt", "has_aux", "memory"),
    "value_and_grad": ("wrt", "has_aux", "memory"),
    "jvp": ("wrt",),
    "vjp": ("wrt", "memory"),
    "jacobian": ("wrt", "memory"),
    "hessian": ("wrt", "memory"),
    "hvp": ("wrt", "memory"),
    "vmap": ("in_axes", "out_axes"),
}


def recipe_of(context: Context, node: ast.expr, depth: int = 0) -> Written | Transform:
    """What a function's name, or a transform of one, stands for."""
    program = context.program
    match node:
        case ast.Call(ast.Name(name)) if name in TRANSFORMS and (
            not context.linked(name) or names.path(context, node.func)
        ):
            if depth >= MAX_ORDER:
                raise context.mistake(node, f"derivatives nest more than {MAX_ORDER} deep here")
            return _transform(context, node, TRANSFORMS[TRANSFORMS.index(name)], depth)
        case ast.Call(ast.Name(name) as callee) if name in TRANSFORMS:
            note = "it is defined here", program.site(name)
            raise context.mistake(
                callee, f"this program has its own `{name}`, which hides the transform", "rename it", note
            )
        case ast.Name(name) if not context.linked(name):
            functions = [each.name for each in program.definitions.values() if each.kind in ("function", "derivative")]
            fix = suggestion(name, functions, "only a function of this program has derivatives; wrap a built-in in one")
            raise context.mistake(node, f"there is no function `{name}`", fix)
        case ast.Name() | ast.Attribute() | ast.Lambda():
            type = constants.evaluate(context, node).type
            if isinstance(type, Static) and type.kind == "function":
                return program.recipe(type.value)
            if isinstance(type, Tuple) and type.form == "closure" and all(key.startswith("=") for key in type.keys):
                return Written(type.name)
    raise context.mistake(node, f"`{spell(node)}` is not a function", "name one, without calling it")


def check_rule(context: Context, node: ast.FunctionDef) -> None:
    """Refuses a rule whose signature is not that of the derivative that it replaces."""
    program, name = context.program, context.definition.name
    rules = [
        (decorator, decorator.func.id)
        for decorator in node.decorator_list
        if isinstance(decorator, ast.Call) and isinstance(decorator.func, ast.Name)
        if decorator.func.id in RULE_DECORATORS
    ]
    found = program.signature(Written(name))
    for position, (decorator, spelling) in enumerate(rules):
        mode, target = RULE_DECORATORS[spelling], recipe_of(context, decorator.args[0])
        if position or not isinstance(target, Written) or target.name == name:
            raise context.mistake(decorator, "a rule is for one other function, which is written with `def`")
        if program.declared(target).is_generic:
            raise context.mistake(
                decorator, f"a rule needs the type of each parameter of `{target.name}`", "annotate them"
            )
        rivals = program.rules(target.name, mode)
        earlier = [
            each for each in rivals[: rivals.index(context.definition)] if each.source == context.definition.source
        ]
        if earlier:
            note = "the other one is here", program.site(earlier[0].name)
            raise context.mistake(decorator, f"`{target.name}` already has a `@{spelling}`", "keep one of them", note)
        wanted = derivative_signature(program.signature(target), target, mode)
        if _form(found) != _form(wanted):
            listing = replace(wanted, parameters=wanted.parameters[: -1 if wanted.simd else None])
            fix = "@simd\n" * wanted.simd + f"def {context.show_signature(name, listing)}:"
            message = f"`{name}` does not have the signature of `{mode}_diff({target.name})`"
            raise context.mistake(node, message, f"write\n{fix}")


def derivative_signature(signature: Signature, of: Recipe, mode: Mode) -> Signature:
    return transformed(signature, Transform("rev_diff" if mode == "rev" else "fwd_diff", of))


def _form(signature: Signature) -> object:
    return [(p.type, p.mode == "out") for p in signature.parameters], signature.result


def _order(recipe: Recipe) -> int:
    return 0 if isinstance(recipe, Written) else 1 + _order(recipe.of)


def _transform(context: Context, node: ast.Call, kind: TransformKind, depth: int) -> Transform:
    keywords = {keyword.arg or "**": keyword.value for keyword in node.keywords}
    sparse = keywords.pop("sparse", None) if kind in ("jacobian", "hessian") and not depth else None
    options = _options(context, node, kind, node.args, keywords)
    of = recipe_of(context, node.args[0], depth + 1)
    values = {name: constants.evaluate(context, value).python for name, value in options.items()}
    recipe = _applied(context, node, _settings(context, kind, values, options), of, options.get("wrt", node))
    if sparse is None or not constants.evaluate(context, sparse).python:
        return recipe
    if written(of).name not in context.program.definitions:
        raise context.mistake(node.args[0], "a sparse derivative needs a function with a name", "write it with `def`")
    return replace(recipe, kind="hessian_columns" if kind == "hessian" else "jacobian_columns")


def _dense(context: Context, node: ast.AST, recipe: Written | Transform) -> Written | Transform:
    if isinstance(recipe, Transform) and recipe.kind in COMPRESSED:
        fix = "call it from Python, or declare another without `sparse=True`"
        raise context.mistake(node, "compiled code cannot use a sparse derivative", fix)
    return recipe


def _options(
    context: Context, node: ast.AST, kind: TransformKind, positional: Any, keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments after the function, by name."""
    allowed = _OPTIONS[kind]
    by_position = allowed if kind == "vmap" else ("wrt",) * ("wrt" in allowed)
    if not 1 <= len(positional) <= 1 + len(by_position):
        fix = f"write `{kind}(f)`, and pass the arguments when you call what it gives"
        raise context.mistake(
            node, f"`{kind}` takes a function, but here has {counted(len(positional), 'argument')}", fix
        )
    options = dict(zip(by_position, positional[1:], strict=False))
    for keyword, value in keywords.items():
        if keyword not in allowed or keyword in options:
            fix = f"it takes {listed(allowed)}, once each" if allowed else "remove it"
            if keyword == "sparse" and kind in ("jacobian", "hessian"):
                fix = f"only Python can call it, so declare it at the top level: `g = {kind}(f, sparse=True)`"
            raise context.mistake(
                arguments.keyword_node(node, keyword) or node, f"`{kind}` cannot take `{keyword}=` here", fix
            )
        options[keyword] = value
    return options


def _settings(
    context: Context, kind: TransformKind, values: dict[str, Any], nodes: Mapping[str, ast.AST]
) -> tuple[Any, ...]:
    """The `keys` of a transform's type."""
    if kind == "vmap":
        return kind, *(_axes(context, name, values.get(name, 0), nodes) for name in _OPTIONS[kind])
    wrt, memory = values.get("wrt", 0), values.get("memory")
    if memory is not None and not (isinstance(memory, int | float) and 1 <= memory < 2**63):
        raise context.mistake(nodes["memory"], "`memory` is a positive number of bytes")
    single = not isinstance(wrt, tuple | list)
    chosen = () if "wrt" not in _OPTIONS[kind] else (wrt,) if single else tuple(wrt)
    if not all(isinstance(each, int | str) for each in chosen):
        raise context.mistake(nodes["wrt"], "`wrt` is a position or a name, or a tuple of them, known at compile time")
    return kind, chosen, single, bool(values.get("has_aux")), memory and int(memory)


def _axes(context: Context, option: str, value: object, nodes: Mapping[str, ast.AST]) -> object:
    try:
        return plain_axes(value, option)
    except TypeError:
        message = f"`{option}` is an int, None, or a tuple or a dict of those, known at compile time"
        raise context.mistake(nodes[option], message) from None


def _applied(
    context: Context, node: ast.AST, settings: tuple[Any, ...], of: Written | Transform, at: ast.AST
) -> Transform:
    if _order(_dense(context, node, of)) >= MAX_ORDER:
        raise context.mistake(node, f"derivatives nest more than {MAX_ORDER} deep here")
    declared = context.program.declared(of)
    signature = declared if declared.is_generic else context.program.signature(of)
    if settings[0] == "vmap":
        with reporting(context, node):
            recipe = Transform("vmap", of, in_axes=axes_by_parameter(signature, settings[1]), out_axes=settings[2])
            transformed(signature, recipe)
        return recipe
    kind, wrt, single, has_aux, memory = settings
    known, function = [parameter.name for parameter in signature.parameters], artefact_name(written(of))

    def position(given: int | str) -> int:
        if isinstance(given, str) and given not in known:
            fix = suggestion(given, known, f"it has {listed(known)}" if known else "")
            raise context.mistake(at, f"`{function}` has no parameter `{given}`", fix)
        if isinstance(given, int) and not 0 <= given < len(known):
            message = f"`{function}` has {counted(len(known), 'parameter')}, so there is none at position {given}"
            raise context.mistake(at, message)
        return known.index(given) if isinstance(given, str) else int(given)

    positions = tuple(map(position, wrt))
    if "wrt" in _OPTIONS[kind] and (not positions or len(set(positions)) < len(positions)):
        raise context.mistake(at, "`wrt` must name one or more parameters, each once")
    recipe = Transform(kind, of, positions, single, has_aux, memory)
    with reporting(context, node):
        result = transformed(signature, recipe)
    type_syntax.check_size(context, Tuple((*(p.type for p in result.parameters), *result.outputs)), node)
    return recipe


@contextmanager
def reporting(context: Context, node: ast.AST) -> Iterator[None]:
    """Reports at `node` that a transform does not apply."""
    try:
        yield
    except (TransformError, AxesError) as error:
        message, _, fix = str(error).partition("; ")
        raise context.mistake(node, message, fix) from None


def _known(scope: Scope, value: tree.Expr) -> Any:
    """As `statics.python`, but it also reads dicts, which axes may hold."""
    if not (isinstance(value.type, Tuple) and value.type.form in ("tuple", "dict")):
        return statics.python(value)
    items = [_known(scope, each) for each in containers.items(scope, value, [])]
    return dict(zip(value.type.keys, items, strict=True)) if value.type.form == "dict" else tuple(items)


def _inline(use: Use) -> tree.Expr:
    """`grad(f)` as a value."""
    scope, kind = use.scope, TRANSFORMS[TRANSFORMS.index(use.name)]
    options = _options(scope.context, use.node, kind, use.positional, use.keywords)
    if not calls.is_callable(scope, function := use.positional[0]):
        raise scope.mistake(
            function.node, f"`{spell(function.node)}` is not a function", "name one, without calling it"
        )
    values, nodes = (
        {name: _known(scope, x) if kind == "vmap" else statics.python(x) for name, x in options.items()},
        {name: x.node for name, x in options.items()},
    )
    return containers.made(scope, use.node, [function], "transform", _settings(scope.context, kind, values, nodes))


def recipe_for(scope: Scope, node: ast.AST, function: tree.Expr) -> tuple[Written | Transform, tree.Expr | None]:
    """The recipe of a function that is a value, before it is specialised, and its closure."""
    type = function.type
    if isinstance(type, Static):
        return _dense(scope.context, node, scope.program.recipe(type.value)), None
    assert isinstance(type, Tuple)
    if type.form == "closure":
        return Written(type.name), function
    of, closure = recipe_for(scope, node, containers.part(scope, node, function, 0))
    return _applied(scope.context, node, type.keys, of, node), closure


def needs_adapter(scope: Scope, type: Type) -> bool:
    """Whether it is a transform of what has no plain parameters of its own, such as a built-in or a bound method."""
    if not (isinstance(type, Tuple) and type.form == "transform"):
        return False
    inner = type.items[0]
    name = inner.value if isinstance(inner, Static) and inner.kind == "function" else getattr(inner, "name", "")
    if (
        has_form(inner, "transform")
        or not name
        or has_form(inner, "object", "named")
        or (not isinstance(inner, Static | Tuple))
    ):
        return not has_form(inner, "transform") or needs_adapter(scope, inner)
    return any(p.passing == "rest" for p in scope.program.declared(scope.program.recipe(name)).parameters)


def call_by_adapter(scope: Scope, node: ast.AST, function: tree.Expr, given: Given) -> tree.Expr:
    """Differentiates a function of the library, which puts its first argument in its place among the others."""
    assert isinstance(function.type, Tuple)
    if function.type.keys[0] == "vmap":
        return _map_by_adapter(scope, node, function, given)
    kind, wrt, single, *others = function.type.keys
    values = list(given.positional)
    extra = [values.pop()] if kind in EXTRA_PARAMETERS and values else []
    if not (single and wrt and isinstance(wrt[0], int) and 0 <= wrt[0] < len(values)):
        raise scope.mistake(
            node, "the `wrt` of this function has to be the position of one argument", "wrap it in a `lambda`"
        )
    adapter = tree.Known(Static("function", "/core:call_with"), node)
    chosen, inner = values[wrt[0]], containers.part(scope, node, function, 0)
    rest = [conversions.tuple_of(scope, node, each) for each in (values[: wrt[0]], values[wrt[0] + 1 :])]
    keywords = containers.made(scope, node, list(given.keywords.values()), "dict", tuple(given.keywords))
    derived = containers.made(scope, node, [adapter], "transform", (kind, (0,), True, *others))
    return calls.apply(scope, node, derived, Given([chosen, inner, *rest, keywords, *extra]))


def _map_by_adapter(scope: Scope, node: ast.AST, function: tree.Expr, given: Given) -> tree.Expr:
    """Maps a function of the library, which takes all the arguments in one tuple."""
    assert isinstance(function.type, Tuple)
    kind, in_axes, out_axes = function.type.keys
    adapter = tree.Known(Static("function", "/core:call_with_all"), node)
    axes = (None, in_axes, None if isinstance(in_axes, tuple) else in_axes)
    keywords = containers.made(scope, node, list(given.keywords.values()), "dict", tuple(given.keywords))
    operands = [containers.part(scope, node, function, 0), conversions.tuple_of(scope, node, list(given.positional))]
    mapped = containers.made(scope, node, [adapter], "transform", (kind, axes, out_axes))
    return calls.apply(scope, node, mapped, Given([*operands, keywords]))


RULES: dict[str, Callable[[Use], tree.Expr]] = dict.fromkeys(TRANSFORMS, _inline)
