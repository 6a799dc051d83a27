"""Gives each parallel loop a fast version, for lanes and threads, in front of the loop as it was.

    for i in range(n):          if 0 <= n <= len(x):                    # every check at once
        check(i < len(x))           done, s = spread(n // 8) { ... }    # no checks
        s += x[i]        ->     for i in range(8 * (n // 8) if done else 0, n):
                                    check(i < len(x))
                                    s += x[i]

The serial loop does the iterations that are left over. It does them all if the test fails, or if a check fails inside
the fast version, and so raises the error of the first iteration that has one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.aliases import Aliases
from adnb.compiler.analysis.loop_tree import LoopTree
from adnb.compiler.ir.operations import TRUE, ZERO, Block, Confirm, Const, Function, Loop, Op, ParallelFor, Value, walk
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.optimise.simd.cost_model import write_work
from adnb.compiler.optimise.simd.packing import write_back, write_row
from adnb.compiler.optimise.simd.remarks import Remark
from adnb.compiler.optimise.simd.scheduling import Kernel, Schedule
from adnb.compiler.optimise.simd.vectorisation import Lanes, identity
from adnb.language.target import Target
from adnb.language.types import BOOL, F64, I64


def add_fast_versions(
    function: Function, aliases: Aliases, steps: dict[Value, int], target: Target
) -> tuple[Function, dict[Loop, Lanes], list[Remark]]:
    """Also gives the loops of the new function that are to go on lanes."""
    bounds = Bounds(function.body)
    schedule = Schedule(LoopTree(function.body, aliases), bounds, steps, target)
    if not schedule.kernels:
        return function, {}, schedule.remarks
    versioner = _Versioner(schedule, bounds, aliases, 8 * target.vector_bytes)
    return versioner.function(function), versioner.on_lanes, schedule.remarks


class _Versioner(Rewriter):
    def __init__(self, schedule: Schedule, bounds: Bounds, aliases: Aliases, vector_bits: int) -> None:
        super().__init__()
        self.vector_bits = vector_bits
        self.kernels = schedule.kernels
        self.standbys = schedule.standbys
        self.bounds = bounds
        self.aliases = aliases
        self.on_lanes: dict[Loop, Lanes] = {}
        self.inside: list[Kernel] = []
        self.packed: dict[Op, tuple[Value, Value]] = {}

    def op(self, op: Op) -> Sequence[Value]:
        for kernel in self.inside:
            if op in kernel.precheck.settled:
                return []
            if op in kernel.precheck.widened:
                return [self.bounds.write(self.b, self.bounds.polynomial(op.result), self.__getitem__)]
        if op in self.packed:
            row, index = self.packed[op]
            return self.copy(op, [row, TRUE, self[index], *self.values(op.args[2 + op.args[0].buffer.rank :])])
        if isinstance(op, Loop) and op in self.kernels:
            return self._versions(self.kernels[op])
        return super().op(op)

    def _versions(self, kernel: Kernel) -> list[Value]:
        b, loop = self.b, kernel.node.loop
        limit, test = self[loop.limit], self._test(kernel)
        may_fail = any(self.aliases.fails(op) and op not in kernel.precheck.settled for op in walk(loop.body))

        def fast(version: Kernel, done: Value, first: Value, *inits: Value) -> list[Value]:
            whole = loop.padded or version.masked
            groups = b.prim("floordiv", b.add(b.sub(limit, first), (version.lanes - 1) * whole), version.lanes)

            def run() -> list[Value]:
                done, *partials = self._spread(version, first, groups)
                kinds = zip(kernel.node.reductions, inits, partials, strict=True)
                totals = [b.prim(kind or "add", init, partial) for kind, init, partial in kinds]
                done = done if may_fail else TRUE
                after = zip([limit if whole else b.mul(groups, version.lanes), *totals], [first, *inits], strict=True)
                return [done, *(b.select(done, new, old) for new, old in after)]

            found = b.branch(b.all([test, done, b.prim("gt", groups, 0)]), run, lambda: [done, first, *inits])
            return found if may_fail else [TRUE, *found[1:]]

        done, first, *state = fast(kernel, TRUE, ZERO, *self.values(loop.inits))
        if kernel.tail:
            done, first, *state = fast(
                replace(kernel, lanes=kernel.width, masked=True, threads=False), done, first, *state
            )

        def serial(index: Value, *carried: Value) -> list[Value]:
            return self.splice(loop.body, [b.add(first, index), *carried])[1:]

        outer, self.kernels = self.kernels, self.standbys
        finals = b.repeat(b.sub(limit, first), state, serial, backward=loop.backward)
        self.kernels = outer
        if may_fail:
            b.emit(Confirm(args=[done]))
        return [limit, *finals]

    def _test(self, kernel: Kernel) -> Value:
        b, needs = self.b, kernel.independence
        tests = [
            self.bounds.write_test(b, kernel.precheck.conditions + needs.conditions, self.__getitem__),
            *self.values(kernel.precheck.invariants),
            *(b.prim("ne", self[x], self[y]) for x, y in needs.different),
            *(b.apart(self[x], self[y]) for x, y in needs.apart),
        ]
        return b.all(tests)

    def _spread(self, kernel: Kernel, first: Value, groups: Value) -> list[Value]:
        b, node, loop = self.b, kernel.node, kernel.node.loop
        widths = {each: other.width for each, other in (self.kernels | {loop: kernel}).items() if other.width > 1}
        per_group = b.mul(write_work(b, node, widths, self.bounds, self.__getitem__), kernel.lanes)
        banded = kernel.independence.banded
        shared = [buffer for buffer in kernel.independence.sums if buffer not in banded]
        sums = self.values(shared)
        with b.inside(Block([Value(I64, "begin"), Value(I64, "end"), *fresh(sums)])) as body:
            begin, end, *copies = body.params
            self.bind(shared, copies)
            count = b.sub(end, begin)
            work = b.mul(b.cast(count, F64), per_group)

            def iteration(index: Value, *carried: Value) -> list[Value]:
                self.bind(loop.body.params, [b.add(b.add(first, b.mul(begin, kernel.lanes)), index), *carried])
                exists = b.prim("lt", self[loop.index], self[loop.limit]) if kernel.masked else TRUE
                return b.branch(exists, rest, lambda: carried)

            def rest() -> list[Value]:
                rows = [(row, write_row(b, row, self.bounds, self.__getitem__)) for row in kernel.rows]
                self.packed = {op: (packed, along) for row, packed in rows for op, along in row.accesses.items()}
                self.ops(loop.body.ops)
                for row, packed in rows:
                    write_back(b, row, packed, self.bounds, self.__getitem__)
                return self.values(loop.nexts)

            kinds = tuple(kind or "add" for kind in node.reductions)
            self.inside.append(kernel)
            starts = [identity(kind, value) for kind, value in zip(kinds, loop.carried, strict=True)]
            body.yields = b.repeat(b.mul(count, kernel.lanes), starts, iteration, backward=loop.backward)
            self.inside.pop()
            self.packed = {}
            if kernel.lanes > 1 and isinstance(fast := body.ops[-1], Loop):
                self.on_lanes[fast] = Lanes(kernel.width, self.vector_bits // kernel.width, kernel.lanes, work)
        self.bind(shared, sums)
        setup: Value = Const(F64, 0.0)
        for buffer in sums if kernel.lanes > 1 else ():  # The copies for each lane, which have a cap.
            setup = b.add(setup, b.prim("min", b.mul(b.cells(buffer), 2), 50_000))
        args = [groups, b.mul(b.cast(groups, F64), per_group), setup, *sums]
        spread = ParallelFor(kinds, kernel.width, kernel.threads, bool(banded), args=args, blocks=[body])
        return b.emit(spread, [BOOL, *(value.type for value in body.yields)])
