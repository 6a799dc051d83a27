"""Dependence analysis: whether the iterations of a loop can run in any order."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.aliases import Touch
from adnb.compiler.analysis.loop_tree import LoopNode
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Proof, Prover, Test, Unproved, is_plausible
from adnb.compiler.ir.names import Derived, in_words
from adnb.compiler.ir.operations import Access, Loop, Pop, Push, walk
from adnb.compiler.ir.uses import base, holds_references
from adnb.compiler.ir.values import Value

_MOST_PAIRS = 4000
_REGULAR = "use one rectangular array in place of ragged rows, unsized members or arrays that change places"
_REACH = 8
"""`NEIGHBOURS` in the runtime."""


class Serial(Unproved):
    """Why a loop stays as it is, and what to change if anything can be, in words for the user."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.advice = advice


@dataclass
class Independence:
    sums: list[Value] = field(default_factory=list)
    """Buffers that are only added to, by several iterations in the same cell."""
    banded: list[Value] = field(default_factory=list)
    """Buffers in which iterations meet only to add, and only if they are fewer than `_REACH` apart."""


def because_of(value: Value, reason: str, advice: str) -> Serial:
    """`reason` has a place for what the value is called. The user can follow advice only about a variable of theirs."""
    is_users = bool(value.name) and not isinstance(value.name, Derived)
    return Serial(reason.format(in_words(value.name)), advice * is_users)


def is_window(loop: Loop, affine: Affine) -> bool:
    """Whether a loop indexes memory by its own index plus a small multiple of another's, as a filter's taps do."""
    for index in (index for op in loop.body.ops if isinstance(op, Access) for index in op.indices):
        terms = affine.polynomial(index).terms
        atoms = {affine.atoms[term[0]] for term, slope in terms if len(term) == 1 and abs(slope) <= 4}
        if loop.index in atoms and len(affine.loops.keys() & atoms) > 1:
            return True
    return False


def seems_parallel(node: LoopNode) -> bool:
    """Whether a loop is parallel under some conditions. That tells whether a change pays, not whether it is legal."""
    with suppress(Serial):
        return bool(independence(node))
    return False


def independence(node: LoopNode) -> Proof[Independence]:
    """That each iteration keeps to cells of its own, but for sums. Raises `Serial` if there is no such proof."""
    loop, aliases = node.loop, node.tree.aliases
    if not loop.counted:
        raise Serial(
            "it may stop early, so the number of iterations is not known beforehand",
            "use a `for` with no `break` or `return`, or run it for many items in a loop around it",
        )
    if any(map(aliases.has_output, walk(loop.body))):
        raise Serial(
            "it prints or calls an extern, which must happen in order", "store the values, and do that in a second loop"
        )
    if any(map(aliases.calls_python, walk(loop.body))):
        raise Serial(
            "it calls NumPy or SciPy through Python, which only one thread can do",
            "stack the arrays, and make one call for all of them",
        )
    for value, kind in zip(loop.carried, node.reductions, strict=True):
        if kind is None:
            raise because_of(
                value,
                "each iteration needs {} from the one before",
                "iterations can share a value only by `+=`, `min` or `max`, without reading it; "
                "a true recurrence is serial, but a loop over many of them is not",
            )
    by_buffer: dict[Value, list[Touch]] = {}
    for touch in node.outer_touches:
        if isinstance(touch.op, Push | Pop):
            raise Serial(
                "it saves values on a tape, in order",
                "give the loops in it lengths that are known before it starts, and make those around it `for` loops",
            )
        by_buffer.setdefault(base(touch.buffer), []).append(touch)
    found, prover, apart = Independence(), node.prover(), list[tuple[Value, Value]]()
    for buffer, touches in by_buffer.items():
        write = next((touch for touch in touches if touch.kind != "read"), None)
        if write is None:
            continue
        if buffer in node.local or holds_references(buffer.type):
            raise Serial("it writes through a reference to an array, which may be the same in two iterations", _REGULAR)
        for other in by_buffer:
            if other is not buffer and aliases.may_change(write, other) and (other, buffer) not in apart:
                if other in node.local or holds_references(other.type):
                    raise because_of(buffer, "it reads through a reference to an array, which may be {}", _REGULAR)
                apart.append((buffer, other))
        kinds = {touch.kind for touch in touches}
        if _are_separate(touches, node, prover, 1) or (loop.promised and "add" not in kinds):
            continue
        # A view that is made before the loop would not follow the buffer to its private copies.
        stuck = any(t.op.pinned or (t.buffer is not buffer and t.buffer not in node.local) for t in touches)
        if kinds == {"add"} and not stuck:
            found.sums.append(buffer)
        if "add" in kinds and not stuck and _are_separate(touches, node, prover, _REACH):
            found.banded.append(buffer)
        elif buffer not in found.sums:
            advice = "write to a second array, or only add; if no two iterations do meet, say so with `@simd`"
            raise because_of(buffer, "one iteration may write a cell of {} that another uses", advice)
    # Sums that threads keep private copies of may overlap, as a vector of parameters does with a reshaped part of it.
    copied = set(found.sums).difference(found.banded)
    prover.require(*(Test("apart", pair) for pair in apart if not copied.issuperset(pair)))
    return prover.conclude(found)


