"""Dead store elimination: removes, in place, the stores to a local array that no read of their cell can follow.

    for i in reversed(range(n)):
        a = d[i]; d[i] = 0              ->      a = d[i]

That is how the reverse of a store ends, and `dead_code` keeps it because the array is read at all.
"""

from __future__ import annotations

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.footprints import shared_alignments
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.ir.operations import Access, Alloc, Function, Load, Op, Store, walk
from adnb.compiler.ir.uses import remove


def remove_dead_stores(context: Context) -> Function:
    body = context.function.body
    if dead := {x for op in walk(body) if isinstance(op, Alloc) for x in _dead_stores(op, context.loops)}:
        remove(body, dead.__contains__)
    return context.function


def _dead_stores(alloc: Alloc, tree: LoopTree) -> list[Op]:
    users = tree.users[alloc.result]
    accesses = [user for user in users if isinstance(user, Access) and alloc.result not in user.args[1:]]
    loads = [access for access in accesses if isinstance(access, Load)]
    if len(accesses) < len(users) or not loads:
        return []

    def is_read_again(store: Store) -> bool:
        node = tree.loop_around[store]
        while node is not None and node is not tree.loop_around[alloc]:
            inside = [load for load in loads if load.result in node.local]
            if inside and not shared_alignments([store, *inside], node):
                return True
            node = node.parent
        return False

    return [op for op in accesses[accesses.index(loads[-1]) :] if isinstance(op, Store) and not is_read_again(op)]
