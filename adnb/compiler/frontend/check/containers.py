"""Reading tuples, dicts, objects and lists of a fixed length. All are a `Tuple`, whose items are SSA values."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Any

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import access, calls, cells, classes, conversions, expressions, lists, statics
from adnb.compiler.frontend.check.context import counted, each, listed, spell, suggestion
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import has_form, is_sequence, kind, rank
from adnb.language.types import RECORD, Array, Form, Static, Struct, Tuple, Type, parts

MOST_ITEMS = 4096


def made(
    scope: Scope, node: ast.AST, values: list[tree.Expr], form: Form, keys: tuple[Any, ...] = (), name: str = ""
) -> tree.MakeStruct:
    operands = [conversions.owned(statics.stored(scope, value)) for value in values]
    return tree.MakeStruct(Tuple(tuple(operand.type for operand in operands), form, keys, name), node, operands)


def settled(value: tree.Expr) -> tree.Expr:
    """A growing list is read as a plain one, and a cell as what it holds."""
    if has_form(value.type, "cell"):
        return cells.contents(value)
    return tree.Contents(parts(value.type)[0], value.node, [value]) if has_form(value.type, "growing") else value


def unsettled(value: tree.Expr) -> tree.Expr:
    return value.operands[0] if isinstance(value, tree.Contents) else value


def has_path(type: Type, path: tuple[int, ...]) -> bool:
    if not path:
        return True
    is_open = isinstance(type, Tuple) and type.form != "growing" and path[0] < len(type.items)
    return is_open and has_path(parts(type)[path[0]], path[1:])


def part(scope: Scope, node: ast.AST, whole: tree.Expr, position: int) -> tree.Expr:
    type = parts(whole.type)[position]
    if isinstance(whole, tree.MakeStruct) and all(map(statics.is_pure, whole.operands)):
        found = whole.operands[position]
        if whole.is_shared and isinstance(found, tree.MakeStruct):
            found = replace(found, is_shared=True)
        return settled(statics.of(scope, node, type) if isinstance(type, Static) else found)
    if isinstance(type, Static):
        return statics.instead(whole, statics.of(scope, node, type))
    return settled(tree.Member(type, node, whole, position))


def items(scope: Scope, value: tree.Expr, before: list[tree.Statement], count: int | None = None) -> list[tree.Expr]:
    """The items of a tuple, or of an array of fixed length, to be read after `before`. `count` is what is expected."""
    type, node = value.type, value.node
    if isinstance(value, tree.MakeStruct | tree.Pack) and not getattr(value, "is_shared", False):
        return [settled(statics.loaded(scope, _reusable(scope, operand, before))) for operand in value.operands]
    if isinstance(type, Array) and type.length is None and count is not None:
        value = conversions.convert(scope, value, type := replace(type, length=count), "")
    if isinstance(type, Array):
        if type.length is None or type.length > MOST_ITEMS:
            message = f"the length of `{spell(node)}` has to be known at compile time here"
            raise scope.mistake(node, message, "take its items by name, as in `a, b, c = ...`, or use a loop")
        value, positions = _reusable(scope, value, before), range(type.length)
        return [tree.Index(type.element, node, value, conversions.index(node, k), None) for k in positions]
    if isinstance(type, Static) and type.kind == "str":
        return [statics.from_python(scope, node, letter) for letter in type.value]
    if not isinstance(type, Tuple):
        raise scope.mistake(node, f"this is one `{scope.show(type)}`, which cannot be taken apart")
    value = _reusable(scope, value, before)
    return [part(scope, node, value, k) for k in range(len(type.items))]


def iterable(scope: Scope, value: tree.Expr) -> tree.Expr:
    """The items of an object that has any. Any other value is left as it is."""
    if not has_form(value.type, "object"):
        return value
    if found := calls.special(scope, value.node, "__iter__", value):
        return iterable(scope, found) if found.type != value.type else value
    is_sequence = classes.method(scope, value, "__getitem__") and classes.method(scope, value, "__len__")
    return calls.library(scope, value.node, "core.items_by_position", value) if is_sequence else value


def iterated(scope: Scope, value: tree.Expr, before: list[tree.Statement], count: int | None = None) -> list[tree.Expr]:
    """As `items`, but as Python's `*value` has them."""
    value = iterable(scope, value)
    if isinstance(value.type, Struct) and value.type.name == RECORD:
        value = _reusable(scope, value, before)
        return [part(scope, value.node, value, k) for k in range(len(parts(value.type)))]
    if isinstance(value.type, Tuple) and value.type.form == "dict":
        return [statics.from_python(scope, value.node, key) for key in value.type.keys]
    if isinstance(value.type, Tuple) and not is_sequence(value.type):
        raise scope.mistake(value.node, f"this is one `{scope.show(value.type)}`, which cannot be taken apart")
    return items(scope, value, before, count)


def _reusable(scope: Scope, value: tree.Expr, before: list[tree.Statement]) -> tree.Expr:
    return value if _is_atom(value) else scope.evaluated(value, before)


def _is_atom(value: tree.Expr) -> bool:
    """Whether evaluating it again gives the same value, at no cost."""
    match value:
        case tree.Member(base=base) | tree.Contents(operands=[base]) | tree.Intrinsic(operands=[base], name="shape"):
            return _is_atom(base)
        case tree.MakeStruct(operands=operands):
            return all(map(_is_atom, operands))
    return isinstance(value, tree.Literal | tree.Known | tree.Local)


