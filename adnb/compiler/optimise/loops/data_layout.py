"""Data layout: an array of short rows, such as points in space, is kept as one long row for each component.

    x = zeros(n, 3)                         x = zeros(3, n)
    for i in range(n): use(x[i, 0])   ->    for i in range(n): use(x[0, i])

Neighbouring iterations then reach neighbouring cells, which lanes load at once. That is the usual change from an array
of structures to a structure of arrays. It is made only to arrays that no other function sees.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.ir.algebra_loops import is_short
from adnb.compiler.ir.operations import Access, Algebra, Alloc, Block, Dim, Function, Loop, Op, View, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import holds_references
from adnb.compiler.ir.values import ONE, ZERO, Value
from adnb.compiler.ir.webs import Web, buffer_webs


def transpose_short_rows(context: Context) -> Function:
    function = context.function
    arrays = [op.result for op in walk(function.body) if isinstance(op, Alloc) and _short_axes(op.result)]
    if not arrays:
        return function
    webs = buffer_webs(function.body)
    merges = {merge for web in webs for merge in web.merges}
    turns = {x: count for names in _groups(webs, arrays) if (count := _turns(names, merges, context)) for x in names}
    return _Transposer(turns).function(function) if turns else function


def _short_axes(array: Value) -> int:
    """How many of a new array's last axes are short, if it has a long one before them."""
    if not isinstance(array.op, Alloc) or holds_references(array.type):
        return 0
    return len(list(takewhile(is_short, reversed(array.op.args)))) % max(array.buffer.rank, 1)


def _groups(webs: list[Web], arrays: list[Value]) -> list[list[Value]]:
    """The names that must have one layout, because they flow into one another."""
    group_of: dict[Value, list[Value]] = defaultdict(list, {array: [array] for array in arrays})
    for web in webs:
        names = list(dict.fromkeys(x for name in (*web.merges, *web.sources) for x in (name, *group_of[name])))
        group_of.update(dict.fromkeys(names, names))
    return list({id(group_of[array]): group_of[array] for array in arrays}.values())


def _turns(names: list[Value], merges: set[Value], context: Context) -> int:
    """The number of axes to move from the back to the front: none unless each access walks along the long ones."""
    tree, affine = context.loops, context.affine
    counts = {_short_axes(name) for name in names if name not in merges}
    if len(counts) != 1 or not (count := counts.pop()):
        return 0
    walks = False
    for name in names:
        for user in tree.users[name]:
            if isinstance(user, Access) and name not in user.args[1:]:
                node = tree.loop_around[user]
                along = node.varying(affine.polynomial(user.indices[-count - 1])) if node else []
                if not all(atom in affine.loops for atom in along) or not all(map(is_short, user.indices[-count:])):
                    return 0
                walks |= bool(node and along and all(node.reductions))
            elif not _takes_any_layout(user, tree):
                return 0
    return count * walks


def _takes_any_layout(user: Op | Block, tree: LoopTree) -> bool:
    if isinstance(user, View):
        return all(isinstance(each, Algebra) for each in tree.users[user.result])
    return user in tree.owner if isinstance(user, Block) else isinstance(user, Dim | Loop | Algebra)


class _Transposer(Rewriter):
    def __init__(self, turns: dict[Value, int]) -> None:
        super().__init__()
        self.turns = turns

    def op(self, op: Op) -> Sequence[Value]:
        args = self.values(op.args)
        if isinstance(op, Alloc) and (count := self.turns.get(op.result)):
            return self.copy(op, args[-count:] + args[:-count])
        if isinstance(op, Access | Algebra | Dim | View):
            args = [self._turned_back(new, self.turns.get(old, 0)) for old, new in zip(op.args, args, strict=True)]
        return self.copy(op, args)

    def _turned_back(self, array: Value, count: int) -> Value:
        """A view of the new array that is indexed like the old one."""
        if not count:
            return array
        rank = array.buffer.rank
        axes = [*range(count, rank), *range(count)]
        return self.b.view(array, [ZERO] * rank, axes, [self.b.dim(array, axis) for axis in axes], [ONE] * rank)
