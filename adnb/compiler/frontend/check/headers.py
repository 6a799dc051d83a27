"""A function's `def` line and decorators, which are all that its callers need to know."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field, replace

from adnb.compiler.frontend.check import classes, constants, externs, names, type_syntax
from adnb.compiler.frontend.check.context import Context, joined, spell, suggestion
from adnb.compiler.frontend.check.scope import REFUSED
from adnb.compiler.frontend.shapes import is_number, leaf_types
from adnb.language.definitions import RULE_DECORATORS
from adnb.language.errors import Refusal
from adnb.language.recipes import Written
from adnb.language.scopes import Function, assigned_names, body_of, defaults_of, is_generator, own_nodes, parameters_of
from adnb.language.signatures import Default, Parameter, Signature
from adnb.language.types import NONE, UNKNOWN, Callable, Scalar, Struct, Tuple, Type, make_ragged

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
    node: Function
    reads_annotations: bool
    """In a Python function they are only hints, unless one of them is adnb's own."""
    parameters: list[tuple[ast.arg, Parameter | None]] = field(default_factory=list)
    result: Type = NONE
    """`UNKNOWN` if it is inferred."""
    simd: bool = False
    library: str | None = None
    python: str | None = None
    refusals: list[Refusal] = field(default_factory=list)

    @property
    def is_generic(self) -> bool:
        """One without parameters or annotations counts too, so that nothing is asked of it until it is called."""
        if not self.parameters:
            return self.result == UNKNOWN
        return any(parameter and parameter.type == UNKNOWN for _, parameter in self.parameters)

    @property
    def is_typed(self) -> bool:
        return self.reads_annotations and not self.is_generic

    @property
    def is_classic(self) -> bool:
        """All of its parameters are `In` or `Out`. If it has none, it declares each local, as classic loma has to."""
        if not self.parameters:
            nodes = own_nodes(body_of(self.node))
            declared = {spell(node.target) for node in nodes if isinstance(node, ast.AnnAssign)}
            return self.is_typed and assigned_names(body_of(self.node)).keys() <= {*declared, "max_iter"}
        return self.is_typed and all(parameter and parameter.mode != "plain" for _, parameter in self.parameters)

    def specialised(self, written: Written) -> list[Parameter | None]:
        """The parameters for these arguments, and then the closure if there is one."""
        found: list[Parameter | None] = []
        for position, (_, parameter) in enumerate(self.parameters):
            given = written.arguments[position] if written.arguments else UNKNOWN
            # A function without leaves is compiled in, so no caller passes it.
            if (
                parameter
                and given != UNKNOWN
                and (parameter.type == UNKNOWN or leaf_types(given) or not isinstance(parameter.type, Callable))
            ):
                parameter = replace(parameter, type=given, default=None, optional=False, passing="either")
            elif parameter and position in written.ragged:
                parameter = replace(parameter, type=make_ragged(parameter.type))
            found.append(parameter)
        closure = written.arguments[-1] if written.arguments else NONE
        return found if closure == NONE else [*found, Parameter("closure", closure, origin=len(found))]

    def signature(self) -> Signature:
        if self.refusals:
            raise joined(self.refusals)
        parameters = [parameter for _, parameter in self.parameters if parameter]
        if self.simd:
            name = "total_threads"
            while any(parameter.name == name for parameter in parameters):
                name += "_"
            parameters.append(Parameter(name, self.context.int, "in", origin=len(parameters)))
        return Signature(tuple(parameters), None if self.result == NONE else self.result, self.simd)


