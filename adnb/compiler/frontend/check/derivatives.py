"""Declarations of derivatives, such as `g = grad(f, wrt="x")`, and the signatures of custom rules."""

from __future__ import annotations

import ast
from dataclasses import replace

from adnb.compiler.frontend.check import constants, type_syntax
from adnb.compiler.frontend.check.context import Context, counted, listed, spell, suggestion
from adnb.language.definitions import RULE_DECORATORS, TRANSFORMS, Mode
from adnb.language.recipes import Recipe, Transform, TransformKind, Written
from adnb.language.signatures import Signature, TransformError, transformed
from adnb.language.types import Tuple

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
}


def recipe_of(context: Context, node: ast.expr, depth: int = 0) -> Written | Transform:
    """What a function's name, or a transform of one, stands for."""
    program = context.program
    match node:
        case ast.Call(ast.Name(name)) if name in TRANSFORMS and name not in program.definitions:
            if depth >= MAX_ORDER:
                raise context.mistake(node, f"derivatives nest more than {MAX_ORDER} deep here")
            return _transform(context, node, TRANSFORMS[TRANSFORMS.index(name)], depth)
        case ast.Call(ast.Name(name) as callee) if name in TRANSFORMS:
            note = "it is defined here", program.site(name)
            raise context.mistake(
                callee, f"this program has its own `{name}`, which hides the transform", "rename it", note
            )
        case ast.Name(name) if name in program.definitions:
            if program.definitions[name].kind in ("function", "derivative"):
                return program.recipe(name)
        case ast.Name(name):
            functions = [each.name for each in program.definitions.values() if each.kind in ("function", "derivative")]
            fix = suggestion(name, functions, "only a function of this program has derivatives; wrap a built-in in one")
            raise context.mistake(node, f"there is no function `{name}`", fix)
        case ast.Attribute(ast.Name(owner), name) if name in program.methods(owner):
            return Written(f"{owner}.{name}")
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
    allowed = _OPTIONS[kind]
    most = 1 + ("wrt" in allowed)
    if not 1 <= len(node.args) <= most:
        fix = f"write `{kind}(f)`, and pass the arguments when you call what it gives"
        raise context.mistake(
            node, f"`{kind}` takes a function, but here has {counted(len(node.args), 'argument')}", fix
        )
    options = dict(zip(["wrt"], node.args[1:], strict=False))
    for keyword in node.keywords:
        if keyword.arg not in allowed or keyword.arg in options:
            fix = f"it takes {listed(allowed)}, once each" if allowed else "remove it"
            raise context.mistake(keyword, f"`{kind}` cannot take `{keyword.arg or '**'}=` here", fix)
        options[keyword.arg] = keyword.value
    of = recipe_of(context, node.args[0], depth + 1)
    if _order(of) >= MAX_ORDER:
        raise context.mistake(node, f"derivatives nest more than {MAX_ORDER} deep here")
    signature, recipe = context.program.signature(of), Transform(kind, of)
    if "wrt" in allowed:
        recipe = _with_inputs(context, recipe, signature, options.get("wrt"), node)
    if given := options.get("has_aux"):
        recipe = replace(recipe, has_aux=bool(constants.number(context, given)))
    if given := options.get("memory"):
        if not 1 <= (memory := constants.number(context, given)) < 2**63:
            raise context.mistake(given, "`memory` is a positive number of bytes")
        recipe = replace(recipe, memory=int(memory))
    try:
        result = transformed(signature, recipe)
    except TransformError as error:
        message, _, fix = str(error).partition("; ")
        raise context.mistake(node, message, fix) from None
    type_syntax.check_size(context, Tuple((*(p.type for p in result.parameters), *result.outputs)), node)
    return recipe


def _with_inputs(
    context: Context, recipe: Transform, signature: Signature, wrt: ast.expr | None, call: ast.Call
) -> Transform:
    names, function = [parameter.name for parameter in signature.parameters], spell(call.args[0])

    def position(node: ast.expr | None) -> int:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if node.value not in names:
                fix = suggestion(node.value, names, f"it has {listed(names)}" if names else "")
                raise context.mistake(node, f"`{function}` has no parameter `{node.value}`", fix)
            return names.index(node.value)
        number = constants.number(context, node) if node else 0
        if not isinstance(number, int) or not 0 <= number < len(names):
            message = f"`{function}` has {counted(len(names), 'parameter')}, so there is none at position {number}"
            raise context.mistake(node or call, message)
        return int(number)

    if not isinstance(wrt, ast.Tuple | ast.List):
        return replace(recipe, wrt=(position(wrt),))
    positions = tuple(map(position, wrt.elts))
    if not positions or len(set(positions)) < len(positions):
        raise context.mistake(wrt, "`wrt` must name one or more parameters, each once")
    return replace(recipe, wrt=positions, single=False)
