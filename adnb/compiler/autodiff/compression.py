"""Compressed Jacobians and Hessians: the product of the matrix, or of its transpose, with a matrix of seeds.

It is the loop of `jacobians.py`, with the columns of the seeds for directions. `adnb.sparsity` chooses the seeds, and
may need several calls for one matrix. So only a call with seeds of shape (0, 1) prints and writes `Out`s. Other seeds
that do not fit the arguments give no products, which is how the caller learns the sizes.
"""

from __future__ import annotations

from dataclasses import replace

from adnb.compiler.analysis.activity import is_float
from adnb.compiler.autodiff.calls import Callee, Leaves, Partial
from adnb.compiler.autodiff.jacobians import count_floats, each_float, exists, filled, if_inside, put_cast
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Value, walk
from adnb.language.layout import leaves, scalar_of
from adnb.language.recipes import Quiet, Tangent, Transform
from adnb.language.types import F32, F64, I64, Tuple, Type


def compressed(callee: Callee, recipe: Transform, args: Leaves, wrt: list[list[int]], seeds: Value) -> Leaves:
    """Gives the products, and the ints that `adnb.api.sparse_derivatives` reads as a `_Layout`."""
    b, signature, library = callee.b, callee.signature, callee.library
    is_hessian, by_rows = recipe.kind == "hessian_columns", recipe.kind == "jacobian_rows"
    input_types = [signature.parameters[position].type for position in recipe.wrt]
    output_types = input_types if is_hessian else signature.outputs
    inputs, outputs = Tuple(tuple(input_types)), Tuple(tuple(output_types))
    chosen = [k for group in wrt for k in group]
    varied, output_leaves = [args[k] for k in chosen], len(leaves(outputs))
    prints = library.summary(callee.recipe).has_output
    quiet = replace(callee, recipe=Quiet(callee.recipe)) if prints else callee

    tangent = Tangent(callee.recipe, tuple(k in chosen and is_float(arg) for k, arg in enumerate(args)))
    has_reverse = is_hessian or exists(callee, replace(recipe, kind="vjp"))
    # With neither mode, the attempt at forward mode raises the reason.
    has_forward = is_hessian or not has_reverse or exists(callee, tangent)

    copies = callee.protected(args)
    values = varied if is_hessian else callee.outputs(quiet.plain(copies), copies)[:output_leaves]
    columns, rows = count_floats(b, inputs, varied), count_floats(b, outputs, values)
    given, made = (rows, columns) if by_rows else (columns, rows)
    runs = has_reverse if by_rows else has_forward
    directions = b.select(b.prim("eq", b.dim(seeds, 0), given), b.dim(seeds, 1), 0) if runs else constant(I64)
    products = b.alloc(F64, [made, directions], zeroed=False)

    def multiply(direction: Value) -> None:
        def seed(place: Value) -> Value:
            return b.load(seeds, [place, direction])

        def put(cell: Value, place: Value) -> None:
            if_inside(b, products, [place, direction], lambda: put_cast(b, products, [place, direction], b.load(cell)))

        if by_rows:
            cotangents: Partial = [*filled(b, outputs, values, seed)]
            found = quiet.vjp(args, [k in chosen for k in range(len(args))], cotangents)[1]
            each_float(b, inputs, [found[sorted(chosen).index(k)] for k in chosen], put)
        else:
            tangents = dict(zip(chosen, filled(b, inputs, varied, seed), strict=True))
            each_float(b, outputs, quiet.jvp(args, [tangents.get(k) for k in range(len(args))])[1][:output_leaves], put)

    def with_effects() -> None:
        own = callee.protected(args)
        callee.plain(own)
        callee.write_back(args, own)

    if runs:
        b.repeat(directions, [], multiply, promised=True)
    if has_effects := prints or bool(callee.outs):
        b.branch(b.all([b.prim("eq", b.dim(seeds, 0), 0), b.prim("eq", b.dim(seeds, 1), 1)]), with_effects)
    floats = {scalar_of(leaf.type) for leaf in leaves(Tuple((inputs, outputs)))}
    is_narrow = F32 in floats or any(result.type == F32 for op in walk(b.block) for result in op.results)
    flags = has_forward, has_reverse, has_effects, is_narrow, F64 not in floats, len(input_types)
    numbers = [constant(I64, int(flag)) for flag in flags]
    return [products, _array(b, numbers + _sizes(b, input_types, varied) + _sizes(b, output_types, values))]


def _sizes(b: Builder, types: list[Type], values: Leaves) -> Leaves:
    remaining = iter(values)
    return [count_floats(b, type, [next(remaining) for _ in leaves(type)]) for type in types]


def _array(b: Builder, numbers: Leaves) -> Value:
    array = b.alloc(I64, [constant(I64, len(numbers))], zeroed=False)
    for k, number in enumerate(numbers):
        b.store(array, [constant(I64, k)], number)
    return array
