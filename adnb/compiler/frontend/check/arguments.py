"""Matches the arguments of a call to the parameters of its callee, as Python does."""

from __future__ import annotations

import ast

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import containers
from adnb.compiler.frontend.check.context import counted, listed, suggestion
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import Scope
from adnb.language.errors import Refusal
from adnb.language.signatures import Signature


def closed(scope: Scope, given: Given, before: list[tree.Statement], count: int | None = None) -> Given:
    """The arguments with their starred array spread out. `count` is how many positional ones there have to be."""
    if (k := given.open_ended) is None:
        return given
    missing = count and max(count - len(given.positional) + 1, 0)
    items = containers.items(scope, given.positional[k], before, missing)
    return Given([*given.positional[:k], *items, *given.positional[k + 1 :]], given.keywords)


def matched(
    scope: Scope,
    node: ast.AST,
    name: str,
    signature: Signature,
    given: Given,
    before: list[tree.Statement],
    advice: str = "",
) -> dict[int, tree.Expr]:
    """The argument at each position, in the order of evaluation. Those that are left to their defaults are missing."""
    parameters = signature.parameters
    slots = [k for k, p in enumerate(parameters) if p.passing == "either"]
    named = {p.name: k for k, p in enumerate(parameters) if p.passing in ("either", "keyword")}
    rest, options = (
        next((k for k, p in enumerate(parameters) if p.passing == kind), None) for kind in ("rest", "options")
    )
    free = [parameters[k] for k in slots if parameters[k].name not in given.keywords]
    is_fixed = rest is None and not any(p.optional or p.default is not None for p in free)
    given = closed(scope, given, before, len(free) if is_fixed else None)

    def mistake(at: ast.AST, message: str, fix: str = "") -> Refusal:
        return scope.mistake(at, message, fix or f"call it as `{scope.context.show_signature(name, signature)}`")

    if len(given.positional) > len(slots) and rest is None:
        raise mistake(node, f"`{name}` takes {counted(len(slots), 'argument')}, but here has {len(given.positional)}")
    found = dict(zip(slots, given.positional, strict=False))
    if rest is not None:
        found[rest] = containers.made(scope, node, list(given.positional[len(slots) :]), "tuple")
    others = {}
    for keyword, value in given.keywords.items():
        at = keyword_node(node, keyword) or value.node
        if keyword in named:
            if named[keyword] in found:
                raise mistake(at, f"`{keyword}` is given twice")
            found[named[keyword]] = value
        elif options is None:
            raise mistake(at, f"`{name}` has no parameter `{keyword}`", suggestion(keyword, named))
        else:
            others[keyword] = value
    if options is not None:
        found[options] = containers.made(scope, node, list(others.values()), "dict", tuple(others))
    if missing := [p.name for k, p in enumerate(parameters) if k not in found and not p.optional and p.default is None]:
        if signature.simd and missing == [parameters[-1].name]:
            advice = "a `@simd` function takes the number of threads as its last argument"
        raise mistake(node, f"this call of `{name}` lacks {listed(missing[:12])}", advice)
    return found


def keyword_node(call: ast.AST, name: str) -> ast.AST | None:
    return next((each for each in call.keywords if each.arg == name), None) if isinstance(call, ast.Call) else None
