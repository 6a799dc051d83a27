"""Type promotion of numbers, and implicit conversion: to an annotated type, or to the type of a join."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import access, calls, cells, constants, containers, elementwise, joins, lists, statics
from adnb.compiler.frontend.check.context import spell
from adnb.compiler.frontend.check.given import Given
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import (
    element_of,
    has_form,
    innermost,
    is_list,
    is_number,
    is_ragged,
    is_sequence,
    kind,
    leaf_types,
    outline,
    owned_leaves,
    rank,
    with_innermost,
)
from adnb.compiler.ir.primitives import normalised
from adnb.language.errors import Finding, Refusal
from adnb.language.types import BOOL, I64, Array, Scalar, Static, Struct, Tuple, Type, is_complex, make_ragged, parts

_KINDS = {"bool": 0, "int": 1, "float": 2}


def literal(scope: Scope, node: ast.AST, value: bool | int | float) -> tree.Literal:
    if isinstance(value, bool):
        return tree.Literal(BOOL, node, value, weak=True)
    if isinstance(value, float):
        return tree.Literal(scope.float, node, value, weak=True)
    if value.bit_length() > 1000:
        raise _too_large(scope, node)
    return tree.Literal(scope.int if _fits(value, scope.int) else I64, node, value, weak=True)


def promotion(values: Sequence[tree.Expr]) -> tuple[Scalar, bool]:
    """The promoted type of these numbers, and whether it is still weak. An int never widens a float."""
    best, weak = BOOL, True
    for value in values:
        assert isinstance(value.type, Scalar)
        if order(value.type, value.weak) > order(best, weak):
            best, weak = value.type, value.weak
    for value in values:
        widens = best.kind == "float" and kind(value.type) == "int"
        if widens and isinstance(value, tree.Element) and order(value.as_float, False) > order(best, weak):
            best, weak = value.as_float, False
    if best.kind == "int" and not all(_fits(x.value, best) for x in values if isinstance(x, tree.Literal)):
        best = I64
    return best, weak and (best.kind == "float" or all(value.weak for value in values))


def cast(scope: Scope, value: tree.Expr, type: Scalar) -> tree.Expr:
    if isinstance(value, tree.Literal):
        # A local that has grown past 64 bits at compile time wraps, as it would have at run time.
        is_local = isinstance(value.node, ast.Name) and scope.binding(value.node.id)
        if type.kind == "int" and isinstance(value.value, int) and not (is_local or -(2**63) <= value.value < 2**64):
            raise _too_large(scope, value.node)
        return tree.Literal(type, value.node, normalised(type, value.value))
    return value if value.type == type else tree.Primitive(type, value.node, [value], "cast")


def exactly(scope: Scope, values: Sequence[tree.Expr], type: Scalar) -> list[tree.Expr]:
    """Casts, refusing a literal that does not fit an int64. `cast` lets one wrap, which suits a hash or a mask."""
    for value in values:
        if type.kind == "int" and isinstance(value, tree.Literal) and not _fits(value.value, I64):
            raise _too_large(scope, value.node)
    return [cast(scope, value, type) for value in values]


def as_number_of(scope: Scope, value: tree.Expr, type: Type) -> tree.Expr:
    """A number as one of another type, which is complex if the number is."""
    if isinstance(type, Scalar):
        return cast(scope, value, type)
    if value.type == type and not value.weak:
        return value
    before: list[tree.Statement] = []
    halves = [value, literal(scope, value.node, 0)]
    if is_complex(value.type):
        whole = value if isinstance(value, tree.MakeStruct) else scope.evaluated(value, before)
        halves = [containers.part(scope, value.node, whole, k) for k in range(2)]
    part = parts(type)[0]
    assert isinstance(part, Scalar)
    return statics.after(before, tree.MakeStruct(type, value.node, [cast(scope, half, part) for half in halves]))


def widen(scope: Scope, value: tree.Expr, wanted: Type) -> tree.Expr:
    """`value` as a type that `joins.join` gave for its own. An array is copied if its numbers have to change."""
    node, value = value.node, containers.unsettled(value)
    if has_form(wanted, "cell"):
        return cells.behind(value) or value
    if has_form(value.type, "dict") and has_form(wanted, "object"):
        value = calls.apply(scope, node, tree.Known(Static("class", joins.TABLE), node), Given([value]))
    if value.type == wanted and not (value.weak and isinstance(value, tree.Literal | tree.MakeStruct)):
        return value
    if isinstance(wanted, Static):
        return statics.instead(value, tree.Known(wanted, node))
    value = containers.settled(statics.loaded(scope, value))
    found, before = value.type, list[tree.Statement]()
    if is_number(wanted) and is_number(found):
        return as_number_of(scope, value, wanted)
    if has_form(wanted, "growing"):
        first, again = scope.kept(widen(scope, value, parts(wanted)[0]))
        return tree.MakeStruct(wanted, node, [first, tree.Intrinsic(I64, node, [again], "shape")])
    if isinstance(wanted, Tuple) and isinstance(found, Tuple):
        pairs = zip(containers.items(scope, value, before), wanted.items, strict=True)
        return statics.after(before, tree.MakeStruct(wanted, node, [widen(scope, *pair) for pair in pairs]))
    if isinstance(wanted, Array) and (isinstance(found, Tuple) or isinstance(value, tree.Pack)):
        items = value.operands if isinstance(value, tree.Pack) else containers.items(scope, value, before)
        if not items:
            return tree.Intrinsic(wanted, node, [], "zeros")
        return statics.after(before, lists.packed(scope, node, items, wanted))
    if is_complex(innermost(wanted)) and kind(innermost(found)) and not is_ragged(found):
        value = calls.library(scope, node, "core.real_to_complex", access.as_type(value, lists.plain(found)))
    if len(leaf_types(value.type)) != len(leaf_types(wanted)) or (is_ragged(value.type) and not is_ragged(wanted)):
        raise mismatch(scope, value, wanted, "what this has to become")
    return tree.Intrinsic(wanted, node, [value], "conform" if _conforms(value.type, wanted) else "recast")


def convert(scope: Scope, value: tree.Expr, wanted: Type, role: str, truncates: bool = False) -> tree.Expr:
    """`value` as the annotated type `wanted`. `role` names what has that type, as the subject of a message.

    A float becomes an int only in a classic function, or where NumPy too `truncates` it.
    """
    if containers.unsettled(value).type == wanted and not isinstance(wanted, Scalar):
        return containers.unsettled(value)
    found, before = value.type, list[tree.Statement]()
    if isinstance(found, Scalar) and isinstance(wanted, Scalar):
        if found.kind == "float" and wanted.kind == "int":
            if not (truncates or scope.classic):
                divides = isinstance(value.node, ast.BinOp) and isinstance(value.node.op, ast.Div)
                fix = "divide with `//`" if divides else "convert it with `int(...)`"
                raise scope.mistake(
                    value.node, f"{role} is `{scope.show(wanted)}`, but this is `{scope.show(found)}`", fix
                )
            scope.truncations.add(scope.context.site(value.node))
        return cast(scope, value, wanted)
    if found == wanted:
        return value
    if is_complex(wanted) and is_number(found):
        return as_number_of(scope, value, wanted)
    if isinstance(wanted, Static) and isinstance(value, tree.Literal) and wanted.is_number:
        return tree.Known(wanted, value.node)
    if (
        isinstance(found, Tuple)
        and isinstance(wanted, Tuple)
        and (len(found.items), found.keys) == (len(wanted.items), wanted.keys)
    ):
        pairs = enumerate(zip(containers.items(scope, value, before), wanted.items, strict=True))
        converted = [owned(convert(scope, item, to, f"item {k} of {role}")) for k, (item, to) in pairs]
        return statics.after(before, tree.MakeStruct(wanted, value.node, converted))
    if (
        isinstance(wanted, Array)
        and is_sequence(found)
        and (isinstance(found, Tuple) or is_ragged(found) > is_ragged(wanted))
    ):
        value = _read_only_copy(scope, value, innermost(wanted), role)
    if isinstance(value, tree.Pack) and isinstance(wanted, Array) and rank(value.type) == rank(wanted):
        value = repacked(scope, value, innermost(wanted), role)
    elif isinstance(value.type, Array) and isinstance(wanted, Array) and innermost(value.type) != innermost(wanted):
        value = (
            constants.as_other_table(scope, value, innermost(wanted))
            or _converted_temporary(scope, value, wanted)
            or value
        )
        lists.make_room(scope, value, innermost(wanted))
    if not _conforms(value.type, wanted):
        raise mismatch(scope, value, wanted, role)
    if isinstance(value, tree.Pack) and isinstance(value.type, Array) and lists.plain(value.type) == wanted:
        return replace(value, type=wanted)
    return value if value.type == wanted else tree.Intrinsic(wanted, value.node, [value], "conform")


def _read_only_copy(scope: Scope, items: tree.Expr, element: Type, role: str) -> tree.Expr:
    """An array in place of a list of arrays, or of a tuple. A write to it would not reach those."""
    array = lists.as_array(scope, items)
    if isinstance(array, tree.Pack):
        array = repacked(scope, array, element, role)
    elif (
        kind(innermost(array.type))
        and isinstance(element, Scalar)
        and order(element, False) >= order(element_of(array.type), False)
    ):
        array = elementwise.as_elements(scope, array, element)
    if not isinstance(containers.unsettled(items), tree.Local | tree.Member) or scope.constant:
        return array
    first, again = scope.kept(array)
    assert isinstance(again, tree.Local)
    message = f"`{spell(items.node)}` is copied into an array here, which is then written"
    scope.sharing.copies[again.variable] = Finding(
        message, scope.context.site(items.node), "make it with `np.array(...)`"
    )
    return tree.Compound(array.type, items.node, [tree.Evaluate(items.node, first)], again)


def repacked(scope: Scope, value: tree.Pack, element: Type, role: str) -> tree.Expr:
    """A list of numbers converted to the type `element`. Any other list is left as it is."""
    if innermost(value.type) == element or not (is_number(element) and kind(innermost(value.type))):
        return value
    type = with_innermost(value.type, element)
    assert isinstance(type, Array)
    return tree.Pack(type, value.node, [convert(scope, x, type.element, role, True) for x in value.operands])


def viewed(value: tree.Expr) -> tree.Expr:
    """The array that a view is of. Anything else is left as it is."""
    while isinstance(value, tree.View):
        value = value.operands[0]
    return value


def tuple_of(scope: Scope, node: ast.AST, values: list[tree.Expr]) -> tree.Expr:
    operands = [statics.stored(scope, value) for value in values]
    return tree.MakeStruct(Tuple(tuple(value.type for value in operands)), node, operands)


def index(node: ast.AST, position: int) -> tree.Literal:
    return tree.Literal(I64, node, position)


def owned(value: tree.Expr) -> tree.Expr:
    """`value`, with a copy of the sized arrays of any struct in it, unless they are new already."""
    if (
        isinstance(value.type, Scalar)
        or isinstance(value, tree.Call | tree.MakeStruct | tree.Known)
        or not any(owned_leaves(value.type))
    ):
        return value
    if isinstance(value, tree.Intrinsic) and value.name != "conform":
        return value
    return tree.Intrinsic(value.type, value.node, [value], "own")


def mismatch(scope: Scope, value: tree.Expr, wanted: Type, role: str) -> Refusal:
    found = value.type
    if isinstance(found, Static) and found.kind == "opaque":
        return opaque(scope, value)
    if is_ragged(found) and outline(found) == outline(wanted) and not is_ragged(wanted):
        message = f"{role} needs rows of one length, but the rows of this array may differ"
        return scope.mistake(value.node, message, "pass it as an argument instead, or copy it into `zeros(n, m)`")
    message = f"{role} is `{scope.show(wanted)}`, but this is `{scope.show(found)}`"
    return scope.mistake(value.node, message, _fix_for(scope, found, wanted))


def opaque(scope: Scope, value: tree.Expr) -> Refusal:
    assert isinstance(value.type, Static)
    message = f"`{spell(value.node)}` is {value.type.value}, which compiled code cannot use"
    return scope.mistake(value.node, message, "work out what is needed of it in Python, and pass numbers or arrays")


def _fix_for(scope: Scope, found: Type, wanted: Type) -> str:
    match found, wanted:
        case Scalar(), Struct("_dfloat"):
            return "build the pair with `make__dfloat(val, dval)`"
        case Struct("_dfloat"), Scalar():
            return "take its `.val` or its `.dval`"
        case Struct(), Scalar() if is_complex(found):
            return "take its `.real`, or its `abs`"
        case Struct(_, members), Scalar():
            return f"take a member, such as `.{members[0][0]}`"
        case Tuple(form="tuple"), Scalar():
            return "take it apart first, as in `a, b = ...`"
        case Array(), _ if rank(found) > rank(wanted):
            return "index it to get an element"
        case Array(), Array() if rank(found) == rank(wanted) and kind(innermost(found)) and kind(innermost(wanted)):
            if innermost(found) != innermost(wanted):
                element = scope.show(innermost(wanted))
                return (
                    f"arrays are shared, never converted: use `dtype={element}`, or copy it with `.astype({element})`"
                )
    return ""


def _converted_temporary(scope: Scope, value: tree.Expr, wanted: Type) -> tree.Expr | None:
    """Converts an array that arithmetic has just made. Nothing aliases it, so a copy cannot be noticed."""
    if not (
        isinstance(value, tree.Fused | tree.Routine | tree.Compound)
        and kind(innermost(wanted))
        and kind(innermost(value.type))
    ):
        return None
    if isinstance(value, tree.Compound) and not is_list(value.type):
        return None
    if element_of(value.type).kind == "float" and element_of(wanted).kind == "int":
        scope.truncations.add(scope.context.site(value.node))
    return elementwise.cast(scope, value.node, value, element_of(wanted)) if rank(value.type) == rank(wanted) else None


def _conforms(found: Type, wanted: Type) -> bool:
    if isinstance(found, Array) and isinstance(wanted, Array):
        lengths = found.length is None or wanted.length is None or found.length == wanted.length
        return lengths and wanted.ragged >= found.ragged and _conforms(found.element, wanted.element)
    return wanted in (found, make_ragged(found))


def order(type: Scalar, weak: bool) -> tuple[int, bool, int]:
    return _KINDS[type.kind], not weak, type.bits


def _fits(value: float, type: Scalar) -> bool:
    return bool(-(2 ** (type.bits - 1)) <= value < 2 ** (type.bits - 1))


def _too_large(scope: Scope, node: ast.AST) -> Refusal:
    return scope.mistake(node, "this int does not fit in 64 bits", "write it as a float, as in `1e30`")
