"""The checks in a loop that one test before it can stand for. If the test fails, the loop runs as it was written."""

from __future__ import annotations

from dataclasses import dataclass, field

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Check, If, Load, Loop, Op, Prim, Value, walk
from adnb.language.types import I32, I64


@dataclass
class Precheck:
    node: LoopNode
    bounds: Bounds
    conditions: list[Polynomial] = field(default_factory=list)
    """If none is negative, the `settled` checks pass, and the `widened` casts are of int32s that have not wrapped."""
    invariants: list[Value] = field(default_factory=list)
    """The conditions of the settled checks that are the same in every iteration."""
    settled: set[Op] = field(default_factory=set)
    widened: set[Op] = field(default_factory=set)

    def __post_init__(self) -> None:
        bounds = self.bounds
        for op in walk(self.node.loop.body):
            if isinstance(op, Check):
                self._settle(op)
            elif isinstance(op, Prim) and op.name == "cast" and (op.args[0].type, op.result.type) == (I32, I64):
                polynomial, provisos = bounds.exact(op.result)
                if polynomial != Polynomial.variable(bounds.variable(op.args[0])) and self.assume(provisos):
                    self.widened.add(op)

    def assume(self, provisos: list[Polynomial]) -> bool:
        """Adds to the test that none of these is ever negative, if that can be said before the loop."""
        found = self.bounds.least(Polynomial(), self.node.local.__contains__, provisos)
        self.conditions += found.provisos if found else []
        return found is not None

    def _settle(self, check: Check) -> None:
        local, bounds = self.node.local, self.bounds
        test, empty = range_test(check)
        if not self._is_expected(check, test, skipped=not local.isdisjoint(empty)):
            return
        if check.args[0] not in local:
            self.invariants.append(check.args[0])
            self.settled.add(check)
        elif test:
            conditions = bounds.conditions(test[0], test[1], local.__contains__)
            if conditions is not None and all(bounds.interval(condition)[1] >= 0 for condition in conditions):
                self.conditions += conditions
                self.settled.add(check)

    def _is_expected(self, check: Check, tested: list[Value], skipped: bool) -> bool:
        """Whether a program that is right is all but sure to pass a check throughout the range of the loops.

        `skipped` says that some iterations do not make the check.
        """
        node, polynomials = self.node, [self.bounds.polynomial(value) for value in tested]
        atoms = {self.bounds.atoms[v] for polynomial in polynomials for v in polynomial.variables}
        moving = atoms & node.local
        op: Op = check
        while (op := node.tree.owner[node.tree.block_of[op]]) is not node.loop:
            # Under a switch for the whole loop, an array that is not needed may well be empty.
            if isinstance(op, If) and (
                op.condition not in node.local or not moving or self._may_protect(op.condition, moving)
            ):
                return False
            if isinstance(op, Loop) and (not op.counted or (op.limit in node.local and op.index not in atoms)):
                skipped = True
        # Only the last iteration of a triangle tends to skip, and then `x[i + 1]` may be out of range, but not `x[i]`.
        return not skipped or (bool(tested) and polynomials[0] == self.bounds.polynomial(node.loop.index))

    def _may_protect(self, condition: Value, atoms: set[Value], depth: int = 6) -> bool:
        """Whether a branch may be there to keep an index in range which depends on these atoms."""
        op = condition.op
        if not isinstance(op, Prim) or not depth:
            return not isinstance(op, Load)
        if op.name in ("not", "and", "or"):
            return any(self._may_protect(arg, atoms, depth - 1) for arg in op.args)
        ints = (arg for arg in op.args if arg.scalar.kind == "int")
        return any(self.bounds.atoms[v] in atoms for arg in ints for v in self.bounds.polynomial(arg).variables)


def range_test(check: Check) -> tuple[list[Value], list[Value]]:
    """The index and the length that a check tests, if it does, and the other conditions on which it passes.

    One that was hoisted from inner loops passes also if any of them is empty.
    """
    conditions = _alternatives(check.args[0])
    for condition in conditions:
        if test := made_by(condition, "within"):
            return test, [other for other in conditions if other is not condition]
    return [], conditions[:-1]


def _alternatives(condition: Value) -> list[Value]:
    either = made_by(condition, "or")
    return [each for side in either for each in _alternatives(side)] if either else [condition]
