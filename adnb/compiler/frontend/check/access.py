"""Subscripts, and whether a place such as `a[i]` or `p.x` may be written."""

from __future__ import annotations

import ast

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    attributes,
    calls,
    comprehensions,
    containers,
    conversions,
    elementwise,
    expressions,
    flow,
    iteration,
    lists,
    statics,
    views,
)
from adnb.compiler.frontend.check.context import each, spell
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import (
    array_of,
    has_form,
    innermost,
    is_list,
    is_number,
    is_sequence,
    kind,
    lengths,
    owned_leaves,
    rank,
)
from adnb.language.types import BOOL, I64, NONE, RECORD, Array, Scalar, Struct, Tuple, Type, is_complex, static

_ELLIPSIS = static(...)


def subscript(scope: Scope, node: ast.Subscript) -> tree.Expr:
    return indexed(scope, node, *base_and_index(scope, node))


def base_and_index(scope: Scope, node: ast.Subscript) -> tuple[tree.Expr, tree.Expr]:
    several = isinstance(node.slice, ast.Tuple) and not any(isinstance(x, ast.Starred) for x in node.slice.elts)
    written = node.slice.elts if isinstance(node.slice, ast.Tuple) and several else [node.slice]
    base, *indices = each(
        lambda x: expressions.expression(scope, x) if x is node.value else expressions.toward_int(scope, x),
        [node.value, *written],
    )
    return base, conversions.tuple_of(scope, node.slice, indices) if several else indices[0]


def indices_of(scope: Scope, index: tree.Expr, before: list[tree.Statement]) -> list[tree.Expr]:
    """The index for each axis. Each is evaluated once, in order."""
    if not has_form(index.type, "tuple", "named"):
        return [index]
    if isinstance(index, tree.MakeStruct):
        return [statics.loaded(scope, operand) for operand in index.operands]
    return containers.items(scope, index, before)


def is_advanced(base: tree.Expr, index: tree.Expr) -> bool:
    """Whether an array is indexed by arrays or masks, which gives a copy."""
    types = index.type.items if isinstance(index.type, Tuple) and index.type.form == "tuple" else [index.type]
    return isinstance(base.type, Array) and any(isinstance(type, Array) or is_sequence(type) for type in types)


def indexed(scope: Scope, node: ast.AST, base: tree.Expr, index: tree.Expr, stores: bool = False) -> tree.Expr:
    """`base[index]`. If that is what an assignment `stores` to, it is never a copy."""
    type, before = base.type, list[tree.Statement]()
    is_one = not (has_form(index.type, "tuple") or isinstance(index.type, Array))
    if has_form(type, "dict") or (isinstance(type, Tuple) and is_sequence(type) and is_one):
        return containers.item(scope, node, base, index)
    known = [statics.python(base), statics.python(index)]
    if isinstance(known[0], str) and isinstance(known[1], int) and -len(known[0]) <= known[1] < len(known[0]):
        return statics.from_python(scope, node, known[0][known[1]])
    if isinstance(known[0], str) and has_form(index.type, "slice"):
        bounds = containers.items(scope, index, before)
        return calls.library(scope, node, "core.text_slice", base, *bounds)
    if isinstance(known[1], str) and isinstance(innermost(type), Struct) and not is_complex(innermost(type)):
        return attributes.member(scope, node, base, known[1])
    if is_number(type) and index.type == BOOL:
        return calls.library(scope, node, "core.number_if", base, index)
    indices = [index] if isinstance(type, Tuple) and not is_sequence(type) else indices_of(scope, index, before)
    if special := calls.special(scope, node, "__getitem__", base, *indices):
        return statics.after(before, calls.with_value(scope, special))
    if (
        is_sequence(type)
        and len(indices) > 1
        and all(kind(each.type) for each in indices)
        and not isinstance(type, Array)
    ):
        for position in indices:
            base = indexed(scope, node, base, position, stores)
        return statics.after(before, base)
    if is_sequence(type) and (isinstance(type, Tuple) or is_advanced(base, index)) and not stores:
        base = lists.as_array(scope, base)
    if is_advanced(base, index):
        return statics.after(
            before, calls.library(scope, node, "core.take_at", base, conversions.tuple_of(scope, node, indices))
        )
    if is_number(type) and all(each.type in (NONE, _ELLIPSIS) for each in indices):
        return _in_new_axes(node, base, sum(each.type == NONE for each in indices))
    if not isinstance(base.type, Array):
        expressions.refuse_opaque(scope, base)
        fix = f"take a member, such as `.{type.members[0][0]}`" if isinstance(type, Struct) else ""
        verb = "sliced" if any(has_form(each.type, "slice") for each in indices) else "indexed"
        raise scope.mistake(node, f"`{spell(base.node)}` is `{scope.show(type)}`, which cannot be {verb}", fix)
    result = _basic(scope, node, base, indices, before)
    if is_list(type) and has_form(index.type, "slice") and not stores:
        # A slice of a list is a new list, with the same rows.
        if isinstance(base.type.element, Array):
            result = comprehensions.collected(scope, node, iteration.elements(scope, result))
        else:
            scope.sharing.store(result)
            result = tree.Intrinsic(result.type, node, [result], "copy")
    if before and stores:
        return _with_first(result, before)
    return containers.settled(statics.after(before, result))


