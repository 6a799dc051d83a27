"""What the caller of an artefact has to know of it: the parts of a `CallAttributes` that follow from its recipe."""

from __future__ import annotations

from dataclasses import replace

from adnb.compiler.autodiff.rules import by_parameter
from adnb.compiler.driver.call_graph import Functions
from adnb.compiler.ir.operations import Algebra, Prim, walk
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.optimise.scalar.negative_indices import has_wraps
from adnb.language.recipes import Recipe, Transform, Written, budgeted, written

_DOUBTS = ("broadcasts", "slice_length")


def can_restart(functions: Functions, recipe: Recipe) -> bool:
    """Whether a function that Python can call has no effect, so that it can be stopped anywhere and started again."""
    if not isinstance(recipe, Written | Transform):
        return False
    return not functions.summary(recipe).has_output and not any(writes(functions, recipe))


def can_run_twice(functions: Functions, recipe: Recipe) -> bool:
    """Whether a transform has no effect, and results that are plain numbers and arrays."""
    if not isinstance(recipe, Transform) or not can_restart(functions, recipe):
        return False
    return not any(holds_references(value.type) for value in functions.body(recipe).body.yields)


def may_assume_unstretched(functions: Functions, recipe: Recipe) -> bool:
    """Whether it has shapes or signs to assume, and can be stopped and started again.

    It looks only at the written function. One that writes an argument assumes no signs, and no shapes once it has
    written: see `length_inference`.
    """
    if not isinstance(recipe, Written | Transform):
        return False
    source = replace(written(recipe), lengths=(), unstretched=False)
    if functions.summary(source).has_output or (
        isinstance(recipe, Transform) and _may_write(functions, recipe, source)
    ):
        return False
    entries = functions.reach(source)
    # A recursive call could not be made again, so the first would need an artefact to itself.
    assumes_indices = not any(entry.recursive for entry in entries) and not (
        isinstance(recipe, Written) and functions.summary(source).writes
    )
    if assumes_indices and any(has_wraps(entry.function) for entry in entries):
        return True
    ops = (op for entry in entries for op in walk(entry.function.body))
    return any(isinstance(op, Algebra) or (isinstance(op, Prim) and op.name in _DOUBTS) for op in ops)


def _may_write(functions: Functions, recipe: Recipe, source: Written) -> bool:
    if not isinstance(recipe, Transform):
        return bool(functions.summary(source).writes)
    if recipe.kind == "fwd_diff":
        return _may_write(functions, recipe.of, source)
    return recipe.kind == "rev_diff" or any(p.mode == "out" for p in functions.signature(recipe).parameters)


def may_outgrow_budget(functions: Functions, recipe: Recipe) -> bool:
    """The classic transforms add to their arguments as they go, so only the others can be started again."""
    inner = recipe
    while isinstance(inner, Transform) and inner.kind not in ("rev_diff", "fwd_diff"):
        inner = inner.of
    if not isinstance(inner, Written) or budgeted(recipe) == recipe:
        return False
    plans = (plan for entry in functions.reach(recipe) for plan in entry.notes.plans)
    return any(plan.may_outgrow_memory and plan.linearised.memory is None for plan in plans)


def writes(functions: Functions, recipe: Recipe) -> tuple[bool, ...]:
    written = functions.summary(recipe).writes
    flags = [k in written for k in range(len(functions.body(recipe).body.params))]
    if isinstance(recipe, Transform) and recipe.kind != "fwd_diff":  # It works on copies of its inputs.
        modes = [p.mode for p in functions.signature(recipe).parameters for _ in p.leaves]
        return tuple(flag and mode == "out" for flag, mode in zip(flags, modes, strict=True))
    return tuple(flags)


def exclusive(functions: Functions, recipe: Recipe) -> tuple[bool, ...]:
    count = len(functions.body(recipe).body.params)
    if not isinstance(recipe, Transform) or recipe.kind == "fwd_diff":
        return (False,) * count
    flags = [x or y for x, y in zip(writes(functions, recipe.of), exclusive(functions, recipe.of), strict=True)]
    if recipe.kind == "rev_diff":
        inner = by_parameter(functions.signature(recipe.of), flags)
        flags = [f for p, own in inner for f in ([False] * len(own) if p.mode == "out" else own + [False] * len(own))]
    return tuple([*flags, *[False] * count][:count])
