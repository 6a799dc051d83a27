"""The public transforms, as functions with the signatures that `language.signatures` gives them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.autodiff.batch_loop import batch_loop
from adnb.compiler.autodiff.buffers import add_into, as_type_of, check_shapes, private_copy, zeros_like
from adnb.compiler.autodiff.calls import Callee, Leaves, Partial
from adnb.compiler.autodiff.compression import compressed
from adnb.compiler.autodiff.jacobians import jacobian
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.rules import by_parameter
from adnb.compiler.autodiff.sparse_patterns import check_patterns, with_patterns
from adnb.compiler.autodiff.unwritten_reads import refuse_unwritten_reads
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.fixed_lengths import check_fixed_lengths
from adnb.compiler.ir.operations import Function
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import Value, is_float
from adnb.language.errors import Finding
from adnb.language.layout import leaves
from adnb.language.recipes import COMPRESSED, Transform, Written, artefact_name
from adnb.language.types import has_floats


def transform_function(library: Library, recipe: Transform) -> Function:
    params = [
        Value(leaf.type, leaf.spelled(parameter.name))
        for parameter in library.signature(recipe).parameters
        for leaf in parameter.leaves
    ]
    b = Builder(params)
    b.site = library.site(recipe)
    inner = (
        replace(recipe, kind="grad")
        if recipe.kind in ("hvp", "hessian", "hessian_columns", "hessian_paths")
        else recipe.of
    )
    callee = Callee(b, library, inner, library.signature(inner), recipe.memory)
    if recipe.kind == "vmap":
        b.block.yields = batch_loop(callee, recipe, params)
    elif recipe.kind in ("rev_diff", "fwd_diff"):
        _warn_if_pointless(callee, recipe)
        b.block.yields = (_rev_diff if recipe.kind == "rev_diff" else _fwd_diff)(callee, params)
    else:
        if isinstance(recipe.of, Written):
            check_fixed_lengths(b, callee.signature, recipe.of.lengths)
        b.block.yields = _modern(callee, recipe, params)
    return Function(artefact_name(recipe), b.block)


def _modern(callee: Callee, recipe: Transform, params: Leaves) -> Leaves:
    b, signature = callee.b, callee.signature
    groups = [positions for _, positions in by_parameter(signature, range(len(params)))]
    count = sum(map(len, groups))
    args, extra = params[:count], params[count:]
    chosen = [k for position in recipe.wrt for k in groups[position]]
    results = [leaf.type for leaf in leaves(signature.result)] if signature.result else []
    varied, inputs = [signature.parameters[position].type for position in recipe.wrt], [args[k] for k in chosen]
    if recipe.kind in ("jacobian", "hessian"):
        return jacobian(callee, recipe, args, [groups[position] for position in recipe.wrt])
    if recipe.kind in COMPRESSED:
        return compressed(callee, recipe, args, [groups[position] for position in recipe.wrt], *extra)
    if recipe.kind in ("jvp", "hvp"):
        check_patterns(b, varied, extra, inputs, "the direction")
        tangents: Partial = [None] * count
        for k, tangent in zip(chosen, extra, strict=True):
            check_shapes(b, tangent, args[k], f"the direction must be shaped like `{args[k].name}`")
            tangents[k] = tangent
        outputs, slopes, copies = callee.jvp(args, tangents)
        callee.write_back(args, copies)
        slopes = with_patterns(b, signature.outputs, slopes, outputs)
        return outputs + slopes if recipe.kind == "jvp" else slopes[: len(results)]
    seeds: Partial = [*extra] if recipe.kind == "vjp" else [constant(results[0], 1), *[None] * (len(results) - 1)]
    outputs, found, copies, useful = callee.vjp(args, [k in chosen for k in range(count)], seeds)
    callee.write_back(args, copies)
    for position in recipe.wrt:
        if not any(useful[k] for k in groups[position]):
            message = (
                f"`{signature.parameters[position].name}` cannot influence the result of `{artefact_name(recipe.of)}`"
            )
            callee.library.warn(Finding(f"{message}, so its derivative is zero", callee.library.site(recipe)))
    by_position = dict(zip(sorted(set(chosen)), found, strict=True))
    gradient = with_patterns(b, varied, [by_position[k] for k in chosen], inputs)
    if recipe.kind == "vjp":
        check_patterns(b, signature.outputs, extra, outputs, "the cotangent")
    if recipe.kind == "grad":
        return gradient + outputs[1 : len(results)]
    return (outputs if recipe.kind == "vjp" else outputs[: len(results)]) + gradient


def _warn_if_pointless(callee: Callee, recipe: Transform) -> None:
    signature, name = callee.signature, artefact_name(recipe.of)
    forward = recipe.kind == "fwd_diff"
    written = [p for p, own in by_parameter(signature, range(len(callee.b.block.params))) if callee.written & {*own}]
    if not any(has_floats(p.type) for p in signature.parameters if forward or p.mode != "out"):
        problem, fix = "input", ""
    elif not any(map(has_floats, signature.outputs + [p.type for p in written if forward])):
        problem, fix = "output", f"if `{written[0].name}` is its output, mark that `Out`" if written else ""
    else:
        return
    message = f"`{name}` has no float {problem}, so its derivative is zero"
    callee.library.warn(Finding(message, callee.library.site(recipe), fix))


def _fwd_diff(callee: Callee, params: Leaves) -> Leaves:
    remaining = iter(params)
    args: Leaves = []
    tangents: Partial = []
    for param in remaining:
        args.append(param)
        tangents.append(next(remaining) if is_float(param) else None)
    results, slopes = callee.forward(args, tangents)
    return [leaf for pair in zip(results, slopes, strict=True) for leaf in pair[: 1 + is_float(pair[0])]]


def _rev_diff(callee: Callee, params: Leaves) -> Leaves:
    b, signature, written = callee.b, callee.signature, callee.written
    remaining = iter(params)
    args: Leaves = []
    shadows: Partial = []
    adjoints: dict[int, Value] = {}
    for parameter in signature.parameters:
        own = list(islice(remaining, len(parameter.leaves)))
        if parameter.mode == "out":
            copies = [
                as_type_of(b, private_copy(b, x), leaf.type) for x, leaf in zip(own, parameter.leaves, strict=True)
            ]
            args += [zeros_like(b, copy) for copy in copies]
            shadows += [copy if is_float(copy) else None for copy in copies]
            continue
        is_count = signature.simd and parameter is signature.parameters[-1]
        for value in own:
            adjoint = None if is_count else next(remaining)
            if adjoint and is_float(value):
                adjoints[len(args)] = adjoint = as_type_of(b, adjoint, value.type) if is_memory(value) else adjoint
                if is_memory(value):
                    check_shapes(b, adjoint, value, f"the adjoint of `{value.name}` must be shaped like `{value.name}`")
            args.append(value)
            shadows.append(None)
    refuse_unwritten_reads(callee, args)
    seeds = list(remaining)
    # The caller's adjoint is itself the shadow, unless the reverse of a store would clear it.
    direct = {k: adjoint for k, adjoint in adjoints.items() if is_memory(args[k]) and k not in written}
    for k, arg in enumerate(args):
        if is_memory(arg) and k not in callee.outs:
            args[k] = private_copy(b, arg) if k in written else _apart_from(b, arg, list(direct.values()))
            shadows[k] = direct.get(k) or (zeros_like(b, arg) if k in adjoints else None)
    scalars = [k in adjoints and not is_memory(arg) for k, arg in enumerate(args)]
    seeds = [_apart_from(b, seed, list(direct.values())) if is_memory(seed) else seed for seed in seeds]
    _, found, _ = callee.reverse(args, shadows, scalars, list(seeds))
    for k, adjoint in adjoints.items():
        if scalars[k]:
            b.accumulate(adjoint, [], found[k])
        elif (shadow := shadows[k]) and k not in direct:
            add_into(b, adjoint, shadow)
    return []


def _apart_from(b: Builder, buffer: Value, others: Sequence[Value]) -> Value:
    """`buffer`, or a copy if adding to the others could change it."""
    plain = is_float(buffer) and not holds_references(buffer.type)
    apart = b.all(b.apart(buffer, other) for other in others if plain and not holds_references(other.type))
    return b.branch(apart, lambda: [buffer], lambda: [b.copy(buffer)])[0]