def _with_first(place: tree.Expr, before: list[tree.Statement]) -> tree.Expr:
    """The place, with `before` run when the array that it lies in is evaluated."""
    if isinstance(place, tree.Index):
        place.base = _with_first(place.base, before)
    elif isinstance(place, tree.View):
        place.operands[0] = _with_first(place.operands[0], before)
    else:
        return tree.Compound(place.type, place.node, before, place)
    return place


def _in_new_axes(node: ast.AST, number: tree.Expr, count: int) -> tree.Expr:
    for _ in range(count):
        number = tree.Pack(Array(number.type, 1), node, [number])
    return number


def _basic(
    scope: Scope, node: ast.AST, array: tree.Expr, indices: list[tree.Expr], before: list[tree.Statement]
) -> tree.Expr:
    name, whole = spell(array.node), rank(array.type)
    count = sum(index.type not in (NONE, _ELLIPSIS) for index in indices)
    if count > whole:
        message = f"`{name}` is `{scope.show(array.type)}`, which takes {_indices(whole)}, but here it has {count}"
        raise scope.mistake(node, message)
    if sum(index.type == _ELLIPSIS for index in indices) > 1:
        raise scope.mistake(node, "a subscript can have only one `...`")
    # New axes are inserted after the loop, so that `axis` only has to count the array's own axes that are kept.
    axis, used, order = 0, 0, list[int | None]()
    for index in indices:
        if index.type == NONE:
            order.append(None)
        elif index.type == _ELLIPSIS or has_form(index.type, "slice"):
            if index.type != _ELLIPSIS:
                array = views.sliced(scope, node, array, axis, index, before)
            kept = whole - count if index.type == _ELLIPSIS else 1
            order += range(axis, axis + kept)
            axis, used = axis + kept, used + kept
        else:
            where = f"axis {used} of `{name}`" if len(indices) > 1 else f"`{name}`"
            array, used = _element(scope, node, array, axis, index, escaped(where)), used + 1
    if None in order and not isinstance(array.type, Array):
        return _in_new_axes(node, array, len(order))
    return views.rearranged(scope, node, array, [*order, *range(axis, rank(array.type))]) if None in order else array


def as_type(array: tree.Expr, type: Type) -> tree.Expr:
    """The same memory, as a list or as an array."""
    return array if array.type == type else tree.Intrinsic(type, array.node, [array], "conform")


def length(scope: Scope, node: ast.AST, array: tree.Expr, type: Scalar) -> tree.Expr:
    assert isinstance(array.type, Array)
    if array.type.length is not None and statics.is_pure(array):
        return tree.Literal(type, node, array.type.length)
    return tree.Intrinsic(type, node, [array], "shape")


