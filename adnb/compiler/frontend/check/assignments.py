"""Assignment in all its forms. This is where a local gets its type."""

from __future__ import annotations

import ast
from typing import NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    access,
    conversions,
    elementwise,
    expressions,
    operators,
    type_syntax,
    unsupported,
)
from adnb.compiler.frontend.check.context import counted, each, joined, spell
from adnb.compiler.frontend.check.scope import Binding, Scope
from adnb.compiler.frontend.check.use import Use
from adnb.compiler.frontend.shapes import innermost, is_ragged, kind, lengths, outline, rank, shape_text
from adnb.language import types
from adnb.language.errors import Refusal
from adnb.language.types import Array, Scalar, Tuple, Type, make_ragged

Source = ast.expr | tree.Expr


class _Target(NamedTuple):
    """What is assigned to: a name, or else a place. If it is `filled`, the place is an array to copy into."""

    node: ast.expr
    binding: Binding | None
    place: tree.Expr | None = None
    filled: bool = False

    @property
    def annotation(self) -> Type | None:
        if self.place:
            return innermost(self.place.type) if self.filled else self.place.type
        return self.binding.variable.type if self.binding and self.binding.annotated and self.binding.variable else None


def assign(scope: Scope, targets: list[ast.expr], source: Source) -> list[tree.Statement]:
    if len(targets) == 1 and not isinstance(targets[0], ast.Tuple | ast.List):
        return [_single(scope, targets[0], source)]
    before: list[tree.Statement] = []
    if len(targets) > 1:
        source = _evaluated_first(scope, _value(scope, source, None), before)
    stores = [store for target in targets for store in _unpack(scope, target, source, before)]
    return before + stores


def declare(scope: Scope, node: ast.AnnAssign) -> list[tree.Statement]:
    """Checks `x: T` or `x: T = value`. The annotation was read earlier, since it holds for the whole function."""
    if not isinstance(node.target, ast.Name):
        raise scope.mistake(node.annotation, "only a plain name can be annotated here", "remove the annotation")
    variable = scope.bindings[node.target.id].variable
    if node.value:
        return assign(scope, [node.target], node.value)
    if variable is None or isinstance(variable.type, types.Callable):
        raise Refusal([])
    return assign(scope, [node.target], tree.Intrinsic(variable.type, node, [], "zeros"))


def augment(scope: Scope, node: ast.AugAssign) -> list[tree.Statement]:
    current = expressions.expression(scope, node.target)
    if isinstance(current.type, Array):
        return _in_place(scope, node, current)
    target, old = _target(scope, node.target), tree.Variable("", tree.NOTHING)
    if target.place:
        old.type = current.type
        current = tree.Local(current.type, node.target, old)

    def combined(truncating: bool) -> tree.Expr:
        right = expressions.expression(scope, node.value, truncating)
        return operators.binary(scope, node, node.op, current, right, truncating)

    store = _store(scope, target, expressions.checked_toward(scope, target.annotation, combined))
    return [tree.Update(node, store.target, store.value, old) if target.place else store]


def _in_place(scope: Scope, node: ast.AugAssign, array: tree.Expr) -> list[tree.Statement]:
    """`a += b` on an array changes its elements, which every other name for it sees."""
    access.writable(scope, array, elements=True)
    before: list[tree.Statement] = []
    place = _evaluated_first(scope, array, before)
    value = operators.binary(scope, node, node.op, place, expressions.expression(scope, node.value))
    conversions.widen_elements(scope, array, innermost(value.type))
    role = f"`{spell(node.target)}`"
    if kind(innermost(value.type)) != kind(innermost(array.type)):
        message = f"{role} is `{scope.show(array.type)}`, so it cannot hold this `{scope.show(value.type)}`"
        raise scope.mistake(node, message, "give the result a name of its own, or convert it with `.astype(...)`")
    return [*before, tree.Fill(node, place, _filling(scope, place, value, role))]


