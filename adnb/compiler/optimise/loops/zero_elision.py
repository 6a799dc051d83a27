"""Zero elision: a product that is the first use of a zeroed matrix, and covers it, stores instead of adding.

    c = alloc(m, n, zeroed)         ->      c = alloc(m, n)
    multiply_add(c, a, b)                   multiply(c, a, b)

That saves a pass over the matrix, and leaves each part of it in the cache of the thread that computes it.
"""

from __future__ import annotations

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.operations import Algebra, Alloc, Block, Function, View, walk
from adnb.compiler.ir.uses import base
from adnb.compiler.ir.values import ONE, ZERO, Value


def elide_zeros(context: Context) -> Function:
    body = context.function.body
    for block in [body, *(block for op in walk(body) for block in op.blocks)]:
        if any(isinstance(op, Algebra) for op in block.ops):
            _elide(block, context.aliases)
    return context.function


def _elide(block: Block, aliases: Aliases) -> None:
    untouched: set[Value] = set()
    for op in block.ops:
        if isinstance(op, Alloc) and op.zeroed:
            untouched.add(op.result)
        if isinstance(op, Algebra) and op.name == "multiply_add" and (matrix := base(op.args[0])) in untouched:
            assert isinstance(matrix.op, Alloc)
            if _covers(op.args[0], matrix.op):
                op.name, matrix.op.zeroed = "multiply", False
        for touch in aliases.touches([op]) if untouched else ():
            untouched -= aliases.roots(touch.buffer)


def _covers(matrix: Value, alloc: Alloc) -> bool:
    """Whether it is the whole of a new buffer, each cell once: as it is, transposed, or as a row or column."""
    if not isinstance(view := matrix.op, View):
        return True
    axes = [each for each in zip(view.axes, view.lengths, view.steps, strict=True) if each[:2] != (None, ONE)]
    whole = [(axis, length, ONE) for axis, length in enumerate(alloc.args)]
    return not view.further_moves and all(start is ZERO for start in view.starts) and axes in (whole, whole[::-1])
