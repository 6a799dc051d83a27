"""Scatter-to-gather conversion, as in Halide: solves the index of an accumulation for its loop variable.

    for i in range(n):                          for p in range(n + m - 1):
        for a in range(m):                          s = 0
            d[i + a] += w[a] * e[i]     ->          for a in range(m):
                                                        if 0 <= p - a < n: s += w[a] * e[p - a]
                                                    d[p] += s

Each iteration then has a cell of its own, so the loop is parallel again. The index may be strided, clamped or periodic.
The old loop stays for all else that it does, and leaves in arrays the values that cannot cheaply be recomputed.
`partitioning` then takes the tests out of all but the edges.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.dependence import is_window
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.proofs import Proof
from adnb.compiler.ir.builder import constant
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Accumulate, Block, Function, If, Loop, Op, Role, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import TRUE, ZERO, Value
from adnb.compiler.optimise.loops.scatter_planning import Gather, Nest, Scatter, invertible_nests


def invert_scatters(context: Context) -> Function:
    function = context.function
    if not any(isinstance(op, Accumulate) and op.indices for op in walk(function.body)):
        return function
    nests = invertible_nests(context.loops)
    return _Inverter(nests, context.affine).function(function) if nests else function


class _Inverter(Rewriter):
    def __init__(self, nests: dict[Op, Proof[Nest]], affine: Affine) -> None:
        super().__init__()
        self.nests = nests
        self.affine = affine
        self.moved: set[Op] = set()
        self.arrays: dict[Value, tuple[Value, list[Loop]]] = {}

    def op(self, op: Op) -> Sequence[Value]:
        if op in self.moved:
            return []
        if isinstance(op, Loop) and op in self.nests:
            # If the test fails because the window is the long loop, it is that loop which needs to be fast.
            inner = (x for x in walk(op.body) if isinstance(x, Loop))
            role: Role = "outer" if any(is_window(loop, self.affine) for loop in inner) else "rare"
            return self.nests[op].version(self, self._inverted, lambda: self.as_role(op, role))
        results = super().op(op)
        for old, new in zip(op.results, results, strict=True):
            if old in self.arrays:
                array, loops = self.arrays[old]
                self.b.store(array, [self[loop.index] for loop in loops], new)
        return results

    def _inverted(self, nest: Nest) -> Sequence[Value]:
        self.moved = {scatter.op for gather in nest.gathers for scatter in gather.scatters}
        for value, loops in {}.items() if nest.first else nest.kept.items():
            self.arrays[value] = self.b.alloc(value.scalar, [self[loop.limit] for loop in loops], zeroed=False), loops
        results = [] if nest.first else super().op(nest.node.loop)
        for gather in nest.gathers:
            _GatherWriter(self, nest.node, gather).loops(list(gather.ranges), {})
        return super().op(nest.node.loop) if nest.first else results


class _GatherWriter:
    """An axis with stride s gets two loops: over the remainders by s, and over the quotients."""

    def __init__(self, outer: _Inverter, node: LoopNode, gather: Gather) -> None:
        self.b = outer.b
        self.outer = outer
        self.affine = outer.affine
        self.node = node
        self.gather = gather
        self.buffer = outer[gather.scatters[0].op.buffer]

    def loops(self, axes: list[int], places: dict[int, tuple[Value, Value]]) -> None:
        b = self.b
        if not axes:
            sums: dict[tuple[Value, ...], Value] = {}
            for scatter in self.gather.scatters:
                at = self._cell(scatter, places)
                start = sums.get(at, constant(scatter.op.value.type, -0.0))
                sums[at] = self._sum(scatter, places, scatter.windows, list(scatter.axes), {}, start)
            for at, total in sums.items():  # A cell that no iteration added to may not exist.
                exists = TRUE if self.gather.whole else b.exists(self.buffer, at)
                b.branch(exists, partial(b.accumulate, self.buffer, at, total))
            return
        k = axes[0]
        stride = abs(self.gather.scatters[0].axes[k].stride)
        low, negated_high = (self.affine.write_least(self.outer, bounds) for bounds in self.gather.ranges[k])
        start, last = (b.prim("floordiv", end, stride) for end in (low, b.prim("neg", negated_high)))
        count = b.prim("max", b.add(b.sub(last, start), 1), 0)
        if self.gather.whole:
            start, count = ZERO, b.dim(self.buffer, k)

        def quotients(remainder: Value) -> None:
            b.repeat(count, [], lambda q: self.loops(axes[1:], places | {k: (b.add(start, q), remainder)}))

        if stride == 1:
            quotients(constant(count.type))
        else:
            b.repeat(constant(count.type, stride), [], quotients)

    def _cell(self, scatter: Scatter, places: dict[int, tuple[Value, Value]]) -> tuple[Value, ...]:
        b, at = self.b, self.outer.values(scatter.op.indices)
        for k, axis in scatter.axes.items():
            quotient, remainder = places[k]
            inner, at[k] = axis.core, b.cast(b.add(b.mul(quotient, abs(axis.stride)), remainder), axis.core.scalar)
            for wrapper in axis.wrappers:
                args = [at[k] if arg is inner else self.outer[arg] for arg in wrapper.args]
                inner, (at[k],) = wrapper.result, self.outer.copy(wrapper, args)
        return tuple(at)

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
        ready = [k for k in unsolved if waiting.isdisjoint(self.affine.atoms_of(scatter.axes[k].offset))]
        if ready:
            axis, (quotient, remainder) = scatter.axes[ready[0]], places[ready[0]]
            rest = b.sub(remainder, self.affine.write(Rewriter(b, self.outer.env | known), axis.offset))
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
                # On lanes `matters` holds for all if it does for one, but the arrays may be filled for that one alone.
                known[value] = self.b.prim("ne", self._value(adjoint[0], known), 0)
            else:
                assert value.op is not None
                (known[value],) = self.outer.copy(value.op, [self._value(arg, known) for arg in value.op.args])
        return known[value]
