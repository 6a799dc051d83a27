"""Changes to lists, dicts and objects.

These are SSA values, so a change gives the local that holds one a new value, and a callee returns the ones that it
changed. That is Python's meaning as long as nothing else refers to the container. So each local knows which of its
containers have a second name, and a change to one of those is refused, unless cells.py can box what changes. The
elements of arrays are in memory, and need none of this.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import cells, closures, containers, flow, statics
from adnb.compiler.frontend.check.context import spell
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, is_list
from adnb.language.recipes import Cell, Written
from adnb.language.types import NONE, Tuple, Type, parts, within

NOTHING: tree.Paths = frozenset()
WHOLE: tree.Paths = frozenset([()])

Place = tuple[str, tuple[int, ...]]
"""A local, and a path in it."""


@lru_cache(maxsize=1024)
def has_containers(type: Type) -> bool:
    return any(is_list(each) or has_form(each, "dict", "object") for each in within(type))


def place_of(scope: Scope, value: tree.Expr) -> Place | None:
    value = containers.unsettled(value)
    if isinstance(value, tree.Member) and isinstance(value.base.type, Tuple):
        outer = place_of(scope, value.base)
        return outer and (outer[0], (*outer[1], value.position))
    if isinstance(value, tree.Known) and isinstance(value.type, Tuple):
        return (value.holder, ()) if value.holder in scope.locals else None
    binding = scope.binding_of(value)
    return (binding.name, ()) if binding and binding.name in scope.locals else None


def places_in(scope: Scope, value: tree.Expr) -> list[Place]:
    """The containers that a value is, or is built of."""
    if not has_containers(value.type):
        return []
    if place := place_of(scope, value):
        return [place]
    match containers.unsettled(value):
        case tree.MakeStruct(operands=operands):
            return [place for operand in operands for place in places_in(scope, operand)]
        case tree.Compound(value=inner) | tree.Member(base=inner) | tree.Index(base=inner):
            return places_in(scope, inner)
        case tree.Local(variable=variable) if variable in scope.temporaries:
            return places_in(scope, scope.temporaries[variable])
    return []


def taken(scope: Scope, value: tree.Expr, moved: list[str] | None = None) -> tree.Paths:
    """The containers in a value that another name can reach, now that it is being stored. Those names learn of it.

    With `moved`, the function is returning, so its locals give up what they hold. Each is added to the list.
    """
    if not has_containers(value.type):
        return NOTHING
    if place := place_of(scope, value):
        name, path = place
        holding = scope.locals[name]
        if moved is not None and not holding.is_argument:
            moved.append(name)
            return _within(holding.shared, path)
        lend(scope, place, WHOLE)
        return WHOLE
    match containers.unsettled(value):
        case tree.MakeStruct(operands=operands, is_shared=False):
            return frozenset((k, *path) for k, each in enumerate(operands) for path in taken(scope, each, moved))
        case tree.Pack(operands=operands):
            for operand in operands:
                taken(scope, operand)
            return NOTHING
        case tree.Compound(value=inner, shared=shared):
            return taken(scope, inner, moved) if shared is None else shared
        case tree.Call(outcome=tree.Outcome() as outcome) as call:
            lend_arguments(scope, call)
            return outcome.shared
        case tree.Choose(then=then, otherwise=otherwise):
            return taken(scope, then) | taken(scope, otherwise)
        case tree.Bind(operands=[inner]) | tree.Intrinsic(operands=[inner], name="own" | "conform"):
            return taken(scope, inner, moved)
        case tree.Local(variable=variable) if variable in scope.temporaries:
            return taken(scope, scope.temporaries[variable], moved)
        case tree.Member(base=base, position=position):
            source = scope.temporaries.get(base.variable) if isinstance(base, tree.Local) else None
            if source and (outer := place_of(scope, source)):
                lend(scope, (outer[0], (*outer[1], position)), WHOLE)
                return WHOLE
            return _within(taken(scope, base), (position,))
        case tree.Index(base=base):
            if outer := place_of(scope, base):
                lend(scope, outer, frozenset([(-1,)]))
            return WHOLE
        case tree.Known() | tree.Intrinsic() | tree.Fused() | tree.Call():
            return NOTHING
    return WHOLE


def _within(paths: tree.Paths, at: tuple[int, ...]) -> tree.Paths:
    """The same paths, as the part `at` sees them."""
    return frozenset(path[len(at) :] for path in paths if path[: len(at)] == at[: len(path)])


def lend(scope: Scope, place: Place, paths: tree.Paths) -> None:
    name, at = place
    holding, added = scope.locals[name], frozenset((*at, *path) for path in paths)
    if not added <= holding.shared:
        scope.locals[name] = holding._replace(shared=holding.shared | added)
    if holding.is_argument:
        scope.lent[name] |= added


def arguments_of(call: tree.Call) -> list[tree.Expr]:
    """In the order of the parameters, with what a closure has captured in place of the closure."""
    found = [call.operands[k] for k in call.order]
    source = call.callee
    has_closure = isinstance(source, Written) and source.arguments and source.arguments[-1] != NONE
    return [*found[:-1], *found[-1].operands] if has_closure and isinstance(found[-1], tree.MakeStruct) else found


def lend_arguments(scope: Scope, call: tree.Call) -> None:
    for position, paths in call.outcome.lent if call.outcome else ():
        operand = arguments_of(call)[position]
        if place := place_of(scope, operand):
            lend(scope, place, paths)
        else:
            taken(scope, operand)


def overlap(first: Place, second: Place) -> bool:
    return first[0] == second[0] and first[1][: len(second[1])] == second[1][: len(first[1])]


def replaced(
    scope: Scope,
    node: ast.AST,
    target: tree.Expr,
    value: tree.Expr,
    shared: tree.Paths = NOTHING,
    keeps: bool = True,
    inner: tree.Paths = WHOLE,
    entries: Sequence[Cell] = (),
) -> list[tree.Statement]:
    """Changes the container `target`, or those at the `inner` paths in it, so that it becomes `value`.

    In that, `shared` have other names. If it `keeps`, so do those that had them before. `entries` are the
    attributes and the entries of dicts that are set.
    """
    place = place_of(scope, target)
    others = _within(scope.locals[place[0]].shared, place[1]) if place else taken(scope, target)
    if any(() in _within(others, path) for path in inner):
        message = f"`{spell(target.node)}` may have another name, which would not see this change"
        fix = "change a copy, or make the change before it is stored or passed on"
        raise cells.wanting(scope.mistake(node, message, fix), entries)
    scope.change_count += 1
    if place is None:
        return [tree.Evaluate(node, value)]
    name, path = place
    holding, scope.last_changes[place] = scope.locals[name], scope.change_count
    closures.outdate(scope, name, node)
    if holding.is_argument:
        if name in scope.rebound:
            message = f"this changes the caller's `{name}`, which the function also assigns"
            raise scope.mistake(node, message, "give one of the two another name")
        scope.changed[name] |= {(*path, *each) for each in inner}
        scope.changed_entries |= dict.fromkeys(entries)
    if scope.loops:
        scope.loops[-1].changed |= {(name, (*path, *each)) for each in inner}
    kept = frozenset(each for each in holding.shared if keeps or each[: len(path)] != path)
    model = holding._replace(shared=kept | {(*path, *each) for each in shared})
    before: list[tree.Statement] = []
    if path:
        value = _rebuilt(flow.held(scope, name, holding, node), path, scope.evaluated(value, before))
    return before + flow.bind(scope, name, node, value, model)


def _rebuilt(whole: tree.Expr, path: tuple[int, ...], new: tree.Expr) -> tree.Expr:
    if not path:
        return new
    type = whole.type
    assert isinstance(type, Tuple)
    items: list[tree.Expr] = [tree.Member(item, whole.node, whole, k) for k, item in enumerate(type.items)]
    items[path[0]] = _rebuilt(items[path[0]], path[1:], new)
    return tree.MakeStruct(replace(type, items=tuple(item.type for item in items)), whole.node, items)


def current(scope: Scope, value: tree.Expr) -> tree.Expr:
    """A container as it is now. What was worked out since it was read may have changed it."""
    if not (has_containers(value.type) and (place := place_of(scope, value))):
        return value
    found = flow.held(scope, place[0], scope.locals[place[0]], value.node)
    for position in place[1]:
        found = tree.Member(parts(found.type)[position], value.node, found, position)
    return containers.settled(found)


def refuse_if_changed(scope: Scope, node: ast.AST, value: tree.Expr, count: int) -> None:
    """For a container that was read when `count` changes had been made, and is used only now."""
    place = place_of(scope, value) if scope.change_count > count else None
    if place and any(when > count and overlap(place, other) for other, when in scope.last_changes.items()):
        raise scope.mistake(node, f"this both reads `{spell(value.node)}` and changes it", "write two statements")


def set_item(scope: Scope, node: ast.AST, target: tree.Expr, key: Any, value: tree.Expr) -> list[tree.Statement]:
    """Sets an entry of a dict or an attribute of an object, or with a position, an item of a list of fixed length."""
    shared, before = taken(scope, value), list[tree.Statement]()
    place, target = place_of(scope, target), current(scope, target)
    assert isinstance(type := target.type, Tuple)
    if key in type.keys and has_form(type.items[position := type.keys.index(key)], "cell"):
        cell = tree.Member(type.items[position], node, target, position)
        return cells.store(scope, node, cells.owner_of(type), key, cell, value)
    value = scope.evaluated(statics.stored(scope, containers.unsettled(value)), before)
    keys = type.keys if type.form == "list" or key in type.keys else (*type.keys, key)
    position = key if type.form == "list" else keys.index(key)
    items: list[tree.Expr] = [tree.Member(item, node, target, k) for k, item in enumerate(type.items)]
    items[position : position + 1] = [value]
    new = tree.MakeStruct(replace(type, items=tuple(item.type for item in items), keys=keys), node, items)
    others = _within(scope.locals[place[0]].shared, place[1]) if place else NOTHING
    paths = frozenset([*(path for path in others if path[:1] != (position,)), *((position, *path) for path in shared)])
    entries = [(cells.owner_of(type), key, value.type)] if key in type.keys else []
    return before + replaced(scope, node, target, new, paths, keeps=False, entries=entries)