def header_of(context: Context, node: Function, owner: Struct | None) -> Header:
    arguments = parameters_of(node)
    annotations = [each for each in [getattr(node, "returns", None), *(x.annotation for x in arguments)] if each]
    has_rule = context.definition.links and context.definition.links.get("@rule")
    is_marked = (
        context.definition.is_python
        and not context.is_library
        and getattr(node, "decorator_list", None)
        and node is context.definition.node
    )
    is_loma = (
        not context.definition.is_python
        or bool(has_rule or is_marked)
        or any(type_syntax.is_adnbs(context, each) for each in annotations)
    )
    header = Header(context, node, is_loma and isinstance(node, ast.FunctionDef))
    defaults = defaults_of(node)
    for argument in arguments:
        parameter = None
        try:
            parameter = _parameter(header, argument, defaults.get(argument.arg), owner)
        except Refusal as refusal:
            header.refusals.append(refusal)
        header.parameters.append((argument, parameter))
    try:
        header.result = _result(header)
    except Refusal as refusal:
        header.refusals.append(refusal)
        header.result = REFUSED
    for decorator in getattr(node, "decorator_list", ()):
        try:
            _decorate(header, decorator, owner)
        except Refusal as refusal:
            header.refusals.append(refusal)
    return header


def _result(header: Header) -> Type:
    node = header.node
    written = node.returns if isinstance(node, ast.FunctionDef) and header.reads_annotations else None
    if isinstance(written, ast.Constant) and written.value is None:
        return NONE
    if declared := written and type_syntax.constraint(header.context, written):
        return declared
    returns = (each.value for each in own_nodes(body_of(node)) if isinstance(each, ast.Return))
    gives_value = any(value and not (isinstance(value, ast.Constant) and value.value is None) for value in returns)
    return UNKNOWN if gives_value or isinstance(node, ast.Lambda) or is_generator(node) else NONE


def _parameter(header: Header, node: ast.arg, default: ast.expr | None, owner: Struct | None) -> Parameter:
    context, position, listing = header.context, len(header.parameters), header.node.args
    if any(earlier.arg == node.arg for earlier, _ in header.parameters):
        raise context.mistake(node, f"there is already a parameter `{node.arg}`", "rename one")
    generic = Parameter(node.arg, UNKNOWN, default=_literal(default), origin=position, optional=default is not None)
    if node is listing.vararg or node is listing.kwarg:
        return replace(generic, passing="rest" if node is listing.vararg else "options")
    if node in listing.kwonlyargs:
        generic = replace(generic, passing="keyword")
    if node.annotation is None or not header.reads_annotations:
        is_self = owner and position == 0 and not getattr(header.node, "decorator_list", None)
        return Parameter(node.arg, owner, origin=0) if owner and is_self else generic
    type, mode = type_syntax.parameter_type(context, node.annotation)
    if default and mode == "out":
        raise context.mistake(default, "an `Out` cannot have a default", "remove it")
    if type == UNKNOWN or (default and (not isinstance(type, Scalar) or _is_open(context, default))):
        return generic
    number = constants.number(context, default, type, "what this is the default of") if default else None
    return replace(
        generic,
        type=type,
        mode=mode,
        default=number,
        optional=False,
        passing="either" if not listing.vararg else generic.passing,
    )


def _is_open(context: Context, default: ast.expr) -> bool:
    """Whether a default is None, or a Python object whose value may not be what the source suggests."""
    is_none = isinstance(default, ast.Constant) and default.value is None
    return is_none or (context.definition.is_python and _literal(default) is None)


