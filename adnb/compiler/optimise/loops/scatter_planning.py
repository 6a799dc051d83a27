"""Finds the scatters that `scatter_inversion` can turn into gathers, and proves that this adds no work.

A gather visits every cell in the range of the index, and runs the windows for each. So the proof requires that range to
be about as long as the loop that it replaces. A short loop outside a long one, or a wide offset, fails that test.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.dependence import independence
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Proof, Unproved, is_plausible
from adnb.compiler.ir.costs import is_slow
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Accumulate, Alloc, Block, If, Load, Loop, Op, Prim, walk
from adnb.compiler.ir.uses import base, defined_in
from adnb.compiler.ir.values import Const, Value

_MOST_SCATTERS, _MOST_RECOMPUTED, _MOST_INPUTS = 32, 24, 100
_SPARE_CELLS, _FEW_TRIPS = 8, 32


@dataclass
class Axis:
    """An index that is `wrappers(stride * loop.index + offset)`."""

    loop: Loop
    stride: int
    offset: Polynomial
    core: Value
    wrappers: list[Prim]


@dataclass
class Scatter:
    op: Accumulate
    path: list[tuple[Op, Block]]
    """From the outermost loop down to it."""
    axes: dict[int, Axis]

    @property
    def windows(self) -> list[Loop]:
        """The loops that it is not solved for, over which the gather sums."""
        solved = [axis.loop for axis in self.axes.values()]
        return [op for op, _ in self.path if isinstance(op, Loop) and op not in solved]


@dataclass
class Gather:
    scatters: list[Scatter]
    """Into one buffer, with offsets that differ by no more than constants and windows."""
    ranges: dict[int, tuple[list[Polynomial], list[Polynomial]]]
    """For each axis, lower bounds of the index and of its negative."""
    whole: bool
    """It visits every cell of an array that has just been zeroed, and then need not be."""


@dataclass
class Nest:
    node: LoopNode
    gathers: list[Gather] = field(default_factory=list)
    kept: dict[Value, list[Loop]] = field(default_factory=dict)
    """The values that go into arrays, with the loops that index those."""
    first: bool = False
    """The gathers run before the old loop, and so need no arrays."""


def invertible_nests(tree: LoopTree) -> dict[Op, Proof[Nest]]:
    """By outermost loop."""
    nests: dict[Op, Proof[Nest]] = {}
    pending = list(tree.roots)
    for node in pending:
        with suppress(Unproved):
            if not node.loop.role:
                nests[node.loop] = _Planner(node).plan()
                continue
        pending += node.children * (not node.loop.is_fallback)
    return nests


class _Planner:
    def __init__(self, node: LoopNode) -> None:
        self.node = node
        self.nest = Nest(node)
        self.prover = node.prover()
        self.affine = node.tree.affine
        self.writes = [touch for touch in node.outer_touches if touch.kind != "read"]

    def plan(self) -> Proof[Nest]:
        nest, prover = self.nest, self.prover
        for buffer in prover.use(independence(self.node)).sums:
            with prover.attempt():
                self._invert(buffer)
        if not nest.gathers:
            raise Unproved
        # A branch that only skips zero adjoints can go, unless it fills an array that some gather reads.
        for scatter in (scatter for gather in nest.gathers for scatter in gather.scatters):
            needless = [op for op, _ in scatter.path if _skips_zeros(op) and defined_in([op]).isdisjoint(nest.kept)]
            scatter.path = [step for step in scatter.path if step[0] not in needless]
        with prover.attempt():
            self._prove_can_go_first()
            nest.first = True
        return prover.conclude(nest)

    def _prove_can_go_first(self) -> None:
        """All that would be kept must be what memory held before the loop, as an adjoint that it then clears is."""
        node, tree = self.node, self.node.tree
        if any(map(tree.aliases.fails, walk(node.loop.body))):
            raise Unproved
        for value, loops in self.nest.kept.items():
            if not isinstance(load := value.op, Load) or load.buffer in node.local or any(x.promised for x in loops):
                raise Unproved
            ops, writes = tree.block_of[load].ops, {w.op for w in self.writes if base(w.buffer) is load.buffer}
            atoms = node.varying(*map(self.affine.polynomial, load.indices))
            if not writes <= set(ops[ops.index(load) :]) or not all(atom in self.affine.loops for atom in atoms):
                raise Unproved
            for loop in loops:
                self.prover.use(independence(tree.nodes[loop]))

    def _invert(self, buffer: Value) -> None:
        ops = [touch.op for touch in self.writes if base(touch.buffer) is buffer]
        if len(ops) > _MOST_SCATTERS:
            raise Unproved
        scatters = [self._scatter(op) for op in ops]
        # The edges of a gather are slow, and the rows of a time step tend to be short.
        if self.node.is_repeated and all(map(_suits_commoning, scatters)):
            raise Unproved
        groups: dict[object, list[Scatter]] = {}
        kept: dict[Value, list[Loop]] = {}
        for scatter in scatters:
            self._keep_inputs(scatter, kept)
            key = [(k, axis.loop, axis.stride, self._fixed_part(axis.offset)) for k, axis in scatter.axes.items()]
            groups.setdefault(tuple(key), []).append(scatter)
        self.nest.gathers += [self._gather(group) for group in groups.values()]
        self.nest.kept |= kept

    def _gather(self, scatters: list[Scatter]) -> Gather:
        prover, buffer, axes = self.prover, scatters[0].op.buffer, scatters[0].axes
        plain = all(abs(axis.stride) == 1 and not axis.wrappers for each in scatters for axis in each.axes.values())
        beside = self.node.tree.block_of[self.node.loop].ops
        new = isinstance(buffer.op, Alloc) and buffer.op.zeroed and buffer.op in beside
        gather = Gather(scatters, {}, whole=plain and new and len(axes) == buffer.buffer.rank)
        for k, axis in axes.items():
            at = [each.axes[k].offset + self.affine.polynomial(axis.loop.index) * axis.stride for each in scatters]
            low, high = ([bound for x in at for bound in prover.least(x * sign)] for sign in (1, -1))
            gather.ranges[k], spans = (low, high), [-x - y for x in low for y in high]
            if gather.whole:  # Without windows, visiting each cell costs no more than zeroing it did.
                spans = [prover.exact(self.affine.length(buffer, k))] * any(each.windows for each in scatters)
            prover.require(*((prover.trips(axis.loop) * 2 + _SPARE_CELLS) * abs(axis.stride) - x for x in spans))
        return gather

    def _scatter(self, op: Op) -> Scatter:
        if not isinstance(op, Accumulate):
            raise Unproved
        scatter, loops = Scatter(op, self.node.path(op), {}), list[Loop]()
        tests: list[Value] = []
        for step, _ in scatter.path:
            if isinstance(step, If):
                tests += [step.condition] * (not _skips_zeros(step))
                continue
            if not isinstance(step, Loop) or not step.counted or step.limit in self.node.local:
                raise Unproved
            # The gather makes its tests innermost, so it runs the loops that a branch or an empty loop would skip.
            if tests and not all(map(_is_of_ints, tests)):
                raise Unproved
            self.prover.require(*[-self.prover.trips(step) + _FEW_TRIPS] * bool(tests))
            self.prover.require(*(self.prover.trips(outer) - 1 for outer in loops))
            loops.append(step)
        scatter.axes = {k: self._axis(index, loops) for k, index in enumerate(op.indices) if index in self.node.local}
        solved = [axis.loop for axis in scatter.axes.values()]
        used = self.affine.atoms_of(*(axis.offset for axis in scatter.axes.values()))
        if self.node.loop not in solved or len(set(solved)) < len(solved) or any(x.index in used for x in solved):
            raise Unproved
        # A short loop outside a window of unknown length would all but surely fail the test.
        short = any(isinstance(loop.limit, Const) and loop.limit.value <= _FEW_TRIPS for loop in solved)
        if short and not all(isinstance(loop.limit, Const) for loop in scatter.windows):
            raise Unproved
        return scatter

    def _axis(self, index: Value, loops: list[Loop]) -> Axis:
        wrappers: list[Prim] = []
        while isinstance(op := index.op, Prim) and op.name in ("min", "max", "mod", "cast"):
            inner = [arg for arg in op.args if arg in self.node.local]
            if len(inner) != 1 or inner[0].scalar.kind != "int" or (op.name == "mod" and inner[0] is not op.args[0]):
                raise Unproved
            wrappers.insert(0, op)
            index = inner[0]
        polynomial = self.prover.exact(index)
        if wrappers and wrappers[0].name == "mod":  # `(i - 1 + n) % n` belongs with `(i + 1) % n`.
            modulus = self.prover.exact(wrappers[0].args[1])
            if modulus.degree and modulus.terms[-1] in polynomial.terms and is_plausible(self.affine, modulus):
                polynomial -= modulus
                self.prover.require(modulus, polynomial + 2**31)
        indices = {loop.index for loop in loops}
        for term in polynomial.terms:
            if (atoms := self.node.varying(Polynomial((term,)))) and (len(term[0]) > 1 or atoms[0] not in indices):
                raise Unproved
        for loop in loops:
            slope, offset = self.affine.split(polynomial, loop.index) or (polynomial, polynomial)
            if stride := slope.constant:
                if -1 <= stride <= 8:
                    return Axis(loop, stride, offset, index, wrappers)
                break
        raise Unproved

    def _fixed_part(self, offset: Polynomial) -> object:
        return tuple(term for term in offset.variable_part.terms if not self.node.varying(Polynomial((term,))))

    def _keep_inputs(self, scatter: Scatter, kept: dict[Value, list[Loop]]) -> None:
        """Chooses which values the gather computes again, and which the old loop leaves for it in arrays."""
        indices = {op.index for op, _ in scatter.path if isinstance(op, Loop)}
        shifting = indices.intersection(self.affine.atoms_of(*(axis.offset for axis in scatter.axes.values())))
        needed = [scatter.op.value, *(op.condition for op, _ in scatter.path if isinstance(op, If))]
        for value in needed:
            if value not in self.node.local or value in indices:
                continue
            if (op := value.op) is None or is_memory(value):
                raise Unproved
            loops = [loop for loop, _ in self.node.path(op) if isinstance(loop, Loop)]
            in_window = any(loop.index in shifting for loop in loops)
            # What the old loop computed once for a whole window is not worth computing for each of its cells.
            once = shifting and isinstance(op, Prim) and value.scalar.kind == "float" and not in_window
            floats = sum(not is_memory(x) and x.scalar.kind == "float" for x in needed)
            if self._is_cheap(op) and floats < _MOST_RECOMPUTED and len(needed) < _MOST_INPUTS and not once:
                needed += [arg for arg in op.args if arg not in needed]
            elif in_window:  # The array would be many times the size of the data.
                raise Unproved
            else:
                kept[value] = loops

    def _is_cheap(self, op: Op) -> bool:
        if isinstance(op, Load):
            return op.buffer not in self.node.local and all(base(w.buffer) is not op.buffer for w in self.writes)
        return isinstance(op, Prim) and not (is_slow(op) and op.result.scalar.kind == "float")


def _skips_zeros(op: Op) -> bool:
    return isinstance(op, If) and bool(made_by(op.condition, "matters"))


def _is_of_ints(test: Value) -> bool:
    """Whether a test looks like one of indices, which most iterations pass, and not like one of the data."""
    return isinstance(test.op, Prim) and not any(
        x.scalar.kind == "float" or isinstance(x.op, Load) for x in test.op.args
    )


def _suits_commoning(scatter: Scatter) -> bool:
    """Whether `optimise.simd.predictive_commoning` can take it, once the edges of its loops are split off."""
    tests = [op.condition for op, _ in scatter.path if isinstance(op, If)]
    return (
        not scatter.windows and all(axis.stride == 1 for axis in scatter.axes.values()) and all(map(_is_of_ints, tests))
    )
