"""Slices: the operations and values that some chosen ones depend on, through data, memory and control."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.ir.operations import Block, If, Loop, Op, ParallelFor, Prim
from adnb.compiler.ir.uses import local_slot
from adnb.compiler.ir.values import Value


class Slicer:
    """Slices within one block. Memory is taken without regard to order: a read depends on each write that may alias."""

    def __init__(self, block: Block, aliases: Aliases) -> None:
        self.aliases = aliases
        self.ops: list[Op] = []
        self.writers: dict[Value, list[Op]] = defaultdict(list)
        """By root."""
        self._slots: dict[str, list[Op]] = defaultdict(list)
        self._around: dict[Op, Op] = {}
        self._sources: dict[Value, list[Op | Value]] = {}
        self._index(block, None)

    def _index(self, block: Block, owner: Op | None) -> None:
        sources = self._sources
        if owner:
            self._around.update(dict.fromkeys(block.ops, owner))
        for op in block.ops:
            self.ops.append(op)
            for result in op.results:
                sources[result] = [op]
            if isinstance(op, Prim):
                continue
            if slot := local_slot(op):
                self._slots[slot].append(op)
            elif not op.blocks:
                for touch in self.aliases.own_touches(op):
                    for root in self.aliases.roots(touch.buffer) if touch.kind != "read" else ():
                        self.writers[root].append(op)
            for inner in op.blocks:
                sources.update((param, [op]) for param in inner.params)
                self._index(inner, op)
            if isinstance(op, If):
                for result, *yields in zip(op.results, op.then.yields, op.otherwise.yields, strict=True):
                    sources[result] += yields
            elif isinstance(op, ParallelFor):
                for result, partial in zip(op.results[1:], op.body.yields, strict=True):
                    sources[result].append(partial)
            elif isinstance(op, Loop):
                for carried, final, init, following in zip(op.carried, op.finals, op.inits, op.nexts, strict=True):
                    sources[carried] += [init, following]
                    sources[final].append(carried)

    def slice(
        self, wanted: Iterable[Op | Value], memory: Iterable[Value] = (), without: Container[Op | Value] = ()
    ) -> set[Op | Value]:
        """All that `wanted`, and the contents of the buffers `memory`, depend on, other than through `without`."""
        live: set[Op | Value] = set()
        read: set[Value] = set()
        slots = dict(self._slots)
        pending = list(wanted)

        def reads(buffer: Value) -> None:
            for root in self.aliases.roots(buffer) - read:
                read.add(root)
                pending.extend(self.writers.get(root, ()))

        for buffer in memory:
            reads(buffer)
        sources, around = self._sources, self._around
        while pending:
            item = pending.pop()
            if item in live or item in without:
                continue
            live.add(item)
            if isinstance(item, Value):
                pending += sources.get(item, ())
                continue
            if (owner := around.get(item)) and owner not in live:
                pending.append(owner)
            if isinstance(item, Prim):
                pending += item.args
                continue
            if isinstance(item, Loop):
                pending += [*item.args[:2], item.body.yields[0]]
            else:
                pending.extend(item.args)
            if slot := local_slot(item):
                pending.extend(slots.pop(slot, ()))
            else:
                for touch in self.aliases.own_touches(item):
                    if touch.kind == "read":
                        reads(touch.buffer)
        return live
