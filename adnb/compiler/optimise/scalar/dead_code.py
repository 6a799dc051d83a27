"""Dead code elimination: removes, in place, the values, stores and tape slots that no effect or result depends on."""

from __future__ import annotations

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.ir.operations import Call, Function, If, Loop, Op, ParallelFor, Pop, Prim, Push, Skip
from adnb.compiler.ir.uses import local_slot, remove
from adnb.compiler.ir.values import Tape, Value


def remove_dead_code(context: Context) -> Function:
    body, aliases = context.function.body, context.aliases
    slicer = Slicer(body, aliases)

    def is_effect(op: Op) -> bool:
        if isinstance(op, (Push, Pop)):
            return local_slot(op) is None
        moves_tape = isinstance(op, Call) and any(isinstance(arg.type, Tape) for arg in op.args)
        return moves_tape or isinstance(op, Skip) or aliases.has_output(op) or aliases.fails(op)

    effects = [op for op in slicer.ops if not isinstance(op, Prim) and is_effect(op)]
    live = slicer.slice([*effects, *body.yields], memory=[*body.params, *body.yields])
    remove(body, set(slicer.ops).difference(live).__contains__)
    for op in slicer.ops:
        if op.blocks:
            _drop_results(op, live)
    return context.function


def _drop_results(op: Op, live: set[Op | Value]) -> None:
    if isinstance(op, If):
        keep = [result in live for result in op.results]
        op.results = _kept(op.results, keep)
        for arm in op.blocks:
            arm.yields = _kept(arm.yields, keep)
    elif isinstance(op, Loop):
        keep = [True, *(value in live for value in op.carried)]
        op.args, op.results = _kept(op.args, [True, *keep]), _kept(op.results, keep)
        op.body.params, op.body.yields = _kept(op.body.params, keep), _kept(op.body.yields, keep)
    elif isinstance(op, ParallelFor):
        keep = [result in live for result in op.results[1:]]
        op.combine = tuple(how for how, kept in zip(op.combine, keep, strict=True) if kept)
        op.results, op.body.yields = _kept(op.results, [True, *keep]), _kept(op.body.yields, keep)


def _kept(values: list[Value], keep: list[bool]) -> list[Value]:
    return [value for value, kept in zip(values, keep, strict=True) if kept]
