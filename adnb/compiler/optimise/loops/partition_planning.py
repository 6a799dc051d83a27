"""Finds a loop's *interior*: the range of its index in which its tests, clamps and wrap-arounds all come out one way.

    for i in range(n):
        v[i] = u[max(i - 1, 0)] + u[(i + 1) % n]        # `i - 1` and `i + 1`, where 1 <= i < n - 1

`partitioning` then gives that range a loop of its own. Halide calls it the steady state.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product

from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Proof, Unproved
from adnb.compiler.ir.operations import Access, Block, If, Loop, Op, Prim, walk
from adnb.compiler.ir.values import Value
from adnb.compiler.optimise.loops.partition_heuristics import BoundaryTests, Nearness
from adnb.language.types import I32, I64

_NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
Outcomes = dict[Op, Polynomial]
"""What some operations give, with 0 and 1 for bools. For a loop, it is the number of iterations."""


@dataclass
class Interior:
    outcomes: Outcomes = field(default_factory=dict)
    limits: list[tuple[int, Polynomial]] = field(default_factory=list)
    """It is where each `slope * index + rest` is not negative."""


class Planner:
    """`around` has the outcomes that hold in the interiors of the loops around this one."""

    def __init__(self, node: LoopNode, around: Outcomes) -> None:
        self.node = node
        self.prover = node.prover()
        self.affine = node.tree.affine
        self.known = dict(around)
        self.interior = Interior()
        self.near = BoundaryTests(node)

    def boundaries(self) -> Proof[Interior] | None:
        """For the clamps of indices, and the branches around accesses that move with the loop."""
        ops = walk(self.node.loop.body)
        accesses = [op for op in ops if isinstance(op, Access) and op.buffer not in self.node.local]
        for access in accesses:
            # On an outer axis a clamp costs little, unless it makes written rows look as if they could meet.
            for index in access.indices[-1:] if access.results else access.indices:
                self._unclamp(index)
        for op in ops:
            if isinstance(op, Prim) and op.name == "likely":
                self._decide(op.args[0], True, None)
        for op in ops if any(self._walks(op.indices[-1]) for op in accesses if op.indices) else ():
            if isinstance(op, If) and not _has_hint(op.condition):
                then, otherwise = map(self._uses_index, op.blocks)
                is_near = self.near.surely_near if then and otherwise else self.near.likely_near
                for truth in [True] * then + [False] * otherwise:
                    self._decide(op.condition, truth, is_near)
        return self.prover.conclude(self.interior) if self.interior.outcomes else None

    def windows(self) -> Proof[Interior] | None:
        """For the ints that a test chooses, and the inner ranges that are cut short."""
        for op in walk(self.node.loop.body):
            chooses = isinstance(op, If) or (isinstance(op, Prim) and op.name == "select")
            for truth in (True, False) if chooses and [x.type for x in op.results] in ([I32], [I64]) else ():
                self._decide(op.args[0], truth, self.near.likely_near)
        for loop in (inner.loop for inner in self.node.nest()[1:]):
            if loop.counted and loop.limit in self.node.local and loop not in self.known:
                with self.prover.attempt():
                    self._fix_length(loop)
        return self.prover.conclude(self.interior) if self.interior.outcomes else None

    def _fix_length(self, loop: Loop) -> None:
        """Looks for a side of each clamp in an inner loop's limit that makes it the same in every iteration."""
        trips, local = self.prover.trips(loop), self.node.local
        atoms = [atom for atom in self.node.varying(trips) if atom is not self.node.loop.index]
        clamps = [atom.op for atom in atoms if isinstance(atom.op, Prim) and atom.op.name in ("min", "max")]
        sides = (sorted((op.args, op.args[::-1]), key=lambda pair: pair[0] not in local) for op in clamps)
        for choice in product(*sides) if len(atoms) == len(clamps) <= 2 else ():
            length, outcomes, margins = trips, Outcomes(), []
            for op, pair in zip(clamps, choice, strict=True):
                kept, other = map(self.prover.exact, pair)
                slope, rest = self.affine.split(length, op.result) or (Polynomial(), length)
                length, outcomes[op] = slope * kept + rest, kept
                margins.append(other - kept if op.name == "min" else kept - other)
            if not self.node.varying(length):
                return self._conclude(outcomes | {loop: length}, margins, self.near.likely_near)
        raise Unproved

    def _inside(self, polynomial: Polynomial) -> Polynomial:
        """With the outcomes that are known put in."""
        for atom in self.affine.atoms_of(polynomial):
            if isinstance(atom.op, Prim) and atom.op in self.known and (parts := self.affine.split(polynomial, atom)):
                polynomial = parts[0] * self.known[atom.op] + parts[1]
        return polynomial

    def _walks(self, value: Value) -> bool:
        parts = self.affine.split(self._inside(self.affine.polynomial(value)), self.node.loop.index)
        return parts is not None and bool(parts[0].constant)

    def _uses_index(self, block: Block) -> bool:
        return any(isinstance(op, Access) and any(map(self._walks, op.indices)) for op in walk(block))

    def _unclamp(self, value: Value, depth: int = 4) -> None:
        local = self.node.local
        for op in [atom.op for atom in self.node.varying(self.affine.polynomial(value))] if depth else ():
            if not isinstance(op, Prim) or op.name not in ("min", "max", "mod") or op in self.known:
                continue
            moving, fixed = op.args if op.args[1] not in local else op.args[::-1]
            if fixed in local or (op.name == "mod" and moving is op.args[1]):
                continue
            self._unclamp(moving, depth - 1)
            with self.prover.attempt():
                x, y = (self._inside(self.prover.exact(side)) for side in (moving, fixed))
                if op.name != "mod":
                    self._conclude({op: x}, [y - x if op.name == "min" else x - y])
                elif y.constant is None:  # A constant modulus makes a pattern, not a wrap-around.
                    # `(i - 1 + n) % n` is in range once `n` is taken off, and `(n - i) % n` as it stands.
                    x -= y * (y.terms[-1] in x.terms and any(sign > 0 for _, sign in (x - y).terms))
                    self._conclude({op: x}, [x, y - x - 1])

    def _decide(self, condition: Value, truth: bool, is_near: Nearness | None) -> None:
        if not isinstance(op := condition.op, Prim) or condition not in self.node.local or op in self.known:
            return
        if op.name in ("not", "and" if truth else "or"):
            for arg in op.args:
                self._decide(arg, truth != (op.name == "not"), is_near)
        elif op.args[0].scalar.kind == "int" and (op.name in _NEGATED or (op.name == "within" and truth)):
            with self.prover.attempt():
                x, y = (self._inside(self.prover.exact(side)) for side in op.args)
                name = op.name if truth else _NEGATED[op.name]
                if name == "ne":  # The exception is taken to be near the start if it is a constant, else near the end.
                    slope, rest = self.affine.split(x - y, self.node.loop.index) or (Polynomial(), x)
                    name = "gt" if ((slope.constant or 0) > 0) == (rest.constant is not None) else "lt"
                    is_near = self.near.surely_near
                margins = {"lt": [y - x - 1], "le": [y - x], "gt": [x - y - 1], "ge": [x - y], "within": [x, y - x - 1]}
                if name not in margins:
                    raise Unproved
                self._conclude(
                    {op: Polynomial.number(int(truth))}, margins[name], None if name == "within" else is_near
                )

    def _conclude(self, outcomes: Outcomes, margins: list[Polynomial], is_near: Nearness | None = None) -> None:
        """Notes outcomes that hold where no margin is negative, which must be a range of this loop's index."""
        index, limits = self.node.loop.index, []
        for bound in (bound for margin in margins for bound in self.prover.least(margin, but=index)):
            slope, rest = self.affine.split(bound, index) or (Polynomial(), bound)
            if not slope.constant or (is_near and not is_near(slope.constant, rest)):
                raise Unproved
            self.prover.require(rest + 2**62, -rest + 2**62)
            limits.append((slope.constant, rest))
        self.interior.limits += limits
        self.interior.outcomes |= outcomes
        self.known |= outcomes


def _has_hint(condition: Value) -> bool:
    op = condition.op
    if not isinstance(op, Prim):
        return False
    return op.name == "likely" or (op.name in ("not", "and", "or") and any(map(_has_hint, op.args)))
