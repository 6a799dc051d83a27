"""Array expansion: puts the arrays that a loop makes, one for each iteration, side by side in one array.

    kept = references(n)                    kept = empty(n, m)
    for t in range(n):                      for t in range(n):
        row = empty(m); ...         ->          row = kept[t]; ...
        kept[t] = row

That is how a tape holds snapshots and scratch. It saves an allocation and its counting in each iteration.
"""

from __future__ import annotations

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Access, Alloc, Block, Dim, Function, Load, Loop, Op, Store, View, walk
from adnb.compiler.ir.uses import defined_in, holds_references, substitute
from adnb.compiler.ir.values import ZERO, Value
from adnb.language.source import with_purpose


def merge_allocations(context: Context) -> Function:
    function = context.function
    holders = [op for op in walk(function.body) if isinstance(op, Alloc) and holds_references(op.result.type)]
    plans = [(holder, store) for holder in holders if (store := _sole_store(holder, context.loops))]
    for holder, store in plans:
        _join(holder, store, context.loops)
    return Function(function.name, function.body) if plans else function


def _sole_store(holder: Alloc, tree: LoopTree) -> Store | None:
    """The store that fills each cell once, with a new array of one shape that goes nowhere else."""
    users = tree.users[holder.result]
    stores = [user for user in users if not isinstance(user, Load)]
    if len(stores) != 1 or not isinstance(store := stores[0], Store) or store.buffer is not holder.result:
        return None
    row, home = store.value, tree.block_of[holder]
    if not isinstance(row.op, Alloc) or tree.block_of[row.op] is not tree.block_of[store] or holds_references(row.type):
        return None
    loops: list[Loop] = []
    block = tree.block_of[store]
    while block is not home:
        if not isinstance(loop := tree.owner[block], Loop) or not loop.counted:
            return None
        loops.insert(0, loop)
        block = tree.block_of[loop]
    if not loops or [loop.index for loop in loops] != store.indices or defined_in(loops[:1]) & {*row.op.args}:
        return None
    if not all(
        n is loop.limit or made_by(n, "max") == [loop.limit, ZERO] for loop, n in zip(loops, holder.args, strict=True)
    ):
        return None
    loads = [user for user in users if isinstance(user, Load)]
    later = home.ops[home.ops.index(loops[0]) + 1 :]
    if not all(tree.holder(load, home) in later and _stays(load.result, tree) for load in loads):
        return None
    return store if _stays(row, tree, store) else None


def _stays(buffer: Value, tree: LoopTree, but: Op | None = None) -> bool:
    """Whether a row never escapes. If it did, alias analysis would take it to overlap all the other rows."""

    def is_plain(user: Op | Block) -> bool:
        if isinstance(user, View):
            return _stays(user.result, tree)
        return user is but or isinstance(user, Dim) or (isinstance(user, Access) and buffer not in user.args[1:])

    return all(map(is_plain, tree.users[buffer]))


def _join(holder: Alloc, store: Store, tree: LoopTree) -> None:
    row, home, b = store.value.op, tree.block_of[holder], Builder()
    assert isinstance(row, Alloc)
    b.site = with_purpose(row.site, holder.site.purpose if holder.site else "")
    joined = b.alloc(row.result.buffer.element, [*holder.args, *(b.prim("max", n, 0) for n in row.args)], row.zeroed)
    joined.name = holder.result.name
    loop = tree.holder(store, home)
    assert isinstance(loop, Loop)
    place = home.ops.index(loop)
    home.ops[place:place] = b.block.ops
    home.ops.remove(holder)
    tree.block_of[store].ops.remove(store)
    loads = [(user, user.indices) for user in tree.users[holder.result] if isinstance(user, Load)]
    for op, at in [(row, store.indices), *loads]:
        b, block = Builder(), tree.block_of[op]
        b.site = op.site
        part = b.part(joined, at)
        place = block.ops.index(op)
        block.ops[place : place + 1] = b.block.ops
        substitute(block, {op.result: part})
