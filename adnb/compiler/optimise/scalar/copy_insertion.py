"""Copy insertion: a small array that a branch chooses, or a loop carries, is copied into one array of its own.

    y = zeros(3)                            y = zeros(3); slot = y.copy()
    for t in range(n):              ->      for t in range(n):
        z = step(y); y = z                      z = step(slot); slot[:] = z

This is how compilers leave SSA form. `scalar_replacement` then turns the arrays, and the copies, into plain values.
A copy means the same as a reference unless the memory is written by one name while another is still to be read.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.liveness import Liveness
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Alloc, Block, Function, If, Loop, Op, Table
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.uses import base, holds_references
from adnb.compiler.ir.values import Const, Value, is_undefined
from adnb.compiler.ir.webs import Web, buffer_webs
from adnb.compiler.optimise.scalar.scalar_replacement import has_few_cells
from adnb.language.types import I64

Shapes = dict[Value, list[Value]]


def insert_copies(context: Context) -> Function:
    function, shapes = context.function, Shapes()
    webs = buffer_webs(function.body)
    # A view that flows on, into any web, may outlive the copy that next overwrites what it shows.
    viewed = {base(source) for web in webs for source in web.sources if base(source) is not source}
    small = [(web, shape) for web in webs if viewed.isdisjoint(web.merges) and (shape := _small_shape(web)) is not None]
    liveness = Liveness(function.body, context.aliases) if small else None
    for web, shape in small:
        if liveness and _has_value_semantics(web, liveness):
            shapes.update(dict.fromkeys(web.merges, shape))
    context.unsettled |= bool(shapes)
    return _Inserter(shapes).function(function) if shapes else function


def _small_shape(web: Web) -> list[Value] | None:
    shapes = {tuple(Builder().shape(source)) for source in web.sources}
    if len(shapes) != 1 or holds_references(web.merges[0].type) or any(isinstance(x, Const) for x in web.sources):
        return None
    (shape,) = shapes
    return list(shape) if has_few_cells(shape) else None


def _has_value_semantics(web: Web, liveness: Liveness) -> bool:
    aliases, merges = liveness.aliases, set(web.merges)
    roots = frozenset().union(*map(aliases.roots, web.merges))
    names = [name for name in liveness.names if not roots.isdisjoint(aliases.roots(name))]
    # Memory that came from elsewhere, or has gone there, can be reached by names that are not seen here.
    lent = {name for name in names if name in liveness.escaping}
    is_closed = not lent and all(isinstance(root.op, Alloc | Table) for root in roots)
    if not merges.isdisjoint(lent):
        return False
    for name in names:
        for write in liveness.writes.get(name, ()):
            if name in merges and not is_closed:
                return False
            others = names if name in merges else web.merges
            if any(x is not name and liveness.is_live(x, write) and aliases.may_overlap(x, name) for x in others):
                return False
    return True


class _Inserter(Rewriter):
    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        self.shapes = shapes

    def op(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, If | Loop) or self.shapes.keys().isdisjoint(op.results):
            return super().op(op)
        # A loop's parameters, yields and results line up, as do its operands after the limit.
        slots = {k: self._slot(result) for k, result in enumerate(op.results) if result in self.shapes}

        def others(values: Sequence[Value]) -> list[Value]:
            return [value for k, value in enumerate(values) if k not in slots]

        def with_slots(values: Sequence[Value]) -> list[Value]:
            rest = iter(values)
            return [slots.get(k) or next(rest) for k in range(len(op.results))]

        args, blocks = self.values(op.args), []
        if isinstance(op, Loop):
            self._copy(slots, args[1:])
        for old in op.blocks:
            with self.b.inside(Block(fresh(others(old.params)))) as block:
                yields = self.splice(old, with_slots(block.params) if old.params else [])
                self._copy(slots, yields)
                block.yields = others(yields)
            blocks.append(block)
        if isinstance(op, If):
            return with_slots(self.b.if_(args[0], *blocks))
        go, *inits = others(args[1:])
        return with_slots(self.b.loop_(args[0], go, inits, blocks[0], **op.flags))

    def _slot(self, merge: Value) -> Value:
        slot = self.b.alloc(merge.buffer.element, self.shapes[merge])
        slot.name = merge.name
        return slot

    def _copy(self, slots: dict[int, Value], sources: list[Value]) -> None:
        """Reads all before it writes any, since a loop may swap its arrays."""
        b, cells = self.b, []
        for k, slot in slots.items():
            if sources[k] is not slot and not is_undefined(sources[k]):
                axes = [[Const(I64, i) for i in range(int(n.value))] for n in b.shape(slot) if isinstance(n, Const)]
                cells += [(slot, at, b.load(sources[k], at)) for at in product(*axes)]
        for slot, at, value in cells:
            b.store(slot, at, value)
