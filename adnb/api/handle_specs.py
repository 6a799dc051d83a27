"""What a handle stands for, in the user's own terms: `grad(loss, wrt="w")`.

An expression outlives redefinitions. Resolving it gives the recipe that it means under the definitions now in force.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from adnb.incremental.manifests import Description
from adnb.incremental.passes import lacks_functions
from adnb.incremental.revision import Revision
from adnb.language.diagnostics import compile_error
from adnb.language.errors import CompileError, Finding
from adnb.language.recipes import Recipe, Transform, TransformKind, Written, written
from adnb.language.signatures import Signature, TransformError, transformed
from adnb.language.source import Site


class Derived(NamedTuple):
    kind: TransformKind
    of: Expression
    wrt: tuple[int | str, ...]
    single: bool
    has_aux: bool
    memory: int | None


class Applied(NamedTuple):
    """A function with the loma functions that its `Callable` parameters stand for."""

    of: Expression
    functions: tuple[Expression, ...]


Expression = str | Derived | Applied
"""A string is the name of a definition."""


class Meaning(NamedTuple):
    recipe: Recipe
    signature: Signature


def names(expression: Expression) -> list[str]:
    """The definitions that an expression mentions; first the one that it starts from."""
    if isinstance(expression, str):
        return [expression]
    functions = expression.functions if isinstance(expression, Applied) else ()
    return [name for part in (expression.of, *functions) for name in names(part)]


def spelling(expression: Expression) -> str:
    if isinstance(expression, Derived):
        return f"{expression.kind}({spelling(expression.of)})"
    return expression if isinstance(expression, str) else spelling(expression.of)


def resolve(expression: Expression, revision: Revision) -> Meaning:
    """Checks what has not been checked, and issues the warnings of a derivative."""
    if isinstance(expression, str):
        return _resolve_name(expression, revision)
    recipe, signature = resolve(expression.of, revision)
    if isinstance(expression, Applied):
        functions = tuple(resolve(function, revision).recipe for function in expression.functions)
        recipe = with_source(recipe, replace(written(recipe), functions=functions))
    else:
        recipe, signature = _transform(expression, recipe, signature, revision)
        if lacks_functions(recipe, signature):
            return Meaning(recipe, signature)
    description = revision.describe(recipe)
    revision.warn([description])
    return _meaning(description)


def with_source(recipe: Recipe, source: Written) -> Recipe:
    """`recipe`, starting from `source` instead."""
    return source if isinstance(recipe, Written) else replace(recipe, of=with_source(recipe.of, source))


def _meaning(description: Description) -> Meaning:
    assert description.recipe and description.signature
    return Meaning(description.recipe, description.signature)


def _resolve_name(name: str, revision: Revision) -> Meaning:
    definition = revision.graph.definitions.get(name)
    if definition is None:
        raise CompileError(f"error: `{name}` is no longer defined: a later rule has replaced it")
    if definition.kind not in ("function", "derivative"):
        raise _error(f"`{name}` is not a function, or no longer one", name, revision)
    known = revision.is_checked(name)
    [description] = revision.check([name])
    if not known:
        revision.warn([description])
    return _meaning(description)


def _transform(derived: Derived, recipe: Recipe, signature: Signature, revision: Revision) -> Meaning:
    positions = tuple(_position(each, signature, spelling(derived.of)) for each in derived.wrt)
    if len(set(positions)) < len(positions):
        raise ValueError(f"wrt={derived.wrt!r} names a parameter twice")
    transform = Transform(derived.kind, recipe, positions, derived.single, derived.has_aux, derived.memory)
    try:
        return Meaning(transform, transformed(signature, transform))
    except TransformError as error:
        raise _error(str(error), names(derived)[0], revision) from None


def _position(wrt: int | str, signature: Signature, function: str) -> int:
    parameters = [parameter.name for parameter in signature.parameters]
    if wrt in parameters:
        return parameters.index(str(wrt))
    if isinstance(wrt, int) and -len(parameters) <= wrt < len(parameters):
        return wrt % len(parameters)
    raise ValueError(f"wrt={wrt!r} is not a parameter of {function}({', '.join(parameters)})")


def _error(message: str, name: str, revision: Revision) -> CompileError:
    return compile_error([Finding(message, Site(name, 0))], revision.graph.definitions)
