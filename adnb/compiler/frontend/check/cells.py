"""Boxing: an attribute, an entry of a dict or a `nonlocal` that changes under several names lives in a cell of memory.

Every copy of the container refers to the same cell, so every name sees a store. Nothing is boxed at first, since SSA
values are faster. The refusal of a change says which cells would allow it, and the function is then checked again with
those. Its callees inherit them in their recipes, so a container is boxed wherever it is made.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import access, containers, conversions, joins, lists, ownership, statics
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, innermost, kind, leaf_types
from adnb.language.errors import Refusal
from adnb.language.recipes import Cell
from adnb.language.types import Array, Tuple, Type, parts


def owner_of(type: Tuple) -> Any:
    """What the containers that are boxed alike have in common: their class, or the keys of a dict."""
    return type.name or type.keys


def wanting(refusal: Refusal, wanted: Iterable[Cell]) -> Refusal:
    return Refusal([replace(finding, cells=tuple(wanted)) for finding in refusal.findings])


def adopt(scope: Scope, refusals: Iterable[Refusal]) -> bool:
    """Takes on the cells that these refusals ask for. Returns whether any is new, or wider than before."""
    before = dict(scope.cells)
    for owner, key, type in (cell for each in refusals for finding in each.findings for cell in finding.cells):
        if wider := _holding(scope, type, scope.cells.get((owner, key))):
            scope.cells[owner, key] = wider
    return scope.cells != before


def _holding(scope: Scope, type: Type, other: Type | None) -> Type | None:
    """The type of the contents of a cell for values of both types, unless one of them would behave otherwise in it."""
    given = [joins.list_of(scope, [each], 1) for each in (type, other or type)]
    storage = joins.list_of(scope, [type, other or type], 1)
    return storage.element if storage and all(x and _keeps(x.element, storage.element) for x in given) else None


def _keeps(type: Type, wider: Type) -> bool:
    """A number may become a float. An array may not be converted, since that would copy it."""
    if isinstance(type, Array) and isinstance(wider, Array):
        return type.is_list == wider.is_list and (type.is_list or innermost(type) == innermost(wider))
    if isinstance(type, Tuple) and isinstance(wider, Tuple):
        return all(map(_keeps, type.items, wider.items))
    return type == wider or (kind(type) in ("int", "float") and kind(wider) in ("int", "float"))


def new(scope: Scope, owner: Any, key: Any, value: tree.Expr) -> tree.Expr | None:
    """A cell that holds `value`, unless its type is one that memory cannot hold."""
    type = _holding(scope, value.type, scope.cells.get((owner, key))) or _holding(scope, value.type, None)
    if type is None:
        return None
    ownership.taken(scope, value)
    storage = lists.packed(scope, value.node, [value], Array(type, 1, ragged=isinstance(type, Array)))
    return tree.MakeStruct(Tuple((storage.type,), "cell"), value.node, [storage])


def boxed(scope: Scope, value: tree.Expr) -> tree.Expr:
    """A new object or dict, with the cells that are wanted for its kind."""
    type = value.type
    assert isinstance(type, Tuple)
    if type.form == "named" or not any((owner_of(type), key) in scope.cells for key in type.keys):
        return value
    before: list[tree.Statement] = []
    items = [
        new(scope, owner_of(type), key, item) or item if (owner_of(type), key) in scope.cells else item
        for key, item in zip(type.keys, containers.items(scope, value, before), strict=True)
    ]
    return statics.after(before, containers.made(scope, value.node, items, type.form, type.keys, type.name))


def contents(cell: tree.Expr) -> tree.Expr:
    storage = tree.Member(parts(cell.type)[0], cell.node, cell, 0)
    return tree.Index(parts(storage.type)[0], cell.node, storage, conversions.index(cell.node, 0), None)


def behind(value: tree.Expr) -> tree.Expr | None:
    """The cell that a value has been read from."""
    match value:
        case tree.Index(base=tree.Member(base=cell)) if has_form(cell.type, "cell"):
            return cell
    return None


def store(scope: Scope, node: ast.AST, owner: Any, key: Any, cell: tree.Expr, value: tree.Expr) -> list[tree.Statement]:
    place = contents(cell)
    if not leaf_types(statics.varying(scope, value.type)) or _holding(scope, value.type, place.type) != place.type:
        message = f"`{key}` has several names, so it has to stay `{scope.show(place.type)}`"
        raise wanting(scope.mistake(node, message, "give it one type from the start"), [(owner, key, value.type)])
    ownership.taken(scope, value)
    scope.sharing.escape(value)
    access.writable(scope, place)
    return [tree.Assign(node, place, lists.fitted(scope, conversions.widen(scope, value, place.type)))]
