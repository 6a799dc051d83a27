"""Scatter into gather, as in Halide: solves the index of an accumulation for its loop variable.

    for i in range(n):                          for p in range(n + m - 1):
        for a in range(m):                          s = 0
            d[i + a] += w[a] * e[i]     ->          for a in range(m):
                                                        if 0 <= p - a < n: s += w[a] * e[p - a]
                                                    d[p] += s

Each iteration then has a cell of its own, so the loop is parallel again. The index may be strided, clamped or periodic.
The old loop stays for all else that it does, and leaves in arrays the values that cannot cheaply be recomputed.
`optimise.splitting` then takes the tests out of all but the edges.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce

from adnb.analysis.aliases import Aliases, is_memory
from adnb.analysis.bounds import Bounds
from adnb.analysis.dependence import Serial, independence
from adnb.analysis.loop_tree import LoopNode, LoopTree
from adnb.analysis.polynomials import Polynomial
from adnb.ir.builder import Builder, constant
from adnb.ir.folding import made_by
from adnb.ir.operations import TRUE, ZERO, Accumulate, Alloc, Block, Function, If, Load, Loop, Op, Prim, Value, walk
from adnb.ir.primitives import PRIMITIVES
from adnb.ir.rewriter import Rewriter
from adnb.ir.uses import base, defined_in

_MOST_SCATTERS, _MOST_RECOMPUTED, _MOST_INPUTS = 32, 24, 100


class _Stays(Exception):
    """The index cannot be inverted, or doing so would cost more than it gains."""


@dataclass
class _Axis:
    """An index that is `wrappers(stride * loop.index + offset)`."""

    loop: Loop
    stride: int
    offset: Polynomial
    core: Value
    wrappers: list[Prim]


@dataclass
class _Scatter:
    op: Accumulate
    path: list[tuple[Loop | If, Block]]
    """From the outermost loop down to it."""
    axes: dict[int, _Axis]

    @property
    def windows(self) -> list[Loop]:
        """The loops that it is not solved for, over which the gather sums."""
        solved = [axis.loop for axis in self.axes.values()]
        return [op for op, _ in self.path if isinstance(op, Loop) and op not in solved]


@dataclass
class _Nest:
    node: LoopNode
    groups: list[list[_Scatter]] = field(default_factory=list)
    """Scatters into one buffer whose offsets differ by no more than constants and windows."""
    apart: list[tuple[Value, Value]] = field(default_factory=list)
    """All this holds only if these buffers do not overlap."""
    kept: dict[Value, list[Loop]] = field(default_factory=dict)
    """The values that go into arrays, with the loops that index those."""
    first: bool = False
    """The gathers run before the old loop, and so need no arrays."""


def gather_scatters(function: Function, aliases: Aliases) -> Function:
    """Gives `function` itself if there is nothing to do."""
    if not any(isinstance(op, Accumulate) and op.indices for op in walk(function.body)):
        return function
    tree, bounds = LoopTree(function.body, aliases), Bounds(function.body)
    nests: dict[Op, _Nest] = {}
    pending = list(tree.roots)
    for node in pending:
        if node.loop.role:
            pending += node.children if node.loop.role == "phases" else ()
            continue
        nest = _Nest(node)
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
    return _Gatherer(nests, bounds).function(function) if nests else function


def _only_saves_work(op: Loop | If, nest: _Nest) -> bool:
    """Whether it is a branch that skips zero adjoints, and fills no array that a gather may read."""
    return isinstance(op, If) and bool(made_by(op.condition, "matters")) and defined_in([op]).isdisjoint(nest.kept)


def _can_go_first(nest: _Nest, bounds: Bounds) -> bool:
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
    def __init__(self, nest: _Nest, bounds: Bounds) -> None:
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
        groups: dict[object, list[_Scatter]] = {}
        kept: dict[Value, list[Loop]] = {}
        for scatter in scatters:
            self._keep_inputs(scatter, kept)
            key = [(k, axis.loop, axis.stride, self._fixed_part(axis.offset)) for k, axis in scatter.axes.items()]
            groups.setdefault(tuple(key), []).append(scatter)
        self.nest.groups += groups.values()
        self.nest.kept |= kept

    def _slides(self, scatter: _Scatter) -> bool:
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

    def _scatter(self, op: Op) -> _Scatter:
        if not isinstance(op, Accumulate):
            raise _Stays
        scatter = _Scatter(op, self._path(op), {})
        loops = [loop for loop, _ in scatter.path if isinstance(loop, Loop)]
        for k, index in enumerate(op.indices):
            if axis := self._axis(index, loops):
                scatter.axes[k] = axis
        solved = [axis.loop for axis in scatter.axes.values()]
        used = {self.bounds.atoms[v] for axis in scatter.axes.values() for v in axis.offset.variables}
        if self.node.loop not in solved or len(set(solved)) < len(solved) or any(x.index in used for x in solved):
            raise _Stays
        return scatter

    def _axis(self, index: Value, loops: list[Loop]) -> _Axis | None:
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
                return _Axis(loop, stride, parts[1], index, wrappers)
            if parts and parts[0].terms:
                break
        raise _Stays

    def _fixed_part(self, offset: Polynomial) -> object:
        return tuple(term for term in offset.terms if term[0] and self.bounds.atoms[term[0][0]] not in self.node.local)

    def _keep_inputs(self, scatter: _Scatter, kept: dict[Value, list[Loop]]) -> None:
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


class _Gatherer(Rewriter):
    def __init__(self, nests: dict[Op, _Nest], bounds: Bounds) -> None:
        super().__init__()
        self.nests = nests
        self.bounds = bounds
        self.moved = {scatter.op for nest in nests.values() for group in nest.groups for scatter in group}
        self.arrays: dict[Value, tuple[Value, list[Loop]]] = {}

    def op(self, op: Op) -> Sequence[Value]:
        if op in self.moved:
            return []
        if nest := self.nests.get(op):
            apart = self.b.all(self.b.apart(self[x], self[y]) for x, y in nest.apart)
            return self.b.branch(apart, lambda: self._gathered(nest), lambda: self._as_it_was(nest.node.loop))
        results = super().op(op)
        for old, new in zip(op.results, results, strict=True):
            if old in self.arrays:
                array, loops = self.arrays[old]
                self.b.store(array, [self[loop.index] for loop in loops], new)
        return results

    def _gathered(self, nest: _Nest) -> Sequence[Value]:
        if nest.first:
            for group in nest.groups:
                _Gather(self, nest.node, group).write()
            return super().op(nest.node.loop)
        for value, loops in nest.kept.items():
            shape = [self[loop.limit] for loop in loops]
            self.arrays[value] = self.b.alloc(value.scalar, shape, zeroed=False), loops
        results = super().op(nest.node.loop)
        for group in nest.groups:
            _Gather(self, nest.node, group).write()
        return results

    def _as_it_was(self, loop: Loop) -> Sequence[Value]:
        return Rewriter(self.b, self.env).op(replace(loop, role="rare"))


class _Gather:
    """Writes the loops for one group. An axis with stride s has two: over the remainders by s, and the quotients."""

    def __init__(self, outer: _Gatherer, node: LoopNode, group: list[_Scatter]) -> None:
        self.b: Builder = outer.b
        self.outer = outer
        self.bounds = outer.bounds
        self.node = node
        self.group = group
        buffer, axes = group[0].op.buffer, [axis for scatter in group for axis in scatter.axes.values()]
        plain = (
            all(abs(axis.stride) == 1 and not axis.wrappers for axis in axes)
            and len(group[0].axes) == buffer.buffer.rank
        )
        self.whole = plain and buffer.op in node.tree.block_of[node.loop].ops and isinstance(buffer.op, Alloc)
        """It visits every cell of a new array, which then need not be zeroed first."""

    def write(self) -> None:
        self._loops(list(self.group[0].axes), {})

    def _loops(self, axes: list[int], places: dict[int, tuple[Value, Value]]) -> None:
        b = self.b
        if not axes:
            sums: dict[tuple[Value, ...], Value] = {}
            for scatter in self.group:
                at = self._cell(scatter, places)
                start = sums.get(at, constant(scatter.op.value.type, -0.0))
                sums[at] = self._sum(scatter, places, scatter.windows, list(scatter.axes), {}, start)
            for at, total in sums.items():
                self._accumulate(at, total)
            return
        k, first = axes[0], self.group[0].axes[axes[0]]
        stride = abs(first.stride)
        indices = [each.axes[k].offset + self.bounds.polynomial(first.loop.index) * first.stride for each in self.group]
        low, high = self._least(indices), b.prim("neg", self._least([-index for index in indices]))
        start = b.prim("floordiv", low, stride)
        count = b.prim("max", b.add(b.sub(b.prim("floordiv", high, stride), start), 1), 0)
        if self.whole:
            start, count = ZERO, b.dim(self.outer[self.group[0].op.buffer], k)

        def quotients(remainder: Value) -> None:
            b.repeat(count, [], lambda q: self._loops(axes[1:], places | {k: (b.add(start, q), remainder)}))

        if stride == 1:
            quotients(constant(count.type))
        else:
            b.repeat(constant(count.type, stride), [], quotients)

    def _least(self, quantities: list[Polynomial]) -> Value:
        found = (self.bounds.least(quantity, self.node.local.__contains__) for quantity in quantities)
        candidates = dict.fromkeys(bound for least in found if least for bound in least.bounds)
        lowest = [x for x in candidates if not any(((x - y).constant or 0) > 0 for y in candidates)]
        values = (self.bounds.write(self.b, bound, self.outer.__getitem__) for bound in lowest)
        return reduce(lambda x, y: self.b.prim("min", x, y), values)

    def _cell(self, scatter: _Scatter, places: dict[int, tuple[Value, Value]]) -> tuple[Value, ...]:
        b, at = self.b, self.outer.values(scatter.op.indices)
        for k, axis in scatter.axes.items():
            quotient, remainder = places[k]
            inner, at[k] = axis.core, b.cast(b.add(b.mul(quotient, abs(axis.stride)), remainder), axis.core.scalar)
            for wrapper in axis.wrappers:
                args = [at[k] if arg is inner else self.outer[arg] for arg in wrapper.args]
                inner, (at[k],) = wrapper.result, self.outer.copy(wrapper, args)
        return tuple(at)

    def _accumulate(self, at: Sequence[Value], total: Value) -> None:
        """A cell that no iteration added to may not exist."""
        b, buffer = self.b, self.outer[self.group[0].op.buffer]
        b.branch(TRUE if self.whole else b.exists(buffer, at), lambda: b.accumulate(buffer, at, total))

    def _sum(
        self,
        scatter: _Scatter,
        places: dict[int, tuple[Value, Value]],
        windows: list[Loop],
        unsolved: list[int],
        known: dict[Value, Value],
        total: Value,
    ) -> Value:
        """Adds the terms to `total`. Each axis is solved as soon as the windows that shift it have their indices."""
        b, waiting = self.b, {loop.index for loop in windows}
        atoms = self.bounds.atoms
        ready = [k for k in unsolved if waiting.isdisjoint(atoms[v] for v in scatter.axes[k].offset.variables)]
        if ready:
            axis, (quotient, remainder) = scatter.axes[ready[0]], places[ready[0]]
            rest = b.sub(remainder, self.bounds.write(b, axis.offset, lambda atom: self._value(atom, known)))
            stride = abs(axis.stride)
            index = b.mul(b.add(quotient, b.prim("floordiv", rest, stride)), axis.stride // stride)
            tests = [b.prim("eq", b.prim("mod", rest, stride), 0)] * (stride > 1)
            tests.append(b.prim("within", index, self.outer[axis.loop.limit]))
            others, solved = [k for k in unsolved if k != ready[0]], known | {axis.loop.index: index}
            return self._if_all(tests, total, lambda: self._sum(scatter, places, windows, others, solved, total))
        if windows:

            def window(index: Value, carried: Value) -> list[Value]:
                return [self._sum(scatter, places, windows[1:], unsolved, known | {windows[0].index: index}, carried)]

            return b.repeat(self.outer[windows[0].limit], [total], window)[0]
        return self._term([(op, arm) for op, arm in scatter.path if isinstance(op, If)], scatter.op.value, known, total)

    def _term(self, branches: list[tuple[If, Block]], term: Value, known: dict[Value, Value], total: Value) -> Value:
        if not branches:
            return self.b.add(total, self._value(term, known))
        branch, arm = branches[0]
        condition = self._value(branch.condition, known)
        taken = condition if arm is branch.then else self.b.prim("not", condition)
        return self._if_all([taken], total, lambda: self._term(branches[1:], term, dict(known), total))

    def _if_all(self, tests: list[Value], otherwise: Value, then: Callable[[], Value]) -> Value:
        if not tests:
            return then()
        return self.b.branch(tests[0], lambda: [self._if_all(tests[1:], otherwise, then)], lambda: [otherwise])[0]

    def _value(self, value: Value, known: dict[Value, Value]) -> Value:
        """A value of the old loop, in the iteration whose indices are `known`."""
        if value not in self.node.local:
            return self.outer[value]
        if value not in known:
            if value in self.outer.arrays:
                array, loops = self.outer.arrays[value]
                known[value] = self.b.load(array, [known[loop.index] for loop in loops])
            elif adjoint := made_by(value, "matters"):
                # That holds for all lanes if it does for one, but the arrays are sure to be filled only for that one.
                known[value] = self.b.prim("ne", self._value(adjoint[0], known), 0)
            else:
                assert value.op is not None
                (known[value],) = self.outer.copy(value.op, [self._value(arg, known) for arg in value.op.args])
        return known[value]