def _literal(node: ast.expr | None) -> Default:
    match node:
        case ast.Constant(bool() | int() | float() as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return -value
    return None


def _decorate(header: Header, decorator: ast.expr, owner: Struct | None) -> None:
    context, node = header.context, header.node
    assert isinstance(node, ast.FunctionDef)
    match decorator:
        case ast.Name("simd"):
            header.simd = True
            if header.is_generic:
                raise context.mistake(node, "a `@simd` function needs the type of each parameter")
            if header.result != NONE:
                fix = "write to an `Out` array at `thread_id()`, or to an `Out` scalar with `atomic_add`"
                raise context.mistake(node.returns or node, "a `@simd` function cannot have a result", fix)
            if node.args.defaults or any(node.args.kw_defaults):
                raise context.mistake(node, "a `@simd` function cannot have defaults: the count of threads comes last")
        case ast.Call(ast.Name("extern"), [ast.Constant(str(library))], []) if not owner:
            header.library = library
            _check_extern(header, decorator, library)
        case ast.Call(ast.Name("extern"), [], [ast.keyword("python", ast.Constant(str(path)))]) if not owner:
            header.python = path
            _check_python_extern(header, decorator, path)
        case _ if context.is_library and (externs.library_rule(decorator) or externs.is_out_of_line(decorator)):
            pass
        case ast.Call(ast.Name(name), [ast.Name()], []) if name in RULE_DECORATORS and not owner:
            pass
        case ast.Name(name) | ast.Call(ast.Name(name)) if name in _DECORATORS:
            fix = f"write `{_DECORATORS[name]}`, on a function at the top level"
            raise context.mistake(decorator, f"this is not how `@{name}` is used", fix)
        case _:
            name = spell(decorator.func if isinstance(decorator, ast.Call) else decorator)
            last = names.last_name(context, decorator.func if isinstance(decorator, ast.Call) else decorator)
            if last in names.TRANSPARENT or (
                last in classes.DECORATORS and isinstance(context.definition.node, ast.ClassDef)
            ):
                return
            fix = suggestion(name, _DECORATORS, "remove it")
            raise context.mistake(decorator, f"`@{name}` is not a decorator of this language", fix)


def _check_extern(header: Header, decorator: ast.expr, library: str) -> None:
    context, node = header.context, header.node
    assert isinstance(node, ast.FunctionDef)
    if not _LIBRARY.fullmatch(library):
        raise context.mistake(decorator, "this is not the name of a library", 'name it as `-l` would: "m" for libm')
    if not _C_NAME.fullmatch(node.name):
        raise context.mistake(node, f"`{node.name}` is not the name of a C function")
    for argument, parameter in header.parameters:
        if parameter and (parameter.mode == "out" or not isinstance(parameter.type, Scalar)):
            raise context.mistake(argument, "an `@extern` takes only numbers, by value", "call it for each element")
    if header.result != NONE and not isinstance(header.result, Scalar):
        raise context.mistake(node.returns or node, "an `@extern` can only return a number")
    _check_declaration(header, decorator)


def _check_python_extern(header: Header, decorator: ast.expr, path: str) -> None:
    context, node = header.context, header.node
    assert isinstance(node, ast.FunctionDef)
    if "." not in path or not all(part.isidentifier() for part in path.split(".")):
        fix = 'write its module and then its name: "scipy.special.zeta", or "__main__.f" in a notebook'
        raise context.mistake(decorator, "this is not the path of a Python function", fix)
    for argument, parameter in header.parameters:
        if parameter and not (leaf_types(parameter.type) and externs.can_pass_to_python(parameter.type)):
            raise context.mistake(argument, "a Python `@extern` takes numbers and arrays of them, each with its type")
    results = header.result.items if isinstance(header.result, Tuple) else [header.result]
    if header.result != NONE and not all(map(is_number, results)):
        fix = "give it an `Out` for each array that Python returns"
        raise context.mistake(node.returns or node, "a Python `@extern` can only return numbers", fix)
    _check_declaration(header, decorator)


def _check_declaration(header: Header, decorator: ast.expr) -> None:
    context, node = header.context, header.node
    assert isinstance(node, ast.FunctionDef)
    if any(isinstance(other, ast.Name) for other in node.decorator_list):
        raise context.mistake(decorator, "an `@extern` cannot also be `@simd`", "call it from a `@simd` function")
    match node.body[1:] if ast.get_docstring(node) is not None else node.body:
        case [ast.Expr(ast.Constant(value))] if value is ...:
            return
    raise context.mistake(node.body[-1], "the body of an `@extern` must be `...`", "its code is in the library")
