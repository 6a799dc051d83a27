"""Lists. One has the form that its use allows:

    a `Tuple`       its length is fixed, and each item has its own type
    an `Array`      its items have one type and lie in memory, so any int can index them. Arrays in it are references
    growing         the same, with room to spare, once a loop appends to it

NumPy's functions make an array of a list, as they do in Python.
"""

from __future__ import annotations

import ast
from dataclasses import replace

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    access,
    calls,
    constants,
    containers,
    conversions,
    joins,
    ownership,
    statics,
)
from adnb.compiler.frontend.check.context import spell
from adnb.compiler.frontend.check.scope import Holding, Scope
from adnb.compiler.frontend.shapes import has_form, innermost, is_list, is_number, is_sequence, kind, with_innermost
from adnb.language.errors import Refusal
from adnb.language.types import I64, Array, Static, Struct, Tuple, Type, parts, within

_SHORT = 64
"""The longest list that `+` and `*` write out."""


def display(scope: Scope, node: ast.List) -> tree.Expr:
    before: list[tree.Statement] = []
    return statics.after(before, of_items(scope, node, containers.spread(scope, node.elts, before)))


def of_items(scope: Scope, node: ast.AST, values: list[tree.Expr]) -> tree.Expr:
    """Numbers, structs, and rows of those that are written out, go in memory. Other names then see a store."""
    rows = all(isinstance(value, tree.Pack) and is_list(value.type) for value in values)
    if values and (rows or all(is_number(value.type) or isinstance(value.type, Struct) for value in values)):
        element = _element_for(scope, values)
        if element and (not rows or _is_sized(element)):
            return packed(scope, node, values, Array(element, len(values), is_list=True))
    return containers.made(scope, node, values, "list")


def _is_sized(type: Type) -> bool:
    return all(each.length is not None for each in within(type) if isinstance(each, Array) and each.is_list)


def _element_for(scope: Scope, values: list[tree.Expr]) -> Type | None:
    if all(kind(value.type) for value in values):
        return conversions.promotion(values)[0]
    return joins.join_all(scope, (value.type for value in values))


def packed(scope: Scope, node: ast.AST, values: list[tree.Expr], type: Array) -> tree.Pack:
    for value in values:
        scope.sharing.store(value, member=type.ragged)
        if type.ragged:
            scope.sharing.escape(value)
    operands = [fitted(scope, conversions.widen(scope, value, type.element)) for value in values]
    return tree.Pack(type, node, operands, weak=scope.constant and all(value.weak for value in values))


def fitted(scope: Scope, value: tree.Expr) -> tree.Expr:
    """An item on its way into memory. An int that has outgrown its bits raises there, since it cannot be followed."""
    is_exempt = scope.is_typed or isinstance(value, tree.Literal) or kind(value.type) != "int"
    return value if is_exempt else tree.Intrinsic(value.type, value.node, [value], "fitted")


def in_memory(scope: Scope, node: ast.AST, values: list[tree.Expr]) -> tree.Expr:
    """A list of these values that any int can index. It is only read."""
    type = joins.list_of(scope, (value.type for value in values), len(values))
    if type is None:
        message = "the index has to be known at compile time here, because these items do not have one type"
        raise scope.mistake(
            node, message if values else "this is empty", "loop over the items themselves" * bool(values)
        )
    if all(isinstance(value, tree.Literal) for value in values):
        return constants.table(scope, node, type, tuple(map(statics.python, values)))
    return packed(scope, node, values, type)


def indexed(scope: Scope, node: ast.AST, base: tree.Expr, index: tree.Expr) -> tree.Expr:
    """An item of a tuple or a list of fixed length, at a position that varies."""
    before: list[tree.Statement] = []
    whole = in_memory(scope, index.node, containers.items(scope, base, before))
    ownership.taken(scope, whole)
    return statics.after(before, access.indexed(scope, node, replace(whole, node=base.node), index))


