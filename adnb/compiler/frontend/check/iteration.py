"""What a `for` runs over, as a count and a way to get each item. So every `for` becomes one counted loop."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import access, builtins, calls, conversions, expressions
from adnb.compiler.frontend.check.context import each, spell
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.check.use import MANY, Use
from adnb.compiler.frontend.shapes import kind
from adnb.language.types import I64, Array, Scalar, Struct


class Iteration(NamedTuple):
    total: tree.Expr
    """An int64 that is never negative. Evaluating it evaluates, once, all that `item` needs."""
    item: Callable[[tree.Expr], tree.Expr]
    """The item at a position. It may evaluate the position more than once."""
    runs: bool = False
    """It is known to have an item."""
    item_from_end: Callable[[tree.Expr], tree.Expr] | None = None
    """The same counted from the end. A `range` needs it, because its `total` may be clamped to fit an int64."""


def iteration(scope: Scope, node: ast.expr, depth: int = 0) -> Iteration:
    name = calls.builtin_called(scope, node.func) if isinstance(node, ast.Call) else None
    if not (isinstance(node, ast.Call) and name in builtins.ITERATORS and depth < expressions.MAX_DEPTH // 4):
        return _elements(scope, node)
    use = Use(scope, node, name)
    if name in ("range", "prange"):
        return counting(use, use.arguments(1, 3))
    if name == "zip":
        inner = each(lambda x: iteration(scope, x, depth + 1), use.arguments(1, MANY))
        total = reduce(lambda x, y: _int64(node, "min", x, y), [each.total for each in inner])
        runs = all(each.runs for each in inner)
        return Iteration(total, lambda k: conversions.tuple_of(node, [each.item(k) for each in inner]), runs)
    if name == "reversed":
        total, item, runs, item_from_end = iteration(scope, use.arguments(1)[0], depth + 1)
        if item_from_end:
            return Iteration(total, item_from_end, runs)
        first, again = scope.kept(total)
        return Iteration(first, lambda k: item(_int64(node, "sub", _int64(node, "sub", again, 1), k)), runs)
    return _enumerate(use, depth)


def _int64(node: ast.AST, name: str, *operands: tree.Expr | int) -> tree.Expr:
    return tree.Primitive(I64, node, [conversions.index(node, x) if isinstance(x, int) else x for x in operands], name)


def _counter(scope: Scope, bounds: list[tree.Expr]) -> Scalar:
    return conversions.promotion([tree.Literal(scope.int, bounds[0].node, 0), *bounds])[0]


def _elements(scope: Scope, node: ast.expr) -> Iteration:
    value = expressions.expression(scope, node)
    if isinstance(value, tree.MakeStruct) and isinstance(node, ast.Tuple) and all(kind(x.type) for x in value.operands):
        type, _ = conversions.promotion(value.operands)
        numbers = [conversions.cast(scope, operand, type) for operand in value.operands]
        value = tree.Pack(Array(type, len(numbers)), node, numbers)
    if not isinstance(value.type, Array):
        fix = f"write `range({spell(node)})`" if kind(value.type) == "int" else "run over an array or a `range`"
        raise scope.mistake(node, f"a `for` cannot run over `{scope.show(value.type)}`", fix)
    element, runs = value.type.element, bool(value.type.length)
    first, again = scope.kept(value)
    return Iteration(access.length(scope, node, first, I64), lambda k: tree.Index(element, node, again, k, None), runs)


def counting(use: Use, nodes: list[ast.expr], advice: str = "") -> Iteration:
    """The ints that `range` gives for these arguments."""
    scope, node = use.scope, use.node
    bounds = each(lambda x: expressions.whole_number(scope, expressions.expression(scope, x), use.role, advice), nodes)
    type = _counter(scope, bounds)
    given = conversions.exactly(scope, bounds, I64)
    given = [conversions.index(node, 0), *given] if len(given) == 1 else given
    stride = given[2] if len(given) == 3 else conversions.index(node, 1)
    known = int(stride.value) if isinstance(stride, tree.Literal) else 0
    if not known:
        stride = tree.Intrinsic(I64, stride.node, [stride], "step")
    firsts, (start, stop, step) = zip(*map(scope.kept, [*given[:2], stride]), strict=True)

    def item(k: tree.Expr) -> tree.Expr:
        return tree.Intrinsic(type, node, [_int64(node, "add", start, _int64(node, "mul", k, step))], "narrow")

    def item_from_end(k: tree.Expr) -> tree.Expr:
        # The first item past the end is `stop + (start - stop) % step`, but `start - stop` may overflow.
        offset = _int64(node, "sub", _int64(node, "mod", start, step), _int64(node, "mod", stop, step))
        last = _int64(node, "sub", _int64(node, "add", stop, _int64(node, "mod", offset, step)), step)
        return tree.Intrinsic(type, node, [_int64(node, "sub", last, _int64(node, "mul", k, step))], "narrow")

    ends = [int(end.value) for end in given[:2] if isinstance(end, tree.Literal)]
    runs = len(ends) == 2 and (ends[1] - ends[0]) * known > 0
    total = conversions.one_of(node, [*firsts, _int64(node, "range_length", start, stop, step)], -1)
    return Iteration(total, item, runs, item_from_end)


def _enumerate(use: Use, depth: int) -> Iteration:
    scope, node = use.scope, use.node
    source, *rest = use.arguments(1, 1 if use.keyword("start") else 2, ("start",))
    total, item, runs, _ = iteration(scope, source, depth + 1)
    given = rest[0] if rest else use.keyword("start")
    offset = expressions.expression(scope, given) if given else conversions.literal(scope, node, 0)
    type = _counter(scope, [expressions.whole_number(scope, offset, "the start of `enumerate`")])
    first, start = scope.kept(conversions.exactly(scope, [offset], I64)[0])

    def numbered(k: tree.Expr) -> tree.Expr:
        return conversions.tuple_of(
            node, [tree.Intrinsic(type, node, [_int64(node, "add", start, k)], "narrow"), item(k)]
        )

    return Iteration(conversions.one_of(node, [total, first], 0), numbered, runs)


def mark_copies(scope: Scope, target: ast.expr, item: tree.Expr) -> None:
    """Python's `for p in bodies: p.x = 0` changes the array. Ours would change a copy, so it has to be refused."""
    if isinstance(target, ast.Name) and isinstance(item.type, Struct) and isinstance(item.node, ast.expr):
        scope.bindings[target.id].element_of = item.node
    elif isinstance(target, ast.Tuple | ast.List) and isinstance(item, tree.MakeStruct):
        for inner, operand in zip(target.elts, item.operands, strict=False):
            mark_copies(scope, inner, operand)
