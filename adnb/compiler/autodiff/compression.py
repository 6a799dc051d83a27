"""Compressed Jacobians and Hessians: the product of a matrix with each row of `seeds`.

    columns     the matrix itself, in forward mode
    rows        its transpose, in reverse mode
    paths       the matrix of `path_counts.py`, with the first seed alone

It is the loop of `jacobians.py`, with the seeds for directions. `adnb.sparsity` chooses them, and needs several calls
for one matrix. So only a call with seeds of shape (0, 1) prints and writes `Out`s. One without seeds tells the sizes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.autodiff.calls import Callee, Leaves, Partial
from adnb.compiler.autodiff.jacobians import count_floats, each_float, exists, filled, put_cast
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Prim, pin, walk
from adnb.compiler.ir.primitives import is_decision
from adnb.compiler.ir.values import ONE, ZERO, Value, is_float
from adnb.language.layout import Buffer, leaves, scalar_of
from adnb.language.recipes import COMPRESSED, Quiet, Tangent, Transform
from adnb.language.signatures import dense_rank
from adnb.language.types import F32, F64, I64, Tuple, Type


def compressed(callee: Callee, recipe: Transform, args: Leaves, wrt: list[list[int]], seeds: Value) -> Leaves:
    """Gives the products, and the ints that `adnb.api.sparse_derivatives` reads as a `_Layout`."""
    b, signature, library = callee.b, callee.signature, callee.library
    is_hessian, mode = COMPRESSED[recipe.kind] == "hessian", recipe.kind.partition("_")[2]
    input_types = [signature.parameters[position].type for position in recipe.wrt]
    output_types = input_types if is_hessian else signature.outputs
    inputs, outputs = Tuple(tuple(input_types)), Tuple(tuple(output_types))
    chosen = [k for group in wrt for k in group]
    varied, output_leaves = [args[k] for k in chosen], len(leaves(outputs))
    prints = library.summary(callee.recipe).has_output
    quiet = replace(callee, recipe=Quiet(callee.recipe) if prints else callee.recipe, counts_paths=mode == "paths")

    tangent = Tangent(quiet.recipe, tuple(is_float(x) and k in chosen + callee.outs for k, x in enumerate(args)))
    has = {"rows": is_hessian or exists(callee, replace(recipe, kind="vjp"))}
    # With neither mode, the attempt at forward mode raises the reason.
    has["columns"] = is_hessian or not has["rows"] or exists(callee, tangent)
    floats = {scalar_of(leaf.type) for leaf in leaves(Tuple((inputs, outputs)))}
    has["paths"] = has["columns"] and F32 not in floats and exists(callee, replace(tangent, counts_paths=True))

    copies = callee.protected(args)
    values = varied if is_hessian else callee.outputs(quiet.plain(copies), copies)[:output_leaves]
    columns, rows = count_floats(b, inputs, varied), count_floats(b, outputs, values)
    given, made = (rows, columns) if mode == "rows" else (columns, rows)
    count = b.prim("min", b.dim(seeds, 0), 1) if mode == "paths" else b.dim(seeds, 0)
    count = b.select(b.prim("eq", b.dim(seeds, 1), given), count, 0) if has[mode] else ZERO
    products = b.alloc(F64, [count, made], zeroed=False)

    def multiply(direction: Value) -> None:
        if mode == "rows":
            cotangents: Partial = [*_shaped(b, output_types, values, seeds, direction)]
            gradient = quiet.vjp(args, [k in chosen for k in range(len(args))], cotangents)[1]
            type, found = inputs, [gradient[sorted(chosen).index(k)] for k in chosen]
        else:
            tangents = dict(zip(chosen, _shaped(b, input_types, varied, seeds, direction), strict=True))
            type, found = outputs, quiet.jvp(args, [tangents.get(k) for k in range(len(args))])[1][:output_leaves]
        same_size = b.prim("eq", count_floats(b, type, found), made)
        b.check(same_size, "RuntimeError", "the size of the result changes from one run of the function to the next")
        each_float(b, type, found, lambda cell, place: put_cast(b, products, [direction, place], b.load(cell)))

    def with_effects() -> None:
        own = callee.protected(args)
        callee.plain(own)
        callee.write_back(args, own)

    if has[mode] and mode == "paths":
        b.branch(b.prim("gt", count, 0), lambda: multiply(ZERO))
    elif has[mode]:
        b.repeat(count, [], multiply, promised=True, few=True)
    # A pattern is tested by one function and used by another, so the two have to take the same branches.
    decisions = [op for op in walk(b.block) if isinstance(op, Prim) and is_decision(op)]
    pin(Slicer(b.block, Aliases(b.block, library.summary)).slice(decisions))
    if has_effects := prints or bool(callee.outs):
        b.branch(b.all([b.prim("eq", b.dim(seeds, 0), 0), b.prim("eq", b.dim(seeds, 1), 1)]), with_effects)

    is_narrow = F32 in floats or any(result.type == F32 for op in walk(b.block) for result in op.results)
    flags = has["columns"], has["rows"], has["paths"], has_effects, is_narrow, F64 not in floats, len(input_types)
    sizes = [count_floats(b, *each) for each in _by_type([*input_types, *output_types], [*varied, *values])]
    return [products, _array(b, [*(constant(I64, int(flag)) for flag in flags), *sizes])]


def _by_type(types: list[Type], values: Leaves) -> Iterator[tuple[Type, Leaves]]:
    remaining = iter(values)
    return ((type, list(islice(remaining, len(leaves(type))))) for type in types)


def _shaped(b: Builder, types: list[Type], models: Leaves, seeds: Value, direction: Value) -> Leaves:
    """One seed, as values shaped like `models`. A plain array is a view, which spares a pass over memory."""

    def one(type: Type, model: Leaves, start: Value, count: Value) -> Leaves:
        if (rank := dense_rank(type)) and model[0].type == Buffer(F64, rank):
            flat = b.view(seeds, [direction, start], [1], [count], [ONE])
            return [flat if rank == 1 else b.reshape(flat, b.shape(model[0]))]
        return filled(b, type, model, lambda place: b.load(seeds, [direction, b.add(start, place)]))

    found: Leaves = []
    start: Value = ZERO
    for type, model in _by_type(types, models):
        count = count_floats(b, type, model)
        found += one(type, model, start, count)
        start = b.add(start, count)
    return found


def _array(b: Builder, numbers: Leaves) -> Value:
    array = b.alloc(I64, [constant(I64, len(numbers))], zeroed=False)
    for k, number in enumerate(numbers):
        b.store(array, [constant(I64, k)], number)
    return array
