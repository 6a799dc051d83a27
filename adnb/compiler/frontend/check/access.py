"""Indexing and member access, as in `a[i]` and `p.x`, and whether such a place may be written."""

from __future__ import annotations

import ast
from contextlib import suppress
from functools import reduce

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import calls, conversions, elementwise, expressions, library, operators, views
from adnb.compiler.frontend.check.context import counted, each, listed, spell, suggestion
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import array_of, axes, innermost, kind, lengths, owned_leaves, rank
from adnb.language.errors import Refusal
from adnb.language.types import BOOL, I64, Array, Scalar, Struct, Tuple


def subscript(scope: Scope, node: ast.Subscript) -> tree.Expr:
    indices = node.slice.elts if isinstance(node.slice, ast.Tuple) and node.slice.elts else [node.slice]
    plain = [x for x in indices if not (isinstance(x, ast.Slice) or _is_ellipsis(x) or views.is_new_axis(scope, x))]
    base, *positions = each(
        lambda x: expressions.toward(scope, x, None if x is node.value else scope.int), [node.value, *plain]
    )
    if len(plain) == len(indices):
        if isinstance(base.type, Tuple) and len(positions) == 1:
            return _item(scope, node, base, positions[0])
        if callee := calls.method(scope, base, "__getitem__"):
            return calls.with_value(scope, calls.invoke(scope, node, callee, [base, *positions], []))
    if not isinstance(base.type, Array):
        fix = f"take a member, such as `.{base.type.members[0][0]}`" if isinstance(base.type, Struct) else ""
        fix = "take its items one by one" if isinstance(base.type, Tuple) else fix
        verb = "indexed" if len(plain) == len(indices) else "sliced"
        raise scope.mistake(node, f"`{spell(node.value)}` is `{scope.show(base.type)}`, which cannot be {verb}", fix)
    return _indexed(scope, node, base, indices, dict(zip(plain, positions, strict=True)))


def _indexed(
    scope: Scope, node: ast.Subscript, array: tree.Expr, indices: list[ast.expr], positions: dict[ast.expr, tree.Expr]
) -> tree.Expr:
    name, whole = spell(node.value), rank(array.type)
    count = len(positions) + sum(isinstance(index, ast.Slice) for index in indices)
    if count > whole:
        message = f"`{name}` is `{scope.show(array.type)}`, which takes {_indices(whole)}, but here it has {count}"
        raise scope.mistake(node, message)
    if sum(map(_is_ellipsis, indices)) > 1:
        raise scope.mistake(node, "a subscript can have only one `...`")
    if count == whole == len(positions) and any(views.is_new_axis(scope, index) for index in indices):
        raise scope.mistake(
            node, "a new axis needs an array, but this picks one element", "slice it, as in `a[i:i + 1]`"
        )
    # New axes are inserted after the loop, so that `axis` only has to count the array's own axes that are kept.
    axis, used, order = 0, 0, list[int | None]()
    for index in indices:
        if index in positions:
            where = f"axis {used} of `{name}`" if len(indices) > 1 else f"`{name}`"
            array, used = _element(scope, node, array, axis, positions[index], escaped(where)), used + 1
        elif views.is_new_axis(scope, index):
            order.append(None)
        else:
            if isinstance(index, ast.Slice):
                array = views.sliced(scope, node, array, axis, index)
            kept = 1 if isinstance(index, ast.Slice) else whole - count
            order += range(axis, axis + kept)
            axis, used = axis + kept, used + kept
    return views.rearranged(scope, node, array, [*order, *range(axis, rank(array.type))]) if None in order else array