def as_array(scope: Scope, value: tree.Expr) -> tree.Expr:
    """What `np.asarray` makes of a list or a tuple, to be read only. Anything else is left as it is."""
    type, node = value.type, value.node
    if not is_sequence(type):
        return value
    if isinstance(type, Array):
        if type.ragged or isinstance(type.element, Tuple):
            return calls.library(scope, node, "core.stack_of_list", value)
        return _as_plain(value)
    before: list[tree.Statement] = []
    rows = [as_array(scope, item) for item in containers.items(scope, value, before)]
    if not rows:
        return tree.Intrinsic(Array(scope.float, 0), node, [], "zeros")
    element = _element_for(scope, rows)
    if element is None or isinstance(innermost(element), Tuple | Static):
        message = f"`{spell(node)}` is `{scope.show(type)}`, which does not make an array"
        raise scope.mistake(node, message, "its items have to be numbers, or arrays of one shape")
    if len({row.type.length for row in rows if isinstance(row.type, Array)} - {None}) > 1:
        raise scope.mistake(node, "the rows of an array must have one length", "pad the shorter rows")
    return statics.after(before, packed(scope, node, rows, Array(element, len(rows))))


def _as_plain(value: tree.Expr) -> tree.Expr:
    if isinstance(value, tree.Pack):
        return replace(value, type=plain(value.type), operands=list(map(_as_plain, value.operands)))
    return access.as_type(value, plain(value.type))


def plain(type: Type) -> Type:
    return replace(type, element=plain(type.element), is_list=False) if isinstance(type, Array) else type


def concatenated(scope: Scope, node: ast.AST, left: tree.Expr, right: tree.Expr) -> tree.Expr:
    if not (_is_short(left.type) and _is_short(right.type)):
        return calls.library(scope, node, "core.joined_lists", left, right)
    before: list[tree.Statement] = []
    values = [*containers.items(scope, left, before), *containers.items(scope, right, before)]
    return statics.after(before, _like(scope, node, [left, right], values))


def repeated(scope: Scope, node: ast.AST, items: tree.Expr, count: tree.Expr) -> tree.Expr:
    length = items.type.length if isinstance(items.type, Array) else len(parts(items.type))
    is_numeric = isinstance(items.type, Array) and is_number(items.type.element)
    if not isinstance(count, tree.Literal) or length is None or length * count.value > (_SHORT if is_numeric else 4096):
        return calls.library(scope, node, "core.repeated_list", items, count)
    before: list[tree.Statement] = []
    values = containers.items(scope, items if is_numeric else scope.evaluated(items, before), before)
    result = _like(scope, node, [items], values * int(count.value))
    if isinstance(result, tree.MakeStruct) and any(ownership.has_containers(value.type) for value in values):
        ownership.taken(scope, items)
        paths = frozenset((k,) for k in range(len(result.operands)))
        return tree.Compound(result.type, node, before, result, paths)
    return statics.after(before, result)


def _is_short(type: Type) -> bool:
    return isinstance(type, Tuple) or (isinstance(type, Array) and type.length is not None and type.length <= _SHORT)


def _like(scope: Scope, node: ast.AST, models: list[tree.Expr], values: list[tree.Expr]) -> tree.Expr:
    """Constants stay in the type where they were, and the library's always do, since they are axes and shapes."""
    if not is_list(models[0].type):
        return containers.made(scope, node, values, "tuple")
    if all(isinstance(model.type, Array) for model in models) and not scope.context.is_library:
        return of_items(scope, node, values)
    return containers.made(scope, node, values, "list")


def append(scope: Scope, node: ast.AST, target: tree.Expr, item: tree.Expr) -> list[tree.Statement]:
    target = containers.unsettled(target)
    shared = ownership.taken(scope, item)
    before: list[tree.Statement] = []
    if isinstance(target.type, Tuple) and target.type.form == "list":
        values = [*containers.items(scope, target, before), item]
        paths = frozenset((len(values) - 1, *path) for path in shared)
        return before + ownership.replaced(scope, node, target, containers.made(scope, node, values, "list"), paths)
    added = joins.list_of(scope, [item.type], None)
    type = added and joins.join_all(scope, [target.type, joins.growing(added)])
    if type is None:
        message = f"this is `{scope.show(item.type)}`, which cannot be appended to `{scope.show(target.type)}`"
        raise scope.mistake(node, message, "a list that a loop builds holds one type")
    storage = parts(type)[0]
    assert isinstance(storage, Array)
    scope.sharing.escape(item)
    operands = [conversions.widen(scope, target, type), fitted(scope, conversions.widen(scope, item, storage.element))]
    return ownership.replaced(scope, node, target, tree.Intrinsic(type, node, operands, "append"))


