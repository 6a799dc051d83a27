"""Scheduling: decides, for each loop, whether it runs on lanes and on threads, and what must be tested first."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.dependence import Independence, Serial, independence
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Condition, Proof, Prover
from adnb.compiler.analysis.remarks import INNER_IS_BETTER, Remark
from adnb.compiler.analysis.tolerances import CANNOT_CONTINUE
from adnb.compiler.analysis.uniformity import varying_values
from adnb.compiler.ir.costs import is_very_slow
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Check, Dim, Load, Loop, Op, walk
from adnb.compiler.ir.uses import size
from adnb.compiler.ir.values import FOREVER, ONE, Const, Value
from adnb.compiler.optimise.loops.idiom_recognition import only_moves
from adnb.compiler.optimise.simd.cost_model import Estimate, lane_shape
from adnb.compiler.optimise.simd.granularity import short_loops_around, why_no_threads
from adnb.compiler.optimise.simd.packing import Row, rows_to_pack
from adnb.compiler.optimise.simd.predication import passing_checks, widened_indices
from adnb.compiler.optimise.simd.rollback import Backup, plan_backups
from adnb.compiler.optimise.simd.row_stores import stored_rows
from adnb.language.types import I64

_LONGEST_BODY, _LONGEST_TAIL, _LONGEST_PAIRED = 6000, 300, 100
_LONGEST_SOLVER = 20_000
"""For a body with a loop that runs until it is done, as an ODE solver's does. Nothing but this loop can be parallel."""
_LONGEST_REMAINDER = 8
_MOVES = "it only copies or clears memory, which the C library does"
_SCATTERED = (
    "it does little but reach scattered cells",
    "if it walks down a column, transpose the array; if it follows an array of indices, lanes would gain nothing",
)
_WAITS = (
    "an error after its `while` would have to wait for later iterations, which might never end",
    "give the `while` a limit: write `for _ in range(most)` with a `break`",
)
_PACKING_HANDICAP = 1.25
"""In a close race, an outer loop whose rows must be packed is likely to be over weights, and so to be short."""
_ROWS_HANDICAP = 1.6
"""Packed rows of whole-array code are likely to be long, since a short last axis would have been a constant."""
_MOST_STANDBYS = 2
_MOST_KERNELS, _MOST_NESTED_KERNELS = 128, 400
"""They bound the C. A loop that runs once, and holds no other, is the first to go without."""


@dataclass
class Legality:
    """What a fast version may rely on."""

    independence: Independence
    passing: set[Op]
    widened: dict[Op, Polynomial]
    rows: list[Row] = field(default_factory=list)
    backups: list[Backup] = field(default_factory=list)


@dataclass
class Kernel:
    """A loop's fast version."""

    node: LoopNode
    proof: Proof[Legality]
    may_fail: bool
    width: int = 1
    lanes: int = 1
    threads: bool = False
    masked: bool = False
    """It takes the left-over iterations too, with some lanes off."""
    fewest: int = 1
    """The left-over iterations that are worth a masked group."""
    tail: bool = False
    """A second version, one vector wide and masked, takes the left-over iterations."""
    no_lanes: Serial | None = None
    """Why it cannot go on lanes."""
    cost: float = 0.0
    packs: bool = False
    transposes: bool = False
    """It has rows for `row_stores`, which a mask would send back to scatters."""
    backups: list[Backup] = field(default_factory=list)
    checked: frozenset[Condition] = frozenset()
    """The conditions that stand for checks."""

    @property
    def leaves_nothing(self) -> bool:
        """Whether no iterations are left over for the serial loop."""
        loop = self.node.loop
        is_multiple = self.lanes == 1 or (isinstance(loop.limit, Const) and loop.limit.value % self.lanes == 0)
        return is_multiple or self.tail or ((loop.padded or self.masked) and self.fewest == 1)

    @property
    def is_expected(self) -> bool:
        """Whether the test before it fails only if a check would, or if an int is close to wrapping."""
        others = (each for each in self.proof.conditions if each not in self.checked)
        return all(isinstance(each, Polynomial) and each.offset >= 2**30 for each in others)


