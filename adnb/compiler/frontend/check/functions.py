"""Checks a whole function, for the types of its arguments if it is generic."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    assignments,
    cells,
    closures,
    constants,
    conversions,
    expressions,
    flow,
    generators,
    joins,
    names,
    ownership,
    specialisation,
    statements,
    statics,
    type_syntax,
)
from adnb.compiler.frontend.check.context import joined
from adnb.compiler.frontend.check.headers import Header
from adnb.compiler.frontend.check.scope import REFUSED, Holding, Scope
from adnb.compiler.frontend.shapes import kind, leaf_types
from adnb.compiler.frontend.sharing import Checked
from adnb.language.errors import Refusal
from adnb.language.recipes import Written
from adnb.language.scopes import (
    assigned_names,
    body_of,
    defaults_of,
    is_generator,
    nonlocal_names,
    outer_names,
    own_nodes,
)
from adnb.language.signatures import Parameter, Signature
from adnb.language.types import DEFAULT, NONE, UNKNOWN, Callable, Static, Tuple, Type, make_ragged, short_name

_MOST_PASSES = 64


def check_function(header: Header, written: Written, assumed: tree.Outcome | None = None) -> Checked:
    """`assumed` is what its recursive calls take it to give. Its result is at least as wide."""
    node, scope = header.node, Scope(header.context)
    scope.name, scope.title = written.name, short_name(written.name)
    scope.result = None if header.result == UNKNOWN else header.result
    scope.classic, scope.is_typed = header.is_classic, header.is_typed
    scope.thread = tree.Variable("thread_id", scope.int) if header.simd else None
    parameters = header.specialised(written)
    scope.changes_arguments = any(p and ownership.has_containers(p.type) for p in parameters)
    refusals = [*header.refusals, *_declare(scope, header, parameters)]
    scope.cells = {(owner, key): type for owner, key, type in written.cells}
    scope.nonlocals = nonlocal_names(node)
    body, variables = tree.Suite([]), list[tree.Variable]()
    for _ in range(_MOST_PASSES):
        scope.restart()
        variables, opening = _enter(scope, header, written, parameters)
        if not (header.library or header.python):
            body = flow.suite_of(scope, partial(_body, scope, header))
            body.statements[:0] = opening
        if is_generator(node):
            generators.finish(scope, node, variables)
        if not (scope.unsettled or cells.adopt(scope, scope.refusals)):
            break
    refusals += scope.refusals
    if (refusal := joined(refusals)).findings or (refusals and not scope.returns):
        raise refusal
    outcome = _outcome(scope, header, written, variables, body, assumed)
    signature = signature_of(header, written, outcome)
    variables += [tree.Variable("", scope.int)] * header.simd
    tables = list(scope.tables.values())
    function = tree.Function(written.name, node, signature, variables, tables, body, scope.thread, header.library)
    function.classic, function.python = scope.classic, header.python
    return Checked(function, scope.sharing, scope.truncations, outcome)


def signature_of(header: Header, written: Written, outcome: tree.Outcome | None) -> Signature:
    signature = header.signature()
    parameters = [p for p in header.specialised(written) if p] + list(signature.parameters[len(header.parameters) :])
    result = signature.result
    if outcome:
        result = (
            Tuple((outcome.result, *(each.type for each in outcome.changes))) if outcome.changes else outcome.result
        )
    return Signature(tuple(parameters), None if result == NONE else result, signature.simd)


def check_names(header: Header) -> None:
    """All that can be said of a generic function before it is called."""
    scope = Scope(header.context)
    annotations = (getattr(each, "annotation", None) for each in ast.walk(header.node))
    in_annotations = {each.id for root in annotations if root for each in ast.walk(root) if isinstance(each, ast.Name)}
    missing = [name for name in outer_names(header.node) if name not in in_annotations]
    nodes = {each.id: each for each in reversed(list(ast.walk(header.node))) if isinstance(each, ast.Name)}
    called = {each.func for each in ast.walk(header.node) if isinstance(each, ast.Call)}
    scope.bindings = {name: scope.declare(name, node) for name, node in assigned_names(body_of(header.node)).items()}
    for argument, _ in header.parameters:
        scope.declare(argument.arg, argument)
    unknown = [
        name
        for name in missing
        if not names.resolve(scope.context, name) and not type_syntax.type_named(scope.context, name)
    ]
    refusals = [expressions.unknown(scope, nodes[name], name, nodes[name] in called) for name in unknown]
    if header.refusals or refusals:
        raise joined([*header.refusals, *refusals])


def _declare(scope: Scope, header: Header, parameters: list[Parameter | None]) -> Iterator[Refusal]:
    """As in Python, a name that is assigned anywhere in a function is local to all of it. So is its annotation."""
    for (argument, _), parameter in zip(header.parameters, parameters, strict=False):
        binding = scope.declare(argument.arg, argument)
        binding.mode = parameter.mode if parameter else "in"
        if not parameter or binding.mode != "plain" or isinstance(parameter.type, Callable):
            binding.fixed = parameter.type if parameter else REFUSED
    assigned = assigned_names(body_of(header.node))
    # `+=` and its kin change a container in place.
    updated = {each.target for each in own_nodes(body_of(header.node)) if isinstance(each, ast.AugAssign)}
    stores = (each for each in own_nodes(body_of(header.node)) if isinstance(each, ast.Name) and each not in updated)
    scope.rebound = {each.id for each in stores if not isinstance(each.ctx, ast.Load)}
    declarations: list[ast.AnnAssign] = []
    for node in own_nodes(body_of(header.node)):
        if (
            isinstance(node, ast.While)
            and isinstance(node.test, ast.Tuple)
            and assigned.get("max_iter") in list(ast.walk(node.test))
        ):
            del assigned["max_iter"]
        elif isinstance(node, ast.AnnAssign) and header.reads_annotations:
            declarations.append(node)
    for name, node in assigned.items():
        scope.declare(name, node)
    for declaration in declarations:
        try:
            _annotate(scope, declaration, {p.name: p.type for p in parameters if p})
        except Refusal as refusal:
            yield refusal


def _annotate(scope: Scope, declaration: ast.AnnAssign, parameters: dict[str, Type]) -> None:
    if not isinstance(declaration.target, ast.Name):
        return
    binding = scope.bindings[declaration.target.id]
    earlier = binding.fixed or parameters.get(binding.name)
    binding.fixed = earlier or REFUSED
    type = type_syntax.constraint(scope.context, declaration.annotation)
    if earlier is None or type is None:
        binding.fixed = type
        binding.node = declaration.target if earlier is None else binding.node
    elif earlier not in (type, make_ragged(type), REFUSED):
        message = f"`{binding.name}` is already declared as `{scope.show(earlier)}`"
        note = "it is declared here", scope.context.site(binding.node)
        raise scope.mistake(declaration.annotation, message, "an annotated local has one type; use another name", note)


def _enter(
    scope: Scope, header: Header, written: Written, parameters: list[Parameter | None]
) -> tuple[list[tree.Variable], list[tree.Statement]]:
    """The variables of the parameters, and the statements that give the defaults and the closure their names."""
    variables, opening, node = [], list[tree.Statement](), header.node
    given = dict(enumerate(written.arguments))
    for position, ((argument, _), parameter) in enumerate(zip(header.parameters, parameters, strict=False)):
        name, type = argument.arg, parameter.type if parameter else REFUSED
        if isinstance(type, Callable) and position in given:
            type = given[position]
            function = tree.Known(type, argument)
            flow.attempt(scope, partial(specialisation.check_fits, scope, function, parameter, scope.title))
        holding = scope.locals[name] = Holding(type, weak=position in written.weak, is_argument=True)
        variables.append(scope.local(name, holding, argument).variable)
        if type == DEFAULT:
            scope.locals[name] = Holding(REFUSED)
            opening += flow.attempt(scope, partial(_default, scope, header, argument)) or []
        if name in scope.nonlocals and (holding := scope.locals.pop(name)):
            opening += assignments.store_by_name(scope, name, argument, flow.held(scope, name, holding, argument))
    if len(parameters) > len(header.parameters) and (last := parameters[-1]) and isinstance(last.type, Tuple):
        variables.append(tree.Variable("closure", last.type))
        closure = tree.Local(last.type, node, variables[-1])
        for name, value in closures.captured_by(scope, closure, opening).items():
            value, model = replace(value, weak=value.weak or value.type == scope.float), Holding(NONE, is_argument=True)
            opening += flow.bind(scope, scope.declare(name, node).name, node, value, model)
    own = getattr(node, "name", "")
    is_nested = "@" in written.name.partition(".")[2] or (
        header.context.definition.is_python
        and not header.context.linked(own)
        and "." not in written.name
        and not header.context.is_library
    )
    if is_nested and own in outer_names(node) and own not in scope.locals:
        opening += flow.bind(
            scope, scope.declare(own, node).name, node, tree.Known(Tuple((), "nested", (), written.name), node)
        )
    return variables, opening


def _default(scope: Scope, header: Header, argument: ast.arg) -> list[tree.Statement]:
    context = header.context
    link = context.definition.links and context.linked(f"={argument.arg}")
    found = (
        names.defined(context, link)
        if link
        else scope.program.evaluated(context, defaults_of(header.node)[argument.arg])
    )
    value = constants.expression(scope, argument, found)
    return flow.bind(scope, argument.arg, argument, value, Holding(value.type, shared=ownership.taken(scope, value)))


def _body(scope: Scope, header: Header) -> list[tree.Statement]:
    node = header.node
    if isinstance(node, ast.Lambda):
        return [statements.give_back(scope, node.body, node.body)]
    body = generators.start(scope, node) if is_generator(node) else []
    body += statements.block(scope, node.body)
    if not scope.live:
        has_no_result = scope.result is None and not (scope.returns or scope.refusals)
        if scope.context.is_library and has_no_result and isinstance(body[-1], tree.Raise):
            # It raises for all values of these types, so it has no result that the caller could be checked with.
            shown = ("?" if (known := statics.python(value)) is statics.VARIES else known for value in body[-1].values)
            raise scope.mistake(node, f"this always raises {body[-1].error}: {body[-1].text.format(*shown)}")
        return body
    gives_value = scope.result not in (None, NONE) or any(
        each.statement.value.type != NONE for each in scope.returns if each.statement.value
    )
    if not gives_value or is_generator(node):
        return [*body, statements.give_back(scope, node, None)]
    if not scope.is_typed:
        scope.live = False
        return [
            *body,
            tree.Raise(node, "TypeError", f"`{scope.title}` has reached its end without returning a value", []),
        ]
    if "return" not in scope.reported and scope.result != REFUSED:
        wanted = f"`{scope.show(scope.result)}`" if scope.result else "a value"
        fix = "put `return` before this value" if isinstance(node.body[-1], ast.Expr) else "add a `return` at the end"
        if isinstance(node.body[-1], ast.If):
            fix += ", or an `else` that has one"
        note = "the function goes on past this statement", scope.context.site(node.body[-1])
        raise scope.mistake(node, f"`{scope.title}` can reach its end without returning {wanted}", fix, note)
    return body


def _outcome(
    scope: Scope,
    header: Header,
    written: Written,
    variables: list[tree.Variable],
    body: tree.Suite,
    assumed: tree.Outcome | None,
) -> tree.Outcome:
    """Joins what the `return`s give, and converts each to that."""
    captured = getattr(written.arguments[-1], "keys", ()) if written.arguments else ()
    given = [*(argument.arg for argument, _ in header.parameters), *captured]
    positions = {name: k for k, name in enumerate(given)}
    earlier = {change.position: change for change in assumed.changes} if assumed else {}
    changes = []
    for name in (name for name, k in positions.items() if name in scope.changed or k in earlier):
        holdings = [each.locals[name] for each in scope.returns]
        old = earlier.get(positions[name])
        type = joins.join_all(scope, [*(each.type for each in holdings), *([old.type] if old else [])])
        if holdings and (type is None or isinstance(type, Static)):
            raise scope.mistake(
                header.node, f"`{name}` is changed in different ways on different paths", "change it alike on each"
            )
        shared = frozenset(path for each in holdings for path in each.shared)
        changes += [tree.Change(positions[name], type, scope.changed[name], shared)] if type else []
    result, weak = _result(scope, assumed)
    for returned in scope.returns:
        statement = returned.statement
        assert statement.value is not None
        statement.value = statement.value if scope.result else conversions.widen(scope, statement.value, result)
        if changes:
            names_changed = [given[change.position] for change in changes]
            held = [flow.held(scope, name, returned.locals[name], statement.node) for name in names_changed]
            operands = [
                statement.value,
                *(conversions.widen(scope, x, c.type) for x, c in zip(held, changes, strict=True)),
            ]
            statement.value = tree.MakeStruct(Tuple(tuple(x.type for x in operands)), statement.node, operands)
        scope.sharing.give_back(statement.value)
    is_quiet = all(
        isinstance(each, tree.Return | tree.Evaluate) or (isinstance(each, tree.Assign) and _is_to_local(each))
        for each in body.statements
    )
    return tree.Outcome(
        result,
        weak,
        frozenset(path for each in scope.returns for path in each.shared),
        tuple((positions[name], paths) for name, paths in scope.lent.items() if name in positions),
        tuple(changes),
        tuple(scope.changed_entries),
        () if header.is_typed else scope.sharing.flows_to_result(variables),
        tuple(k for k, variable in enumerate(variables) if scope.sharing.modifies(variable)),
        not leaf_types(result)
        and not any(each.shared for each in scope.returns)
        and not changes
        and is_quiet
        and all(statics.is_pure(each.value) for each in body.statements),  # type: ignore[attr-defined]
    )


def _is_to_local(statement: tree.Assign) -> bool:
    target = statement.target
    return type(statement) is tree.Assign and isinstance(target, tree.Local) and not target.variable.shared


def _result(scope: Scope, assumed: tree.Outcome | None) -> tuple[Type, bool]:
    if scope.result:
        return scope.result, False
    found = (assumed.result, assumed.weak) if assumed else None
    for returned in scope.returns:
        value = returned.statement.value
        assert value is not None
        typed = joins.settled(statics.type_of(scope, value)), value.weak and kind(value.type) == "float"
        if (wider := joins.join(scope, found, typed) if found else typed) is None:
            assert found is not None
            message = f"`{scope.title}` returns `{scope.show(typed[0])}` here, and `{scope.show(found[0])}` elsewhere"
            raise scope.mistake(returned.statement.node, message, "return one type on every path")
        found = joins.settled(wider[0]), wider[1]
    return found or (NONE, False)
