"""What a handle stands for, in the user's own terms: `grad(loss, wrt="w")`.

A spec holds only names, so it stays valid across redefinitions. Resolving it gives the recipe and signature that it has
under the current definitions.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from adnb.incremental.manifests import Description
from adnb.incremental.passes import awaits_call
from adnb.incremental.revision import Revision
from adnb.language.batching import leaving_out
from adnb.language.diagnostics import compile_error
from adnb.language.errors import CompileError, Finding
from adnb.language.recipes import COMPRESSED, Axes, Recipe, Transform, TransformKind, with_written
from adnb.language.signatures import Signature, TransformError, axes_by_parameter, transformed
from adnb.language.source import Site
from adnb.language.types import NONE, UNKNOWN, Callable, Static, Tuple, Type, definitions_in
from adnb.library import is_library


class TransformSpec(NamedTuple):
    kind: TransformKind
    of: HandleSpec
    wrt: tuple[int | str, ...]
    single: bool
    has_aux: bool
    memory: int | None


class VmapSpec(NamedTuple):
    of: HandleSpec
    in_axes: Axes
    out_axes: Axes


class DefaultsSpec(NamedTuple):
    """A function with a `vmap` in it, for a call that leaves some parameters to their defaults. No user holds one."""

    of: HandleSpec
    left_out: tuple[int, ...]


class PartialSpec(NamedTuple):
    """A function with the loma functions that its `Callable` parameters stand for."""

    of: HandleSpec
    functions: tuple[HandleSpec, ...]


class TypedSpec(NamedTuple):
    """A generic function, or a transform of one, for the types of a call. No user holds one."""

    of: HandleSpec
    arguments: tuple[Type, ...]
    weak: tuple[int, ...]


HandleSpec = str | TransformSpec | VmapSpec | DefaultsSpec | PartialSpec | TypedSpec
"""A string is the name of a definition."""


class Resolved(NamedTuple):
    recipe: Recipe
    signature: Signature


def names(spec: HandleSpec) -> list[str]:
    """The definitions that a spec mentions. The first is the function that the transforms are applied to."""
    if isinstance(spec, str):
        return [spec]
    if isinstance(spec, TypedSpec):
        named = (name.partition(".")[0] for type in spec.arguments for name in definitions_in(type))
        return [*names(spec.of), *(name for name in named if not is_library(name))]
    functions = spec.functions if isinstance(spec, PartialSpec) else ()
    return [name for part in (spec.of, *functions) for name in names(part)]


def display_name(spec: HandleSpec) -> str:
    if isinstance(spec, TransformSpec):
        return f"{COMPRESSED.get(spec.kind, spec.kind)}({display_name(spec.of)})"
    if isinstance(spec, VmapSpec):
        return f"vmap({display_name(spec.of)})"
    return spec if isinstance(spec, str) else display_name(spec.of)


def to_plain(spec: HandleSpec) -> object:
    """The form in which pickles store a spec."""
    match spec:
        case TransformSpec():
            return "transform", spec.kind, to_plain(spec.of), spec.wrt, spec.single, spec.has_aux, spec.memory
        case VmapSpec():
            return "vmap", to_plain(spec.of), spec.in_axes, spec.out_axes
        case PartialSpec():
            return "partial", to_plain(spec.of), tuple(map(to_plain, spec.functions))
    return spec


def from_plain(plain: Any) -> HandleSpec:
    match plain:
        case "transform", kind, of, wrt, single, has_aux, memory:
            return TransformSpec(kind, from_plain(of), wrt, single, has_aux, memory)
        case "vmap", of, in_axes, out_axes:
            return VmapSpec(from_plain(of), in_axes, out_axes)
        case "partial", of, functions:
            return PartialSpec(from_plain(of), tuple(map(from_plain, functions)))
    assert isinstance(plain, str)
    return plain


def resolve(spec: HandleSpec, revision: Revision) -> Resolved:
    """Type-checks any definition that is still unchecked, and issues the warnings of a derivative."""
    if isinstance(spec, str):
        return _resolve_name(spec, revision)
    recipe, signature = resolve(spec.of, revision)
    if isinstance(spec, PartialSpec):
        functions = iter(spec.functions)
        own = revision.source_signature(recipe)
        given = [_as_type(next(functions)) if isinstance(p.type, Callable) else UNKNOWN for p in own.parameters]
        recipe = with_written(recipe, arguments=(*given[: len(given) - own.simd], NONE))
    elif isinstance(spec, TypedSpec):
        recipe = with_written(recipe, arguments=spec.arguments, weak=spec.weak)
    elif isinstance(spec, DefaultsSpec):
        recipe = leaving_out(recipe, spec.left_out)
    else:
        recipe, signature = _transform(spec, recipe, signature, revision)
        if awaits_call(recipe, signature):
            return Resolved(recipe, signature)
    description = revision.describe(recipe)
    revision.warn([description])
    return _resolved(description)


def _as_type(spec: HandleSpec) -> Type:
    return function_type(spec, Static("function", names(spec)[0]))


def function_type(spec: HandleSpec, source: Type) -> Type:
    """The type of a handle as a value, given that of the function that it comes from."""
    if isinstance(spec, TransformSpec):
        return Tuple((function_type(spec.of, source),), "transform", (spec.kind, *spec[2:]))
    if isinstance(spec, VmapSpec):
        return Tuple((function_type(spec.of, source),), "transform", ("vmap", spec.in_axes, spec.out_axes))
    return source if isinstance(spec, str) else Static("opaque", "a function with arguments bound to it")


def _resolved(description: Description) -> Resolved:
    assert description.recipe and description.signature
    return Resolved(description.recipe, description.signature)


def _resolve_name(name: str, revision: Revision) -> Resolved:
    definition = revision.graph.definitions.get(name)
    if definition is None:
        raise CompileError(f"error: `{name}` is no longer defined: a later rule has replaced it")
    if definition.kind not in ("function", "derivative"):
        raise _error(f"`{name}` is not a function, or no longer one", name, revision)
    known = revision.is_checked(name)
    [description] = revision.check([name])
    if not known:
        revision.warn([description])
    return _resolved(description)


def _transform(derived: TransformSpec | VmapSpec, recipe: Recipe, signature: Signature, revision: Revision) -> Resolved:
    if isinstance(derived, VmapSpec):
        return _vmap(derived, recipe, signature)
    positions = tuple(_position(each, signature, display_name(derived.of)) for each in derived.wrt)
    if len(set(positions)) < len(positions):
        raise ValueError(f"wrt={derived.wrt!r} names a parameter twice")
    transform = Transform(derived.kind, recipe, positions, derived.single, derived.has_aux, derived.memory)
    try:
        return Resolved(transform, transformed(signature, transform))
    except TransformError as error:
        raise _error(str(error), names(derived)[0], revision) from None


def _vmap(spec: VmapSpec, recipe: Recipe, signature: Signature) -> Resolved:
    try:
        vmap = Transform("vmap", recipe, in_axes=axes_by_parameter(signature, spec.in_axes), out_axes=spec.out_axes)
        return Resolved(vmap, transformed(signature, vmap))
    except TransformError as error:
        raise ValueError(f"{display_name(spec)}: {error}") from None


def _position(wrt: int | str, signature: Signature, function: str) -> int:
    parameters = [parameter.name for parameter in signature.parameters]
    if wrt in parameters:
        return parameters.index(str(wrt))
    if isinstance(wrt, int) and -len(parameters) <= wrt < len(parameters):
        return wrt % len(parameters)
    raise ValueError(f"wrt={wrt!r} is not a parameter of {function}({', '.join(parameters)})")


def _error(message: str, name: str, revision: Revision) -> CompileError:
    return compile_error([Finding(message, Site(name, 0))], revision.graph.definitions)
