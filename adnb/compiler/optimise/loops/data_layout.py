"""Data layout: an array of short rows, such as points in space, is kept as one long row for each component.

    x = zeros(n, 3)                         x = zeros(3, n)
    for i in range(n): use(x[i, 0])   ->    for i in range(n): use(x[0, i])

Neighbouring iterations then reach neighbouring cells, which lanes load at once. That is the usual change from an array
of structures to a structure of arrays. It is made only to arrays that no other function sees.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from adnb.compiler.analysis.context import Context
from adnb.compiler.ir.algebra_loops import is_short
from adnb.compiler.ir.operations import (
    Access,
    Alloc,
    Block,
    Const,
    Dim,
    Function,
    Loop,
    Op,
    Value,
    walk,
)
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.uses import holds_references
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
    for name in names:
        for user in tree.users[name]:
            if isinstance(user, Access) and name not in user.args[1:]:
                along = affine.atoms_of(affine.polynomial(user.indices[-count - 1]))
                node = tree.loop_around[user]
                looked_up = node and any(atom not in affine.loops and atom in node.local for atom in along)
                if looked_up or not all(isinstance(index, Const) for index in user.indices[-count:]):
                    return 0
            elif not isinstance(user, Dim | Loop) and not (isinstance(user, Block) and user in tree.owner):
                return 0
    return count


class _Transposer(Rewriter):
    def __init__(self, turns: dict[Value, int]) -> None:
        super().__init__()
        self.turns = turns

    def op(self, op: Op) -> Sequence[Value]:
        args = self.values(op.args)
        if isinstance(op, Alloc) and (count := self.turns.get(op.result)):
            return self.copy(op, args[-count:] + args[:-count])
        if isinstance(op, Dim) and (count := self.turns.get(op.args[0])):
            return self.copy(replace(op, axis=(op.axis + count) % op.args[0].buffer.rank), args)
        if isinstance(op, Access) and (count := self.turns.get(op.buffer)):
            at = self.values(op.indices)
            return self.copy(op, [*args[:2], *at[-count:], *at[:-count], *args[2 + len(at) :]])
        return self.copy(op, args)
