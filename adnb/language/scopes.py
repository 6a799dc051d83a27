"""Python's rules of scope: which names a function binds, and which it takes from around it."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence

Function = ast.FunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.GeneratorExp | ast.DictComp | ast.SetComp


def parameters_of(function: Function) -> list[ast.arg]:
    listing = function.args
    ordered = [*listing.posonlyargs, *listing.args, listing.vararg, *listing.kwonlyargs, listing.kwarg]
    return [each for each in ordered if each]


def defaults_of(function: Function) -> dict[str, ast.expr]:
    listing = function.args
    pairs = [
        *zip(reversed([*listing.posonlyargs, *listing.args]), reversed(listing.defaults), strict=False),
        *zip(listing.kwonlyargs, listing.kw_defaults, strict=True),
    ]
    return {argument.arg: default for argument, default in pairs if default}


def own_nodes(roots: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes of one scope, in the order of the source, without what nested functions and comprehensions bind."""
    pending = list(roots)[::-1]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs][::-1]
        elif not isinstance(node, Function | ast.ClassDef | ast.Name | ast.Constant):
            pending += list(ast.iter_child_nodes(node))[::-1]


def assigned_names(roots: Iterable[ast.AST]) -> dict[str, ast.AST]:
    """The names that some statements bind, each with the first node that does."""
    found: dict[str, ast.AST] = {}
    declared: list[str] = []
    for node in own_nodes(roots):
        declared += node.names if isinstance(node, ast.Nonlocal) else []
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.setdefault(node.id, node)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            found.setdefault(node.name, node)
        elif isinstance(node, ast.alias):
            found.setdefault((node.asname or node.name).partition(".")[0], node)
    return {name: node for name, node in found.items() if name not in declared}


def nonlocal_names(function: Function) -> set[str]:
    """Those that it, or any function in it, declares."""
    return {name for node in ast.walk(function) if isinstance(node, ast.Nonlocal) for name in node.names}


def is_generator(function: Function) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(body_of(function)))


def body_of(function: Function) -> Sequence[ast.AST]:
    return function.body if isinstance(function.body, list) else [function.body]


def local_names(function: Function) -> dict[str, ast.AST]:
    """As in Python, a name that is assigned anywhere in a function is local to all of it."""
    return assigned_names(body_of(function)) | {each.arg: each for each in parameters_of(function)}


def outer_names(function: Function) -> list[str]:
    """The names that a function's body, or a function in it, may take from around it."""
    found: dict[str, None] = {}

    def visit(roots: Iterable[ast.AST], hidden: Collection[str]) -> None:
        pending = list(roots)[::-1]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Name) and node.id not in hidden:
                found[node.id] = None
            elif isinstance(node, Function):
                pending += defaults_of(node).values()
                visit(body_of(node), {*hidden, *local_names(node)})
            elif isinstance(node, Comprehension):
                pending.append(node.generators[0].iter)
                visit(ast.iter_child_nodes(node), {*hidden, *assigned_names(each.target for each in node.generators)})
            else:
                pending += list(ast.iter_child_nodes(node))[::-1]

    visit(body_of(function), local_names(function))
    return list(found)