class Schedule:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._options: dict[LoopNode, Kernel | Serial] = {}
        self.kernels: dict[Loop, Kernel] = {}
        self.standbys: dict[Loop, Kernel] = {}
        """For loops within the serial version of another."""
        for root in context.loops.roots:
            self._decide(root, 0, None)

    def _decide(self, node: LoopNode, depth: int, around: Kernel | None) -> bool:
        """Gives whether anything in the nest is on lanes."""
        if node.loop.role == "outer":  # It seldom runs, so the user is not told of it.
            for leaf in (each for each in node.nest()[1:] if not each.children and not each.loop.role):
                if not (around and around.lanes > 1) and (kernel := self._choose(leaf, depth, around, Remark())):
                    self.kernels[leaf.loop] = kernel
        if node.loop.role:
            children = node.children if node.loop.role == "phases" else ()
            return any([self._decide(child, depth, around) for child in children])  # noqa: C419 (all must be decided)
        backward = node.loop.backward != node.loop.mirrored
        remark = Remark(node.loop.site, depth, backward, "runs within the lanes of the loop around it")
        self._context.remarks.append(remark)
        kernel = None if around and around.lanes > 1 else self._choose(node, depth, around, remark)
        if kernel:
            self.kernels[node.loop] = around = kernel
        inner = [self._decide(child, depth + 1, around) for child in node.children]
        if kernel and kernel.lanes > 1 and not kernel.tail and len(node.children) <= _MOST_STANDBYS:
            self._add_standbys(node)
        if kernel and kernel.lanes > 1 and node.children and not any(x.loop in self.standbys for x in node.children):
            _mask_last_group(kernel)
        if any(inner):
            remark.advice = ""
        return any(inner) or bool(around and around.lanes > 1)

    def _choose(self, node: LoopNode, depth: int, around: Kernel | None, remark: Remark) -> Kernel | None:
        kernel = self._option(node)
        most = _MOST_NESTED_KERNELS if node.parent or node.children else _MOST_KERNELS
        if isinstance(kernel, Kernel) and len(self.kernels) >= most:
            reason = f"the function has {most} loops with a fast version already"
            kernel = Serial(reason, "move this one to a function of its own")
        if isinstance(kernel, Kernel) and around:  # A rollback must not undo what other threads have written.
            kernel = next(
                (each.refusal() for each in kernel.backups if not around.node.is_private(each.buffer)), kernel
            )
        if isinstance(kernel, Serial):
            remark.text, remark.advice = f"serial: {kernel}", kernel.advice
            return None
        if kernel.lanes > 1 and self._is_better_off_lanes(node, kernel):
            kernel.width, kernel.lanes, kernel.tail = 1, 1, False
            kernel.no_lanes = Serial(INNER_IS_BETTER) if node.children else Serial(*_SCATTERED)
        long = bool(node.children) or depth - short_loops_around(node) <= 1 or kernel.lanes == 1
        too_small = why_no_threads(node, kernel.width, kernel.lanes) if around is None and long else ""
        kernel.threads = around is None and long and not too_small
        if kernel.no_lanes:
            remark.text = f"{'on threads' if kernel.threads else 'serial'}; not on lanes: {kernel.no_lanes}"
            remark.advice = kernel.no_lanes.advice
        else:
            remark.text = f"on {kernel.lanes} lanes" + " and on threads" * kernel.threads
        remark.text += f"; not on threads: {too_small}" * bool(too_small)
        return kernel if kernel.threads or kernel.lanes > 1 else None

    def _add_standbys(self, node: LoopNode) -> None:
        """The outer loop may prove too short for lanes and an inner one long, so its serial version uses those."""
        for child in node.children:
            option = self._option(child)
            if (
                isinstance(option, Kernel)
                and option.lanes > 1
                and not option.backups
                and self._may_be_long(child, node)
            ):
                self.standbys[child.loop] = replace(option, threads=self.kernels[node.loop].threads)

    def _may_be_long(self, child: LoopNode, node: LoopNode) -> bool:
        """An innermost loop along a later axis of the data is taken to be over features, which are few."""
        atoms = self._trip_atoms(child)
        features = not child.children and any(isinstance(atom.op, Dim) and atom.op.axis > 0 for atom in atoms)
        return bool(atoms) and not features and node.local.isdisjoint(atoms) and not node.loop.padded

    def _is_better_off_lanes(self, node: LoopNode, kernel: Kernel) -> bool:
        def inner(loop: Loop) -> float | None:
            option = self._option(node.tree.nodes[loop])
            return option.cost if isinstance(option, Kernel) and option.lanes > 1 else None

        estimate = Estimate(self._context, kernel.width)
        # A row of a sparse matrix, whose length is read from memory, is too short for gathers to pay.
        sparse = node.parent and not node.children and any(isinstance(atom.op, Load) for atom in self._trip_atoms(node))
        if sparse and not kernel.masked and estimate.scatters(node, varying_values(node)):
            return True
        of_rows = node.children and all(each.loop.whole_array for each in node.nest()[1:])
        handicap = (_ROWS_HANDICAP if of_rows else _PACKING_HANDICAP) ** kernel.packs
        return estimate.with_inner_lanes(node, inner) < kernel.cost * handicap

    def _trip_atoms(self, node: LoopNode) -> list[Value]:
        return self._context.affine.atoms_of(self._context.affine.trip_count(node.loop))

    def _option(self, node: LoopNode) -> Kernel | Serial:
        if node not in self._options:
            try:
                self._options[node] = self._kernel(node)
            except Serial as reason:
                self._options[node] = reason
        return self._options[node]

    def _kernel(self, node: LoopNode) -> Kernel:
        loop, aliases = node.loop, node.tree.aliases
        # Between the threaded loops of a time step, a serial copy would pull all the data into one core's cache.
        moves = only_moves(loop, self._context)
        if moves and (not node.parent or node.parent.parent):
            raise Serial(_MOVES)
        has_solver = any(not inner.loop.counted for inner in node.nest())
        if size(loop.body) > (_LONGEST_SOLVER if has_solver else _LONGEST_BODY):
            raise Serial("its body is too long to compile twice", "split it into several loops")
        prover, independent = node.prover(), independence(node)
        passing = passing_checks(node, prover)
        checked = frozenset(prover.conclude(passing).conditions)
        legal = Legality(prover.use(independent), passing, widened_indices(node, prover))
        writes = [touch for touch in node.outer_touches if touch.kind != "read"]
        if aliases.aliased and not all(self._context.strides.get(w.buffer) or not w.buffer.buffer.rank for w in writes):
            raise Serial("it writes an argument that overlaps another", "pass arrays that are apart")
        remaining = [op for op in walk(loop.body) if aliases.fails(op) and op not in legal.passing]
        raising = [op for op in remaining if not isinstance(op, Loop)]
        if writes and raising:
            serial_cost = partial(Estimate(self._context, 1).with_inner_lanes, node, lambda _: None)
            legal.backups = plan_backups(node, remaining, prover, serial_cost)
        kernel = Kernel(node, prover.conclude(legal), bool(remaining), backups=legal.backups, checked=checked)
        try:
            if moves:
                raise Serial(_MOVES)
            if _raises_after_a_while(node, raising):
                raise Serial(*_WAITS)
            self._put_on_lanes(kernel, legal, prover)
        except Serial as reason:
            kernel.no_lanes = reason
        return kernel

    def _put_on_lanes(self, kernel: Kernel, legal: Legality, prover: Prover) -> None:
        node, loop = kernel.node, kernel.node.loop
        varying = varying_values(node)
        width, parts = lane_shape(node, varying, self._context.target)
        length = loop.limit.value if isinstance(loop.limit, Const) else None
        if length is not None and length < (2 if loop.padded else width):
            raise Serial("it is too short")
        while length and parts > 1 and not loop.padded and length % (width * parts):
            parts //= 2
        # An inner loop is often short, and then a few calls of libm would take as long as all the rest.
        calls_maths = node.is_repeated and not node.children and any(map(is_very_slow, walk(loop.body)))
        # A short body is one long chain of dependent steps, so a second vector comes almost free.
        is_paired = calls_maths and size(loop.body) < _LONGEST_PAIRED and length is None and not legal.backups
        kernel.masked = calls_maths and not is_paired
        kernel.width, kernel.lanes = width, width * (2 if is_paired else 1 if kernel.masked else parts)
        estimate = Estimate(self._context, width)
        whole = kernel.masked or loop.padded or (length is not None and length % kernel.lanes == 0)
        if node.is_repeated and not whole and not legal.backups and size(loop.body) < _LONGEST_TAIL:
            long = kernel.lanes > _LONGEST_REMAINDER and not estimate.scatters(node, varying)
            kernel.tail = bool(node.children) or long or is_paired
        transposed: set[Op] = set()
        if "packing" not in self._context.disabled:
            rows = (row for each in node.nest()[1:] for row in stored_rows(each, varying, self._context, width))
            transposed = {op for row in rows if row.starts[row.axis] is loop.index for op in row.stores}
            legal.rows = rows_to_pack(node, prover, lambda access: estimate.is_scattered(access, node, varying))
        kernel.proof, kernel.packs = prover.conclude(legal), any(row.length != ONE for row in legal.rows)
        kernel.cost = estimate.on_lanes(node, varying, {op for row in legal.rows for op in row.accesses}, transposed)
        kernel.transposes = bool(transposed)


