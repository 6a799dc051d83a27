"""Where a loop makes a new array for each iteration, the reverse sweep makes the shadows, and carries them.

    for t in range(n):                  for t in reversed(range(n)):
        new = step(u)           ->          d_u = zeros(...) if t else d_first
        u = new                             pull_back(d_new, d_u); d_new = d_u

Made by the forward sweep, they would lie on the tape as zeros until then, and double its size.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass

from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.ir.operations import Alloc, Loop, View
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import Value


@dataclass
class Chain:
    """A new shadow is carried at `positions[-1]`, then at the one before, and so on, as in `old, u = u, new`."""

    loop: Loop
    positions: list[int]
    alloc: Alloc

    @property
    def names(self) -> list[Value]:
        """What it is called within an iteration."""
        return [*(self.loop.carried[k] for k in self.positions), self.alloc.result]

    @property
    def needed(self) -> list[Value]:
        """What the reverse of the loop needs from around it."""
        return [*self.alloc.args, *(x[k] for x in (self.loop.inits, self.loop.finals) for k in self.positions)]

    def write(self, rewriter: Rewriter, link: int, iteration: Value) -> Value:
        """The shadow that is carried at `positions[link]` into an iteration, before any adjoint has reached it."""
        b = rewriter.b

        def made(age: int) -> list[Value]:
            if link + age == len(self.positions):
                return list(rewriter.copy(self.alloc, rewriter.values(self.alloc.args)))
            first = rewriter[self.loop.inits[self.positions[link + age]]]
            return b.branch(b.prim("eq", iteration, age), lambda: [first], lambda: made(age + 1))

        (shadow,) = made(0)
        shadow.name = self.alloc.result.name
        return shadow


def shadow_chains(node: LoopNode, shadows: Container[Value]) -> list[Chain]:
    loop, users, chains = node.loop, node.tree.users, list[Chain]()

    def is_only_passed_on(name: Value) -> bool:
        uses = [use for use in users[name] if not isinstance(use, View) or users[use.result]]
        return uses in ([], [loop.body])

    for k, following in enumerate(loop.nexts) if not loop.backward else ():
        alloc = following.op
        if following in shadows and isinstance(alloc, Alloc) and alloc in loop.body.ops:
            chain = Chain(loop, [k], alloc)
            while is_only_passed_on(chain.names[0]) and chain.names[0] in loop.nexts and is_only_passed_on(following):
                chain.positions.insert(0, loop.nexts.index(chain.names[0]))
            if all(map(is_only_passed_on, chain.names)) and node.local.isdisjoint(alloc.args):
                chains.append(chain)
    return chains