def spread(scope: Scope, nodes: list[ast.expr], before: list[tree.Statement]) -> list[tree.Expr]:
    """The values of a display, in which some may be starred."""
    values = each(lambda x: expressions.expression(scope, x.value if isinstance(x, ast.Starred) else x), nodes)
    if not any(isinstance(node, ast.Starred) for node in nodes):
        return values
    found: list[tree.Expr] = []
    for node, value in zip(nodes, values, strict=True):
        found += iterated(scope, value, before) if isinstance(node, ast.Starred) else [_reusable(scope, value, before)]
    return found


def tuple_display(scope: Scope, node: ast.Tuple) -> tree.Expr:
    before: list[tree.Statement] = []
    return statics.after(before, made(scope, node, spread(scope, node.elts, before), "tuple"))


def dict_display(scope: Scope, node: ast.Dict) -> tree.Expr:
    before: list[tree.Statement] = []
    entries: dict[Any, tree.Expr] = {}
    pairs = [
        (key and expressions.expression(scope, key), expressions.expression(scope, source))
        for key, source in zip(node.keys, node.values, strict=True)
    ]
    if all(node.keys) and any(key and is_varying_key(key) for key, _ in pairs):
        listed_pairs = [conversions.tuple_of(scope, node, [key, value]) for key, value in pairs if key]
        return calls.library(scope, node, "core.dict_of_pairs", conversions.tuple_of(scope, node, listed_pairs))
    for key, value in pairs:
        name = key and key_of(scope, key)
        entries |= {name: _reusable(scope, value, before)} if key else entries_of(scope, value, before)
    return statics.after(before, cells.boxed(scope, made(scope, node, list(entries.values()), "dict", tuple(entries))))


def entries_of(scope: Scope, value: tree.Expr, before: list[tree.Statement]) -> dict[Any, tree.Expr]:
    """What `**value` gives."""
    if has_form(value.type, "object") and classes.method(scope, value, "keys"):
        value = calls.library(scope, value.node, "core.entries_of", value)
    if not (isinstance(value.type, Tuple) and value.type.form == "dict"):
        raise scope.mistake(value.node, f"`**` needs a dict, but this is `{scope.show(value.type)}`")
    return dict(zip(value.type.keys, items(scope, value, before), strict=True))


def is_varying_key(key: tree.Expr) -> bool:
    """Whether it is a number, or a tuple of them, that is not known at compile time."""
    types = key.type.items if isinstance(key.type, Tuple) and key.type.form == "tuple" else [key.type]
    are_numbers = all(kind(type) or (isinstance(type, Static) and type.is_number) for type in types)
    return are_numbers and statics.python(key) is statics.VARIES


def key_of(scope: Scope, value: tree.Expr) -> Any:
    key = statics.python(value)
    if key is statics.VARIES or isinstance(key, list | complex):
        message = "the key of a dict is a number, a tuple of numbers, or text that is known at compile time"
        raise scope.mistake(value.node, message)
    return key


def item(scope: Scope, node: ast.AST, base: tree.Expr, index: tree.Expr) -> tree.Expr:
    """`base[index]`."""
    type, name = base.type, spell(base.node)
    assert isinstance(type, Tuple)
    if type.form == "dict":
        if is_varying_key(index):
            return calls.library(scope, node, "core.value_at_key", base, index)
        if (key := key_of(scope, index)) not in type.keys:
            keys = [str(each) for each in type.keys]
            fix = suggestion(str(key), keys, f"it has {listed(keys[:12])}" if keys else "")
            raise scope.mistake(index.node, f"`{name}` has no key {key!r}", fix)
        return part(scope, node, base, type.keys.index(key))
    if has_form(index.type, "slice"):
        return _sliced(scope, node, base, index)
    if not kind(index.type) or not isinstance(index, tree.Literal):
        return lists.indexed(scope, node, base, index)
    return part(scope, node, base, position_of(scope, base, index))


def position_of(scope: Scope, base: tree.Expr, index: tree.Literal) -> int:
    count = len(parts(base.type))
    expressions.whole_number(scope, index, "an index")
    if not -count <= index.value < count:
        message = f"`{spell(base.node)}` has {counted(count, 'item')}, so it has no item {index.value}"
        ragged = isinstance(base, tree.Intrinsic) and count < rank(base.operands[0].type)
        raise scope.mistake(index.node, message, "its rows may differ in length: use `len(a[i])`" * ragged)
    return int(index.value) % count


def _sliced(scope: Scope, node: ast.AST, base: tree.Expr, index: tree.Expr) -> tree.Expr:
    before: list[tree.Statement] = []
    values = items(scope, base, before)
    bounds = [statics.python(bound) for bound in items(scope, index, before)]
    if not all(bound is None or isinstance(bound, int) for bound in bounds) or bounds[2] == 0:
        return statics.after(before, access.indexed(scope, node, lists.in_memory(scope, node, values), index))
    form: Form = "list" if has_form(base.type, "list") else "tuple"
    return statics.after(before, made(scope, node, values[slice(*bounds)], form))