def _mask_last_group(kernel: Kernel) -> None:
    """A few dozen subjects, each with long loops, would leave a good part of the work to the serial loop."""
    loop = kernel.node.loop
    is_whole = loop.padded or (isinstance(loop.limit, Const) and loop.limit.value % kernel.lanes == 0)
    if not (is_whole or kernel.tail or kernel.packs or kernel.transposes or kernel.backups):
        kernel.masked, kernel.fewest = True, max(1, kernel.lanes // 4, kernel.lanes - 2 * kernel.width)


def _raises_after_a_while(node: LoopNode, raising: list[Op]) -> bool:
    """Whether a check may run after a loop without a limit has ended, even in a later turn of a loop around both."""
    ops = walk(node.loop.body)
    # The function itself does not make this check, so it would have met the later iteration too.
    raising = [op for op in raising if not (isinstance(op, Check) and op.text == CANNOT_CONTINUE)]
    for endless in (op for op in ops if isinstance(op, Loop) and op.limit is FOREVER):
        if any(_runs_off_an_array(node.tree.nodes[endless], op) for op in endless.body.ops if op in raising):
            continue
        around = [op for op, _ in node.path(endless)[1:] if isinstance(op, Loop)]
        later = ops[ops.index(around[0]) :] if around else ops[ops.index(endless) + 1 + size(endless.body) :]
        if not set(later).isdisjoint(raising):
            return True
    return False


def _runs_off_an_array(node: LoopNode, op: Op) -> bool:
    """Whether a check must fail if its loop goes on, as that of `edges[k]` in `while x > edges[k]: k += 1`."""
    pair, affine = made_by(op.args[0], "within") if isinstance(op, Check) else None, node.tree.affine
    if not pair or pair[1] in node.local or pair[0].type != I64:
        return False
    index = affine.wrapping(pair[0])
    line = affine.split(index.polynomial, node.loop.index)
    return bool(line and line[0].constant and not index.provisos and not node.varying(line[1]))