def writable(scope: Scope, place: tree.Expr, plain: bool = True, elements: bool = False) -> None:
    """Refuses a place that cannot be written, and records the write. A write is `plain` unless it is atomic.

    With `elements`, what is written is the contents of the array `place`.
    """
    root, indexed, borrowed = place, elements, False
    while isinstance(root := conversions.viewed(root), tree.Index | tree.Member | tree.Compound):
        if isinstance(root, tree.Compound):
            root = root.value
            continue
        if isinstance(root, tree.Member):
            borrowed = borrowed or (indexed and isinstance(root.type, Array) and root.type.length is None)
            if isinstance(root.base.type, Tuple) and not indexed:
                raise scope.mistake(place.node, "the items of a tuple cannot be changed", "build a new tuple")
        indexed = indexed or isinstance(root, tree.Index)
        root = root.base
    if getattr(innermost(root.type), "name", "") == RECORD and not scope.context.is_library:
        raise scope.mistake(place.node, "a structured array can only be read here", "copy the field that is to change")
    binding = scope.binding_of(root)
    flow.keep_unconverted(scope, root)
    if not (binding or indexed):
        message = f"`{spell(place.node)}` is not a variable, a member or an element, so it cannot be written"
        raise scope.mistake(place.node, message, "store it in a local first")
    if binding and isinstance(root, tree.Local):
        name, type, holding = root.variable.name, scope.show(root.type), scope.locals.get(binding.name)
        if is_complex(root.type) and root is not place:
            raise scope.mistake(place.node, "the parts of a complex number cannot be changed", "build a new one")
        if isinstance(root.type, Struct) and not borrowed and (root is not place or not plain):
            if binding.mode == "plain" and holding and holding.is_argument:
                fix = f"declare it `In[{type}]` for a private copy, or `Out[{type}]` to change the caller's"
                raise scope.mistake(place.node, f"the struct parameter `{name}` can only be read", fix)
            if holding and holding.element_of:
                fix = f"loop over the indices, and write to `{spell(holding.element_of)}[i]`"
                raise scope.mistake(place.node, f"`{name}` is a copy of an element, so this would be lost", fix)
        if root.variable.shared and plain and not indexed:
            if scope.thread:
                message = f"every thread of this `@simd` function would write `{spell(place.node)}`"
                raise scope.mistake(place.node, message, f"add to it with `atomic_add({spell(place.node)}, ...)`")
            scope.sharing.overwritten.setdefault(root.variable, scope.context.site(place.node))
        if not indexed:
            scope.changes(root.variable)
        elif scope.loops:
            scope.loops[-1].changed.add((binding.name, (-1,)))
        if not (indexed or root.variable.shared or any(owned_leaves(place.type, True))):
            return
    scope.sharing.write(place, scope.context.site(place.node))


def escaped(text: str) -> str:
    """Doubles the braces in `text`, so that `str.format` leaves it as it is."""
    return text.replace("{", "{{").replace("}", "}}")


def _indices(count: int) -> str:
    return "1 index" if count == 1 else f"{count} indices"


def _element(scope: Scope, node: ast.AST, array: tree.Expr, axis: int, position: tree.Expr, where: str) -> tree.Expr:
    assert isinstance(array.type, Array)
    if position.type == BOOL:
        raise scope.mistake(position.node, "an index is an int, but this is `bool`", "convert it with `int(...)`")
    (index,) = conversions.exactly(scope, [expressions.whole_number(scope, position, "an index")], I64)
    from_end = isinstance(index, tree.Literal) and index.value < 0
    from_end = from_end and not (scope.classic and isinstance(position.node, ast.BinOp))
    shown, length = (index.value, "{0}") if from_end and isinstance(index, tree.Literal) else ("{0}", "{1}")
    failure = f"index {shown} is out of range for {where}, which has length {length}"
    if axis == 0:
        return tree.Index(array.type.element, node, array, index, failure, from_end, not scope.classic)
    shape = lengths(elementwise.rectangular(scope, array).type)
    type = array_of(innermost(array.type), shape[:axis] + shape[axis + 1 :])
    return tree.Pick(type, node, [array, index], axis, failure, from_end, not scope.classic)
