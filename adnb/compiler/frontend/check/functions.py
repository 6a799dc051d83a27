"""Checks a whole function, until the types of its locals have settled."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import calls, statements, type_syntax
from adnb.compiler.frontend.check.context import joined
from adnb.compiler.frontend.check.headers import Header
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.sharing import Checked
from adnb.language.errors import Refusal
from adnb.language.recipes import Transform, Written
from adnb.language.types import Array, Callable, make_ragged


def check_function(header: Header, written: Written) -> Checked:
    node, scope = header.node, Scope(header.context)
    scope.name, scope.result, scope.result_known = written.name, header.result, header.result_known
    scope.classic = all(parameter and parameter.mode != "plain" for _, parameter in header.parameters)
    scope.thread = tree.Variable("thread_id", scope.int) if header.simd else None
    refusals = [*header.refusals, *_declare_parameters(scope, header, written), *_declare_locals(scope, node)]
    body = tree.Suite([])
    while header.library is None:
        scope.restart()
        body = statements.suite(scope, node.body)
        if not scope.unsettled:
            refusals += [*scope.refusals, *_missing_return(scope, node, body)]
            break
        # A worklist rechecks the readers of each widened variable, so a chain of widenings needs no pass for each link.
        while scope.stale:
            statements.revisit(scope, scope.stale.popitem()[0])
    if (refusal := joined(refusals)).findings:
        raise refusal

    signature = scope.program.signature(written)
    variables = [
        binding.variable for binding in scope.bindings.values() if binding.mode != "local" and binding.variable
    ]
    variables += [tree.Variable("", scope.int)] * header.simd
    tables = list(scope.tables.values())
    function = tree.Function(written.name, node, signature, variables, tables, body, scope.thread, header.library)
    function.classic = scope.classic
    return Checked(function, scope.sharing, scope.truncations)


def _declare_parameters(scope: Scope, header: Header, written: Written) -> Iterator[Refusal]:
    functions = iter(written.functions)
    for position, (node, parameter) in enumerate(header.parameters):
        binding = scope.declare(node.arg, node)
        binding.annotated, binding.mode = True, parameter.mode if parameter else "in"
        if parameter is None:
            continue
        type = make_ragged(parameter.type) if position in written.ragged else parameter.type
        binding.variable = tree.Variable(node.arg, type, parameter.mode == "out" and not isinstance(type, Array))
        if isinstance(type, Callable) and isinstance(function := next(functions, None), Written | Transform):
            binding.function, signature = function, scope.program.signature(function)
            if not calls.fits(signature, type):
                shown = scope.context.show_signature("a function ", signature)
                yield scope.mistake(node, f"`{node.arg}` is `{scope.show(type)}`, but it is given {shown}")


def _declare_locals(scope: Scope, function: ast.FunctionDef) -> Iterator[Refusal]:
    """As in Python, a name that is assigned anywhere in a function is local to all of it. So is its annotation."""
    hints: set[ast.AST] = set()
    names: list[ast.Name] = []
    declarations: list[ast.AnnAssign] = []
    definition = scope.context.definition
    for node in definition.nodes if function is definition.node else ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node)
        elif isinstance(node, ast.AnnAssign):
            declarations.append(node)
        elif isinstance(node, ast.NamedExpr) and node.target.id == "max_iter":
            hints.add(node.target)
    for name in sorted(names, key=_position):
        if name not in hints:
            scope.declare(name.id, name)
    for declaration in sorted(declarations, key=_position):
        try:
            _annotate(scope, declaration)
        except Refusal as refusal:
            yield refusal


def _position(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _annotate(scope: Scope, declaration: ast.AnnAssign) -> None:
    if not isinstance(declaration.target, ast.Name):
        return
    binding = scope.bindings[declaration.target.id]
    first, binding.annotated = not binding.annotated, True
    type = type_syntax.annotation(scope.context, declaration.annotation)
    if first:
        binding.variable, binding.node = tree.Variable(binding.name, type), declaration.target
    elif binding.variable and binding.variable.type not in (type, make_ragged(type)):
        message = f"`{binding.name}` is already declared as `{scope.show(binding.variable.type)}`"
        note = "it is declared here", scope.context.site(binding.node)
        raise scope.mistake(declaration.annotation, message, "a local has one type; use another name", note)


def _missing_return(scope: Scope, node: ast.FunctionDef, body: tree.Suite) -> Iterator[Refusal]:
    if body.goes_on and scope.result and "return" not in scope.reported:
        message = f"`{scope.name}` can reach its end without returning `{scope.show(scope.result)}`"
        fix = "put `return` before this value" if isinstance(node.body[-1], ast.Expr) else "add a `return` at the end"
        if isinstance(node.body[-1], ast.If):
            fix += ", or an `else` that has one"
        note = "the function goes on past this statement", scope.context.site(node.body[-1])
        yield scope.mistake(node, message, fix, note)
