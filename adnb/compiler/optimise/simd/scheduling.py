"""Decides, for each loop, whether it runs on lanes and on threads, and what must be tested first."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from adnb.compiler.analysis.affine import Bounds
from adnb.compiler.analysis.dependence import Independence, Serial, called, independence
from adnb.compiler.analysis.loop_tree import LoopNode, LoopTree
from adnb.compiler.analysis.slicing import Slicer
from adnb.compiler.analysis.uniformity import varying_values
from adnb.compiler.ir.operations import ONE, Call, Check, Const, Dim, Load, Loop, Prim, Value, walk
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.uses import size
from adnb.compiler.optimise.loops.idiom_recognition import only_moves
from adnb.compiler.optimise.simd.cost_model import Estimate, lane_shape
from adnb.compiler.optimise.simd.packing import Row, rows_to_pack
from adnb.compiler.optimise.simd.predication import Precheck
from adnb.compiler.optimise.simd.remarks import Remark
from adnb.language.target import Target

_LONGEST_BODY, _LONGEST_TAIL = 6000, 300
_LONGEST_REMAINDER = 8
_MOVES = "it only copies or clears memory, which the C library does"
_SCATTERED = (
    "it does little but reach scattered cells",
    "if it walks down a column, transpose the array; if it follows an array of indices, lanes would gain nothing",
)
_PACKING_HANDICAP = 1.25
"""In a close race, an outer loop whose rows must be packed is likely to be over weights, and so to be short."""
_MOST_KERNELS, _MOST_STANDBYS = 64, 2


@dataclass
class Kernel:
    """A loop's fast version."""

    node: LoopNode
    independence: Independence
    precheck: Precheck
    rows: list[Row] = field(default_factory=list)
    width: int = 1
    lanes: int = 1
    threads: bool = False
    masked: bool = False
    """It takes the left-over iterations too, with some lanes off."""
    tail: bool = False
    """A second version, one vector wide and masked, takes the left-over iterations."""
    no_lanes: Serial | None = None
    """Why it cannot go on lanes."""
    cost: float = 0.0


