"""What a `for` runs over, as a count and a way to get each item. So every `for` becomes one counted loop."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import (
    access,
    calls,
    containers,
    conversions,
    expressions,
    flow,
    generators,
    lists,
    objects,
    ownership,
    statics,
)
from adnb.compiler.frontend.check import use as uses
from adnb.compiler.frontend.check.context import each, spell
from adnb.compiler.frontend.check.given import MANY
from adnb.compiler.frontend.check.scope import REFUSED, Scope
from adnb.compiler.frontend.shapes import has_form, is_sequence, kind
from adnb.language.scopes import assigned_names
from adnb.language.types import BOOL, I64, Array, Scalar, Static, Struct, Tuple, is_complex

if TYPE_CHECKING:
    from adnb.compiler.frontend.check.use import Use

ITERATORS = ("range", "prange", "enumerate", "zip", "reversed", "count_from", "ndindex", "product_of")


@dataclass(frozen=True)
class Iteration:
    before: list[tree.Statement]
    """Evaluates, once, all that `total` and `item` need."""
    total: tree.Expr
    """An int64 that is never negative."""
    item: Callable[[tree.Expr], tree.Expr]
    """The item at a position. It may evaluate the position more than once."""
    is_static: bool = False
    """The position has to be a literal, because the items differ in type."""
    item_from_end: Callable[[tree.Expr], tree.Expr] | None = None
    """The same counted from the end. A `range` needs it, because its `total` may be clamped to fit an int64."""
    sources: list[tuple[str, tuple[int, ...]]] = field(default_factory=list)
    """The lists that it runs over, each as a local and a path."""
    reads: set[str] = field(default_factory=set)
    """The locals that Python would work out its items from as it goes."""
    axes: list[Iteration] = field(default_factory=list)
    """For a grid, whose items are tuples with one from each of these. It has no `total` or `item` of its own."""

    @property
    def count(self) -> int | None:
        return int(self.total.value) if isinstance(self.total, tree.Literal) else None

    @property
    def runs(self) -> bool:
        """Whether it is known to have an item."""
        return bool(self.count)


def iteration(scope: Scope, node: ast.expr, depth: int = 0) -> Iteration:
    name = calls.primitive_called(scope, node.func) if isinstance(node, ast.Call) else None
    if not (isinstance(node, ast.Call) and name in ITERATORS and depth < expressions.MAX_DEPTH // 4):
        found = elements(scope, value := expressions.expression(scope, node))
        return replace(found, reads=generators.names_read(scope, node, value))
    # An iterator in another is not made into a list first.
    inner: dict[tree.Expr, Iteration] = {}
    reads: set[str] = set()

    def argument(node: ast.expr) -> tree.Expr:
        if not (isinstance(node, ast.Call) and calls.primitive_called(scope, node.func) in ITERATORS[:-2]):
            reads.update(generators.names_read(scope, node, value := expressions.expression(scope, node)))
            return value
        inner[placeholder := statics.none(node)] = iteration(scope, node, depth + 1)
        reads.update(inner[placeholder].reads)
        return placeholder

    given = calls.arguments_of(scope, node, argument)
    assert name is not None
    found = of_call(uses.Use(scope, node, name, given.positional, given.keywords), inner)
    return replace(found, before=[*given.before, *found.before], reads=reads)


def of_loop(scope: Scope, loop: ast.For) -> Iteration:
    """The loop may change the values of a dict that it runs over, so each is looked up when its turn comes."""
    match loop.iter:
        case ast.Call(ast.Attribute(ast.Name(name) as owner, "values" | "items" as view), [], []):
            holding = scope.locals.get(name) if name not in assigned_names([loop]) else None
            if holding and (has_form(holding.type, "dict") or getattr(holding.type, "name", "") in objects.DICTS):
                keys = elements(scope, expressions.expression(scope, owner))

                def item(k: tree.Expr) -> tree.Expr:
                    value = access.indexed(scope, owner, expressions.expression(scope, owner), keys.item(k))
                    return value if view == "values" else conversions.tuple_of(scope, owner, [keys.item(k), value])

                return replace(keys, item=item)
    return iteration(scope, loop.iter)


def of_call(use: Use, inner: dict[tree.Expr, Iteration]) -> Iteration:
    scope, node = use.scope, use.node

    def over(value: tree.Expr) -> Iteration:
        return inner.get(value) or elements(scope, value)

    match use.name:
        case "range" | "prange":
            return counting(use, use.arguments(1, 3))
        case "count_from":
            given = use.arguments(0, 1, ("start",)) or [use.keyword("start") or conversions.literal(scope, node, 0)]
            return counting(use, [given[0], conversions.literal(scope, node, 2**scope.int.bits // 4)])
        case "zip":
            strict = use.setting(use.keyword("strict"), "strict")
            return _zipped(scope, node, each(over, use.arguments(1, MANY, ("strict",))), bool(strict))
        case "reversed":
            return _reversed(node, over(use.arguments(1)[0]))
        case "enumerate":
            source, *rest = use.arguments(1, 1 if use.keyword("start") else 2, ("start",))
            return _enumerated(scope, node, over(source), rest[0] if rest else use.keyword("start"))
    before: list[tree.Statement] = []
    values = use.arguments(0, MANY, ("repeat",) * (use.name != "ndindex"))
    if use.name == "ndindex":
        lengths = (
            containers.items(scope, values[0], before) if len(values) == 1 and not kind(values[0].type) else values
        )
        axes = [counting(use, [length]) for length in lengths]
    else:
        axes = each(over, values)
    before += [statement for axis in axes for statement in axis.before]
    axes = [replace(axis, before=[]) for axis in axes] * use.setting(use.keyword("repeat"), "repeat", 1)
    return Iteration(
        before, conversions.index(node, 1), lambda _: conversions.tuple_of(scope, node, []), True, axes=axes
    )


def refused(node: ast.AST) -> Iteration:
    """Stands in after a mistake, so that the body is still checked."""
    return Iteration([], flow.undefined(I64, node), lambda _: tree.Known(REFUSED, node))


def int64(node: ast.AST, name: str, *operands: tree.Expr | int) -> tree.Expr:
    values = [conversions.index(node, x) if isinstance(x, int) else x for x in operands]
    known = [int(value.value) for value in values if isinstance(value, tree.Literal)]
    if len(known) == 2 == len(values) and name in ("add", "sub", "min"):
        return conversions.index(
            node, {"add": known[0] + known[1], "sub": known[0] - known[1], "min": min(known)}[name]
        )
    return tree.Primitive(I64, node, values, name)


def _counter(scope: Scope, bounds: list[tree.Expr]) -> Scalar:
    return conversions.promotion([tree.Literal(scope.int, bounds[0].node, 0), *bounds])[0]


def elements(scope: Scope, value: tree.Expr) -> Iteration:
    node, value = value.node, containers.iterable(scope, value)
    type = value.type
    before: list[tree.Statement] = []
    place = ownership.place_of(scope, value) if is_sequence(type) else None
    sources = [place] if place else []
    if isinstance(type, Array):
        array = scope.evaluated(value, before)
        total = access.length(scope, node, array, I64)
        return Iteration(before, total, lambda k: tree.Index(type.element, node, array, k, None), sources=sources)
    if isinstance(type, Static) and type.kind == "str":
        items = [statics.from_python(scope, node, letter) for letter in type.value]
    elif isinstance(type, Tuple) and type.form == "dict":
        items = [statics.from_python(scope, node, key) for key in type.keys]
    elif is_sequence(type):
        items = containers.items(scope, scope.evaluated(value, before), before)
    else:
        fix = f"write `range({spell(node)})`" if kind(type) == "int" else "run over an array, a list or a `range`"
        raise scope.mistake(node, f"a `for` cannot run over `{scope.show(type)}`", fix)
    kinds = {kind(item.type) for item in items}
    is_static = "" in kinds or len(items) < 2 or scope.context.is_library or has_form(type, "dict")
    numbers = None if is_static else scope.evaluated(lists.in_memory(scope, node, items), before)

    def item(k: tree.Expr) -> tree.Expr:
        if isinstance(k, tree.Literal):
            return items[int(k.value)]
        assert numbers and isinstance(numbers.type, Array)
        return tree.Index(numbers.type.element, node, numbers, k, None)

    return Iteration(before, conversions.index(node, len(items)), item, is_static, sources=sources)


def counting(use: Use, values: list[tree.Expr]) -> Iteration:
    """The ints that `range` gives for these arguments."""
    scope, node = use.scope, use.node
    bounds = each(lambda x: expressions.whole_number(scope, x, use.role), values)
    type = _counter(scope, bounds)
    given = conversions.exactly(scope, bounds, I64)
    given = [conversions.index(node, 0), *given] if len(given) == 1 else given
    stride = given[2] if len(given) == 3 else conversions.index(node, 1)
    if not (isinstance(stride, tree.Literal) and stride.value):
        stride = tree.Intrinsic(I64, stride.node, [stride], "step")
    before: list[tree.Statement] = []
    start, stop, step = (scope.evaluated(value, before) for value in [*given[:2], stride])
    known = [int(value.value) for value in (start, stop, step) if isinstance(value, tree.Literal)]
    numbers = range(*known) if len(known) == 3 and abs(known[1] - known[0]) < 2**62 else None

    def item(k: tree.Expr) -> tree.Expr:
        if numbers is not None and isinstance(k, tree.Literal):
            return tree.Literal(type, node, numbers[int(k.value)])
        return tree.Intrinsic(type, node, [int64(node, "add", start, int64(node, "mul", k, step))], "narrow")

    def item_from_end(k: tree.Expr) -> tree.Expr:
        if numbers is not None and isinstance(k, tree.Literal):
            return tree.Literal(type, node, numbers[-1 - int(k.value)])
        # The first item past the end is `stop + (start - stop) % step`, but `start - stop` may overflow.
        offset = int64(node, "sub", int64(node, "mod", start, step), int64(node, "mod", stop, step))
        last = int64(node, "sub", int64(node, "add", stop, int64(node, "mod", offset, step)), step)
        return tree.Intrinsic(type, node, [int64(node, "sub", last, int64(node, "mul", k, step))], "narrow")

    total = int64(node, "range_length", start, stop, step) if numbers is None else conversions.index(node, len(numbers))
    return Iteration(before, total, item, item_from_end=item_from_end)


def _zipped(scope: Scope, node: ast.AST, inner: list[Iteration], strict: bool) -> Iteration:
    before = [statement for each in inner for statement in each.before]
    total = reduce(lambda x, y: int64(node, "min", x, y), [each.total for each in inner])
    counts = [each.count for each in inner if each.count is not None]
    is_static = any(each.is_static for each in inner)
    if is_static or (strict and counts):
        total = conversions.index(node, min(counts))
    for other in inner if is_static or strict else ():
        if strict or other.count is None:
            wrong = tree.Primitive(BOOL, node, [other.total, total], "ne" if strict else "lt")
            text = "`zip` needs {0} items of each argument here, but one has {1}"
            failure = tree.Suite([tree.Raise(node, "ValueError", text, [total, other.total])], goes_on=False)
            before.append(tree.If(node, wrong, failure, tree.Suite([])))

    def item(k: tree.Expr) -> tree.Expr:
        return conversions.tuple_of(scope, node, [each.item(k) for each in inner])

    return Iteration(before, total, item, is_static, sources=[source for each in inner for source in each.sources])


def _reversed(node: ast.AST, inner: Iteration) -> Iteration:
    def item(k: tree.Expr) -> tree.Expr:
        return inner.item(int64(node, "sub", int64(node, "sub", inner.total, 1), k))

    return replace(inner, item=inner.item_from_end or item, item_from_end=None)


def _enumerated(scope: Scope, node: ast.AST, inner: Iteration, given: tree.Expr | None) -> Iteration:
    offset, before = given or conversions.literal(scope, node, 0), list(inner.before)
    type = _counter(scope, [expressions.whole_number(scope, offset, "the start of `enumerate`")])
    start = scope.evaluated(conversions.exactly(scope, [offset], I64)[0], before)

    def numbered(k: tree.Expr) -> tree.Expr:
        number = int64(node, "add", start, k)
        if isinstance(number, tree.Literal):
            return conversions.tuple_of(scope, node, [tree.Literal(type, node, number.value), inner.item(k)])
        return conversions.tuple_of(scope, node, [tree.Intrinsic(type, node, [number], "narrow"), inner.item(k)])

    return replace(inner, before=before, item=numbered, item_from_end=None)


def mark_copies(scope: Scope, target: ast.expr, item: tree.Expr) -> None:
    """Python's `for p in bodies: p.x = 0` changes the array. Ours would change a copy, so it has to be refused."""
    if isinstance(target, ast.Name) and isinstance(item.type, Struct) and not is_complex(item.type):
        name = scope.renamed.get(target.id, target.id)
        scope.locals[name] = scope.locals[name]._replace(element_of=item.node)
    elif isinstance(target, ast.Tuple | ast.List) and isinstance(item, tree.MakeStruct):
        for inner, operand in zip(target.elts, item.operands, strict=False):
            mark_copies(scope, inner, operand)
