"""Finds the scatters that `optimise.gather` can invert, and what each needs of the loop that it stands in."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.aliases import is_memory
from adnb.compiler.analysis.dependence import Serial, independence
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Accumulate, Block, If, Load, Loop, Op, Prim, Value, walk
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.uses import base, defined_in

_MOST_SCATTERS, _MOST_RECOMPUTED, _MOST_INPUTS = 32, 24, 100


class _Stays(Exception):
    """The index cannot be inverted, or doing so would cost more than it gains."""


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
    path: list[tuple[Loop | If, Block]]
    """From the outermost loop down to it."""
    axes: dict[int, Axis]

    @property
    def windows(self) -> list[Loop]:
        """The loops that it is not solved for, over which the gather sums."""
        solved = [axis.loop for axis in self.axes.values()]
        return [op for op, _ in self.path if isinstance(op, Loop) and op not in solved]


@dataclass
class Nest:
    node: LoopNode
    groups: list[list[Scatter]] = field(default_factory=list)
    """Scatters into one buffer whose offsets differ by no more than constants and windows."""
    apart: list[tuple[Value, Value]] = field(default_factory=list)
    """All this holds only if these buffers do not overlap."""
    kept: dict[Value, list[Loop]] = field(default_factory=dict)
    """The values that go into arrays, with the loops that index those."""
    first: bool = False
    """The gathers run before the old loop, and so need no arrays."""


def invertible_nests(tree: LoopTree, bounds: Bounds) -> dict[Op, Nest]:
    """By outermost loop."""
    nests: dict[Op, Nest] = {}
    pending = list(tree.roots)
    for node in pending:
        if node.loop.role:
            pending += node.children if node.loop.role == "phases" else ()
            continue
        nest = Nest(node)
        with suppress(Serial):
            found = independence(node, bounds)
            nest.apart = found.apart
            for buffer in found.sums:
                with suppress(_Stays):
                    _Planner(nest, bounds).add(buffer)
        if nest.groups:
            # Only now is all known that is kept, and what is kept for one scatter is read by every other.
            for scatter in (scatter for group in nest.groups for scatter in group):
                scatter.path = [(op, block) for op, block in scatter.path if not _only_saves_work(op, nest)]
            nest.first = _can_go_first(nest, bounds)
            nests[node.loop] = nest
        else:
            pending += node.children
    return nests


def _only_saves_work(op: Loop | If, nest: Nest) -> bool:
    """Whether it is a branch that skips zero adjoints, and fills no array that a gather may read."""
    return isinstance(op, If) and bool(made_by(op.condition, "matters")) and defined_in([op]).isdisjoint(nest.kept)


def _can_go_first(nest: Nest, bounds: Bounds) -> bool:
    """Whether all that would be kept is what memory held before the loop, as an adjoint that it then clears is."""
    node, tree = nest.node, nest.node.tree
    if any(map(tree.aliases.fails, walk(node.loop.body))):
        return False
    for value, loops in nest.kept.items():
        load = value.op
        if (
            not isinstance(load, Load)
            or load.buffer in node.local
            or not all(_is_index(i, node, bounds) for i in load.indices)
        ):
            return False
        ops = tree.block_of[load].ops
        writes = [
            touch.op for touch in node.outer_touches if touch.kind != "read" and base(touch.buffer) is load.buffer
        ]
        if not set(writes) <= set(ops[ops.index(load) :]):
            return False
        try:
            if any(independence(tree.nodes[loop], bounds).different or loop.promised for loop in loops):
                return False
        except Serial:
            return False
    return True


def _is_index(value: Value, node: LoopNode, bounds: Bounds) -> bool:
    atoms = (bounds.atoms[v] for v in bounds.polynomial(value).variables)
    return all(atom not in node.local or atom.op is None for atom in atoms)


class _Planner:
    def __init__(self, nest: Nest, bounds: Bounds) -> None:
        self.nest = nest
        self.node = nest.node
        self.tree = nest.node.tree
        self.bounds = bounds
        self.writes = [touch for touch in self.node.outer_touches if touch.kind != "read"]

    def add(self, buffer: Value) -> None:
        ops = [touch.op for touch in self.writes if base(touch.buffer) is buffer]
        if len(ops) > _MOST_SCATTERS:
            raise _Stays
        scatters = [self._scatter(op) for op in ops]
        # The edges of a gather are slow, and a time step's rows tend to be short.
        if self.node.is_repeated and all(map(self._slides, scatters)):
            raise _Stays
        groups: dict[object, list[Scatter]] = {}
        kept: dict[Value, list[Loop]] = {}
        for scatter in scatters:
            self._keep_inputs(scatter, kept)
            key = [(k, axis.loop, axis.stride, self._fixed_part(axis.offset)) for k, axis in scatter.axes.items()]
            groups.setdefault(tuple(key), []).append(scatter)
        self.nest.groups += groups.values()
        self.nest.kept |= kept

    def _slides(self, scatter: Scatter) -> bool:
        """Whether `optimise.sliding` can take it, once the edges of its loops are split off."""
        branches = [op.condition for op, _ in scatter.path if isinstance(op, If)]
        if scatter.windows or any(axis.stride != 1 for axis in scatter.axes.values()):
            return False
        return all(isinstance(test.op, Prim) and test.op.args[-1].scalar.kind != "float" for test in branches)

    def _path(self, op: Op) -> list[tuple[Loop | If, Block]]:
        path: list[tuple[Loop | If, Block]] = []
        while op is not self.node.loop:
            block = self.tree.block_of[op]
            op = self.tree.owner[block]
            if not isinstance(op, If) and not (isinstance(op, Loop) and op.counted and op.limit not in self.node.local):
                raise _Stays
            path.insert(0, (op, block))
        return path

    def _scatter(self, op: Op) -> Scatter:
        if not isinstance(op, Accumulate):
            raise _Stays
        scatter = Scatter(op, self._path(op), {})
        loops = [loop for loop, _ in scatter.path if isinstance(loop, Loop)]
        for k, index in enumerate(op.indices):
            if axis := self._axis(index, loops):
                scatter.axes[k] = axis
        solved = [axis.loop for axis in scatter.axes.values()]
        used = {self.bounds.atoms[v] for axis in scatter.axes.values() for v in axis.offset.variables}
        if self.node.loop not in solved or len(set(solved)) < len(solved) or any(x.index in used for x in solved):
            raise _Stays
        return scatter

    def _axis(self, index: Value, loops: list[Loop]) -> Axis | None:
        if index not in self.node.local:
            return None
        wrappers: list[Prim] = []
        while isinstance(op := index.op, Prim) and op.name in ("min", "max", "mod", "cast"):
            inner = [arg for arg in op.args if arg in self.node.local]
            if len(inner) > 1 or inner[0].scalar.kind != "int" or (op.name == "mod" and inner[0] is not op.args[0]):
                raise _Stays
            wrappers.insert(0, op)
            index = inner[0]
        polynomial, provisos = self.bounds.read(index)
        if wrappers and wrappers[0].name == "mod":  # `(i - 1 + n) % n` belongs with `(i + 1) % n`.
            modulus = self.bounds.polynomial(wrappers[0].args[1])
            if modulus.degree and modulus.terms[-1] in polynomial.terms and self.bounds.proves(modulus):
                polynomial -= modulus
        indices = {loop.index for loop in loops}
        for monomial, _ in polynomial.terms:
            atoms = [self.bounds.atoms[v] for v in monomial]
            if not self.node.local.isdisjoint(atoms) and (len(atoms) > 1 or atoms[0] not in indices):
                raise _Stays
        for loop in loops if all(map(self.bounds.proves, provisos)) else ():
            parts = polynomial.split(self.bounds.variable(loop.index))
            if parts and (stride := parts[0].constant) and -1 <= stride <= 8:
                return Axis(loop, stride, parts[1], index, wrappers)
            if parts and parts[0].terms:
                break
        raise _Stays

    def _fixed_part(self, offset: Polynomial) -> object:
        return tuple(term for term in offset.terms if term[0] and self.bounds.atoms[term[0][0]] not in self.node.local)

    def _keep_inputs(self, scatter: Scatter, kept: dict[Value, list[Loop]]) -> None:
        indices = {op.index for op, _ in scatter.path if isinstance(op, Loop)}
        sliding = indices & {self.bounds.atoms[v] for axis in scatter.axes.values() for v in axis.offset.variables}
        needed = [scatter.op.value, *(op.condition for op, _ in scatter.path if isinstance(op, If))]
        for value in needed:
            op = value.op
            if value not in self.node.local or value in indices:
                continue
            if op is None or is_memory(value):
                raise _Stays
            # What the old loop computed once for a whole window is not worth computing for each of its cells.
            once = (
                sliding
                and isinstance(op, Prim)
                and op.result.scalar.kind == "float"
                and not self._is_under(op, sliding)
            )
            floats = sum(not is_memory(x) and x.scalar.kind == "float" for x in needed)
            if self._is_cheap(op) and floats < _MOST_RECOMPUTED and len(needed) < _MOST_INPUTS and not once:
                needed += [arg for arg in op.args if arg not in needed]
                continue
            if self._is_under(op, sliding):  # The array would be many times the size of the job.
                raise _Stays
            kept[value] = [loop for loop, _ in self._path(op) if isinstance(loop, Loop)]

    def _is_under(self, op: Op, indices: set[Value]) -> bool:
        return any(isinstance(loop, Loop) and loop.index in indices for loop, _ in self._path(op))

    def _is_cheap(self, op: Op) -> bool:
        if isinstance(op, Load):
            return op.buffer not in self.node.local and all(
                base(write.buffer) is not op.buffer for write in self.writes
            )
        return isinstance(op, Prim) and not PRIMITIVES[op.name].library and op.name not in ("div", "sqrt", "root")
