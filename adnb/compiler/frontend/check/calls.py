"""Calls of functions, methods and constructors: matching arguments to parameters, and choosing the specialisation."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import access, builtins, conversions, expressions, library, type_syntax, unsupported
from adnb.compiler.frontend.check.context import counted, each, listed, spell, suggestion
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import holds_references, is_ragged, kind, outline
from adnb.language.errors import Refusal
from adnb.language.recipes import Recipe, Transform, Written, written
from adnb.language.signatures import Parameter, Signature
from adnb.language.types import Array, Callable, Scalar, Struct, Tuple, Type

Argument = ast.expr | tree.Expr


class Callee(NamedTuple):
    name: str
    recipe: Written | Transform | None
    """None for a constructor, and for a `Callable` parameter that stands for no function yet."""
    signature: Signature


def call(scope: Scope, node: ast.Call, truncating: bool = False) -> tree.Expr:
    """Checks a call. Its type is `tree.NOTHING` if the callee has no result."""
    for argument in node.args:
        if isinstance(argument, ast.Starred):
            raise unsupported.refusal(scope.context, argument)
    function = node.func
    if builtin := builtin_called(scope, function):
        return builtins.call(scope, node, builtin, truncating)
    if callee := _named(scope, function):
        return invoke(scope, node, callee, node.args, node.keywords)
    if isinstance(function, ast.Name) and isinstance(
        type := type_syntax.type_named(scope.context, function.id), Struct
    ):
        return construct(scope, node, type)
    if isinstance(function, ast.Attribute):
        receiver = expressions.expression(scope, function.value)
        if callee := method(scope, receiver, function.attr):
            return invoke(scope, node, callee, [receiver, *node.args], node.keywords)
        if isinstance(receiver.type, Array) and function.attr in library.METHODS:
            return builtins.call(scope, node, function.attr, receiver=receiver)
        value = access.member(scope, function, receiver)
    else:
        value = expressions.expression(scope, function)
    if callee := method(scope, value, "__call__"):
        return invoke(scope, node, callee, [value, *node.args], node.keywords)
    fix = (
        "index it with `[...]`" if isinstance(value.type, Array) else "to multiply, write `*`" * bool(kind(value.type))
    )
    raise scope.mistake(function, f"`{spell(function)}` is `{scope.show(value.type)}`, which cannot be called", fix)


def builtin_called(scope: Scope, function: ast.expr) -> str | None:
    """The built-in that a callee names, or None if the program defines that name itself."""
    if not isinstance(function, ast.Name):
        path = library.path(scope.context, function, scope.bindings)
        return path and library.name(path)
    name = function.id
    if binding := scope.bindings.get(name):
        type = binding.variable and binding.variable.type
        if isinstance(type, Callable) or not (name in builtins.names() or name in builtins.ITERATORS):
            return None
    if path := library.path(scope.context, function):
        return library.name(path) or name
    if name in scope.program.definitions or isinstance(type_syntax.type_named(scope.context, name), Struct):
        return None
    return name


def with_value(scope: Scope, value: tree.Expr) -> tree.Expr:
    if value.type == tree.NOTHING:
        name = spell(value.node.func) if isinstance(value.node, ast.Call) else "this method"
        fix = "call it on a line of its own, or give it a result with `-> float`"
        raise scope.mistake(value.node, f"`{name}` has no result to use", fix)
    return value


def method(scope: Scope, receiver: tree.Expr, name: str) -> Callee | None:
    if isinstance(receiver.type, Struct) and name in scope.program.methods(receiver.type.name):
        return _defined(scope, f"{receiver.type.name}.{name}")
    return None


def accepts(callee: Callee, operands: list[tree.Expr]) -> bool:
    """Whether these operands have the right types, as far as choosing between `__add__` and `__radd__` goes."""
    pairs = zip(callee.signature.parameters, operands, strict=False)
    return all((kind(p.type) and kind(x.type)) or outline(p.type) == outline(x.type) for p, x in pairs)


def invoke(
    scope: Scope, node: ast.AST, callee: Callee, positional: Sequence[Argument], keywords: list[ast.keyword]
) -> tree.Expr:
    given = _matched(scope, node, callee, positional, keywords)
    parameters = callee.signature.parameters
    values: dict[int, tree.Expr] = {}
    functions: dict[int, Recipe | None] = {}

    def check(position: int) -> None:
        argument, parameter = given[position], parameters[position]
        if isinstance(parameter.type, Callable):
            functions[position] = _function_argument(scope, argument, parameter, callee)
        else:
            values[position] = _checked(scope, argument, parameter.type)

    each(check, given)
    recipe = callee.recipe
    ragged = {parameters[k].origin for k, value in values.items() if is_ragged(value.type)}
    if recipe and (ragged or functions) and all(functions.values()):
        chosen = tuple(function for _, function in sorted(functions.items()) if function)
        source = replace(written(recipe), functions=chosen, ragged=tuple(sorted(k for k in ragged if k is not None)))
        recipe = _applied_to(recipe, source)
        parameters = scope.program.signature(recipe).parameters
    known = recipe if all(functions.values()) else None
    operands = each(lambda k: _passed(scope, values[k], parameters[k], callee.name, known), values)
    order = sorted(range(len(values)), key=list(values).__getitem__)
    result = (scope.program.signature(recipe) if recipe else callee.signature).result
    return tree.Call(result or tree.NOTHING, node, operands, recipe or Written(callee.name), order)


def construct(scope: Scope, node: ast.Call, struct: Struct) -> tree.Expr:
    members = tuple(Parameter(name, type) for name, type in struct.members)
    if struct.name in scope.program.definitions:
        members = scope.program.members(struct.name)
    callee = Callee(spell(node.func), None, Signature(members, struct))
    given = _matched(scope, node, callee, node.args, node.keywords)

    def member(position: int) -> tree.Expr:
        type, role = members[position].type, f"the member `{members[position].name}` of `{scope.show(struct)}`"
        value = conversions.convert(scope, _checked(scope, given[position], type), type, role)
        scope.sharing.store(value, member=True)
        if isinstance(type, Array) and type.length is not None and not isinstance(value, tree.Pack):
            return tree.Intrinsic(type, value.node, [value], "copy")
        return conversions.owned(value)

    values = each(member, given)
    if list(given) == sorted(given):
        return tree.MakeStruct(struct, node, values)
    written_order = tree.MakeStruct(Tuple(tuple(value.type for value in values)), node, values)
    first, again = scope.kept(written_order)
    places = sorted(range(len(values)), key=list(given).__getitem__)
    parts = [tree.Member(values[k].type, node, again if n else first, k) for n, k in enumerate(places)]
    return tree.MakeStruct(struct, node, list(parts))


def _named(scope: Scope, node: ast.expr, called: bool = True) -> Callee | None:
    """The function that a name stands for. A local hides one, except where it is `called`."""
    match node:
        case ast.Name(name):
            binding = scope.bindings.get(name)
            if binding and binding.variable and isinstance(type := binding.variable.type, Callable):
                if isinstance(binding.function, Written | Transform):
                    return Callee(name, binding.function, scope.program.signature(binding.function))
                parameters = tuple(Parameter(f"#{k + 1}", each) for k, each in enumerate(type.parameters))
                return Callee(name, None, Signature(parameters, type.result))
            definition = scope.program.definitions.get(name)
            if definition and definition.kind in ("function", "derivative") and (called or not binding):
                return _defined(scope, name)
        case ast.Attribute(ast.Name(owner), name) if owner not in scope.bindings:
            if name in scope.program.methods(owner):
                return _defined(scope, f"{owner}.{name}")
    return None


def _defined(scope: Scope, name: str) -> Callee:
    recipe = scope.program.recipe(name)
    return Callee(name, recipe, scope.program.signature(recipe))


def _applied_to(recipe: Recipe, source: Written) -> Written | Transform:
    return replace(recipe, of=_applied_to(recipe.of, source)) if isinstance(recipe, Transform) else source


def _checked(scope: Scope, argument: Argument, wanted: Type) -> tree.Expr:
    return argument if isinstance(argument, tree.Expr) else expressions.toward(scope, argument, wanted)


def _matched(
    scope: Scope, node: ast.AST, callee: Callee, positional: Sequence[Argument], keywords: list[ast.keyword]
) -> dict[int, Argument]:
    """The argument at each position, in the order of evaluation, with the defaults last."""
    name, parameters = callee.name, callee.signature.parameters
    names = [parameter.name for parameter in parameters]

    def mistake(at: ast.AST, message: str, fix: str = "") -> Refusal:
        return scope.mistake(at, message, fix or f"call it as `{scope.context.show_signature(name, callee.signature)}`")

    if len(positional) > len(parameters):
        raise mistake(node, f"`{name}` takes {counted(len(parameters), 'argument')}, but here has {len(positional)}")
    given = dict(enumerate(positional))
    for keyword in keywords:
        if keyword.arg is None:
            raise unsupported.refusal(scope.context, keyword)
        if keyword.arg not in names:
            raise mistake(keyword, f"`{name}` has no parameter `{keyword.arg}`", suggestion(keyword.arg, names))
        if names.index(keyword.arg) in given:
            raise mistake(keyword, f"`{keyword.arg}` is given twice")
        given[names.index(keyword.arg)] = keyword.value
    for position, parameter in enumerate(parameters):
        if position not in given and parameter.default is not None:
            given[position] = tree.Literal(parameter.type, node, parameter.default)
    if missing := [names[position] for position in range(len(names)) if position not in given]:
        fix = ""
        if callee.signature.simd and missing == names[-1:]:
            fix = "a `@simd` function takes the number of threads as its last argument"
        elif callee.recipe is None and isinstance(callee.signature.result, Struct) and not given:
            fix = f"pass every member, or declare `x: {name}` to start them all at zero"
        raise mistake(node, f"this call of `{name}` lacks {listed(missing[:12])}", fix)
    return given


def _function_argument(scope: Scope, argument: Argument, parameter: Parameter, callee: Callee) -> Recipe | None:
    node = argument.node if isinstance(argument, tree.Expr) else argument
    wanted, role = parameter.type, f"the parameter `{parameter.name}` of `{callee.name}`"
    assert isinstance(wanted, Callable)
    function = _named(scope, argument, called=False) if isinstance(argument, ast.expr) else None
    if function is None:
        if isinstance(argument, ast.expr) and builtin_called(scope, argument) in builtins.names():
            raise scope.mistake(node, "a built-in cannot be passed as an argument", "wrap it in a function of your own")
        raise conversions.mismatch(scope, _checked(scope, argument, wanted), wanted, role)
    if not fits(function.signature, wanted):
        shown = scope.context.show_signature(function.name, function.signature)
        raise scope.mistake(node, f"{role} is `{scope.show(wanted)}`, but this is `{shown}`")
    return function.recipe


def fits(signature: Signature, wanted: Callable) -> bool:
    """Whether a function can stand for a `Callable`."""
    count = len(wanted.parameters)
    passed, others = signature.parameters[:count], signature.parameters[count:]
    return (
        outline(Callable(tuple(p.type for p in passed), signature.result)) == outline(wanted)
        and all(p.mode != "out" or isinstance(p.type, Array) for p in passed)
        and all(p.default is not None for p in others)
    )


def _passed(scope: Scope, value: tree.Expr, parameter: Parameter, name: str, recipe: Recipe | None) -> tree.Expr:
    wanted, role = parameter.type, f"the parameter `{parameter.name}` of `{name}`"
    if parameter.mode == "out" and not isinstance(wanted, Array):
        if recipe and parameter.origin is not None and _may_write_inputs(recipe):
            scope.sharing.forward_out(written(recipe), parameter.origin, value, scope.context.site(value.node))
        return _out_argument(scope, value, wanted, role)
    value = conversions.convert(scope, value, wanted, role)
    if isinstance(wanted, Scalar) or recipe is None:
        return value
    if parameter.mode == "out":
        scope.sharing.write(value, scope.context.site(value.node))
    elif parameter.origin is not None and not (parameter.mode == "in" and _is_copied(wanted)):
        source = written(recipe)
        if recipe is source or _may_write_inputs(recipe):
            scope.sharing.pass_to(source, parameter.origin, value)
    return value


def _is_copied(type: Type) -> bool:
    return isinstance(type, Struct) and not holds_references(type)


def _may_write_inputs(recipe: Recipe) -> bool:
    """True for a written function and its `fwd_diff`s. Every other transform works on copies of its inputs."""
    return not isinstance(recipe, Transform) or (recipe.kind == "fwd_diff" and _may_write_inputs(recipe.of))


def _out_argument(scope: Scope, value: tree.Expr, wanted: Type, role: str) -> tree.Expr:
    if not isinstance(value, tree.Local | tree.Member | tree.Index):
        message = f"{role} is an `Out`, so it needs a variable, a member or an element to write to"
        raise scope.mistake(value.node, message, f"declare one, as in `out: {scope.show(wanted)}`, and pass that")
    binding = scope.binding_of(value)
    if binding and not binding.annotated and (wider := conversions.widest((value.type, binding.weak), (wanted, False))):
        value.type = scope.retype(binding, *wider).type
    elif binding and binding.mode == "local" and is_ragged(wanted) and outline(wanted) == outline(value.type):
        value.type = scope.retype(binding, wanted).type
    elif isinstance(value, tree.Index):
        conversions.widen_elements(scope, value, wanted)
    if value.type != wanted:
        message = f"{role} is `Out[{scope.show(wanted)}]`, but this is `{scope.show(value.type)}`"
        raise scope.mistake(
            value.node, message, f"an `Out` is shared, never converted: declare it `{scope.show(wanted)}`"
        )
    access.writable(scope, value, plain=False)
    return tree.OutArgument(wanted, value.node, value)