class Schedule:
    def __init__(self, tree: LoopTree, bounds: Bounds, steps: dict[Value, int], target: Target) -> None:
        self._bounds = bounds
        self._steps = steps
        self._target = target
        self._options: dict[LoopNode, Kernel | Serial] = {}
        self.kernels: dict[Loop, Kernel] = {}
        self.standbys: dict[Loop, Kernel] = {}
        """For loops within the serial version of another."""
        self.remarks: list[Remark] = []
        for root in tree.roots:
            self._decide(root, 0, None)

    def _decide(self, node: LoopNode, depth: int, around: Kernel | None) -> bool:
        """Gives whether anything in the nest is on lanes."""
        if node.loop.role:
            children = node.children if node.loop.role == "phases" else ()
            return any([self._decide(child, depth, around) for child in children])  # noqa: C419 (all must be decided)
        remark = Remark(
            node.loop.site,
            depth,
            node.loop.backward != node.loop.mirrored,
            "runs within the lanes of the loop around it",
        )
        self.remarks.append(remark)
        kernel = None if around and around.lanes > 1 else self._choose(node, depth, around, remark)
        if kernel:
            self.kernels[node.loop] = around = kernel
        inner = [self._decide(child, depth + 1, around) for child in node.children]
        if kernel and kernel.lanes > 1 and not kernel.tail and len(node.children) <= _MOST_STANDBYS:
            self._add_standbys(node)
        if any(inner):
            remark.advice = ""
        return any(inner) or bool(around and around.lanes > 1)

    def _choose(self, node: LoopNode, depth: int, around: Kernel | None, remark: Remark) -> Kernel | None:
        kernel = self._option(node)
        if isinstance(kernel, Kernel) and len(self.kernels) >= _MOST_KERNELS:
            reason = f"only {_MOST_KERNELS} loops of a function get a fast version"
            kernel = Serial(reason, "move this one to a function of its own")
        if isinstance(kernel, Serial):
            remark.text, remark.advice = f"serial: {kernel}", kernel.advice
            return None
        if kernel.lanes > 1 and self._is_better_off_lanes(node, kernel):
            kernel.width, kernel.lanes, kernel.rows, kernel.tail = 1, 1, [], False
            kernel.no_lanes = Serial("an inner loop suits them better") if node.children else Serial(*_SCATTERED)
        long = bool(node.children) or depth <= 1 or kernel.lanes == 1
        kernel.threads = around is None and long
        if kernel.no_lanes:
            remark.text = f"{'on threads' if kernel.threads else 'serial'}; not on lanes: {kernel.no_lanes}"
            remark.advice = kernel.no_lanes.advice
        else:
            remark.text = f"on {kernel.lanes} lanes" + " and on threads" * kernel.threads
        return kernel if kernel.threads or kernel.lanes > 1 else None

    def _add_standbys(self, node: LoopNode) -> None:
        """The outer loop may prove too short for lanes and an inner one long, so its serial version uses those."""
        for child in node.children:
            option = self._option(child)
            if isinstance(option, Kernel) and option.lanes > 1 and self._may_be_long(child, node):
                self.standbys[child.loop] = replace(option, threads=self.kernels[node.loop].threads)

    def _may_be_long(self, child: LoopNode, node: LoopNode) -> bool:
        """An innermost loop along a later axis of the data is taken to be over features, which are few."""
        atoms = [self._bounds.atoms[v] for v in self._bounds.trips(child.loop)[0].variables]
        features = not child.children and any(isinstance(atom.op, Dim) and atom.op.axis > 0 for atom in atoms)
        return bool(atoms) and not features and node.local.isdisjoint(atoms) and not node.loop.padded

    def _is_better_off_lanes(self, node: LoopNode, kernel: Kernel) -> bool:
        def inner(loop: Loop) -> float | None:
            option = self._option(node.tree.nodes[loop])
            return option.cost if isinstance(option, Kernel) and option.lanes > 1 else None

        estimate = Estimate(self._bounds, self._steps, kernel.width)
        atoms = (self._bounds.atoms[v] for v in self._bounds.trips(node.loop)[0].variables)
        # A row of a sparse matrix, whose length is read from memory, is too short for gathers to pay.
        sparse = node.parent and not node.children and any(isinstance(atom.op, Load) for atom in atoms)
        if sparse and not kernel.masked and estimate.scatters(node, varying_values(node)):
            return True
        packs = any(row.length != ONE for row in kernel.rows)
        return estimate.with_inner_lanes(node, inner) < kernel.cost * (_PACKING_HANDICAP if packs else 1)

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
        moves = only_moves(loop, aliases, self._steps)
        if moves and (not node.parent or node.parent.parent):
            raise Serial(_MOVES)
        if size(loop.body) > _LONGEST_BODY:
            raise Serial("its body is too long to compile twice", "split it into several loops")
        kernel = Kernel(node, independence(node, self._bounds), Precheck(node, self._bounds))
        writes = [touch for touch in node.outer_touches if touch.kind != "read"]
        if aliases.aliased and not all(
            self._steps.get(write.buffer) or not write.buffer.buffer.rank for write in writes
        ):
            raise Serial("it writes an argument that overlaps another", "pass arrays that are apart")
        remaining = [op for op in walk(loop.body) if isinstance(op, Check | Call) and aliases.fails(op)]
        remaining = [op for op in remaining if op not in kernel.precheck.settled]
        if remaining and writes:
            # After a failure the loop runs again to find the first, which must not be misled by what was written.
            inputs = Slicer(loop.body, aliases).slice(remaining)
            for touch in node.outer_touches:
                if (
                    touch.kind == "read"
                    and touch.op in inputs
                    and any(aliases.may_change(w, touch.buffer) for w in writes)
                ):
                    reason = f"whether it raises depends on {called(touch.buffer)}, which it also writes"
                    raise Serial(reason, "write to a second array")
        if moves:
            kernel.no_lanes = Serial(_MOVES)
            return kernel
        try:
            self._put_on_lanes(kernel)
        except Serial as reason:
            kernel.no_lanes = reason
        return kernel

    def _put_on_lanes(self, kernel: Kernel) -> None:
        node, loop, precheck = kernel.node, kernel.node.loop, kernel.precheck
        varying = varying_values(node)
        width, parts = lane_shape(node, varying, self._target)
        length = loop.limit.value if isinstance(loop.limit, Const) else None
        if length is not None and length < (2 if loop.padded else width):
            raise Serial("it is too short")
        while length and parts > 1 and not loop.padded and length % (width * parts):
            parts //= 2
        # An inner loop is often short, and then a few calls of libm would take as long as all the rest.
        slow = any(isinstance(op, Prim) and PRIMITIVES[op.name].library for op in walk(loop.body))
        kernel.masked = slow and node.is_repeated and not node.children
        kernel.width, kernel.lanes = width, width * (1 if kernel.masked else parts)
        estimate = Estimate(self._bounds, self._steps, width)
        whole = kernel.masked or loop.padded or (length is not None and length % kernel.lanes == 0)
        if node.is_repeated and not whole and size(loop.body) < _LONGEST_TAIL:
            long = kernel.lanes > _LONGEST_REMAINDER and not estimate.scatters(node, varying)
            kernel.tail = bool(node.children) or long
        rows = rows_to_pack(node, self._bounds, precheck.settled)
        rows = [
            row for row in rows if row.length == ONE or estimate.is_scattered(next(iter(row.accesses)), node, varying)
        ]
        kernel.rows = [row for row in rows if precheck.assume(row.provisos)]
        kernel.cost = estimate.on_lanes(node, varying, {op for row in kernel.rows for op in row.accesses})
