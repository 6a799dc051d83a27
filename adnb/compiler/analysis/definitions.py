"""Reads a store in a nest of loops as a formula for some cells of its array."""

from __future__ import annotations

from dataclasses import dataclass

from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Unproved
from adnb.compiler.ir.operations import Block, Load, Loop, Op, Prim, Store, walk
from adnb.compiler.ir.semantics import is_barrier
from adnb.compiler.ir.values import Value


@dataclass
class Definition:
    store: Store
    axes: list[tuple[Loop | None, Polynomial]]
    """Each index of the store is that of a loop, if any, plus an offset that is the same throughout the nest."""
    ops: list[Op]
    """The primitives and loads of the nest that compute the value, in order."""

    @property
    def is_box(self) -> bool:
        """As opposed to a diagonal."""
        loops = [loop for loop, _ in self.axes if loop]
        return len(set(loops)) == len(loops)


def definition(store: Store, home: Block, tree: LoopTree) -> Definition:
    """Raises `Unproved` unless only loops stand between `home` and the store, and each has an axis to itself."""
    loops: list[Loop] = []
    block = tree.block_of[store]
    while block is not home:
        if not isinstance(loop := tree.owner[block], Loop) or not loop.counted or is_barrier(loop):
            raise Unproved
        loops.append(loop)
        block = tree.block_of[loop]
    local = tree.nodes[loops[-1]].local if loops else set()
    axes = [_axis(index, loops, local, tree) for index in store.indices]
    if not {loop for loop, _ in axes}.issuperset(loops) or any(loop.limit in local for loop in loops):
        raise Unproved
    needed, ops = {store.value} & local, list[Op]()
    for op in reversed(walk(loops[-1].body)) if loops else ():
        if isinstance(op, Prim | Load) and op.result in needed:
            needed.remove(op.result)
            needed.update(local.intersection(op.args))
            ops.append(op)
    if not needed <= {loop.index for loop in loops}:
        raise Unproved
    return Definition(store, axes, ops[::-1])


def _axis(index: Value, loops: list[Loop], local: set[Value], tree: LoopTree) -> tuple[Loop | None, Polynomial]:
    polynomial, provisos = tree.affine.wrapping(index)
    loop = next((loop for loop in loops if loop.index in tree.affine.atoms_of(polynomial)), None)
    offset = polynomial - tree.affine.polynomial(loop.index) if loop else polynomial
    if provisos or not local.isdisjoint(tree.affine.atoms_of(offset)):
        raise Unproved
    return loop, offset
