"""The loop tree: a function's loops, nested, each with what the passes need to know of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.aliases import Aliases, Touch
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Prover
from adnb.compiler.ir.operations import Block, If, Loop, Op, Pop, Prim, Push
from adnb.compiler.ir.uses import defined_in, users
from adnb.compiler.ir.values import Value
from adnb.language.types import BOOL, Scalar

_COMBINES = {"add": "add", "sub": "add", "min": "min", "max": "max"}


@dataclass(eq=False)
class LoopNode:
    tree: LoopTree
    loop: Loop
    parent: LoopNode | None
    children: list[LoopNode] = field(default_factory=list)

    @cached_property
    def local(self) -> set[Value]:
        """The values that are defined inside it. All others are invariant."""
        return defined_in([self.loop])

    def prover(self) -> Prover:
        """For an argument whose conditions are tested before this loop."""
        return Prover(self.tree.affine, self.local.__contains__)

    def varying(self, *polynomials: Polynomial) -> list[Value]:
        """Their atoms that are defined inside it."""
        return [atom for atom in self.tree.affine.atoms_of(*polynomials) if atom in self.local]

    def path(self, op: Op) -> list[tuple[Op, Block]]:
        """The loops and branches around an operation, from this loop inwards, each with the block that holds it."""
        found: list[tuple[Op, Block]] = []
        while op is not self.loop:
            block = self.tree.block_of[op]
            found.append((op := self.tree.owner[block], block))
        return found[::-1]

    @cached_property
    def reductions(self) -> list[str | None]:
        """For each carried value: "add", "min" or "max" if iterations only fold terms into it, and never look at it."""
        found: list[str | None] = []
        for position, value in enumerate(self.loop.carried, 1):
            kinds: set[str] = set()
            reduced = self.tree.follow(value, self.loop.body, kinds) == position and len(kinds) <= 1
            numeric = isinstance(value.type, Scalar) and value.type != BOOL
            found.append(next(iter(kinds), "add") if reduced and numeric else None)
        return found

    @cached_property
    def outer_touches(self) -> list[Touch]:
        """Its uses of memory that may exist outside one iteration."""
        return [touch for touch in self.tree.aliases.touches(self.loop.body.ops) if not self.is_private(touch.buffer)]

    @property
    def uses_outer_tape(self) -> bool:
        """If so, no pass may renumber its iterations: lanes share a tape, and must pop in step with how they pushed."""
        return any(isinstance(touch.op, Push | Pop) for touch in self.outer_touches)

    def is_private(self, buffer: Value) -> bool:
        """Whether a buffer is made by one iteration and is gone after it."""
        roots = self.tree.aliases.roots(buffer)
        return roots <= self.local and roots.isdisjoint(self._leaked)

    @cached_property
    def _leaked(self) -> set[Value]:
        """The roots that outer buffers and tapes may come to refer to."""
        aliases = self.tree.aliases
        holders = [w.buffer for w in aliases.writes([self.loop]) if not aliases.roots(w.buffer) <= self.local]
        return {root for buffer in (*holders, *self.loop.nexts) for root in aliases.roots(buffer)}

    @property
    def is_repeated(self) -> bool:
        """Whether a loop is around it, other than one that only runs its edges and its interior in turn."""
        return self.parent is not None and (self.parent.loop.role != "phases" or self.parent.is_repeated)

    def nest(self) -> list[LoopNode]:
        """This loop and all within it, outermost first."""
        return [self, *(node for child in self.children for node in child.nest())]


class LoopTree:
    def __init__(self, body: Block, aliases: Aliases, affine: Affine | None = None) -> None:
        self.aliases = aliases
        self.affine = affine or Affine(body)
        self.roots: list[LoopNode] = []
        self.nodes: dict[Loop, LoopNode] = {}
        self.block_of: dict[Op, Block] = {}
        self.owner: dict[Block, Op] = {}
        self.loop_around: dict[Op, LoopNode | None] = {}
        self.users = users(body)
        self._add(body, None)

    def _add(self, block: Block, parent: LoopNode | None) -> None:
        for op in block.ops:
            self.block_of[op] = block
            self.loop_around[op] = node = parent
            if isinstance(op, Loop):
                self.nodes[op] = node = LoopNode(self, op, parent)
                (parent.children if parent else self.roots).append(node)
            for inner in op.blocks:
                self.owner[inner] = op
                self._add(inner, node)

    def holder(self, user: Op | Block, block: Block) -> Op | Block | None:
        """The operation of `block` that is or holds `user`; the block itself if that is the user; else None."""
        while user is not block:
            if isinstance(user, Op) and self.block_of[user] is block:
                return user
            if isinstance(user, Block) and user not in self.owner:
                return None
            user = self.block_of[user] if isinstance(user, Op) else self.owner[user]
        return block

    def follow(self, value: Value, block: Block, kinds: set[str]) -> int | None:
        """Where `block` yields `value` with terms folded into it, if it makes no other use of it.

        `kinds` collects how they are folded in.
        """
        while True:
            uses = [(user, holder) for user in self.users.get(value, ()) if (holder := self.holder(user, block))]
            holders = {holder for _, holder in uses}
            if len(holders) != 1:
                return None
            (holder,) = holders
            direct = [user for user, _ in uses] == [holder]
            if isinstance(holder, If) and value not in holder.args:
                position, other = (self.follow(value, arm, kinds) for arm in holder.blocks)
                if position is None or position != other:
                    return None
                value = holder.results[position]
            elif not direct:
                return None
            elif isinstance(holder, Block):
                return block.yields.index(value)
            elif isinstance(holder, Prim) and holder.name in _COMBINES:
                is_sum = _COMBINES[holder.name] == "add"  # Only a sum's bits depend on its order.
                if (is_sum and holder.pinned) or (holder.name == "sub" and holder.args[1] is value):
                    return None
                kinds.add(_COMBINES[holder.name])
                value = holder.result
            elif isinstance(holder, Loop) and value in holder.inits:
                position = holder.inits.index(value)
                if self.follow(holder.carried[position], holder.body, kinds) != position + 1:
                    return None
                value = holder.finals[position]
            else:
                return None
