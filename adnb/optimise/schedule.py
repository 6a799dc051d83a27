"""Decides, for each loop, whether it runs on lanes and on threads, and what must be tested first."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from adnb.analysis.bounds import Bounds
from adnb.analysis.dependence import Independence, Serial, called, independence
from adnb.analysis.liveness import Slicer
from adnb.analysis.loop_tree import LoopNode, LoopTree
from adnb.analysis.polynomials import Polynomial
from adnb.analysis.uniformity import varying_values
from adnb.ir.folding import made_by
from adnb.ir.operations import Call, Check, Const, Dim, If, Loop, Op, Prim, Value, walk
from adnb.ir.primitives import PRIMITIVES
from adnb.ir.uses import size
from adnb.language.source import Site
from adnb.language.target import Target
from adnb.language.types import I32, I64
from adnb.optimise.costs import Estimate, lane_shape
from adnb.optimise.moves import only_moves
from adnb.optimise.packing import Row, rows_to_pack

_LONGEST_BODY, _LONGEST_TAIL = 6000, 300
_LONGEST_REMAINDER = 4
_OUTER_HANDICAP = 1.25
"""An outer loop is the likelier to be short, and on lanes it leaves less for threads."""
_MOST_KERNELS, _MOST_STANDBYS = 64, 2


@dataclass
class Kernel:
    """A loop's fast version."""

    node: LoopNode
    independence: Independence
    conditions: list[Polynomial] = field(default_factory=list)
    """If none is negative, the `settled` checks pass, and the `widened` casts are of int32s that have not wrapped."""
    invariants: list[Value] = field(default_factory=list)
    """The conditions of the settled checks that are the same in every iteration."""
    settled: set[Op] = field(default_factory=set)
    widened: set[Op] = field(default_factory=set)
    rows: list[Row] = field(default_factory=list)
    width: int = 1
    lanes: int = 1
    threads: bool = False
    masked: bool = False
    """It takes the left-over iterations too, with some lanes off."""
    tail: bool = False
    """A second version, one vector wide and masked, takes the left-over iterations."""
    no_lanes: str = ""
    """Why it cannot go on lanes."""
    cost: float = 0.0


@dataclass
class Verdict:
    site: Site | None
    depth: int
    backward: bool
    text: str


