"""Liveness of buffers: whether a name for some memory is still to be used when an operation runs."""

from __future__ import annotations

from collections import defaultdict

from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.ir.operations import Access, Algebra, Block, Dim, If, Loop, Op, View
from adnb.compiler.ir.uses import base
from adnb.compiler.ir.values import Value
from adnb.language.layout import Buffer


class Liveness:
    """A view goes by the name of its base."""

    def __init__(self, body: Block, aliases: Aliases) -> None:
        self.aliases = aliases
        self.names: dict[Value, int] = {}
        """Each buffer, with the position at which it is defined."""
        self.writes: dict[Value, list[Op]] = defaultdict(list)
        self.escaping: set[Value] = set()
        """Those that are returned, or used other than by accesses, linear algebra, branches and loops."""
        self._last_use: dict[Value, int] = {}
        self._position: dict[Op, int] = {}
        self._clock = 0
        self._open: list[tuple[int, list[Value]]] = []
        """For each loop around the current operation: where it starts, and the older buffers that it uses."""
        self._block(body)
        self.escaping.update(base(value) for value in body.yields if isinstance(value.type, Buffer))

    def is_live(self, name: Value, op: Op) -> bool:
        """It errs towards yes: a use in a later arm of a branch counts."""
        return self.names[name] < self._position[op] <= self._last_use.get(name, -1)

    def _block(self, block: Block) -> None:
        self._clock += 1
        self._define(block.params)
        for op in block.ops:
            self._clock += 1
            self._position[op] = self._clock
            self._use(op.args)
            self._note_effects(op)
            if isinstance(op, Loop):
                self._open.append((self._clock, []))
            for inner in op.blocks:
                self._block(inner)
            if isinstance(op, Loop):
                self._use(self._open.pop()[1])
            if not isinstance(op, View):
                self._define(op.results)
        self._clock += 1
        self._use(block.yields)

    def _define(self, values: list[Value]) -> None:
        self.names.update((value, self._clock) for value in values if isinstance(value.type, Buffer))

    def _use(self, values: list[Value]) -> None:
        for name in (base(value) for value in values if isinstance(value.type, Buffer)):
            self._last_use[name] = self._clock
            if self._open and name in self.names and self.names[name] < self._open[-1][0]:
                self._open[-1][1].append(name)

    def _note_effects(self, op: Op) -> None:
        if not isinstance(op, If | Loop | View | Dim | Algebra):
            passed = op.args[1:] if isinstance(op, Access) else op.args
            self.escaping.update(base(value) for value in passed if isinstance(value.type, Buffer))
        for touch in self.aliases.own_touches(op):
            if touch.kind != "read":
                self.writes[base(touch.buffer)].append(op)
