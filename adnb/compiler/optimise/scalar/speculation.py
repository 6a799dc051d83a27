"""Speculation: replaces the chain rule's guarded products by plain ones, which take a third less time.

A plain product differs only by giving NaN for zero times infinity. That NaN reaches a result unless it is irrelevant or
something is decided by it, so the products behind any decision stay guarded, and the runtime makes a call whose results
hold a NaN again, with guards.
"""

from __future__ import annotations

from collections.abc import Iterator

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.ir.operations import (
    Algebra,
    Block,
    Call,
    Function,
    Load,
    Loop,
    Op,
    Prim,
    PythonCall,
    Store,
    Write,
    within,
)
from adnb.compiler.ir.primitives import is_decision
from adnb.compiler.ir.values import Const

_FEW_PRODUCTS = 8


def speculate(context: Context) -> Function:
    """Only in loops: elsewhere the guards cost too little to be worth a second artefact."""
    function, body = context.function, context.function.body
    nests = [op for op in body.ops if op.blocks and any(isinstance(inner, Loop) for inner in within([op]))]
    products = [op for op in within(nests) if isinstance(op, Prim) and op.name == "chain"]
    if not products or not any(_gains(op, 0) for op in nests) or _is_bound_by_results(body):
        return function
    slicer = Slicer(body, context.aliases)
    decisive = slicer.slice(op for op in slicer.ops if _decides(op))
    plain = [op for op in products if op not in decisive]
    for op in plain:
        op.name = "mul"
    return Function(function.name, body) if plain else function


def _gains(op: Op, depth: int) -> bool:
    """Whether it pays. A light loop that fills an array waits for memory, and gains less than the NaN search costs."""
    inner = [x for block in op.blocks for x in block.ops]
    products = sum(isinstance(x, Prim) and x.name == "chain" for x in within([op])) if isinstance(op, Loop) else 0
    if isinstance(op, Loop) and op.role != "rare" and products:
        indices = [index for x in within([op]) if isinstance(x, Write) for index in x.indices]
        fills = not all(isinstance(index, Const) for index in indices)
        scatters = any(isinstance(index.op, Load) for index in indices)
        depth += not op.role
        if depth > 1 or not fills or scatters or products > _FEW_PRODUCTS:
            return True
    return any(_gains(x, depth) for x in inner if x.blocks)


def _is_bound_by_results(body: Block) -> bool:
    """Whether a nest fills a result with about as many cells as there are products, as for a batch of gradients.

    Searching those cells for a NaN, on one thread, would take longer than the guards do.
    """
    results, blocks = set(body.yields), list(_with_depths(body, 0))
    stores = ((op.buffer, depth) for block, depth in blocks for op in block.ops if isinstance(op, Store))
    filled = max((depth for buffer, depth in stores if buffer in results and depth <= buffer.buffer.rank), default=0)
    counts = ((sum(isinstance(op, Prim) and op.name == "chain" for op in block.ops), depth) for block, depth in blocks)
    return filled > 1 and all(depth + (count > _FEW_PRODUCTS) <= filled for count, depth in counts if count)


def _with_depths(block: Block, depth: int) -> Iterator[tuple[Block, int]]:
    """Each block, with the number of loops around it."""
    yield block, depth
    for op in block.ops:
        for inner in op.blocks:
            yield from _with_depths(inner, depth + (isinstance(op, Loop) and not op.role))


def _decides(op: Op) -> bool:
    if isinstance(op, Prim):
        return is_decision(op)
    return isinstance(op, Call | PythonCall) or (isinstance(op, Algebra) and bool(op.results))
