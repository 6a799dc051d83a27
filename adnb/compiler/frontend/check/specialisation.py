"""A call of a function. A generic one is checked for the types of its arguments, and those become part of its recipe.

An int or a bool that is a literal counts as a type, so that it can be an axis or decide an `if`. For the library a
float does too.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    arguments,
    calls,
    cells,
    closures,
    containers,
    conversions,
    derivatives,
    ownership,
    passing,
    statics,
    type_syntax,
)
from adnb.compiler.frontend.check.context import each, spell
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, is_list, is_ragged, kind, leaf_types, outline
from adnb.language.batching import argument_type, is_mapped, leaving_out, source_type
from adnb.language.errors import Refusal
from adnb.language.recipes import Recipe, Transform, Written, artefact_name, with_written, written
from adnb.language.signatures import Parameter, Signature, TransformError
from adnb.language.types import DEFAULT, NONE, UNKNOWN, Callable, Static, Type, parts, with_parts
from adnb.library import is_library, path_of


def invoke(scope: Scope, node: ast.AST, function: tree.Expr, given: Given) -> tree.Expr:
    before: list[tree.Statement] = []
    if derivatives.needs_adapter(scope, function.type):
        return statics.after(
            before, derivatives.call_by_adapter(scope, node, function, arguments.closed(scope, given, before))
        )
    recipe, closure = derivatives.recipe_for(scope, node, function)
    program, source = scope.program, written(recipe)
    name = spell(node.func) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else artefact_name(source)
    signature, own = program.declared(recipe), program.declared(source)
    captured = closures.captured_by(scope, closure, before) if closure else {}
    values = _matched(scope, node, name, recipe, given, before)
    if left_out := [k for k in range(len(signature.parameters)) if k not in values and is_mapped(recipe, k)]:
        with derivatives.reporting(scope.context, node):
            signature = program.declared(recipe := leaving_out(recipe, left_out))
    for position, parameter in enumerate(signature.parameters):
        if position not in values:
            is_number = parameter.default is not None and (parameter.type != UNKNOWN or position in _varied(recipe))
            default = statics.from_python(scope, node, parameter.default) if is_number else tree.Known(DEFAULT, node)
            values[position] = captured.get(f"={parameter.name}", default)
    variables = {key: value for key, value in captured.items() if not key.startswith("=")}
    environment = (
        containers.made(scope, node, list(variables.values()), "closure", tuple(variables), source.name)
        if variables
        else None
    )
    unconverted = {k: value for k, value in values.items() if ownership.place_of(scope, value)}
    is_generic = own.is_generic or environment or any(isinstance(p.type, Callable) for p in own.parameters)
    if is_generic:
        recipe = _specialised(scope, recipe, name, signature, own, values, environment)
    typed = [(p.origin, values[k]) for k, p in enumerate(signature.parameters) if p.type != UNKNOWN]
    if ragged := sorted({origin for origin, value in typed if origin is not None and is_ragged(value.type)}):
        recipe = with_written(recipe, ragged=tuple(ragged))
    if environment:
        place = len(own.parameters)
        values = {k + (k >= place): value for k, value in values.items()} | {place: environment}
    with _noting(scope, node, recipe, own) if is_generic else nullcontext():
        is_inferred = isinstance(recipe, Written) and (is_generic or program.infers_result(recipe.name))
        outcome = program.outcome(recipe) if isinstance(recipe, Written) and is_inferred else None
        signature = program.signature(recipe, outcome)
    parameters = signature.parameters
    operands = each(lambda k: passing.passed(scope, values[k], parameters[k], name, recipe, before), values)
    order = sorted(range(len(values)), key=list(values).__getitem__)
    call = tree.Call(
        signature.result or NONE, node, operands, recipe, order, outcome, weak=bool(outcome and outcome.weak)
    )
    for position in outcome.modified if outcome else range(len(order)) if isinstance(recipe, Written) else ():
        scope.sharing.modify(operands[order[position]])
    if outcome and outcome.changes:
        return _put_back(scope, call, outcome, unconverted, before)
    if outcome and outcome.is_trivial and all(map(statics.is_pure, operands)):
        return statics.after(before, statics.loaded(scope, tree.Known(call.type, node)))
    if isinstance(call.type, Static) and call.type != NONE:
        return statics.after([*before, tree.Evaluate(node, call)], statics.of(scope, node, call.type))
    return statics.after(before, call)


def _matched(
    scope: Scope, node: ast.AST, name: str, recipe: Written | Transform, given: Given, before: list[tree.Statement]
) -> dict[int, tree.Expr]:
    """The tangent of a generic function comes last, so the parameters before it keep their defaults."""
    signature, own = scope.program.declared(recipe), scope.program.declared(written(recipe))
    count = len(signature.parameters) - len(own.parameters)
    if not own.is_generic or not count or len(given.positional) < count or given.open_ended is not None:
        return arguments.matched(scope, node, name, signature, given, before)
    found = arguments.matched(scope, node, name, own, given._replace(positional=given.positional[:-count]), before)
    return found | dict(enumerate(given.positional[-count:], len(own.parameters)))


def _varied(recipe: Recipe) -> set[int]:
    return {*recipe.wrt, *_varied(recipe.of)} if isinstance(recipe, Transform) else set()


def _specialised(
    scope: Scope,
    recipe: Written | Transform,
    name: str,
    signature: Signature,
    own: Signature,
    values: dict[int, tree.Expr],
    environment: tree.Expr | None,
) -> Written | Transform:
    """Also converts the `values` to the types that it chooses."""
    source = written(recipe).name
    is_recursive = scope.program.is_being_checked(source) and not is_library(source)
    types: list[Type] = [UNKNOWN] * len(own.parameters)
    weak: list[int] = []
    for position, parameter in enumerate(signature.parameters):
        origin = parameter.origin
        if (
            origin is None
            or types[origin] != UNKNOWN
            or not (parameter.type == UNKNOWN or isinstance(parameter.type, Callable))
        ):
            continue
        value = values[position]
        if isinstance(parameter.type, Callable):
            check_fits(scope, value, parameter, name)
        if is_library(source) and _has_list(value) and _is_short(known := statics.python(value)):
            value = statics.from_python(scope, value.node, known)
        type = statics.type_of(scope, containers.unsettled(value))
        with derivatives.reporting(scope.context, value.node):
            type = source_type(recipe, position, type, parameter.name)
        if position in _varied(recipe):
            type = _differentiable(scope, statics.varying(scope, type))
        elif is_recursive or (isinstance(type, Static) and type.kind == "float" and not is_library(source)):
            type = statics.varying(scope, type)
        weak += [origin] if value.weak and kind(type) == "float" and not is_mapped(recipe, position) else []
        with derivatives.reporting(scope.context, value.node):
            types[origin], wanted = type, argument_type(recipe, position, type)
        values[position] = conversions.widen(scope, value, wanted)
    return with_written(
        recipe,
        arguments=(*types, environment.type if environment else NONE),
        weak=tuple(weak),
        precision=scope.float.bits if is_library(source) else None,
        cells=tuple((*key, type) for key, type in scope.cells.items()),
    )


def _has_list(value: tree.Expr) -> bool:
    return isinstance(value, tree.Pack) or (isinstance(value, tree.MakeStruct) and any(map(_has_list, value.operands)))


def _is_short(known: object) -> bool:
    """Whether it is a list that may be axes or a shape, and not a table."""
    if not isinstance(known, list | tuple) or len(known) > type_syntax.MAX_AXES:
        return False
    return isinstance(known, list) or all(_is_short(item) for item in known if isinstance(item, list | tuple))


def _differentiable(scope: Scope, type: Type) -> Type:
    """`grad(f)(2)` is the slope at 2.0."""
    if kind(type) == "int":
        return scope.float
    return (
        with_parts(type, [_differentiable(scope, parts(type)[0])])
        if is_list(type) and not has_form(type, "list", "growing")
        else type
    )


def check_fits(scope: Scope, value: tree.Expr, parameter: Parameter | None, name: str) -> None:
    assert parameter is not None
    wanted, role = parameter.type, f"the parameter `{parameter.name}` of `{name}`"
    assert isinstance(wanted, Callable)
    if not calls.is_callable(scope, value):
        raise conversions.mismatch(scope, value, wanted, role)
    if isinstance(value.type, Static) and value.type.kind == "function":
        recipe = scope.program.recipe(value.type.value)
        if not scope.program.declared(recipe).is_generic and not fits(
            signature := scope.program.signature(recipe), wanted
        ):
            shown = scope.context.show_signature(spell(value.node), signature)
            raise scope.mistake(value.node, f"{role} is `{scope.show(wanted)}`, but this is `{shown}`")


def fits(signature: Signature, wanted: Callable) -> bool:
    """Whether a function can stand for a `Callable`."""
    count = len(wanted.parameters)
    passed, others = signature.parameters[:count], signature.parameters[count:]
    return (
        outline(Callable(tuple(p.type for p in passed), signature.result)) == outline(wanted)
        and all(p.mode != "out" or leaf_types(p.type) == leaf_types(p.type, True) for p in passed)
        and all(p.default is not None for p in others)
    )


def invoke_unbound(scope: Scope, node: ast.AST, function: tree.Expr, given: Given) -> tree.Expr:
    """A call of a `Callable` parameter that stands for no function yet. It is checked, but never built."""
    type, name, before = function.type, spell(function.node), list[tree.Statement]()
    assert isinstance(type, Callable)
    parameters = tuple(Parameter(f"#{k + 1}", each) for k, each in enumerate(type.parameters))
    values = arguments.matched(scope, node, name, Signature(parameters, type.result), given, before)
    operands = each(lambda k: passing.passed(scope, values[k], parameters[k], name, None, before), values)
    return statics.after(
        before, tree.Call(type.result or NONE, node, operands, Written(name), list(range(len(operands))))
    )


def _put_back(
    scope: Scope,
    call: tree.Call,
    outcome: tree.Outcome,
    unconverted: dict[int, tree.Expr],
    before: list[tree.Statement],
) -> tree.Expr:
    """Copy-out of the containers that the callee changed. It may have been given conversions of the caller's."""
    node, results = call.node, scope.evaluated(replace(call, weak=False), before)
    operands = [unconverted.get(k, operand) for k, operand in enumerate(ownership.arguments_of(call))]
    given = [place for operand in operands for place in ownership.places_in(scope, operand)]
    for k, change in enumerate(outcome.changes, 1):
        place = ownership.place_of(scope, operand := operands[change.position])
        if place and sum(ownership.overlap(place, other) for other in given) > 1:
            refusal = scope.mistake(operand.node, "the callee changes this, and is given it twice", "pass a copy")
            raise cells.wanting(refusal, outcome.entries)
        value = tree.Member(change.type, node, results, k)
        before += ownership.replaced(
            scope, node, operand, value, change.shared, inner=change.paths, entries=outcome.entries
        )
    ownership.lend_arguments(scope, call)
    result = containers.part(scope, node, results, 0)
    return tree.Compound(result.type, node, before, result, outcome.shared, weak=outcome.weak)


@contextmanager
def _noting(scope: Scope, node: ast.AST, recipe: Recipe, own: Signature) -> Iterator[None]:
    """Adds this call to the errors in a generic callee. Those in the library's code are reported here instead."""
    try:
        yield
    except TransformError as error:
        message, _, fix = str(error).partition("; ")
        raise scope.mistake(node, message, fix) from None
    except Refusal as refusal:
        if scope.context.is_library:
            raise
        source, site = written(recipe), scope.context.site(node)
        note = f"`{artefact_name(source)}` is called here{scope.context.show_arguments(own, source.arguments)}", site
        findings = []
        for finding in refusal.findings:
            notes = tuple(each for each in finding.notes if not is_library(each[1].definition))
            if is_library(finding.site.definition):
                prefix = ""
                if isinstance(node, ast.Call) and not path_of(source.name).startswith("core."):
                    prefix = f"in `{spell(node.func)}`{scope.context.show_arguments(own, source.arguments)}: "
                findings.append(replace(finding, message=prefix + finding.message, site=site, notes=notes))
            else:
                findings.append(
                    replace(finding, notes=(*notes, note) if len(notes) < 8 and not is_library(source.name) else notes)
                )
        raise Refusal(findings[:1] if is_library(source.name) else findings) from None
