"""Reverse mode for a callee that is not inlined: two functions, with the caller's own sweeps between them.

    forward(*parameters, *shadows, tape)                    ->  *results, *shadows of the float buffers among them
    backward(*kept buffers, *shadows, tape, *adjoints)      ->  *adjoints of the active scalar parameters

The adjoints that `backward` takes are those of the float scalar results. It gets again the buffers that are not
overwritten in between; all else that it needs is on the tape. So neither signature depends on the function's body,
which is what lets a recursive function call its own halves.
"""

from __future__ import annotations

from adnb.compiler.analysis.aliases import Aliases, is_memory
from adnb.compiler.autodiff.library import Library
from adnb.compiler.autodiff.pullbacks import linearise
from adnb.compiler.autodiff.reverse import Adjoints, Sweeps
from adnb.compiler.autodiff.traces import Plan
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.operations import Function
from adnb.compiler.ir.rewriter import fresh
from adnb.compiler.ir.values import Tape, Value, is_float
from adnb.language.recipes import Half, artefact_name


def halves(library: Library, recipe: Half) -> tuple[Function, Function]:
    source = library.cleaned(recipe.of, recipe.aliased)
    count, results = len(source.body.params), len(source.body.yields)
    linearised = linearise(
        library, recipe.of, source, recipe.active, [True] * results, recipe.overwritten, recipe.aliased, recipe.memory
    )
    body = linearised.function.body
    flagged = list(zip(body.params, recipe.overwritten, strict=False))
    unchanged = [param for param, changed in flagged if is_memory(param) and not changed]
    kept = unchanged + body.params[count:]
    aliases = Aliases(body, library.summary, recipe.aliased, unchanged)
    plan = Plan(linearised, aliases, [param for param, changed in flagged if changed], kept)
    library.note(plan)

    first = Builder([*fresh(body.params), Value(Tape(), "tape")])
    sweeps = Sweeps(first, library, plan, first.block.params[-1])
    sweeps.bind(body.params, first.block.params[:-1])
    first.block.yields = sweeps.forward(body)

    outputs = [value for value in body.yields[:results] if is_float(value) and not is_memory(value)]
    second = Builder([*fresh(kept), Value(Tape(), "tape"), *(Value(value.type, "seed") for value in outputs)])
    sweeps = Sweeps(second, library, plan, second.block.params[len(kept)])
    sweeps.bind(kept, second.block.params[: len(kept)])
    adjoints: Adjoints = {}
    for value, seed in zip(outputs, second.block.params[len(kept) + 1 :], strict=True):
        sweeps.add(adjoints, value, seed)
    sweeps.backward(body, adjoints)
    inputs = [
        param for param, active in zip(body.params, recipe.active, strict=False) if active and not is_memory(param)
    ]
    second.block.yields = [adjoints.get(param) or constant(param.type) for param in inputs]
    name = artefact_name(recipe)
    return Function(f"{name}_forward", first.block), Function(f"{name}_backward", second.block)
