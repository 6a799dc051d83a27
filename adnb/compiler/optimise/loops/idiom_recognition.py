"""Idiom recognition: replaces, in place, a loop that only copies or clears adjacent cells by a `Move`.

The back end makes that a `memmove`, a `memset` or a transposition by blocks.
"""

from __future__ import annotations

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.proofs import Prover, certainly
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Access, Alloc, Block, Function, Load, Loop, Move, Op, ParallelFor, Prim, Store
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import defined_in, holds_references
from adnb.compiler.ir.values import ONE, TRUE, Const, Value
from adnb.language.types import I64, Scalar

_SHORT = 16


def recognise_idioms(context: Context) -> Function:
    def visit(block: Block, lane_bits: int) -> None:
        ops: list[Op] = []
        for op in block.ops:
            for inner in op.blocks:
                visit(inner, 8 * context.target.vector_bytes // op.width if isinstance(op, ParallelFor) else lane_bits)
            ops += (isinstance(op, Loop) and (_as_move(op, context) or _as_transpose(op, context, lane_bits))) or [op]
        block.ops = ops

    visit(context.function.body, 0)
    return Function(context.function.name, context.function.body)


def only_moves(loop: Loop, context: Context) -> bool:
    """Whether a nest of loops does nothing else."""
    inner = [op for op in loop.body.ops if not isinstance(op, Prim)]
    if len(inner) == 1 and isinstance(inner[0], Loop):
        return only_moves(inner[0], context)
    return _as_move(loop, context) is not None


def _copied(loop: Loop) -> list[Access]:
    """The store and then the load of a loop that only copies; the store alone of one that only clears."""
    match [op for op in loop.body.ops if not isinstance(op, Prim)] if loop.counted and not loop.carried else []:
        case [Load() as load, Store() as store] if load.result is store.value and load.mask == store.mask == TRUE:
            return [store, load]
        case [Store() as store] if store.value == constant(store.value.type) and store.mask == TRUE:
            return [store]
    return []


def _as_move(loop: Loop, context: Context) -> list[Op] | None:
    accesses, b = _copied(loop), Builder()
    if not accesses or (isinstance(loop.limit, Const) and loop.limit.value <= _SHORT):
        return None
    if any(arg.lanes > 1 for access in accesses for arg in access.args) or holds_references(accesses[0].buffer.type):
        return None
    if len(accesses) == 2 and context.aliases.may_overlap(accesses[0].buffer, accesses[1].buffer):
        return None
    b.site, rows = loop.site, []
    for access in accesses:
        if not (starts := _row_start(b, access.buffer, access.indices, loop, context)):
            return None
        rows.append(b.view(access.buffer, starts, [len(starts) - 1], [loop.limit], [ONE]))
    b.emit(Move(args=rows))
    return b.block.ops


def _as_transpose(loop: Loop, context: Context, lane_bits: int) -> list[Op] | None:
    """A loop that copies a row for each lane to scratch, as `optimise.simd.packing` writes it."""
    if len(accesses := _copied(loop)) != 2:
        return None
    (store, load), b = accesses, Builder()
    row, starts, b.site = store.buffer, load.indices, loop.site
    whole = isinstance(row.op, Alloc) and row.op.args == [loop.limit] and store.indices == [loop.index]
    if not whole or row.lanes == 1 or load.buffer.lanes > 1 or load.result.type != Scalar("float", lane_bits):
        return None
    axes = [axis for axis, index in enumerate(starts) if index.lanes > 1]
    if len(axes) != 1 or not (ramp := made_by(starts[axes[0]], "ramp")) or ramp[1] in defined_in([loop]):
        return None
    starts[axes[0]] = ramp[0]
    if not (starts := _row_start(b, load.buffer, starts, loop, context)):
        return None
    rows = b.view(load.buffer, starts, [*axes, len(starts) - 1], [Const(I64, row.lanes), loop.limit], [ramp[1], ONE])
    b.emit(Move(args=[row, rows]))
    return b.block.ops


def _row_start(b: Builder, buffer: Value, indices: list[Value], loop: Loop, context: Context) -> list[Value]:
    """The indices in the first iteration, if each later one reaches the next cell in memory. Else none."""
    if not indices or context.strides.get(buffer) != 1:
        return []
    affine, local = context.affine, defined_in([loop])
    last = certainly(Prover(affine, affine.is_bounded), lambda prover: prover.wrapping(indices[-1]))
    start = last and last - affine.polynomial(loop.index)
    if not start or not local.isdisjoint([buffer, *indices[:-1], *affine.atoms_of(start)]):
        return []
    return [*indices[:-1], affine.write(Rewriter(b), start)]