def atomic_add(use: Use) -> tree.Statement:
    scope, (destination, amount) = use.scope, use.arguments(2)
    place = expressions.expression(scope, destination)
    if kind(place.type) not in ("float", "int"):
        raise scope.mistake(destination, f"`atomic_add` adds to a number, but this is `{scope.show(place.type)}`")
    binding = scope.binding_of(place)
    if binding and not binding.annotated:
        value = expressions.number(scope, amount, use.role)
        return _store(scope, _Target(destination, binding), operators.binary(scope, use.node, ast.Add(), place, value))
    access.writable(scope, place, plain=False)
    value = expressions.toward(scope, amount, place.type)
    conversions.widen_elements(scope, place, value.type)
    return tree.AtomicAdd(use.node, place, conversions.convert(scope, value, place.type, f"`{spell(destination)}`"))


def _value(scope: Scope, source: Source, wanted: Type | None) -> tree.Expr:
    return source if isinstance(source, tree.Expr) else expressions.toward(scope, source, wanted)


def _single(scope: Scope, node: ast.expr, source: Source) -> tree.Assign:
    try:
        target = _target(scope, node)
    except Refusal as refusal:
        try:
            _value(scope, source, scope.int)
        except Refusal as other:
            raise joined([refusal, other]) from None
        raise
    return _store(scope, target, _value(scope, source, target.annotation))


def _evaluated_first(scope: Scope, value: tree.Expr, before: list[tree.Statement]) -> tree.Expr:
    """Evaluates `value` ahead of any store."""
    first, again = scope.kept(value)
    before.append(tree.Evaluate(value.node, first))
    return again


def _unpack(scope: Scope, node: ast.expr, source: Source, before: list[tree.Statement]) -> list[tree.Statement]:
    """The stores of one target. All values are computed `before` any of them, so that `a, b = b, a` swaps."""
    if not (isinstance(node, ast.Tuple | ast.List) and node.elts):
        store = _single(scope, node, source)
        if isinstance(store, tree.Fill) and isinstance(node, ast.Attribute):
            # A sized member is a value, which an earlier store of this statement must not change.
            store.value = tree.Intrinsic(store.value.type, store.value.node, [store.value], "copy")
        store.value = _evaluated_first(scope, conversions.owned(store.value), before)
        return [store]
    for element in node.elts:
        if isinstance(element, ast.Starred):
            raise unsupported.refusal(scope.context, element)
    items: list[ast.expr] | list[tree.Expr]
    if isinstance(source, ast.Tuple):
        items = source.elts
    else:
        value = _value(scope, source, None)
        if isinstance(value.type, Array) and value.type.length is None:
            value = conversions.convert(scope, value, Array(value.type.element, len(node.elts), value.type.ragged), "")
        if not isinstance(value.type, Tuple | Array):
            raise scope.mistake(value.node, f"this is one `{scope.show(value.type)}`, which cannot be taken apart")
        if isinstance(value.type, Array) and value.type.length != len(node.elts):
            raise _miscounted(scope, node, value.type.length or 0)
        items = conversions.items(scope, value)
    if len(items) != len(node.elts):
        raise _miscounted(scope, node, len(items))
    stores = each(lambda k: _unpack(scope, node.elts[k], items[k], before), range(len(items)))
    return [store for group in stores for store in group]


def _miscounted(scope: Scope, node: ast.Tuple | ast.List, count: int) -> Refusal:
    message = f"this assigns to {counted(len(node.elts), 'place')}, but the value has {counted(count, 'item')}"
    return scope.mistake(node, message, "use `_` for an item that you do not need" * (count > len(node.elts)))


def _target(scope: Scope, node: ast.expr) -> _Target:
    match node:
        case ast.Name(name):
            binding = scope.bindings[name]
            type = binding.variable and binding.variable.type
            if isinstance(type, types.Callable):
                raise scope.mistake(node, f"the function parameter `{name}` cannot be reassigned", "use another name")
            if binding.mode == "out" and isinstance(type, Array):
                message = f"this would make `{name}` name another array, and leave the caller's as it is"
                raise scope.mistake(node, message, f"write `{name}[:] = ...` to copy the elements into it")
            return _Target(node, binding)
        case ast.Subscript():
            place = access.subscript(scope, node)
            filled = isinstance(place.type, Array)
        case ast.Attribute():
            place, filled = expressions.expression(scope, node), False
        case _:
            raise unsupported.refusal(scope.context, node)
    access.writable(scope, place, elements=filled)
    return _Target(node, None, place, filled)