class Schedule:
    def __init__(self, tree: LoopTree, bounds: Bounds, steps: dict[Value, int], target: Target) -> None:
        self._bounds = bounds
        self._steps = steps
        self._target = target
        self._options: dict[LoopNode, Kernel | str] = {}
        self.kernels: dict[Loop, Kernel] = {}
        self.standbys: dict[Loop, Kernel] = {}
        """For loops within the serial version of another."""
        self.verdicts: list[Verdict] = []
        for root in tree.roots:
            self._decide(root, 0, None)

    def _decide(self, node: LoopNode, depth: int, around: Kernel | None) -> None:
        if node.loop.role:
            for child in node.children if node.loop.role == "phases" else ():
                self._decide(child, depth, around)
            return
        kernel = "an outer loop is on lanes" if around and around.lanes > 1 else self._option(node)
        if isinstance(kernel, Kernel) and len(self.kernels) >= _MOST_KERNELS:
            kernel = (
                f"only {_MOST_KERNELS} loops of a function get a fast version; move this one to a function of its own"
            )
        if isinstance(kernel, str):
            text = "runs within the lanes of the loop around it" if around and around.lanes > 1 else f"serial: {kernel}"
        else:
            if kernel.lanes > 1 and self._inner_is_better(node, kernel):
                kernel.width, kernel.lanes, kernel.rows, kernel.tail = 1, 1, [], False
                kernel.no_lanes = (
                    "an inner loop walks along memory, and suits them better" if node.children else "scattered"
                )
            long = bool(node.children) or depth == 0 or (depth == 1 and size(node.loop.body) > 4) or kernel.lanes == 1
            kernel.threads = around is None and long
            text = _describe(kernel)
            if kernel.threads or kernel.lanes > 1:
                self.kernels[node.loop] = around = kernel
        self.verdicts.append(Verdict(node.loop.site, depth, node.loop.backward, text))
        for child in node.children:
            self._decide(child, depth + 1, around)
        if isinstance(kernel, Kernel) and kernel.lanes > 1 and not kernel.tail and len(node.children) <= _MOST_STANDBYS:
            self._add_standbys(node)

    def _add_standbys(self, node: LoopNode) -> None:
        """The outer loop may prove too short for lanes and an inner one long, so its serial version uses those."""
        for child in node.children:
            option = self._option(child)
            if isinstance(option, Kernel) and option.lanes > 1 and self._may_be_long(child, node):
                self.standbys[child.loop] = replace(option, threads=self.kernels[node.loop].threads)

    def _may_be_long(self, child: LoopNode, node: LoopNode) -> bool:
        """A loop along the second axis of the outer loop's data is taken to be over features, which are few."""
        atoms = [self._bounds.atoms[v] for v in self._bounds.trips(child.loop)[0].variables]
        features = any(isinstance(atom.op, Dim) and atom.op.axis > 0 for atom in atoms)
        return bool(atoms) and not features and node.local.isdisjoint(atoms) and not node.loop.padded

    def _inner_is_better(self, node: LoopNode, kernel: Kernel) -> bool:
        def inner(loop: Loop) -> float | None:
            option = self._option(node.tree.nodes[loop])
            return option.cost if isinstance(option, Kernel) and option.lanes > 1 else None

        estimate = Estimate(self._bounds, self._steps, kernel.width)
        return estimate.with_inner_lanes(node, inner) < kernel.cost * (_OUTER_HANDICAP if node.children else 1)

    def _option(self, node: LoopNode) -> Kernel | str:
        if node not in self._options:
            try:
                self._options[node] = self._kernel(node)
            except Serial as reason:
                self._options[node] = str(reason)
        return self._options[node]

    def _kernel(self, node: LoopNode) -> Kernel:
        loop, aliases = node.loop, node.tree.aliases
        if only_moves(loop, aliases, self._steps):
            raise Serial("it only copies or clears memory, which the C library does")
        if size(loop.body) > _LONGEST_BODY:
            raise Serial("its body is too long to compile twice")
        kernel = Kernel(node, independence(node, self._bounds))
        writes = [touch for touch in node.outer_touches if touch.kind != "read"]
        if aliases.aliased and not all(
            self._steps.get(write.buffer) or not write.buffer.buffer.rank for write in writes
        ):
            raise Serial("it writes an argument that overlaps another")
        self._settle_checks(kernel)
        remaining = [op for op in walk(loop.body) if isinstance(op, Check | Call) and aliases.fails(op)]
        remaining = [op for op in remaining if op not in kernel.settled]
        if remaining and writes:
            # After a failure the loop runs again to find the first, which must not be misled by what was written.
            inputs = Slicer(loop.body, aliases).slice(remaining)
            for touch in node.outer_touches:
                if (
                    touch.kind == "read"
                    and touch.op in inputs
                    and any(aliases.may_change(w, touch.buffer) for w in writes)
                ):
                    raise Serial(f"whether it raises depends on {called(touch.buffer)}, which it also writes")
        try:
            varying = varying_values(node)
            kernel.width, parts = lane_shape(node, varying, self._target)
            while (
                isinstance(loop.limit, Const)
                and parts > 1
                and not loop.padded
                and loop.limit.value % (kernel.width * parts)
            ):
                parts //= 2
            if isinstance(loop.limit, Const) and loop.limit.value < (2 if loop.padded else kernel.width):
                raise Serial("it is too short")
        except Serial as reason:
            kernel.no_lanes, kernel.width = str(reason), 1
            return kernel
        # An inner loop is often short, and then a few calls of libm would take as long as all the rest.
        slow = any(isinstance(op, Prim) and PRIMITIVES[op.name].library for op in walk(loop.body))
        kernel.masked = slow and node.parent is not None and not node.children
        kernel.lanes = kernel.width * (1 if kernel.masked else parts)
        estimate = Estimate(self._bounds, self._steps, kernel.width)
        divides = loop.padded or (isinstance(loop.limit, Const) and loop.limit.value % kernel.lanes == 0)
        if node.parent and not (kernel.masked or divides) and size(loop.body) < _LONGEST_TAIL:
            kernel.tail = bool(node.children) or (
                kernel.lanes > _LONGEST_REMAINDER and not estimate.scatters(node, varying)
            )
        kernel.rows = [
            row for row in rows_to_pack(node, self._bounds, kernel.settled) if self._assume(kernel, row.provisos)
        ]
        packed = {load for row in kernel.rows for load in row.accesses}
        kernel.cost = estimate.on_lanes(node, varying, packed)
        return kernel

    def _assume(self, kernel: Kernel, provisos: list[Polynomial]) -> bool:
        found = self._bounds.least(Polynomial(), kernel.node.local.__contains__, provisos)
        kernel.conditions += found.provisos if found else []
        return found is not None

    def _settle_checks(self, kernel: Kernel) -> None:
        node, bounds = kernel.node, self._bounds
        for op in walk(node.loop.body):
            if isinstance(op, Prim) and op.name == "cast" and (op.args[0].type, op.result.type) == (I32, I64):
                polynomial, provisos = bounds.exact(op.result)
                if polynomial != Polynomial.variable(bounds.variable(op.args[0])) and self._assume(kernel, provisos):
                    kernel.widened.add(op)
            if not isinstance(op, Check):
                continue
            # A check that was hoisted from an inner loop passes also if that loop is empty.
            *empty, condition = made_by(op.args[0], "or") or op.args[:1]
            test = made_by(condition, "within")
            if not self._is_expected(op, test or [], not node.local.isdisjoint(empty), node):
                continue
            if op.args[0] not in node.local:
                kernel.invariants.append(op.args[0])
                kernel.settled.add(op)
            elif test:
                conditions = bounds.conditions(test[0], test[1], node.local.__contains__)
                if conditions is not None and all(bounds.interval(condition)[1] >= 0 for condition in conditions):
                    kernel.conditions += conditions
                    kernel.settled.add(op)

    def _is_expected(self, check: Check, tested: list[Value], skipped: bool, node: LoopNode) -> bool:
        """Whether a program that is right is all but sure to pass a check throughout the range of the loops.

        If it does not, the loop is serial. `skipped` says that some iterations do not make the check.
        """
        polynomials = [self._bounds.polynomial(value) for value in tested]
        atoms = {self._bounds.atoms[v] for polynomial in polynomials for v in polynomial.variables}
        op: Op = check
        while (op := node.tree.owner[node.tree.block_of[op]]) is not node.loop:
            if isinstance(op, If):
                if not tested or not _is_about_floats(op.condition):
                    return False
            elif isinstance(op, Loop) and (not op.counted or (op.limit in node.local and op.index not in atoms)):
                skipped = True
        # Only the last iteration of a triangle tends to skip, and then `x[i + 1]` may be out of range, but not `x[i]`.
        return not skipped or (bool(tested) and polynomials[0] == self._bounds.polynomial(node.loop.index))


def _is_about_floats(condition: Value, depth: int = 4) -> bool:
    """Whether it compares floats, and so is not there to keep an index in range."""
    op = condition.op
    if not isinstance(op, Prim) or not depth:
        return False
    if op.name in ("not", "and", "or"):
        return all(_is_about_floats(arg, depth - 1) for arg in op.args)
    return op.args[-1].scalar.kind == "float"


def _describe(kernel: Kernel) -> str:
    if kernel.lanes > 1:
        return f"on {kernel.lanes} lanes" + " and on threads" * kernel.threads
    return f"{'on threads' if kernel.threads else 'serial'}; not on lanes: {kernel.no_lanes}"


def describe_loops(verdicts: list[Verdict], line: Callable[[Site | None], str]) -> str:
    rows = (f"{'    ' * v.depth}{'reverse of the ' * v.backward}loop at {line(v.site)}: {v.text}" for v in verdicts)
    return "\n".join(rows) or "no loops"
