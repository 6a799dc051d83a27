"""Jacobians and Hessians: a loop over directions, each of which fills one column or row of a flat matrix.

Its iterations are independent, so it goes on lanes and threads like any other. The floats of a value are counted in the
order of `adnb.flatten`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from adnb.compiler.autodiff.buffers import as_type_of, zeros_like
from adnb.compiler.autodiff.calls import Callee, Leaves, Partial
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.values import ZERO, Value, is_float
from adnb.language.errors import Refusal
from adnb.language.layout import Buffer, leaves
from adnb.language.recipes import Quiet, Tangent, Transform
from adnb.language.signatures import dense_rank
from adnb.language.types import Array, Scalar, Tuple, Type, has_floats, parts

Visit = Callable[[Value, Value], None]
"""Is given a cell, as a buffer of rank 0, and its place among the floats."""


def jacobian(callee: Callee, recipe: Transform, args: Leaves, wrt: list[list[int]]) -> Leaves:
    """`wrt` has the positions of the leaves of each input. For a Hessian, `callee` is the gradient."""
    b, signature, library = callee.b, callee.signature, callee.library
    input_types = [signature.parameters[position].type for position in recipe.wrt]
    output_types = input_types if recipe.kind == "hessian" else signature.outputs
    inputs, outputs = Tuple(tuple(input_types)), Tuple(tuple(output_types))
    chosen = [k for group in wrt for k in group]
    output_leaves = len(leaves(outputs))

    # One plain call has the effects, and tells the shapes of the outputs.
    copies = callee.protected(args)
    values = callee.outputs(callee.plain(copies), copies)[:output_leaves]
    quiet = replace(callee, recipe=Quiet(callee.recipe)) if library.summary(callee.recipe).has_output else callee
    columns, rows = count_floats(b, inputs, [args[k] for k in chosen]), count_floats(b, outputs, values)
    blocks = [leaf.type for leaf in leaves(library.signature(recipe).result or outputs)]
    element = max((t.element if isinstance(t, Buffer) else t for t in blocks), key=str)
    matrix = b.alloc(element, [rows, columns], zeroed=False)

    def put(at: list[Value], cell: Value) -> None:
        _if_inside(b, matrix, at, lambda: put_cast(b, matrix, at, b.load(cell)))

    def column(direction: Value) -> None:
        tangents: Partial = [None] * len(args)
        for k, tangent in zip(chosen, _unit(b, inputs, [args[k] for k in chosen], direction), strict=True):
            tangents[k] = tangent
        slopes = quiet.jvp(args, tangents)[1][:output_leaves]
        each_float(b, outputs, slopes, lambda cell, row: put([row, direction], cell))

    def row(direction: Value) -> None:
        seeds: Partial = [*_unit(b, outputs, values, direction)]
        found = dict(
            zip(sorted(set(chosen)), quiet.vjp(args, [k in chosen for k in range(len(args))], seeds)[1], strict=True)
        )
        each_float(b, inputs, [found[k] for k in chosen], lambda cell, at: put([direction, at], cell))

    def by_columns() -> None:
        b.repeat(columns, [], column, promised=True, padded=True)

    def by_rows() -> None:
        b.repeat(rows, [], row, promised=True, padded=True)

    forward = Tangent(callee.recipe, tuple(k in chosen and is_float(arg) for k, arg in enumerate(args)))
    if recipe.kind == "hessian" or not exists(callee, replace(recipe, kind="vjp")):
        by_columns()
    elif not exists(callee, forward):
        by_rows()
    else:
        b.branch(b.prim("le", columns, rows), by_columns, by_rows)
    callee.write_back(args, copies)
    pieces = [
        (y, x) for y in _pieces(b, output_types, values) for x in _pieces(b, input_types, [args[k] for k in chosen])
    ]
    return [_block(b, matrix, y, x, type) for (y, x), type in zip(pieces, blocks, strict=True)]


def exists(callee: Callee, derivative: Transform | Tangent) -> bool:
    """Whether the rules that the user gave allow this mode."""
    try:
        callee.library.summary(derivative)
    except Refusal:
        return False
    return True


def put_cast(b: Builder, buffer: Value, at: Sequence[Value], number: Value) -> None:
    assert isinstance(element := buffer.buffer.element, Scalar)
    b.store(buffer, at, b.cast(number, element))


def _if_inside(b: Builder, matrix: Value, at: Sequence[Value], write: Callable[[], None]) -> None:
    b.branch(b.all(b.prim("lt", index, length) for index, length in zip(at, b.shape(matrix), strict=True)), write)


def _cells(b: Builder, values: Leaves) -> Leaves:
    return [as_type_of(b, x, Buffer(x.type, 0)) if isinstance(x.type, Scalar) else x for x in values]


def _walk(b: Builder, type: Type, buffers: Iterator[Value], place: Value, visit: Visit) -> Value:
    """Visits the floats of one value, whose leaves are next in `buffers`, and gives the place after them."""
    if not has_floats(type):
        list(islice(buffers, len(leaves(type))))
        return place
    if isinstance(type, Scalar):
        visit(next(buffers), place)
        return b.add(place, 1)
    if not isinstance(type, Array):
        for part in parts(type):
            place = _walk(b, part, buffers, place, visit)
        return place
    own = [x if x.buffer.rank else b.load(x) for x in islice(buffers, len(leaves(type)))]

    def element(k: Value, start: Value) -> list[Value]:
        return [_walk(b, type.element, (b.part(x, [k]) for x in own), start, visit)]

    return b.repeat(b.dim(own[0], 0), [place], element)[0]


def each_float(b: Builder, type: Type, values: Leaves, visit: Visit) -> Value:
    return _walk(b, type, iter(_cells(b, values)), ZERO, visit)


def count_floats(b: Builder, type: Type, values: Leaves) -> Value:
    return each_float(b, type, values, lambda cell, place: None)


def _unit(b: Builder, type: Type, model: Leaves, direction: Value) -> Leaves:
    """A value shaped like `model` whose float number `direction` is 1, and all others 0."""
    return filled(b, type, model, lambda place: b.prim("eq", place, direction))


def filled(b: Builder, type: Type, model: Leaves, number: Callable[[Value], Value]) -> Leaves:
    """A value shaped like `model`, with `number(place)` for each of its floats."""
    cells = _cells(b, [zeros_like(b, value) for value in model])
    each_float(b, type, cells, lambda cell, place: put_cast(b, cell, [], number(place)))
    return [as_type_of(b, cell, value.type) for cell, value in zip(cells, model, strict=True)]


def _pieces(b: Builder, types: list[Type], values: Leaves) -> list[tuple[Value, list[Value]]]:
    """For each of several values, where its floats start and the shape that they have in a block."""
    pieces: list[tuple[Value, list[Value]]] = []
    remaining = iter(values)
    start: Value = ZERO
    for type in types:
        own = list(islice(remaining, len(leaves(type))))
        count, rank = count_floats(b, type, own), dense_rank(type)
        pieces.append((start, [count] if rank is None else b.shape(own[0]) if rank else []))
        start = b.add(start, count)
    return pieces


def _block(
    b: Builder,
    matrix: Value,
    output: tuple[Value, list[Value]],
    input: tuple[Value, list[Value]],
    type: Scalar | Buffer,
) -> Value:
    shape = output[1] + input[1]
    block = b.alloc(type.element if isinstance(type, Buffer) else type, shape)

    def place(piece: tuple[Value, list[Value]], at: list[Value]) -> Value:
        offset: Value = ZERO
        for length, index in zip(piece[1], at, strict=True):
            offset = b.add(b.mul(offset, length), index)
        return b.add(piece[0], offset)

    def cell(at: list[Value]) -> None:
        source = [place(output, at[: len(output[1])]), place(input, at[len(output[1]) :])]
        _if_inside(b, matrix, source, lambda: put_cast(b, block, at, b.load(matrix, source)))

    b.each_cell(shape, cell)
    return as_type_of(b, block, type)
