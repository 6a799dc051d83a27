"""Type promotion of numbers, the widest type of a local, and implicit conversion to a wanted type."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import elementwise
from adnb.compiler.frontend.check.scope import Binding, Scope
from adnb.compiler.frontend.shapes import (
    element_of,
    innermost,
    is_ragged,
    kind,
    outline,
    owned_leaves,
    rank,
    with_innermost,
)
from adnb.compiler.ir.primitives import normalised
from adnb.language.errors import Refusal
from adnb.language.types import BOOL, I64, Array, Scalar, Struct, Tuple, Type, make_ragged, parts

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
        if _order(value.type, value.weak) > _order(best, weak):
            best, weak = value.type, value.weak
    for value in values:
        widens = best.kind == "float" and kind(value.type) == "int"
        if widens and isinstance(value, tree.Element) and _order(value.as_float, False) > _order(best, weak):
            best, weak = value.as_float, False
    if best.kind == "int" and not all(_fits(x.value, best) for x in values if isinstance(x, tree.Literal)):
        best = I64
    return best, weak and (best.kind == "float" or all(value.weak for value in values))


def cast(scope: Scope, value: tree.Expr, type: Scalar) -> tree.Expr:
    if isinstance(value, tree.Literal):
        if type.kind == "int" and isinstance(value.value, int) and not -(2**63) <= value.value < 2**64:
            raise _too_large(scope, value.node)
        return tree.Literal(type, value.node, normalised(type, value.value))
    return value if value.type == type else tree.Primitive(type, value.node, [value], "cast")


def exactly(scope: Scope, values: Sequence[tree.Expr], type: Scalar) -> list[tree.Expr]:
    """Casts, refusing a literal that does not fit an int64. `cast` lets one wrap, which suits a hash or a mask."""
    for value in values:
        if type.kind == "int" and isinstance(value, tree.Literal) and not _fits(value.value, I64):
            raise _too_large(scope, value.node)
    return [cast(scope, value, type) for value in values]


def widest(first: tuple[Type, bool], second: tuple[Type, bool]) -> tuple[Type, bool] | None:
    """The type that holds values of both types, each given with its weakness; None if there is none."""
    (x, x_weak), (y, y_weak) = first, second
    if isinstance(x, Scalar) and isinstance(y, Scalar):
        return first if _order(x, x_weak) >= _order(y, y_weak) else second
    if x == y:
        return x, False
    if isinstance(x, Array) and isinstance(y, Array):
        inner = widest((x.element, False), (y.element, False))
        if inner is None:
            return None
        array = Array(inner[0], x.length if x.length == y.length else None)
        return (make_ragged(array) if x.ragged or y.ragged else array), False
    if isinstance(x, Tuple) and isinstance(y, Tuple) and len(x.items) == len(y.items):
        items = [widest((p, False), (q, False)) for p, q in zip(x.items, y.items, strict=True)]
        return (Tuple(tuple(item[0] for item in items if item)), False) if all(items) else None
    return (make_ragged(x), False) if make_ragged(x) == make_ragged(y) else None


def convert(scope: Scope, value: tree.Expr, wanted: Type, role: str) -> tree.Expr:
    """`value` as the type `wanted`. `role` names what has that type, as the subject of a message."""
    found = value.type
    if isinstance(found, Scalar) and isinstance(wanted, Scalar):
        if found.kind == "float" and wanted.kind == "int":
            scope.truncations.add(scope.context.site(value.node))
        return cast(scope, value, wanted)
    if found == wanted:
        return value
    if isinstance(found, Tuple) and isinstance(wanted, Tuple) and len(found.items) == len(wanted.items):
        pairs = enumerate(zip(items(scope, value), wanted.items, strict=True))
        converted = [owned(convert(scope, item, to, f"item {k} of {role}")) for k, (item, to) in pairs]
        return tree.MakeStruct(wanted, value.node, converted)
    if isinstance(value, tree.Pack) and isinstance(wanted, Array) and rank(found) == rank(wanted):
        value = repacked(scope, value, innermost(wanted), role)
    elif isinstance(found, Array) and isinstance(wanted, Array) and innermost(found) != innermost(wanted):
        value = _as_table(scope, value, innermost(wanted)) or _converted_temporary(scope, value, wanted) or value
        widen_elements(scope, value, innermost(wanted))
    if not _conforms(value.type, wanted):
        raise mismatch(scope, value, wanted, role)
    if scope.constant or value.type == wanted:
        return value
    return tree.Intrinsic(wanted, value.node, [value], "conform")


def repacked(scope: Scope, value: tree.Pack, element: Type, role: str) -> tree.Expr:
    """A list of numbers converted to the type `element`. Any other list is left as it is."""
    if innermost(value.type) == element or not (kind(element) and kind(innermost(value.type))):
        return value
    type = with_innermost(value.type, element)
    assert isinstance(type, Array)
    return tree.Pack(type, value.node, [convert(scope, x, type.element, role) for x in value.operands])


def viewed(value: tree.Expr) -> tree.Expr:
    """The array that a view is of. Anything else is left as it is."""
    while isinstance(value, tree.View):
        value = value.operands[0]
    return value


def holder(scope: Scope, part: tree.Expr) -> Binding | None:
    """The variable that an element, a row or a view is taken from."""
    while isinstance(part := viewed(part), tree.Index):
        part = part.base
    return scope.binding_of(part)


def widen_elements(scope: Scope, array: tree.Expr, element: Type) -> None:
    """If `array` is a local that began as a list, lets it hold this type too."""
    binding = holder(scope, array)
    if binding is None or binding.annotated or not isinstance(element, Scalar):
        return
    reached: dict[Binding, None] = {}
    pending = [binding]
    while pending:
        if (each := pending.pop()) not in reached and not each.annotated:
            reached[each] = None
            pending += each.sources
    for each in reached:
        if each.from_list and each.variable and isinstance(old := innermost(each.variable.type), Scalar):
            wider = max(old, element, key=lambda type: _order(type, False))
            scope.retype(each, with_innermost(each.variable.type, wider))


def items(scope: Scope, value: tree.Expr) -> list[tree.Expr]:
    """The items of a tuple or a sized array. They must be evaluated in order, since the first evaluates `value`."""
    if isinstance(value, tree.MakeStruct):
        return value.operands
    first, again = scope.kept(value)
    if isinstance(value.type, Array):
        element, positions = value.type.element, range(value.type.length or 0)
        return [tree.Index(element, value.node, again if k else first, index(value.node, k), None) for k in positions]
    return [tree.Member(type, value.node, again if k else first, k) for k, type in enumerate(parts(value.type))]


def tuple_of(node: ast.AST, values: list[tree.Expr]) -> tree.Expr:
    return tree.MakeStruct(Tuple(tuple(value.type for value in values)), node, values)


def one_of(node: ast.AST, values: list[tree.Expr], position: int) -> tree.Expr:
    """One of `values`, after evaluating them all."""
    return tree.Member(values[position].type, node, tuple_of(node, values), position % len(values))


def index(node: ast.AST, position: int) -> tree.Literal:
    return tree.Literal(I64, node, position)


def owned(value: tree.Expr) -> tree.Expr:
    """`value`, with a copy of the sized arrays of any struct in it, unless they are new already."""
    if (
        isinstance(value.type, Scalar)
        or isinstance(value, tree.Call | tree.MakeStruct)
        or not any(owned_leaves(value.type))
    ):
        return value
    if isinstance(value, tree.Intrinsic) and value.name != "conform":
        return value
    return tree.Intrinsic(value.type, value.node, [value], "own")


def mismatch(scope: Scope, value: tree.Expr, wanted: Type, role: str) -> Refusal:
    found = value.type
    if is_ragged(found) and outline(found) == outline(wanted) and not is_ragged(wanted):
        message = f"{role} needs rows of one length, but the rows of this array may differ"
        return scope.mistake(value.node, message, "pass it as an argument instead, or copy it into `zeros(n, m)`")
    message = f"{role} is `{scope.show(wanted)}`, but this is `{scope.show(found)}`"
    return scope.mistake(value.node, message, _fix_for(scope, found, wanted))


def _fix_for(scope: Scope, found: Type, wanted: Type) -> str:
    match found, wanted:
        case Scalar(), Struct("_dfloat"):
            return "build the pair with `make__dfloat(val, dval)`"
        case Struct("_dfloat"), Scalar():
            return "take its `.val` or its `.dval`"
        case Struct(_, members), Scalar():
            return f"take a member, such as `.{members[0][0]}`"
        case Tuple(), Scalar():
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


def _as_table(scope: Scope, value: tree.Expr, element: Type) -> tree.Expr | None:
    """A constant table at another width, or as floats."""
    if not (isinstance(value, tree.Local) and isinstance(element, Scalar)):
        return None
    table = scope.tables.get((value.variable.name, innermost(value.type)))
    if (
        table is None
        or table.variable is not value.variable
        or _KINDS[element.kind] < _KINDS[kind(innermost(value.type))]
    ):
        return None
    variable = replace(table.variable, type=with_innermost(value.type, element))
    table = scope.tables.setdefault((variable.name, element), replace(table, variable=variable))
    return tree.Local(variable.type, value.node, table.variable)


def _converted_temporary(scope: Scope, value: tree.Expr, wanted: Type) -> tree.Expr | None:
    """Converts an array that arithmetic has just made. Nothing aliases it, so a copy cannot be noticed."""
    if not (isinstance(value, tree.Fused | tree.Routine) and kind(innermost(wanted))):
        return None
    if element_of(value.type).kind == "float" and element_of(wanted).kind == "int":
        scope.truncations.add(scope.context.site(value.node))
    return elementwise.cast(scope, value.node, value, element_of(wanted)) if rank(value.type) == rank(wanted) else None


def _conforms(found: Type, wanted: Type) -> bool:
    if isinstance(found, Array) and isinstance(wanted, Array):
        lengths = found.length is None or wanted.length is None or found.length == wanted.length
        return lengths and wanted.ragged >= found.ragged and _conforms(found.element, wanted.element)
    return wanted in (found, make_ragged(found))


def _order(type: Scalar, weak: bool) -> tuple[int, bool, int]:
    return _KINDS[type.kind], not weak, type.bits


def _fits(value: float, type: Scalar) -> bool:
    return bool(-(2 ** (type.bits - 1)) <= value < 2 ** (type.bits - 1))


def _too_large(scope: Scope, node: ast.AST) -> Refusal:
    return scope.mistake(node, "this int does not fit in 64 bits", "write it as a float, as in `1e30`")