def holder(scope: Scope, part: tree.Expr) -> Holding | None:
    """The local that an item, a row or a view is taken from."""
    while isinstance(part := conversions.viewed(part), tree.Index):
        part = part.base
    return scope.holding_of(part)


def make_room(scope: Scope, place: tree.Expr, element: Type) -> None:
    """If `place` is in a list of narrower numbers, has the function checked again with that list made of these."""
    root = place
    while isinstance(inner := conversions.viewed(root), tree.Index):
        root = inner.base
    old = innermost(root.type)
    if (
        not (is_list(root.type) and is_number(old) and is_number(element))
        or joins.join_all(scope, [old, element]) == old
    ):
        return
    holding = holder(scope, place)
    if holding and holding.origin and scope.widened.get(holding.origin) != element:
        scope.widened[holding.origin], scope.unsettled = element, True
        raise Refusal([])
    if kind(old) != kind(element) and not any(
        each.variable is getattr(inner, "variable", None) for each in scope.tables.values()
    ):
        message = f"`{spell(root.node)}` is `{scope.show(root.type)}`, and cannot take a `{scope.show(element)}` here"
        raise scope.mistake(place.node, message, "make it of floats from the start, as in `[0.0] * n`")


def with_room(scope: Scope, value: tree.Expr) -> tree.Expr:
    """A new list, with the wider numbers that an earlier pass found to be stored in it."""
    element, type = scope.widened.get(value.node), value.type
    if element is None or not is_list(type):
        return value
    if isinstance(type, Tuple):
        wider = joins.list_of(scope, [*type.items, element], len(type.items))
        return conversions.widen(scope, value, wider) if wider else value
    return conversions.widen(
        scope, value, with_innermost(type, joins.join_all(scope, [innermost(type), element]) or element)
    )


def reserving(scope: Scope, loop: tree.Loop) -> list[tree.Statement]:
    """Makes room before a counted loop for what each iteration appends. Its iterations may then be independent.

    for k in range(n):              items = reserve(items, n)
        items.append(f(k))          for k in range(n): items.storage[start + k] = f(k)
    """
    assert loop.index is not None
    node, before, after = loop.node, list[tree.Statement](), list[tree.Statement]()
    for variable in [each for each in loop.assigns if has_form(each.type, "growing")]:
        match _assignments(loop.body.statements, variable):
            case [
                tree.Assign(
                    _, _, tree.Intrinsic(operands=[tree.Local(variable=old), _], name="append") as added
                ) as only
            ]:
                if old is not variable or only not in loop.body.statements:
                    continue
            case _:
                continue
        added.name = "append_reserved"
        place = tree.Local(variable.type, node, variable)
        start = scope.evaluated(tree.Intrinsic(variable.type, node, [place, loop.header], "reserve"), before)
        storage, count = (tree.Member(type, node, start, k) for k, type in enumerate(parts(variable.type)))
        for statements, more in (loop.body.statements, tree.Local(I64, node, loop.index)), (after, loop.header):
            value = tree.MakeStruct(variable.type, node, [storage, tree.Primitive(I64, node, [count, more], "add")])
            statements.insert(0, tree.Assign(node, place, value))
        loop.assigns.remove(variable)
    return [*before, loop, *after]


def _assignments(root: object, variable: tree.Variable) -> list[tree.Statement]:
    found, pending = [], [root]
    while pending:
        part = pending.pop()
        if isinstance(part, tree.Assign) and isinstance(part.target, tree.Local) and part.target.variable is variable:
            found.append(part)
        if isinstance(part, tree.Expr | tree.Statement | tree.Suite):
            pending += vars(part).values()
        elif isinstance(part, list):
            pending += part
    return list(found)
