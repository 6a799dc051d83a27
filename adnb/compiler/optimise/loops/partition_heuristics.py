"""Whether a test of a loop's index changes its outcome near an end of the loop, or somewhere in the middle.

What lies outside an interior runs on one lane, so only the first kind is worth splitting off. `i > j` in a loop over
pairs, or `i < layer`, is left to masks. A test is given as `slope * index + rest >= 0`.
"""

from __future__ import annotations

from collections.abc import Callable

from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.operations import Dim, Prim
from adnb.compiler.ir.values import Value

Nearness = Callable[[int, Polynomial], bool]


class BoundaryTests:
    def __init__(self, node: LoopNode) -> None:
        self.node = node
        self.affine = node.tree.affine
        self._trips = self.affine.trip_count(node.loop)

    def surely_near(self, slope: int, rest: Polynomial) -> bool:
        return (rest if slope > 0 else rest + self._trips * slope).constant is not None

    def likely_near(self, slope: int, rest: Polynomial) -> bool:
        """Offsets such as the width of a filter are taken to be small, and lengths of arrays to be alike."""
        own, outer = self._sources(self._trips), self.node.parent
        if outer and outer.loop.index in self._sources(rest):
            return False
        if slope > 0:
            return own.isdisjoint(self._sources(rest))
        ends = [self.affine.atoms[term[0]] for term, coefficient in rest.terms if term and coefficient > 0]
        return self.surely_near(slope, rest) or any(
            isinstance(end.op, Dim) or (end in own and not isinstance(end.op, Prim)) for end in ends
        )

    def _sources(self, polynomial: Polynomial, depth: int = 3) -> set[Value]:
        """Its atoms, and those of their clamps and quotients."""
        atoms = set(self.affine.atoms_of(polynomial))
        for op in [atom.op for atom in atoms] if depth else ():
            if isinstance(op, Prim) and op.name in ("min", "max", "floordiv"):
                atoms = atoms.union(*(self._sources(self.affine.polynomial(arg), depth - 1) for arg in op.args))
        return atoms