def _is_ellipsis(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is ...


def attribute(scope: Scope, node: ast.Attribute) -> tree.Expr:
    if path := library.path(scope.context, node, scope.bindings):
        return expressions.qualified(scope, node, path)
    return member(scope, node, expressions.expression(scope, node.value))


def member(scope: Scope, node: ast.Attribute, base: tree.Expr) -> tree.Expr:
    match base.type, node.attr:
        case Struct(_, members), name if name in dict(members):
            position = [member for member, _ in members].index(name)
            return tree.Member(members[position][1], node, base, position)
        case Array(), "shape":
            return tree.Intrinsic(Tuple((scope.int,) * len(axes(base.type))), node, [base], "shape")
        case Array(), "T":
            return views.transposed(scope, node, base)
        case Array(), "ndim":
            return conversions.literal(scope, node, rank(base.type))
        case Array(), "size" if len(axes(base.type)) == rank(base.type):
            shape = tree.Intrinsic(Tuple((scope.int,) * rank(base.type)), node, [base], "shape")
            return reduce(lambda x, y: operators.binary(scope, node, ast.Mult(), x, y), conversions.items(scope, shape))
    raise no_member(scope, node, base)


def length(scope: Scope, node: ast.AST, array: tree.Expr, type: Scalar) -> tree.Expr:
    assert isinstance(array.type, Array)
    if array.type.length is not None and (isinstance(array, tree.Local) or scope.constant):
        return tree.Literal(type, node, array.type.length)
    return tree.Intrinsic(type, node, [array], "shape")


def no_member(scope: Scope, node: ast.Attribute, base: tree.Expr) -> Refusal:
    name, shown = node.attr, scope.show(base.type)
    if calls.method(scope, base, name) or (isinstance(base.type, Array) and name in library.METHODS):
        return scope.mistake(node, f"`{name}` is a method of `{shown}`", f"call it, as in `{spell(node)}(...)`")
    if isinstance(base.type, Struct):
        members = [member for member, _ in base.type.members]
        fix = suggestion(name, [*members, *scope.program.methods(base.type.name)], f"it has {listed(members[:12])}")
        return scope.mistake(node, f"`{shown}` has no member `{name}`", fix)
    if isinstance(base.type, Array):
        if lacking := library.lacking(name):
            return scope.mistake(node, f"cannot use `.{name}` here: {lacking[0]}", lacking[1])
        fix = "for its length, write `len(...)`" if name in ("len", "length") else "index it first"
        if not (isinstance(base.type.element, Struct) or name in ("len", "length")):
            fix = suggestion(name, ["shape", "size", "ndim", *library.METHODS], "write the loop over the elements")
        return scope.mistake(node, f"`{shown}` has no member `{name}`", fix)
    fix = "only a `Diff[float]` has `.val` and `.dval`" if name in ("val", "dval") else ""
    return scope.mistake(node, f"`{spell(node.value)}` is `{shown}`, which has no member `{name}`", fix)


def writable(scope: Scope, place: tree.Expr, plain: bool = True, elements: bool = False) -> None:
    """Refuses a place that cannot be written, and records the write. A write is `plain` unless it is atomic.

    With `elements`, what is written is the contents of the array `place`.
    """
    root, indexed, borrowed = place, elements, False
    while isinstance(root := conversions.viewed(root), tree.Index | tree.Member):
        if isinstance(root, tree.Member):
            borrowed = borrowed or (indexed and isinstance(root.type, Array) and root.type.length is None)
            if isinstance(root.base.type, Tuple) and not indexed:
                raise scope.mistake(place.node, "the items of a tuple cannot be changed", "build a new tuple")
        indexed = indexed or isinstance(root, tree.Index)
        root = root.base
    binding = scope.binding_of(root)
    if not (binding or indexed):
        message = f"`{spell(place.node)}` is not a variable, a member or an element, so it cannot be written"
        raise scope.mistake(place.node, message, "store it in a local first")
    if binding and binding.variable:
        name, type = binding.name, scope.show(root.type)
        if isinstance(root.type, Struct) and not borrowed and (root is not place or not plain):
            if binding.mode == "plain":
                fix = f"declare it `In[{type}]` for a private copy, or `Out[{type}]` to change the caller's"
                raise scope.mistake(place.node, f"the struct parameter `{name}` can only be read", fix)
            if binding.element_of:
                fix = f"loop over the indices, and write to `{spell(binding.element_of)}[i]`"
                raise scope.mistake(place.node, f"`{name}` is a copy of an element, so this would be lost", fix)
        if binding.variable.shared and plain and not indexed:
            if scope.thread:
                message = f"every thread of this `@simd` function would write `{spell(place.node)}`"
                raise scope.mistake(place.node, message, f"add to it with `atomic_add({spell(place.node)}, ...)`")
            scope.sharing.overwritten.setdefault(binding.variable, scope.context.site(place.node))
        if not indexed:
            scope.changes(binding.variable)
        if not (indexed or binding.variable.shared or any(owned_leaves(place.type, True))):
            return
    scope.sharing.write(place, scope.context.site(place.node))


def escaped(text: str) -> str:
    """Doubles the braces in `text`, so that `str.format` leaves it as it is."""
    return text.replace("{", "{{").replace("}", "}}")


def _indices(count: int) -> str:
    return "1 index" if count == 1 else f"{count} indices"


def _element(
    scope: Scope, node: ast.Subscript, array: tree.Expr, axis: int, position: tree.Expr, where: str
) -> tree.Expr:
    assert isinstance(array.type, Array)
    if isinstance(position.type, Array):
        fix = "write `where(mask, x, y)`" if innermost(position.type) == BOOL else "write the loop over the indices"
        raise scope.mistake(position.node, "indexing by an array is not supported", fix)
    if position.type == BOOL:
        raise scope.mistake(position.node, "an index is an int, but this is `bool`", "convert it with `int(...)`")
    (index,) = conversions.exactly(scope, [expressions.whole_number(scope, position, "an index")], I64)
    from_end = isinstance(index, tree.Literal) and index.value < 0 and not isinstance(position.node, ast.BinOp)
    if scope.constant and isinstance(array, tree.Pack) and isinstance(index, tree.Literal) and axis == 0:
        with suppress(IndexError):
            return array.operands[int(index.value)]
    shown, length = (index.value, "{0}") if from_end and isinstance(index, tree.Literal) else ("{0}", "{1}")
    failure = f"index {shown} is out of range for {where}, which has length {length}"
    if axis == 0:
        return tree.Index(array.type.element, node, array, index, failure, from_end, not scope.classic)
    shape = lengths(elementwise.rectangular(scope, array).type)
    type = array_of(innermost(array.type), shape[:axis] + shape[axis + 1 :])
    return tree.Pick(type, node, [array, index], axis, failure, from_end, not scope.classic)


def _item(scope: Scope, node: ast.Subscript, base: tree.Expr, position: tree.Expr) -> tree.Expr:
    assert isinstance(base.type, Tuple)
    count = len(base.type.items)
    if not (isinstance(position, tree.Literal) and kind(position.type) == "int"):
        raise scope.mistake(position.node, "the index of a tuple must be a constant int", "use a list: `[x, y]`")
    if not -count <= position.value < count:
        message = f"`{spell(node.value)}` has {counted(count, 'item')}, so it has no item {position.value}"
        ragged = isinstance(base, tree.Intrinsic) and count < rank(base.operands[0].type)
        raise scope.mistake(position.node, message, "its rows may differ in length: use `len(a[i])`" * ragged)
    k = int(position.value) % count
    return tree.Member(base.type.items[k], node, base, k)
