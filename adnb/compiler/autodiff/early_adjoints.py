"""Adjoints that are known before the forward sweep gets to them.

In `return total / n` the adjoint of `total` is `seed / n` whatever `total` turns out to be, so the loop that computes
`total` can reverse each iteration as soon as it has run, and needs no tape.
"""

from __future__ import annotations

from functools import cached_property

from adnb.compiler.analysis.aliases import Touch, is_memory
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.autodiff.pullbacks import Linearised
from adnb.compiler.ir.operations import Block, Dim, If, Load, Loop, Op, Prim
from adnb.compiler.ir.values import Value

Flow = tuple[Value, Value | None]
"""An adjoint gets that of this value, times this partial if there is one."""


class EarlyAdjoints:
    """For a block whose seeds are known when it starts."""

    def __init__(self, block: Block, linearised: Linearised, tree: LoopTree) -> None:
        self._block = block
        self._linearised = linearised
        self._tree = tree
        self._position = {op: position for position, op in enumerate(block.ops)}
        self._computable_after: dict[Value, int] = {}
        for position, op in enumerate(block.ops):
            if isinstance(op, Prim | Dim) or (isinstance(op, Load) and self._never_changes(op)):
                position = max(self._computable_after.get(arg, -1) for arg in op.args)
            self._computable_after.update(dict.fromkeys(op.results, position))
        self.flows: dict[Value, list[Flow]] = {}
        """Besides its seed, where a value's adjoint comes from; only for those where that is all."""
        self._known_after: dict[Value, int] = {}
        for op in reversed(block.ops):
            for value in op.results:
                if value in linearised.active and (flows := self._flows(value)) is not None:
                    waits = [
                        max(self._known_after[to], self._computable_after.get(by, -1) if by else -1) for to, by in flows
                    ]
                    self.flows[value], self._known_after[value] = flows, max(waits, default=-1)

    @cached_property
    def _writes(self) -> list[Touch]:
        return list({(w.buffer, type(w.op)): w for w in self._tree.aliases.writes(self._block.ops)}.values())

    def _never_changes(self, load: Load) -> bool:
        changes = (self._tree.aliases.may_change(write, load.buffer) for write in self._writes)
        return not is_memory(load.result) and not any(changes)

    def known_before(self, op: Op) -> bool:
        """Whether the adjoints of all that an operation gives can be computed before it runs."""
        active = [result for result in op.results if result in self._linearised.active]
        return all(self._known_after.get(result, len(self._position)) < self._position[op] for result in active)

    def _flows(self, value: Value) -> list[Flow] | None:
        pullbacks, tree = self._linearised.pullbacks, self._tree
        flows: list[Flow] = []
        carriers = [user for user in tree.users.get(value, ()) if isinstance(user, Block) or user in pullbacks]
        for holder in dict.fromkeys(tree.holder(user, self._block) for user in carriers):
            if isinstance(holder, Prim):
                partials = zip(holder.args, pullbacks[holder].captures, strict=True)
                flows += [(holder.result, by) for arg, by in partials if arg is value and by is not None]
            elif isinstance(holder, If):
                kinds: set[str] = set()
                position, other = (tree.follow(value, arm, kinds) for arm in holder.blocks)
                if position is None or position != other or not kinds <= {"add"}:
                    return None
                flows.append((holder.results[position], None))
            elif isinstance(holder, Loop):
                inside = [user for user in carriers if tree.holder(user, self._block) is holder]
                if inside != [holder] or tree.nodes[holder].reductions[holder.inits.index(value)] != "add":
                    return None
                flows.append((holder.finals[holder.inits.index(value)], None))
            elif holder is not self._block:
                return None
        flows = [flow for flow in flows if flow[0] in self._linearised.active]
        return flows if all(to in self._known_after for to, _ in flows) else None
