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
from dataclasses import replace

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import TRUE, ZERO, Accumulate, Alloc, Block, Function, If, Loop, Op, Value, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.optimise.loops.scatter_planning import Nest, Scatter, invertible_nests


def gather_scatters(function: Function, aliases: Aliases) -> Function:
    """Gives `function` itself if there is nothing to do."""
    if not any(isinstance(op, Accumulate) and op.indices for op in walk(function.body)):
        return function
    bounds = Bounds(function.body)
    nests = invertible_nests(LoopTree(function.body, aliases), bounds)
    return _Gatherer(nests, bounds).function(function) if nests else function


class _Gatherer(Rewriter):
    def __init__(self, nests: dict[Op, Nest], bounds: Bounds) -> None:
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

    def _gathered(self, nest: Nest) -> Sequence[Value]:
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

    def __init__(self, outer: _Gatherer, node: LoopNode, group: list[Scatter]) -> None:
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
        return self.bounds.write_least(self.b, lowest, self.outer.__getitem__)

    def _cell(self, scatter: Scatter, places: dict[int, tuple[Value, Value]]) -> tuple[Value, ...]:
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
        scatter: Scatter,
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
