"""Assignment in all its forms."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    access,
    attributes,
    calls,
    cells,
    classes,
    closures,
    constants,
    containers,
    conversions,
    elementwise,
    expressions,
    flow,
    generators,
    joins,
    lists,
    operators,
    ownership,
    statics,
    unsupported,
)
from adnb.compiler.frontend.check.context import counted, each, spell
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import REFUSED, Binding, Holding, Scope
from adnb.compiler.frontend.shapes import (
    has_form,
    innermost,
    is_list,
    is_number,
    is_ragged,
    is_sequence,
    kind,
    lengths,
    outline,
    rank,
    shape_text,
    with_innermost,
)
from adnb.language import types
from adnb.language.errors import Refusal
from adnb.language.scopes import assigned_names
from adnb.language.types import BOOL, Array, Struct, Tuple, Type, is_complex, make_ragged

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use

Source = ast.expr | tree.Expr
Statements = list[tree.Statement]

_IN_PLACE: dict[type, str] = {ast.BitOr: "update", ast.Sub: "difference_update", ast.BitAnd: "intersection_update"}
"""The methods that stand for `|=` and its kin on a dict or a set."""


def assign(scope: Scope, targets: list[ast.expr], source: Source) -> Statements:
    if len(targets) == 1 and not isinstance(targets[0], ast.Tuple | ast.List):
        if isinstance(source, ast.Lambda) and isinstance(targets[0], ast.Name):
            return store(scope, targets[0], closures.defined(scope, source))
        statements = store(scope, targets[0], value := _value(scope, source, targets[0]))
        if isinstance(source, ast.expr) and isinstance(targets[0], ast.Name):
            generators.mark_iterator(scope, targets[0].id, source, value)
        return statements
    before: Statements = []
    if len(targets) > 1:
        source = scope.evaluated(_value(scope, source, None), before)
    pairs = [pair for target in targets for pair in _unpacked(scope, target, source, before)]
    for target, value in pairs:
        before += store(scope, target, value)
        if len(targets) > 1 and (binding := isinstance(target, ast.Name) and scope.binding(target.id)):
            ownership.taken(scope, flow.held(scope, binding.name, scope.locals[binding.name], target))
    return before


def mark_refused(scope: Scope, root: ast.AST) -> None:
    """Error recovery: the names that a refused statement assigns cause no further errors."""
    for name, node in assigned_names([root]).items():
        if binding := scope.binding(name):
            scope.locals[binding.name] = Holding(binding.fixed or REFUSED, origin=node)


def declare(scope: Scope, node: ast.AnnAssign) -> Statements:
    """Checks `x: T` or `x: T = value`. The annotation was read earlier, since it holds for the whole function."""
    if not isinstance(node.target, ast.Name) and scope.is_typed:
        raise scope.mistake(node.annotation, "only a plain name can be annotated here", "remove the annotation")
    if node.value:
        return assign(scope, [node.target], node.value)
    fixed = scope.bindings[node.target.id].fixed if isinstance(node.target, ast.Name) else None
    if fixed == REFUSED:
        raise Refusal([])
    return store(scope, node.target, tree.Intrinsic(fixed, node, [], "zeros")) if fixed else []


def _value(scope: Scope, source: Source, target: ast.expr | None) -> tree.Expr:
    if isinstance(source, tree.Expr):
        return source
    return expressions.toward(scope, source, _annotation(scope, target) if target and scope.classic else None)


def _annotation(scope: Scope, target: ast.expr) -> Type | None:
    """What decides the meaning of `int / int` in a classic function."""
    if isinstance(target, ast.Name):
        return binding.fixed if (binding := scope.binding(target.id)) else None
    reported = set(scope.reported)
    with suppress(Refusal):
        return innermost(expressions.expression(scope, target).type)
    scope.reported = reported
    return scope.int


def _unpacked(scope: Scope, node: ast.expr, source: Source, before: Statements) -> list[tuple[ast.expr, tree.Expr]]:
    """Each target with its value. All values are computed `before` any store, so that `a, b = b, a` swaps."""
    if not isinstance(node, ast.Tuple | ast.List):
        value = conversions.owned(_value(scope, source, node))
        if isinstance(node, ast.Attribute) and isinstance(value.type, Array) and _is_sized_member(scope, node):
            # A sized member is a value, which an earlier store of this statement must not change.
            value = tree.Intrinsic(value.type, value.node, [value], "copy")
        return [(node, scope.evaluated(value, before))]
    stars = [k for k, element in enumerate(node.elts) if isinstance(element, ast.Starred)]
    items: list[ast.expr] | list[tree.Expr]
    if isinstance(source, ast.Tuple) and not stars and not any(isinstance(x, ast.Starred) for x in source.elts):
        items = source.elts
    else:
        value = _value(scope, source, None)
        expressions.refuse_opaque(scope, value)
        if stars and isinstance(value.type, Array) and value.type.length is None:
            counts = (conversions.literal(scope, node, n) for n in (stars[0], len(node.elts) - stars[0] - 1))
            value, stars = calls.library(scope, node, "core.starred", value, *counts), []
        items = containers.iterated(scope, value, before, len(node.elts))
        if stars and len(items) >= len(node.elts) - 1:
            stop = len(items) - (len(node.elts) - stars[0] - 1)
            items = [*items[: stars[0]], containers.made(scope, node, items[stars[0] : stop], "list"), *items[stop:]]
    if len(items) != len(node.elts):
        message = f"this assigns to {counted(len(node.elts), 'place')}, but the value has {counted(len(items), 'item')}"
        raise scope.mistake(node, message, "use `_` for an item that you do not need" * (len(items) > len(node.elts)))
    targets = [element.value if isinstance(element, ast.Starred) else element for element in node.elts]
    groups = each(lambda k: _unpacked(scope, targets[k], items[k], before), range(len(items)))
    return [pair for group in groups for pair in group]


def _is_sized_member(scope: Scope, node: ast.Attribute) -> bool:
    base = expressions.expression(scope, node.value).type
    member = dict(base.members).get(node.attr) if isinstance(base, Struct) else None
    return isinstance(member, Array) and member.length is not None


def store(scope: Scope, node: ast.expr, value: tree.Expr) -> Statements:
    match node:
        case ast.Name(name) if binding := scope.binding(name):
            return _bind(scope, binding, node, value)
        case ast.Attribute():
            return _set_attribute(scope, node, expressions.expression(scope, node.value), value)
        case ast.Subscript():
            return _set_item(scope, node, *access.base_and_index(scope, node), value)
    raise unsupported.refusal(scope.context, node)


def store_by_name(scope: Scope, name: str, node: ast.AST, value: tree.Expr) -> Statements:
    """For a `nonlocal`, which is a cell from its first assignment on."""
    owner, holding = scope.context.definition.name, scope.locals.get(name)
    if holding and has_form(holding.type, "cell") and not holding.absent:
        return cells.store(scope, node, owner, name, flow.held(scope, name, holding, node), value)
    cell = cells.new(scope, owner, name, value)
    if cell is None or (holding and holding.is_argument):
        message = f"`{name}` is `nonlocal`, so it has to hold numbers or arrays, and belong to a compiled function"
        raise scope.mistake(node, message, "return the value instead")
    return flow.bind(scope, name, node, cell)


def _bind(scope: Scope, binding: Binding, node: ast.expr, value: tree.Expr) -> Statements:
    name, fixed = binding.name, binding.fixed
    if name in scope.nonlocals:
        return store_by_name(scope, name, node, value)
    closures.outdate(scope, name, node)
    if fixed is None:
        value = lists.with_room(scope, value)
        source = lists.holder(scope, value) if is_list(value.type) else None
        model = Holding(
            value.type, shared=ownership.taken(scope, value), origin=source.origin if source else value.node
        )
        return flow.bind(scope, name, node, conversions.owned(value), model)
    if fixed == REFUSED:
        raise Refusal([])
    if isinstance(fixed, types.Callable):
        raise scope.mistake(node, f"the function parameter `{name}` cannot be reassigned", "use another name")
    if binding.mode == "out" and isinstance(fixed, Array):
        message = f"this would make `{name}` name another array, and leave the caller's as it is"
        raise scope.mistake(node, message, f"write `{name}[:] = ...` to copy the elements into it")
    if (
        binding.mode == "local"
        and is_ragged(value.type)
        and outline(value.type) == outline(fixed)
        and not is_list(value.type)
    ):
        fixed = make_ragged(fixed)
    value = conversions.convert(scope, value, fixed, f"`{name}`")
    if not binding.variable(fixed).shared:
        statements = flow.bind(scope, name, node, conversions.owned(value))
        scope.locals[name] = scope.locals[name]._replace(weak=False)
        return statements
    place = scope.local(name, Holding(fixed), node)
    access.writable(scope, place)
    scope.sharing.store(value)
    return [tree.Assign(node, place, value)]


def _set_attribute(scope: Scope, node: ast.Attribute, base: tree.Expr, value: tree.Expr) -> Statements:
    if has_form(base.type, "object"):
        owner = classes.class_of(scope, base.type)
        if owner and (setter := classes.attribute(scope, owner, node.attr, ("setter",))):
            function = constants.expression(scope, node, setter.value)
            return [tree.Evaluate(node, calls.apply(scope, node, function, Given([base, value])))]
        if owner and not scope.title.endswith("init__") and classes.attribute(scope, owner, "", ("cached",)):
            message = "a `cached_property` is worked out at each use here, so its object may not change"
            raise scope.mistake(node, message, "make it a `property`, or set an attribute in `__init__`")
        if owner and classes.attribute(scope, owner, node.attr, ("property",)):
            raise scope.mistake(
                node, f"`{node.attr}` is a property, which cannot be set here", "set what it stands for"
            )
        if classes.method(scope, base, "__setattr__"):
            raise scope.mistake(node, "a class with its own `__setattr__` cannot be changed here", "build it in Python")
        return ownership.set_item(scope, node, base, node.attr, value)
    if not isinstance(base.type, Struct) and not (is_complex(innermost(base.type)) and node.attr in ("real", "imag")):
        expressions.refuse_opaque(scope, base)
        fix = "build a new one with `._replace(...)`" if has_form(base.type, "named") else ""
        attributes.member(scope, node, base, node.attr)
        raise scope.mistake(
            node, f"`{spell(node)}` cannot be assigned, since `{spell(node.value)}` is `{scope.show(base.type)}`", fix
        )
    place = attributes.member(scope, node, base, node.attr)
    return [_to_place(scope, node, place, value, filled=isinstance(base.type, Array))]


def set_entry(scope: Scope, node: ast.AST, base: tree.Expr, key: tree.Expr, value: tree.Expr) -> Statements | None:
    """`base[key] = value` for a dict, or for an object that has `__setitem__`."""
    if has_form(base.type, "dict") and not containers.is_varying_key(key):
        return ownership.set_item(scope, node, base, containers.key_of(scope, key), value)
    if not (has_form(base.type, "dict") or classes.method(scope, base, "__setitem__")):
        return None
    before: Statements = []
    value, key = scope.evaluated(value, before), scope.evaluated(key, before)
    base = ownership.current(scope, base)
    call = calls.special(scope, node, "__setitem__", base, key, value)
    return [*before, tree.Evaluate(node, call or calls.library(scope, node, "core.set_at_key", base, key, value))]


def _set_item(scope: Scope, node: ast.Subscript, base: tree.Expr, index: tree.Expr, value: tree.Expr) -> Statements:
    type = base.type
    if isinstance(type, Tuple) and (statements := set_entry(scope, node, base, index, value)) is not None:
        return statements
    if is_number(type) and isinstance(node.value, ast.Name) and index.type == BOOL:
        return store(scope, node.value, calls.library(scope, node, "core.number_where", base, index, value))
    if has_form(type, "tuple", "named"):
        raise scope.mistake(node, "the items of a tuple cannot be changed", "build a new tuple")
    if is_list(type) and has_form(index.type, "slice") and (isinstance(type, Tuple) or not is_number(value.type)):
        return [tree.Evaluate(node, calls.library(scope, node, "core.set_slice", base, index, value))]
    if has_form(type, "list") and isinstance(index, tree.Literal):
        return ownership.set_item(scope, node, base, containers.position_of(scope, base, index), value)
    if is_list(type) and kind(index.type) and (wanted := _form_to_hold(scope, node, base, value)):
        before: Statements = []
        value, index = scope.evaluated(value, before), scope.evaluated(index, before)
        before += ownership.replaced(scope, node, containers.unsettled(base), conversions.widen(scope, base, wanted))
        return before + _set_item(scope, node, expressions.expression(scope, node.value), index, value)
    if access.is_advanced(base, index):
        indices = index if has_form(index.type, "tuple") else conversions.tuple_of(scope, node, [index])
        return [tree.Evaluate(node, calls.library(scope, node, "core.put_at", base, indices, value))]
    place = access.indexed(scope, node, base, index, stores=True)
    refers = isinstance(type, Array) and type.is_list and kind(index.type) and not is_number(type.element)
    if refers and not isinstance(place.type, Struct):
        ownership.taken(scope, value)
        scope.sharing.escape(value)
        access.writable(scope, place)
        return [tree.Assign(node, place, conversions.widen(scope, value, place.type))]
    return [_to_place(scope, node, place, value, filled=isinstance(place.type, Array))]


def _form_to_hold(scope: Scope, node: ast.AST, items: tree.Expr, value: tree.Expr) -> Type | None:
    """The type that a list has to take first, if any, so that a position that varies can be given this value."""
    type = items.type
    if isinstance(type, Array) and (is_number(type.element) or isinstance(type.element, Struct)):
        return None
    held = list(type.items) if isinstance(type, Tuple) else [types.parts(type)[0]]
    length = len(held) if isinstance(type, Tuple) else lengths(type)[0]
    wanted = joins.list_of(scope, [*held, value.type], length)
    if wanted is None or ownership.place_of(scope, items) is None and wanted != type:
        message = f"this is `{scope.show(value.type)}`, which cannot go at any position of `{scope.show(type)}`"
        raise scope.mistake(node, message, "make the list of one type from the start, or build it with `append`")
    return None if wanted == type else wanted


def _to_place(scope: Scope, node: ast.expr, place: tree.Expr, value: tree.Expr, filled: bool) -> tree.Assign:
    """If it is `filled`, the place is an array to copy into."""
    access.writable(scope, place, elements=filled)
    lists.make_room(scope, place, innermost(value.type))
    role = f"`{spell(node)}`"
    if filled:
        return tree.Fill(value.node, place, _filling(scope, place, value, role))
    value = conversions.convert(scope, value, place.type, role, truncates=isinstance(place, tree.Index))
    value = lists.fitted(scope, value) if isinstance(place, tree.Index) and is_list(place.base.type) else value
    scope.sharing.store(value, member=True)
    # A struct keeps its own sized array, which the value may be a view of.
    owned = isinstance(place.type, Array) and place.type.length is not None
    return (tree.Fill if owned else tree.Assign)(node, place, value)


def _filling(scope: Scope, place: tree.Expr, value: tree.Expr, role: str) -> tree.Expr:
    array, value = place.type, lists.as_array(scope, value)
    element, given = innermost(array), innermost(value.type)
    scope.sharing.store(value)
    if not isinstance(value.type, Array):
        return conversions.convert(scope, value, element, f"an element of {role}", truncates=True)
    if is_complex(element) and is_number(given):
        value, given = conversions.widen(scope, value, with_innermost(value.type, element)), element
    if rank(value.type) < rank(array):
        each(lambda side: elementwise.rectangular(scope, side), [place, value])
    if rank(value.type) > rank(array) and not is_ragged(value.type) and is_number(given) and not scope.is_typed:
        value = calls.library(
            scope, value.node, "core.without_leading_axes", value, conversions.literal(scope, value.node, rank(array))
        )
    if rank(value.type) > rank(array) or not (element == given or (kind(element) and kind(given))):
        raise conversions.mismatch(scope, value, array, role)
    found, wanted = lengths(value.type), lengths(array)
    if any(x not in (None, 1, y) and y is not None for x, y in zip(found[::-1], wanted[::-1], strict=False)):
        message = f"cannot broadcast an array of shape {shape_text(found)} into one of shape {shape_text(wanted)}"
        raise scope.mistake(value.node, message)
    if kind(given) == "float" and kind(element) == "int":
        scope.truncations.add(scope.context.site(value.node))
    return value


def augment(scope: Scope, node: ast.AugAssign) -> Statements:
    target, before = node.target, list[tree.Statement]()
    put: Callable[[tree.Expr], Statements]
    is_copy = False
    if isinstance(target, ast.Subscript):
        base, index = access.base_and_index(scope, target)
        is_copy = access.is_advanced(base, index)
        is_copy = is_copy or is_number(base.type)
        if is_copy or isinstance(base.type, Tuple):
            index = scope.evaluated(index, before)
        current = access.indexed(scope, target, base, index, stores=not is_copy)
        is_place = isinstance(base.type, Array) and not is_copy
        put = lambda value: _set_item(scope, target, base, index, value)  # noqa: E731
    else:
        current = expressions.expression(scope, target)
        is_place = isinstance(current, tree.Member) and isinstance(current.base.type, Struct)
        put = lambda value: store(scope, target, value)  # noqa: E731
    if is_list(current.type) or (isinstance(current.type, Array) and not is_copy):
        right = expressions.expression(scope, node.value)
        if is_list(current.type) and (changed := _on_list(scope, node, current, right, put)):
            return before + changed
        return before + _in_place(scope, node, current, right)
    if has_form(current.type, "dict") or getattr(current.type, "name", "") == "/builtins:set":
        function, first = attributes.to_call(scope, node, current, _IN_PLACE.get(type(node.op), "__iadd__"))
        given = Given([*first, expressions.expression(scope, node.value)])
        return [*before, tree.Evaluate(node, calls.apply(scope, node, function, given))]
    old, changes = tree.Variable("", current.type), scope.change_count
    left = tree.Local(current.type, target, old) if is_place else current

    def combined(truncating: bool) -> tree.Expr:
        right = expressions.expression(scope, node.value, truncating)
        return operators.binary(scope, node, node.op, left, right, truncating)

    value = expressions.checked_toward(scope, _annotation(scope, target) if scope.classic else None, combined)
    if isinstance(target, ast.Subscript) and is_list(base.type):
        ownership.refuse_if_changed(scope, node, base, changes)
    if not is_place:
        return before + put(value)
    plain = _to_place(scope, target, current, value, filled=False)
    return [*before, tree.Update(node, plain.target, plain.value, old)]


def _on_list(
    scope: Scope, node: ast.AugAssign, items: tree.Expr, right: tree.Expr, put: Callable[[tree.Expr], Statements]
) -> Statements | None:
    if isinstance(node.op, ast.Add) and is_sequence(right.type):
        return [tree.Evaluate(node, calls.library(scope, node, "core.list_extend", items, right))]
    if isinstance(node.op, ast.Mult) and kind(right.type) in ("int", "bool"):
        return ownership.replaced(scope, node, containers.unsettled(items), lists.repeated(scope, node, items, right))
    if isinstance(items.type, Tuple) or isinstance(right.type, Array):
        return put(operators.binary(scope, node, node.op, items, right)) or [tree.Evaluate(node, statics.none(node))]
    return None


def _in_place(scope: Scope, node: ast.AugAssign, array: tree.Expr, right: tree.Expr) -> Statements:
    """`a += b` on an array changes its elements, which every other name for it sees."""
    access.writable(scope, array, elements=True)
    before: Statements = []
    place = scope.evaluated(array, before)
    value = operators.binary(scope, node, node.op, access.as_type(place, lists.plain(place.type)), right)
    lists.make_room(scope, array, innermost(value.type))
    role, old, new = f"`{spell(node.target)}`", innermost(array.type), innermost(value.type)
    if (kind(new), is_complex(new)) != (kind(old), is_complex(old)):
        message = f"{role} is `{scope.show(array.type)}`, so it cannot hold this `{scope.show(value.type)}`"
        raise scope.mistake(node, message, "give the result a name of its own, or convert it with `.astype(...)`")
    return [*before, tree.Fill(node, place, _filling(scope, place, value, role))]


def atomic_add(use: Use) -> Statements:
    scope, (place, amount) = use.scope, use.arguments(2)
    destination = place.node
    if kind(place.type) not in ("float", "int"):
        raise scope.mistake(destination, f"`atomic_add` adds to a number, but this is `{scope.show(place.type)}`")
    binding = scope.binding(destination.id) if isinstance(destination, ast.Name) else None
    if binding and isinstance(destination, ast.Name) and not binding.fixed:
        total = operators.binary(scope, use.node, ast.Add(), place, expressions.as_number(scope, amount, use.role))
        return _bind(scope, binding, destination, total)
    access.writable(scope, place, plain=False)
    lists.make_room(scope, place, amount.type)
    role, is_element = f"`{spell(destination)}`", isinstance(place, tree.Index)
    return [tree.AtomicAdd(use.node, place, conversions.convert(scope, amount, place.type, role, is_element))]