def _are_separate(touches: list[Touch], node: LoopNode, prover: Prover, reach: int) -> bool:
    """Whether no two iterations meet in a cell that one of them writes. Those within `reach` may both add to it."""
    cells = [(touch.kind, tuple(touch.op.indices)) for touch in touches if isinstance(touch.op, Access)]
    used = dict.fromkeys(cells)
    written = [(kind, cell) for kind, cell in used if kind != "read"]
    if len(cells) < len(touches) or len(written) * len(used) > _MOST_PAIRS:
        return False
    pairs = ((x, y, reach if kind == other == "add" else 1) for (kind, x), (other, y) in product(written, used))
    with prover.attempt():
        for pair in dict.fromkeys(pairs):
            _separate_cells(node, prover, *pair)
        return True
    return False


def _separate_cells(node: LoopNode, prover: Prover, x: Sequence[Value], y: Sequence[Value], reach: int) -> None:
    """Proves that two cells differ, on some axis, if they come from iterations that are `reach` or more apart."""
    axes = list(zip(x, y, strict=True))
    for first, second in axes:
        with prover.attempt():
            _separate_windows(node, prover, prover.exact(first), prover.exact(second), reach)
            return
        for high, low in ((first, second), (second, first)):
            with prover.attempt():
                _require_above(prover, prover.exact(high), prover.exact(low))
                return
    rows = [axis for axis in axes if axis[0] != axis[1] and node.local.isdisjoint(axis)]
    if not rows or reach > 1:
        raise Unproved
    prover.require(Test("different", rows[0]))


def _separate_windows(node: LoopNode, prover: Prover, x: Polynomial, y: Polynomial, reach: int) -> None:
    """Proves that both indices keep to a window that moves with the loop, and is no wider than `reach` steps."""
    first, second = (prover.affine.split(index, node.loop.index) for index in (x, y))
    if not first or not second or first[0] != second[0] or not first[0].terms or node.varying(first[0]):
        raise Unproved
    step = first[0] if first[0].terms[-1][1] > 0 else -first[0]
    prover.require(step - 1)
    _require_above(prover, step * reach + second[1], first[1])
    _require_above(prover, step * reach + first[1], second[1])


def _require_above(prover: Prover, high: Polynomial, low: Polynomial) -> None:
    """Proves that `high` in any iteration is above `low` in any other, if a test of that is apt to pass."""
    gaps = [floor - ceiling - 1 for floor in prover.least(high) for ceiling in prover.greatest(low)]
    if not all(is_plausible(prover.affine, gap) for gap in gaps):
        raise Unproved
    prover.require(*gaps)