def _store(scope: Scope, target: _Target, value: tree.Expr) -> tree.Assign:
    node, binding, place, filled = target
    if binding:
        return _bind(scope, binding, node, value)
    assert place is not None
    conversions.widen_elements(scope, place, innermost(value.type))
    role = f"`{spell(node)}`"
    if filled:
        return tree.Fill(value.node, place, _filling(scope, place, value, role))
    value = conversions.convert(scope, value, place.type, role)
    scope.sharing.store(value, member=True)
    # A struct keeps its own sized array, which the value may be a view of.
    owned = isinstance(place.type, Array) and place.type.length is not None
    return (tree.Fill if owned else tree.Assign)(node, place, value)


def _filling(scope: Scope, place: tree.Expr, value: tree.Expr, role: str) -> tree.Expr:
    array = place.type
    element, given = innermost(array), innermost(value.type)
    scope.sharing.store(value)
    if not isinstance(value.type, Array):
        return conversions.convert(scope, value, element, f"an element of {role}")
    if rank(value.type) < rank(array):
        each(lambda side: elementwise.rectangular(scope, side), [place, value])
    if rank(value.type) > rank(array) or not (element == given or (kind(element) and kind(given))):
        raise conversions.mismatch(scope, value, array, role)
    found, wanted = lengths(value.type), lengths(array)
    if any(x not in (None, 1, y) and y is not None for x, y in zip(found[::-1], wanted[::-1], strict=False)):
        message = f"cannot broadcast an array of shape {shape_text(found)} into one of shape {shape_text(wanted)}"
        raise scope.mistake(value.node, message)
    if kind(given) == "float" and kind(element) == "int":
        scope.truncations.add(scope.context.site(value.node))
    return value


def _bind(scope: Scope, binding: Binding, node: ast.expr, value: tree.Expr) -> tree.Assign:
    variable = binding.variable
    if not binding.annotated:
        variable = _inferred(scope, binding, node, value)
    elif variable is None:
        raise Refusal([])
    elif binding.mode == "local" and is_ragged(value.type) and outline(value.type) == outline(variable.type):
        scope.retype(binding, make_ragged(variable.type))
    place = tree.Local(variable.type, node, variable)
    value = conversions.convert(scope, value, variable.type, f"`{binding.name}`")
    if variable.shared:
        access.writable(scope, place)
        scope.sharing.store(value)
    else:
        value = conversions.owned(value)
        scope.changes(variable)
        scope.sharing.alias(variable, value)
    return tree.Assign(node, place, value)


def _inferred(scope: Scope, binding: Binding, node: ast.expr, value: tree.Expr) -> tree.Variable:
    found = value.type, value.weak and kind(value.type) == "float"
    if isinstance(value.type, Array):
        binding.is_plain_list = binding.is_plain_list or isinstance(value.node, ast.List)
        binding.from_list = binding.from_list or isinstance(value, tree.Pack)
        if source := conversions.holder(scope, value):
            binding.sources[source] = None
    if binding.variable is None:
        type_syntax.check_size(scope.context, value.type, node)
        return scope.retype(binding, *found)
    wider = conversions.widest((binding.variable.type, binding.weak), found)
    if wider is None:
        old, new = scope.show(binding.variable.type), scope.show(value.type)
        message = f"`{binding.name}` is `{old}`, so it cannot also be `{new}`"
        note = f"`{binding.name}` is first assigned here", scope.context.site(binding.node)
        raise scope.mistake(node, message, "a local has one type in the whole function; use another name", note)
    if wider != (binding.variable.type, binding.weak) and isinstance(value.type, Scalar):
        binding.widened_at = node
    return scope.retype(binding, *wider)
