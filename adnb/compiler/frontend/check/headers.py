"""A function's `def` line and decorators, which are all that its callers need to know."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field

from adnb.compiler.frontend.check import constants, type_syntax
from adnb.compiler.frontend.check.context import Context, joined, spell, suggestion
from adnb.compiler.frontend.check.library import JIT_DECORATORS
from adnb.language.definitions import RULE_DECORATORS
from adnb.language.errors import Refusal
from adnb.language.signatures import Parameter, Signature
from adnb.language.types import Scalar, Struct, Type

_DECORATORS = {
    "simd": "@simd",
    "extern": '@extern("m")',
    "custom_rev": "@custom_rev(f)",
    "custom_fwd": "@custom_fwd(f)",
}
_C_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LIBRARY = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+-]*")


@dataclass
class Header:
    """The valid parts of a `def` line and the errors in the rest, so that the body can still be checked."""

    context: Context
    node: ast.FunctionDef
    parameters: list[tuple[ast.arg, Parameter | None]] = field(default_factory=list)
    result: Type | None = None
    result_known: bool = True
    simd: bool = False
    library: str | None = None
    refusals: list[Refusal] = field(default_factory=list)

    def signature(self) -> Signature:
        if self.refusals:
            raise joined(self.refusals)
        parameters = [parameter for _, parameter in self.parameters if parameter]
        if self.simd:
            name = "total_threads"
            while any(parameter.name == name for parameter in parameters):
                name += "_"
            parameters.append(Parameter(name, self.context.int, "in", origin=len(parameters)))
        return Signature(tuple(parameters), self.result, self.simd)


def header_of(context: Context, node: ast.FunctionDef, owner: Struct | None) -> Header:
    header, listing = Header(context, node), node.args
    positional = [*listing.posonlyargs, *listing.args]
    defaults = [*[None] * (len(positional) - len(listing.defaults)), *listing.defaults, *listing.kw_defaults]
    for argument, default in zip([*positional, *listing.kwonlyargs], defaults, strict=True):
        parameter = None
        try:
            parameter = _parameter(header, argument, default, owner)
        except Refusal as refusal:
            header.refusals.append(refusal)
        header.parameters.append((argument, parameter))
    for argument in filter(None, [listing.vararg, listing.kwarg]):
        header.parameters.append((argument, None))
        header.refusals.append(
            context.mistake(argument, "a function takes a fixed number of arguments", "pass an array")
        )
    try:
        header.result = type_syntax.result_type(context, node.returns)
    except Refusal as refusal:
        header.refusals.append(refusal)
        header.result_known = False
    for decorator in node.decorator_list:
        try:
            _decorate(header, decorator, owner)
        except Refusal as refusal:
            header.refusals.append(refusal)
    return header


def _parameter(header: Header, node: ast.arg, default: ast.expr | None, owner: Struct | None) -> Parameter:
    context, position = header.context, len(header.parameters)
    if any(earlier.arg == node.arg for earlier, _ in header.parameters):
        raise context.mistake(node, f"there is already a parameter `{node.arg}`", "rename one")
    if node.annotation is None:
        if owner and position == 0:
            return Parameter(node.arg, owner, origin=0)
        fix = f"write `{node.arg}: float`, `{node.arg}: int`, `{node.arg}: Array[float]` or the like"
        raise context.mistake(node, f"the parameter `{node.arg}` needs a type", fix)
    type, mode = type_syntax.parameter_type(context, node.annotation)
    if default and mode == "out":
        raise context.mistake(default, "an `Out` cannot have a default", "remove it")
    if not default and any(earlier and earlier.default is not None for _, earlier in header.parameters):
        raise context.mistake(node, f"`{node.arg}` has no default but follows one that has", "move it before that one")
    return Parameter(node.arg, type, mode, constants.default(context, default, type), origin=position)


def _decorate(header: Header, decorator: ast.expr, owner: Struct | None) -> None:
    context, node = header.context, header.node
    match decorator:
        case ast.Name("simd"):
            header.simd = True
            if header.result:
                fix = "write to an `Out` array at `thread_id()`, or to an `Out` scalar with `atomic_add`"
                raise context.mistake(node.returns or node, "a `@simd` function cannot have a result", fix)
            if node.args.defaults or any(node.args.kw_defaults):
                raise context.mistake(node, "a `@simd` function cannot have defaults: the count of threads comes last")
        case ast.Call(ast.Name("extern"), [ast.Constant(str(library))], []) if not owner:
            header.library = library
            _check_extern(header, decorator, library)
        case ast.Call(ast.Name(name), [ast.Name()], []) if name in RULE_DECORATORS and not owner:
            pass
        case ast.Name(name) | ast.Call(ast.Name(name)) if name in _DECORATORS:
            fix = f"write `{_DECORATORS[name]}`, on a function at the top level"
            raise context.mistake(decorator, f"this is not how `@{name}` is used", fix)
        case _:
            name = spell(decorator.func if isinstance(decorator, ast.Call) else decorator)
            if name.rpartition(".")[2] in JIT_DECORATORS:
                return
            fix = suggestion(name, _DECORATORS, "remove it")
            raise context.mistake(decorator, f"`@{name}` is not a decorator of this language", fix)


def _check_extern(header: Header, decorator: ast.expr, library: str) -> None:
    context, node = header.context, header.node
    if not _LIBRARY.fullmatch(library):
        raise context.mistake(decorator, "this is not the name of a library", 'name it as `-l` would: "m" for libm')
    if not _C_NAME.fullmatch(node.name):
        raise context.mistake(node, f"`{node.name}` is not the name of a C function")
    if any(isinstance(other, ast.Name) for other in node.decorator_list):
        raise context.mistake(decorator, "an `@extern` cannot also be `@simd`", "call it from a `@simd` function")
    for argument, parameter in header.parameters:
        if parameter and (parameter.mode == "out" or not isinstance(parameter.type, Scalar)):
            raise context.mistake(argument, "an `@extern` takes only numbers, by value", "call it for each element")
    if header.result and not isinstance(header.result, Scalar):
        raise context.mistake(node.returns or node, "an `@extern` can only return a number")
    match node.body[1:] if ast.get_docstring(node) is not None else node.body:
        case [ast.Expr(ast.Constant(value))] if value is ...:
            return
    raise context.mistake(node.body[-1], "the body of an `@extern` must be `...`", "its code is in the library")
