"""Parallelisation: gives each parallel loop a fast version, for lanes and threads, in front of the loop as it was.

    for i in range(n):          if 0 <= n <= len(x):                    # every check at once
        check(i < len(x))           done, s = parallel_for(n // 8) ...  # no checks
        s += x[i]        ->     for i in range(8 * (n // 8) if done else 0, n):
                                    check(i < len(x))
                                    s += x[i]

The serial loop does the iterations that are left over. It does them all if the test fails, or if a check fails inside
the fast version, and so raises the error of the first iteration that has one. Where it can have nothing else to do,
it is marked cold, and where it has nothing at all to do it is left out.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.remarks import why_skipped
from adnb.compiler.ir.operations import Block, Confirm, Function, Loop, Op, ParallelFor, Skip
from adnb.compiler.ir.rewriter import Rewriter, fresh
from adnb.compiler.ir.values import FALSE, TRUE, ZERO, Const, Value
from adnb.compiler.optimise.simd.cost_model import write_work
from adnb.compiler.optimise.simd.packing import pack, unpack
from adnb.compiler.optimise.simd.rollback import with_rollback
from adnb.compiler.optimise.simd.scheduling import Kernel, Legality, Schedule
from adnb.compiler.optimise.simd.vectorisation import identity
from adnb.language.types import BOOL, F64, I64

_WORTH_TELLING = 32
"""The iterations from which the user is told that a fast version was skipped."""


def parallelise(context: Context) -> Function:
    schedule = Schedule(context)
    return _Paralleliser(schedule, context).function(context.function) if schedule.kernels else context.function


class _Paralleliser(Rewriter):
    def __init__(self, schedule: Schedule, context: Context) -> None:
        super().__init__()
        self.kernels = schedule.kernels
        self.standbys = schedule.standbys
        self.affine = context.affine
        self.inside: list[Legality] = []
        self.packed: dict[Op, tuple[Value, Value]] = {}

    def op(self, op: Op) -> Sequence[Value]:
        for legal in self.inside:
            if op in legal.passing:
                return []
            if op in legal.widened:
                return [self.affine.write(self, legal.widened[op])]
        if op in self.packed:
            row, index = self.packed[op]
            return self.copy(op, [row, TRUE, self[index], *self.values(op.args[2 + op.args[0].buffer.rank :])])
        if isinstance(op, Loop) and op in self.kernels:
            return self._versions(self.kernels[op])
        return super().op(op)

    def _versions(self, kernel: Kernel) -> list[Value]:
        b, loop = self.b, kernel.node.loop
        limit, kinds = self[loop.limit], [kind or "add" for kind in kernel.node.reductions]
        untouched = [TRUE, ZERO, *map(identity, kinds, loop.carried)]

        def advance(version: Kernel, legal: Legality, done: Value, first: Value, *totals: Value) -> list[Value]:
            """Runs as many iterations from `first` as fill groups of lanes, unless a check has failed."""
            whole = loop.padded or version.masked
            groups = b.prim(
                "floordiv", b.add(b.sub(limit, first), (version.lanes - version.fewest) * whole), version.lanes
            )

            def run() -> list[Value]:
                done, *partials = self._parallel_for(version, legal, first, groups)
                done = done if kernel.may_fail else TRUE
                reached = b.prim("min", b.mul(groups, version.lanes), limit) if whole else b.mul(groups, version.lanes)
                after = [limit if whole and version.fewest == 1 else reached, *map(b.prim, kinds, totals, partials)]
                return [done, *map(b.select, repeat(done), after, [first, *totals])]

            found = b.branch(b.prim("and", done, b.prim("gt", groups, 0)), run, lambda: [done, first, *totals])
            return found if kernel.may_fail else [TRUE, *found[1:]]

        def fast(legal: Legality) -> list[Value]:
            state = with_rollback(self, legal.backups, lambda: advance(kernel, legal, *untouched))
            tail = replace(kernel, lanes=kernel.width, masked=True, threads=False)
            return advance(tail, legal, *state) if kernel.tail else state

        def slow() -> list[Value]:
            self._note_skip(kernel)
            return untouched

        done, first, *totals = kernel.proof.version(self, fast, slow)

        def serial(index: Value, *carried: Value) -> list[Value]:
            return self.splice(loop.body, [b.add(first, index), *carried])[1:]

        finals = self.values(loop.inits)
        if kernel.may_fail or kernel.proof.conditions or not kernel.leaves_nothing:
            is_cold = kernel.leaves_nothing and kernel.is_expected
            outer, self.kernels = self.kernels, {} if is_cold else self.standbys
            finals = b.repeat(b.sub(limit, first), finals, serial, backward=loop.backward, role="cold" * is_cold)
            self.kernels = outer
        if kernel.may_fail:
            b.emit(Confirm(args=[done]))
        # The large total is added last, so that the left-over terms are not each rounded to its size.
        return [limit, *map(b.prim, kinds, finals, totals)]

    def _note_skip(self, kernel: Kernel) -> None:
        b, tests = self.b, dict[str, list[Value]]()
        for condition, test in kernel.proof.write_tests(self):
            tests.setdefault(why_skipped(condition), []).append(test)
        long = b.prim("ge", self[kernel.node.loop.limit], _WORTH_TELLING)
        for reason, group in tests.items():
            if (skipped := b.prim("and", long, b.prim("not", b.all(group)))) is not FALSE:
                b.emit(Skip(reason, args=[skipped]))

    def _parallel_for(self, kernel: Kernel, legal: Legality, first: Value, groups: Value) -> list[Value]:
        b, node, loop = self.b, kernel.node, kernel.node.loop
        widths = {inner: other.width for inner, other in (self.kernels | {loop: kernel}).items() if other.width > 1}
        each = write_work(self, node, widths, cautious=bool(legal.independence.sums))
        work = b.mul(b.cast(groups, F64), b.mul(each, kernel.lanes))
        banded, kinds = legal.independence.banded, tuple(kind or "add" for kind in node.reductions)
        shared = [buffer for buffer in legal.independence.sums if buffer not in banded]
        sums, rows = self.values(shared), legal.rows * (kernel.lanes > 1)
        with b.inside(Block([Value(I64, "begin"), Value(I64, "end"), *fresh(sums)])) as body:
            begin, end, *copies = body.params
            self.bind(shared, copies)

            def iteration(index: Value, *carried: Value) -> list[Value]:
                self.bind(loop.body.params, [b.add(b.add(first, b.mul(begin, kernel.lanes)), index), *carried])
                exists = b.prim("lt", self[loop.index], self[loop.limit]) if kernel.masked else TRUE
                return b.branch(exists, rest, lambda: carried)

            def rest() -> list[Value]:
                packed = [(row, pack(self, self.affine, row)) for row in rows]
                self.packed = {op: (scratch, along) for row, scratch in packed for op, along in row.accesses.items()}
                self.ops(loop.body.ops)
                for row, scratch in packed:
                    unpack(self, self.affine, row, scratch)
                return self.values(loop.nexts)

            self.inside.append(legal)
            count, starts = b.mul(b.sub(end, begin), kernel.lanes), list(map(identity, kinds, loop.carried))
            body.yields = b.repeat(count, starts, iteration, **loop.flags | {"role": "lanes" * (kernel.lanes > 1)})
            self.inside.pop()
            self.packed = {}
        self.bind(shared, sums)
        setup: Value = Const(F64, 0.0)
        for buffer in sums if kernel.lanes > 1 else ():  # The copies for each lane, which have a cap.
            setup = b.add(setup, b.prim("min", b.mul(b.cells(buffer), 2), 50_000))
        op = ParallelFor(kinds, kernel.width, kernel.lanes, kernel.threads, bool(banded), blocks=[body])
        op.args = [groups, work, setup, *sums]
        return b.emit(op, [BOOL, *(value.type for value in body.yields)])
