"""`vmap`: a loop that calls a function on each item of a batch, and stacks the results.

                                            out = empty(len(xs), len(w))
    vmap(f, in_axes=(None, 0))      ->      for k in range(len(xs)):
                                                out[k] = f(w, xs[k])

The iterations are independent, so the loop goes on lanes and threads, and is differentiated, like any other. The stacks
are made before it, which needs the shapes of an item's results. Those are worked out from the shapes of the arguments
where that is possible, and otherwise by one more call on the first item.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from adnb.compiler.autodiff.buffers import as_type_of, check_shapes, each_number, private_copy
from adnb.compiler.autodiff.calls import Callee, Leaves
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Block, Check, Dim, Prim, View
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import ONE, ZERO, Const, Value, ValueType
from adnb.language.batching import Placement, batch_of
from adnb.language.layout import Buffer, leaves, scalar_of
from adnb.language.recipes import Quiet, Transform
from adnb.language.signatures import argument_placements
from adnb.language.types import NONE, Scalar

Shape = list[Value]


def batch_loop(callee: Callee, recipe: Transform, args: Leaves) -> Leaves:
    b, library = callee.b, callee.library
    inputs = argument_placements(callee.signature, recipe)
    result, outputs = batch_of(callee.signature.result or NONE, recipe.out_axes, "the result")
    types = [leaf.type for leaf in leaves(result)]
    wanted = [param.type for param in library.body(callee.recipe).body.params]
    count = _batch_size(b, args, inputs)

    def call(function: Callee, k: Value, keeps_outs: bool) -> Leaves:
        items = [_item(b, *each, k) for each in zip(args, inputs, wanted, strict=True)]
        changed = callee.written.difference(callee.outs if keeps_outs else ())
        found = iter(function.plain([private_copy(b, x) if at in changed else x for at, x in enumerate(items)]))
        return [
            next(found) if place.constant is None else constant(scalar_of(type), place.constant)
            for place, type in zip(outputs, types, strict=True)
        ]

    # A scalar or a reference cannot be read without an item. A view of one can be made, and tells its shape.
    views = [
        _item(b, arg, place, type, ZERO) if place.axis is None or _is_dense(arg, place, type) else None
        for arg, place, type in zip(args, inputs, wanted, strict=True)
    ]
    inferred = iter(_shapes_ahead(b, library.result_lengths(callee.recipe).body, views, callee))
    shapes = [next(inferred) if place.constant is None else [] for place in outputs]
    lacking = [
        place
        for place, type, shape in zip(outputs, types, shapes, strict=True)
        if place.axis is None or place.lists or (shape is None and _stacked_rank(type))
    ]
    first: Sequence[Value | None] = [None] * len(outputs)
    if lacking:
        text = f"the batch is empty, and only an item could tell vmap what {_quoted(lacking[0])} looks like"
        b.check(b.prim("gt", count, 0), "ValueError", text)
        quiet = replace(callee, recipe=Quiet(callee.recipe)) if library.summary(callee.recipe).has_output else callee
        first = call(quiet, ZERO, keeps_outs=False)
    stacks = [_stack(b, *each, count) for each in zip(types, outputs, shapes, first, strict=True)]

    def iteration(k: Value) -> None:
        for each in zip(stacks, outputs, call(callee, k, keeps_outs=True), strict=True):
            _put(b, *each, k)

    b.repeat(count, [], iteration)
    return stacks


def _quoted(place: Placement) -> str:
    """Its name, for the text of a check, which is a format."""
    return place.name.replace("{", "{{").replace("}", "}}")


def _batch_size(b: Builder, args: Leaves, placements: Sequence[Placement]) -> Value:
    mapped = [(arg, place) for arg, place in zip(args, placements, strict=True) if place.axis is not None]
    model, named = min(mapped, key=lambda pair: pair[1].lists)
    for _ in range(named.lists):
        b.check(b.prim("gt", b.dim(model, 0), 0), "ValueError", "vmap is given only empty lists to map")
        model = b.load(model, [ZERO])
    count = b.dim(model, named.axis or 0)

    def check(arg: Value, place: Placement) -> None:
        if place.lists:
            b.each_cell(b.shape(arg), lambda at: check(b.load(arg, at), _inner(place)))
            return
        length = b.dim(arg, place.axis or 0)
        text = f"vmap needs batches of one size, but {_quoted(named)} has {{0}} items and {_quoted(place)} has {{1}}"
        b.check(b.prim("eq", count, length), "ValueError", text, [count, length])

    for pair in mapped:
        check(*pair)
    return count


def _inner(place: Placement) -> Placement:
    return place._replace(lists=place.lists - 1)


def _stacked_rank(type: ValueType) -> int:
    """The axes that one item has in a stack of this type."""
    assert isinstance(type, Buffer)
    return type.rank - 1


def _is_dense(batch: Value, place: Placement, item: ValueType) -> bool:
    return not place.lists and item == Buffer(batch.buffer.element, batch.buffer.rank - 1)


def _slice(b: Builder, batch: Value, axis: int, k: Value) -> Value:
    others = [each for each in range(batch.buffer.rank) if each != axis]
    starts = [k if each == axis else ZERO for each in range(batch.buffer.rank)]
    return b.view(batch, starts, others, [b.dim(batch, each) for each in others], [ONE] * len(others))


def _item(b: Builder, batch: Value, place: Placement, type: ValueType, k: Value) -> Value:
    if place.axis is None:
        return batch
    if not place.lists:
        return as_type_of(b, _slice(b, batch, place.axis, k), type)
    assert isinstance(type, Buffer)
    items = b.alloc(element := type.element, b.shape(batch))
    b.each_cell(b.shape(batch), lambda at: b.store(items, at, _item(b, b.load(batch, at), _inner(place), element, k)))
    return items


def _shapes_ahead(b: Builder, body: Block, views: Sequence[Value | None], callee: Callee) -> list[Shape | None]:
    """Writes the part of `body` that is the same for all items and reads no memory, and gives the results' shapes.

    That part has the checks of shapes too, so the code after them knows which lengths are equal or constant.
    """
    known = Rewriter(b, {param: view for param, view in zip(body.params, views, strict=True) if view})
    site = b.site

    def is_known(value: Value) -> bool:
        return isinstance(value, Const) or value in known.env

    for op in body.ops:
        if isinstance(op, Prim | Dim | View | Check) and all(map(is_known, op.args)):
            known.ops([op])
    b.site = site
    lengths, shapes = iter(body.yields), list[Shape | None]()
    for leaf in leaves(callee.signature.result or NONE):
        own = [next(lengths) for _ in range(leaf.type.rank if isinstance(leaf.type, Buffer) else 0)]
        shapes.append([_not_negative(b, x) for x in known.values(own)] if all(map(is_known, own)) else None)
    return shapes


def _not_negative(b: Builder, length: Value) -> Value:
    """The check that refuses a negative length may be one that needs an item."""
    return length if isinstance(length.op, Dim) else b.prim("max", length, 0)


def _stack(
    b: Builder, type: Scalar | Buffer, place: Placement, shape: Shape | None, first: Value | None, count: Value
) -> Value:
    """Room for one leaf of all the results. `first` is that of the first item, if that has been asked for."""
    if place.axis is None:
        assert first is not None
        return first
    assert isinstance(type, Buffer)
    if place.lists:
        assert first is not None
        stacks, element, items = b.alloc(type.element, b.shape(first)), type.element, first
        b.each_cell(
            b.shape(items),
            lambda at: b.store(stacks, at, _stack(b, element, _inner(place), None, b.load(items, at), count)),
        )
        return stacks
    if not _stacked_rank(type):
        shape = []
    elif shape is None:
        assert first is not None
        shape = b.shape(first)
    lengths = [*shape[: place.axis], count, *shape[place.axis :]]
    return b.alloc(type.element, lengths, zeroed=isinstance(type.element, Buffer))


def _put(b: Builder, stack: Value, place: Placement, value: Value, k: Value) -> None:
    what = f"under vmap, {_quoted(place)} must keep its shape within one batch"
    if place.axis is None:
        _check_same(b, value, stack, place, what)
    elif place.lists:
        _check_lengths(b, value, stack, what)
        b.each_cell(b.shape(stack), lambda at: _put(b, b.load(stack, at), _inner(place), b.load(value, at), k))
    elif value.type == stack.buffer.element and stack.buffer.rank == 1:
        b.store(stack, [k], value)
    else:
        _check_lengths(b, value, target := _slice(b, stack, place.axis, k), what)
        b.copy_into(target, value)


def _check_lengths(b: Builder, value: Value, model: Value, what: str) -> None:
    """As `check_shapes`, but the arrays that the cells refer to are not compared."""
    for axis, (length, other) in enumerate(zip(b.shape(value), b.shape(model), strict=True)):
        text = f"{what}, but its axis {axis} has the lengths {{0}} and {{1}}"
        b.check(b.prim("eq", length, other), "ValueError", text, [other, length])


def _check_same(b: Builder, value: Value, first: Value, place: Placement, what: str) -> None:
    def check(x: Value, y: Value) -> None:
        same = b.prim("or", b.prim("eq", x, y), b.prim("and", b.prim("ne", x, x), b.prim("ne", y, y)))
        b.check(same, "ValueError", f"{_quoted(place)} differs between items, so vmap needs a batch axis for it")

    if isinstance(value.type, Buffer):
        check_shapes(b, value, first, what)
        each_number(b, [value, first], lambda pair, at: check(b.load(pair[0], at), b.load(pair[1], at)))
    else:
        check(value, first)
