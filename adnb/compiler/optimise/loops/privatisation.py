"""Array privatisation: gives each iteration its own scratch, if it overwrites the scratch before reading it.

    work = zeros(d)                         for i in range(n):
    for i in range(n):                          work = empty(d)
        for j in range(d): work[j] = ...  ->    for j in range(d): work[j] = ...
        use(work)                               use(work)

Iterations then no longer depend on one another through it. Memory that is overwritten first is not zeroed either.
"""

from __future__ import annotations

import math
from dataclasses import replace

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.coverage import Coverage
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Accumulate, Alloc, Block, Function, If, Loop, Op, walk
from adnb.compiler.ir.uses import escaping, holds_references, substitute
from adnb.compiler.ir.values import Const, Value

_FEW_CELLS = 256


def privatise_scratch(context: Context) -> Function:
    body = context.function.body
    allocations = [op for op in walk(body) if isinstance(op, Alloc) and not holds_references(op.result.type)]
    if not allocations:
        return context.function
    tree, escapes = context.loops, escaping(body)
    position = {op: k for k, op in enumerate(walk(body))}
    for alloc in allocations:
        home = tree.block_of[alloc]
        users = _users_by_block(alloc.result, home, tree, position)
        coverage = Coverage(alloc.result, alloc.args, tree.affine, users)
        if alloc.zeroed and (addition := coverage.sole_addition(home)):
            _store_instead(addition, tree.block_of[addition])
            alloc.zeroed = False
            continue
        # Each copy gets a shadow, which is cleared whole. That must not outgrow what the iteration does anyway.
        cells = math.prod(length.value if isinstance(length, Const) else math.inf for length in alloc.args)
        must_fill = not context.final and cells > _FEW_CELLS
        homes = [home] if alloc.result in escapes else _innermost_homes(home, coverage, must_fill)
        zeroed = {block: alloc.zeroed and not coverage.writes_first(block) for block in homes}
        if homes == [home]:
            alloc.zeroed = zeroed[home]
            continue
        home.ops.remove(alloc)
        for block in homes:
            own = replace(alloc, zeroed=zeroed[block], args=list(alloc.args))
            own.results = [Value(alloc.result.type, alloc.result.name, own)]
            substitute(block, {alloc.result: own.result})
            block.ops.insert(0, own)
    return Function(context.function.name, body)


def _store_instead(addition: Accumulate, block: Block) -> None:
    """Adding the zero all the same keeps -0.0 out of gradients."""
    b = Builder()
    b.site = addition.site
    total = b.prim("add", addition.value, 0, pinned=addition.pinned)
    b.store(addition.buffer, addition.indices, total)
    place = block.ops.index(addition)
    block.ops[place : place + 1] = b.block.ops


def _users_by_block(buffer: Value, home: Block, tree: LoopTree, position: dict[Op, int]) -> dict[Block, list[Op]]:
    found: dict[Block, set[Op]] = {}
    for user in tree.users.get(buffer, ()):
        while user is not home:
            if isinstance(user, Op):
                found.setdefault(tree.block_of[user], set()).add(user)
            user = tree.block_of[user] if isinstance(user, Op) else tree.owner[user]
    return {block: sorted(ops, key=position.__getitem__) for block, ops in found.items()}


def _innermost_homes(block: Block, coverage: Coverage, must_fill: bool) -> list[Block]:
    """The deepest blocks that between them hold all of this block's uses, and pass nothing to one another."""
    users = coverage.users.get(block, [])
    if not users or not all(isinstance(op, Loop | If) for op in users):
        return [block]
    loops = [op for op in users if isinstance(op, Loop)]
    if any(map(coverage.slides, loops)):
        return [block]
    inner = [arm for op in users for arm in op.blocks if arm in coverage.users]
    only_a_branch = len(users) == 1 and isinstance(users[0], If)
    if not only_a_branch and not all(coverage.writes_first(arm) for arm in inner):
        return [block]
    homes = [home for arm in inner for home in _innermost_homes(arm, coverage, must_fill)]
    return [block] if loops and must_fill and not all(map(coverage.fills, homes)) else homes
