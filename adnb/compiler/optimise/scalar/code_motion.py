"""Loop-invariant code motion: moves, in place, what is the same in every iteration out of its loop."""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.analysis.aliases import Aliases, Touch
from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.costs import is_very_slow
from adnb.compiler.ir.operations import Accumulate, Block, Check, Function, If, Load, Loop, Op, Prim
from adnb.compiler.ir.semantics import effect
from adnb.compiler.ir.uses import defined_in, holds_references
from adnb.compiler.ir.values import Value


def hoist(context: Context) -> Function:
    """Hoists pure operations, cheap ones from under branches too."""
    _hoist(context.function.body)
    return context.function


def _hoist(block: Block) -> None:
    ops: list[Op] = []
    for op in block.ops:
        for inner in op.blocks:
            _hoist(inner)
        if isinstance(op, Loop):
            _take_pure(op.body, set(op.body.params), ops, speculating=False)
        ops.append(op)
    block.ops = ops


def _take_pure(block: Block, local: set[Value], taken: list[Op], speculating: bool) -> None:
    kept = []
    for op in block.ops:
        if local.isdisjoint(op.args) and effect(op) == "pure" and not (speculating and is_very_slow(op)):
            taken.append(op)
            continue
        for arm in op.blocks if isinstance(op, If) else ():
            _take_pure(arm, local, taken, speculating=True)
        local.update(op.results)
        kept.append(op)
    block.ops = kept


def hoist_memory(context: Context) -> Function:
    """Hoists checks and loads of one cell, and keeps a sum into one cell in a register.

        for j in range(n):                  u = x[i] where n > 0; s = 0
            y[i] += w[j] * x[i]     ->      for j in range(n): s += w[j] * u
                                            y[i] += s where n > 0

    It makes masked accesses, so its result is lowered IR.
    """
    _hoist_memory(context.function.body, context.aliases)
    return context.function


def _hoist_memory(block: Block, aliases: Aliases) -> None:
    ops: list[Op] = []
    for op in block.ops:
        for inner in op.blocks:
            _hoist_memory(inner, aliases)
        before, after = Builder(), Builder()
        if isinstance(op, Loop):
            before.site = after.site = op.site
            runs = before.prim("and", before.prim("gt", op.limit, 0), op.args[1])
            touches = _one_of_each(list(aliases.touches(op.body.ops)))
            local = defined_in([op])
            _take_reads(op, runs, local, touches, aliases, before)
            _keep_sums(op, runs, local, touches, aliases, after)
        ops += [*before.block.ops, op, *after.block.ops]
    block.ops = ops


def _one_of_each(touches: Sequence[Touch]) -> list[Touch]:
    return list({(touch.kind, touch.buffer, type(touch.op), touch.op.pinned): touch for touch in touches}.values())


def _take_reads(loop: Loop, runs: Value, local: set[Value], touches: list[Touch], aliases: Aliases, b: Builder) -> None:
    writes = [touch for touch in touches if touch.kind != "read"]
    kept: dict[Op, None] = {}
    for op in loop.body.ops:
        invariant, free = local.isdisjoint(op.args), op.guard not in kept
        if invariant and free and isinstance(op, Check):
            op.args[0] = b.prim("or", b.prim("not", runs), op.args[0])
            loop.guard = op
        elif invariant and isinstance(op, Load) and _is_stable(op, writes, aliases):
            op.args[1] = b.prim("and", runs, op.mask)
            if not free:  # It overtakes its guard, so it takes a bounds test of its own as its mask.
                op.args[1], op.guard = b.prim("and", op.mask, b.exists(op.buffer, op.indices)), None
        elif not (invariant and isinstance(op, Prim)):
            kept[op] = None
            continue
        b.block.ops.append(op)
        local.difference_update(op.results)
    loop.body.ops = list(kept)


def _is_stable(load: Load, writes: list[Touch], aliases: Aliases) -> bool:
    return not holds_references(load.buffer.type) and not any(aliases.may_change(w, load.buffer) for w in writes)


def _keep_sums(loop: Loop, runs: Value, local: set[Value], touches: list[Touch], aliases: Aliases, b: Builder) -> None:
    others = [touch for touch in touches if touch.kind != "add" or touch.op.pinned]
    inner = Builder()
    for op in loop.body.ops:
        one_cell = isinstance(op, Accumulate) and local.isdisjoint(op.args[:-1])
        if (
            not one_cell
            or not isinstance(op, Accumulate)
            or any(aliases.may_overlap(t.buffer, op.buffer) for t in others)
        ):
            inner.block.ops.append(op)
            continue
        total, final = Value(op.value.type, "sum"), Value(op.value.type, "sum", loop)
        inner.site = op.site
        loop.args.append(constant(total.type, -0.0))
        loop.body.params.append(total)
        loop.body.yields.append(inner.add(total, op.value))
        loop.results.append(final)
        b.accumulate(op.buffer, op.indices, final, b.prim("and", runs, op.mask))
    loop.body.ops = inner.block.ops
