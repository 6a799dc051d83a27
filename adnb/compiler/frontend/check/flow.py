"""Locals along the paths of a function: reading and binding them, and joining them where paths meet.

Each assignment gives a name its own type. At a join it gets the type that holds them all, and each path converts it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import closures, containers, conversions, joins, statics, type_syntax
from adnb.compiler.frontend.check.scope import MIXED, REFUSED, Binding, Body, Exit, Holding, Locals, Scope
from adnb.compiler.frontend.shapes import has_form, innermost, is_sequence, kind, leaf_types, rank
from adnb.language.errors import Refusal
from adnb.language.types import BOOL, NONE, Array, Static, Type

Checked = TypeVar("Checked")


def read(scope: Scope, binding: Binding, node: ast.AST) -> tree.Expr:
    holding = holding_to_read(scope, binding, node)
    value = held(scope, binding.name, holding, node)
    if has_form(holding.type, "nested"):
        value = closures.completed(scope, node, value)
    value = containers.settled(value)
    if holding.is_iterator:
        scope.locals[binding.name] = Holding(MIXED, origin=node, is_iterator=True)
    if not holding.absent:
        return value
    name = binding.variable(holding.type).name
    error, text = ("TypeError", "is None") if holding.absent == "none" else ("UnboundLocalError", "has no value yet")
    failure = tree.Suite([tree.Raise(node, error, f"`{name}` {text}", [])], goes_on=False)
    check = tree.If(node, tree.Primitive(BOOL, node, [has_value(binding, node)], "not"), failure, tree.Suite([]))
    return statics.after([check], value)


def holding_to_read(scope: Scope, binding: Binding, node: ast.AST) -> Holding:
    holding = scope.locals.get(binding.name)
    if holding is None or holding.type == MIXED:
        scope.need(binding.name)
    if holding is None or (holding.absent == "unassigned" and scope.is_typed):
        raise scope.once(binding.name, _unassigned(scope, binding, node))
    if holding.type == MIXED:
        raise scope.once(binding.name, _mixed(scope, binding, holding, node))
    if holding.type == REFUSED:
        raise Refusal([])
    return holding


def held(scope: Scope, name: str, holding: Holding, node: ast.AST) -> tree.Expr:
    if isinstance(holding.type, Static):
        return statics.of(scope, node, holding.type)
    return scope.local(name, holding, node) if leaf_types(holding.type) else tree.Known(holding.type, node, name)


def has_value(binding: Binding, node: ast.AST) -> tree.Expr:
    return tree.Local(BOOL, node, binding.has_value)


def bind(
    scope: Scope, name: str, node: ast.AST, value: tree.Expr, model: Holding | None = None, constant: bool = True
) -> list[tree.Statement]:
    """Gives a name a value, and its type. The rest of its holding is that of `model`."""
    value = containers.unsettled(value)
    is_fixed = scope.classic or scope.bindings[name].fixed or not constant
    type = value.type if is_fixed else statics.type_of(scope, value)
    if not isinstance(type, Static) and not kind(type) and type not in scope.bindings[name].variables:
        type_syntax.check_size(scope.context, type, node)
    weak = value.weak and kind(type) == "float"
    holding = scope.locals[name] = (model or Holding(type, origin=value.node))._replace(type=type, weak=weak, absent="")
    if not leaf_types(type):
        return [] if statics.is_pure(value) else [tree.Evaluate(node, value)]
    return [_assigned(scope, scope.local(name, holding, node), value)]


def _assigned(scope: Scope, place: tree.Local, value: tree.Expr) -> tree.Statement:
    scope.changes(place.variable)
    scope.sharing.alias(place.variable, value)
    return tree.Assign(place.node, place, value)


def set_flag(scope: Scope, node: ast.AST, flag: tree.Variable, value: bool) -> tree.Statement:
    scope.changes(flag)
    return tree.Assign(node, tree.Local(BOOL, node, flag), tree.Literal(BOOL, node, value))


def attempt(scope: Scope, check: Callable[[], Checked]) -> Checked | None:
    """Records a mistake, and goes on."""
    try:
        return check()
    except Refusal as refusal:
        scope.refusals.append(refusal)
        return None


def suite_of(scope: Scope, body: Body) -> tree.Suite:
    jumps = scope.jumps
    statements = attempt(scope, body) or []
    return tree.Suite(statements, scope.live, scope.jumps > jumps)


def arms(scope: Scope, node: ast.AST, paths: Sequence[tuple[Locals, Body]]) -> list[tree.Suite]:
    """Checks the arms of a branch, each from its own locals, and goes on with their join."""
    suites, exits = [], []
    for start, body in paths:
        scope.locals, scope.live = dict(start), True
        suites.append(suite_of(scope, body))
        exits += [Exit(suites[-1].statements, scope.locals)] * scope.live
    meet(scope, node, exits)
    return suites


def branch(scope: Scope, node: ast.AST, test: tree.Expr, then: Body, otherwise: Body = list) -> list[tree.Statement]:
    if isinstance(test, tree.Literal):
        return then() if test.value else otherwise()
    return [tree.If(node, test, *arms(scope, node, [(scope.locals, then), (scope.locals, otherwise)]))]


def meet(scope: Scope, node: ast.AST, exits: Sequence[Exit]) -> None:
    """Goes on from all these paths."""
    scope.live = bool(exits)
    if exits:
        scope.locals = merged(scope, [each.locals for each in exits])
    for each in exits if len(exits) > 1 else ():
        each.statements.extend(transfer(scope, node, each.locals, scope.locals))


def merged(scope: Scope, states: Sequence[Locals]) -> Locals:
    """A name that some path lacks is dropped, unless it is `needed`."""
    first, result = states[0], dict(states[0])
    differing: dict[str, None] = {}
    for other in states[1:]:
        differing |= {name: None for name, holding in other.items() if first.get(name) is not holding}
        differing |= {name: None for name in first if name not in other}
    for name in differing:
        holdings = [state.get(name) for state in states]
        if None in holdings and name not in scope.needed:
            result.pop(name, None)
        else:
            result[name] = _joined(scope, name, holdings)
    return result


def _joined(scope: Scope, name: str, holdings: list[Holding | None]) -> Holding:
    present = [each for each in holdings if each and each.type != REFUSED]
    if not present:
        return Holding(REFUSED)
    absent = "unassigned" if None in holdings else max(each.absent for each in present)
    if name in scope.needed and (valued := [each for each in present if each.type != NONE]):
        present, absent = valued, absent or ("none" if len(valued) < len(present) else "")
    result = present[0]._replace(absent=absent)
    for other in present[1:]:
        if MIXED in (result.type, other.type):
            return result if result.type == MIXED else other
        found = joins.join(scope, (result.type, result.weak), (other.type, other.weak))
        converts = found is not None and any(_is_converted(each.type, found[0]) for each in (result, other))
        if found is None or (converts and name in scope.unconverted):
            return Holding(MIXED, mixture=(result, other))
        reshaped = found[0] != result.type or found[0] != other.type
        shared = result.shared | other.shared
        result = result._replace(
            type=found[0],
            weak=found[1],
            shared=frozenset(path for path in shared if not reshaped or containers.has_path(found[0], path)),
            is_argument=result.is_argument or other.is_argument,
            origin=other.origin if kind(found[0]) and found[0] == other.type != result.type else result.origin,
            element_of=result.element_of or other.element_of,
            is_converted=converts or result.is_converted or other.is_converted,
        )
    return result


def _is_converted(type: Type, joined: Type) -> bool:
    is_array = isinstance(joined, Array) and not joined.is_list
    return is_array and (is_sequence(type) or innermost(type) != innermost(joined))


def keep_unconverted(scope: Scope, value: tree.Expr) -> None:
    """For a use that could tell a converted array from its original: has the function checked again without that."""
    binding, holding = scope.binding_of(value), scope.holding_of(value)
    if binding and holding and holding.is_converted and binding.name not in scope.unconverted:
        scope.unconverted.add(binding.name)
        scope.unsettled = True


def transfer(scope: Scope, node: ast.AST, source: Locals, target: Locals) -> list[tree.Statement]:
    """The statements that take the variables from one state to a more general one."""
    statements: list[tree.Statement] = []
    for name, wanted in [(name, wanted) for name, wanted in target.items() if source.get(name) is not wanted]:
        found, binding = source.get(name), scope.bindings[name]
        lacks = found is None or found.type == REFUSED or (found.type == NONE and wanted.type != NONE)
        if wanted.absent and (lacks or not (found and found.absent)):
            statements.append(set_flag(scope, node, binding.has_value, not lacks))
        if not leaf_types(wanted.type) or (found and found.type == wanted.type):
            continue
        value = undefined(wanted.type, node)
        if found and not lacks:
            converted = attempt(scope, lambda: conversions.widen(scope, held(scope, name, found, node), wanted.type))  # noqa: B023
            if converted and found.absent:
                converted = tree.Choose(wanted.type, node, has_value(binding, node), converted, value)
            value = converted or value
        statements.append(_assigned(scope, scope.local(name, wanted, node), value))
    return statements


def undefined(type: Type, node: ast.AST) -> tree.Expr:
    return tree.Intrinsic(type, node, [], "undefined")


def variables_of(scope: Scope, state: Locals, names: Iterable[str]) -> list[tree.Variable]:
    found = []
    for name in names:
        if (holding := state.get(name)) and leaf_types(holding.type):
            found.append(scope.bindings[name].variable(holding.type))
    return found


def _unassigned(scope: Scope, binding: Binding, node: ast.AST) -> Refusal:
    name = binding.name.partition("#")[0]
    note = f"`{name}` is assigned here", scope.context.site(binding.node)
    first, here = (getattr(each, "lineno", 0) for each in (binding.node, node))
    if first < here:
        fix = f"give `{name}` a value before the branch or loop, or in every arm"
        return scope.mistake(node, f"`{name}` is not assigned on every path to here", fix, note)
    fix = f"give `{name}` a value first"
    if scope.context.linked(name):
        fix = f"assigning to `{name}` makes it a local, which hides the top-level `{name}`; rename the local"
    return scope.mistake(node, f"`{name}` is read before it is assigned", fix, *[note] * (first > here))


def _mixed(scope: Scope, binding: Binding, holding: Holding, node: ast.AST) -> Refusal:
    if holding.is_iterator:
        message = f"`{binding.name}` is an iterator, which an earlier use has run through"
        return scope.mistake(node, message, "make a list of it, with `list(...)`")
    if changed := holding.outdated_by:
        message = f"`{changed}` changes here, after a function or a generator that refers to it has been stored"
        fix = f"bind its value early, with a parameter `{changed}={changed}`"
        return scope.mistake(holding.origin or node, message, fix, ("that is used here", scope.context.site(node)))
    name, types = binding.name.partition("#")[0], [each.type for each in holding.mixture]
    first, second = (f"`{scope.show(type)}`" for type in types)
    if first == second:
        first, second = "one value that has to be known at compile time", "another"
    fix = "give it one type on every path"
    if sorted(min(rank(type), 1) for type in types) == [0, 1]:
        fix += "; a sum of arrays starts from `np.zeros(shape)`"
    notes = [
        (f"it is `{scope.show(each.type)}` from here", scope.context.site(each.origin))
        for each in holding.mixture
        if each.origin
    ]
    return scope.mistake(node, f"`{name}` is {first} on one path to here, and {second} on another", fix, *notes)
