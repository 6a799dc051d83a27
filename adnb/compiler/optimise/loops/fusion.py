"""Loop fusion: joins a loop to an earlier one of the same length, whose results it uses iteration by iteration.

    for i in range(n): e[i] = exp(x[i])             for i in range(n):
    k = 2 * c                               ->          e[i] = exp(x[i])
    for i in range(n): s += k * e[i]                    s += k * e[i]

What stood between the two goes before or after them both. Nests are fused from the outside in, as deep as they match,
and `array_contraction` then removes the arrays that joined them. Only parallel loops are fused, and they stay parallel.
"""

from __future__ import annotations

from dataclasses import dataclass

from adnb.compiler.analysis.context import Context
from adnb.compiler.analysis.footprints import Footprints, footprints, joined
from adnb.compiler.ir.operations import Block, Function, Loop, Op, Prim, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.semantics import effect, is_barrier
from adnb.compiler.ir.uses import free_values, size, substitute
from adnb.compiler.ir.values import TRUE, Value

_LONGEST_BODY, _FURTHEST = 1500, 60
"""In operations, and in those operations between two loops that touch memory."""


def fuse_loops(context: Context) -> Function:
    function = context.function
    while _Fuser(context).block(context.function.body):
        # The copy ties each access to its guard again, and shares the arithmetic of the two bodies.
        context.changed(function := Rewriter().function(context.function))
    return function


@dataclass
class _Statement:
    """An operation of a block, with all that decides where it may stand."""

    op: Op
    inputs: set[Value]
    memory: Footprints
    is_barrier: bool
    is_visible: bool
    """It writes memory that the caller would see after an exception."""
    is_parallel: bool


class _Fuser:
    def __init__(self, context: Context) -> None:
        self.tree = context.loops
        self.aliases = context.aliases
        self.affine = context.affine
        self.final = context.final
        self.fused: set[Op] = set()
        self.kinds: dict[Value, str | None] = {}
        """How each carried value is reduced."""

    def block(self, block: Block) -> bool:
        """Fuses in place. It does not look into a fused loop, of which the analyses are out of date."""
        if sum(map(self._is_candidate, block.ops)) > 1:
            statements: list[_Statement] = []
            for op in block.ops:
                statements.append(self._statement(op))
                place = len(statements) - 1 if statements[-1].is_parallel else None
                while place is not None:
                    place = self._fuse_with_earlier(statements, place)
            block.ops = [statement.op for statement in statements]
        is_open = (op for op in block.ops if op not in self.fused and not (isinstance(op, Loop) and op.role))
        changes = [self.block(inner) for op in is_open for inner in op.blocks]
        return any(changes) or not self.fused.isdisjoint(block.ops)

    def _is_candidate(self, op: Op) -> bool:
        return isinstance(op, Loop) and op.counted and not (op.role or op.padded or op.promised or op.mirrored)

    def _statement(self, op: Op) -> _Statement:
        if isinstance(op, Prim):
            return _Statement(op, set(op.args), {}, False, False, False)
        memory, inputs = footprints(op, self.aliases, self.affine), set(free_values(Block(ops=[op])))
        if isinstance(op, Loop):
            self.kinds.update(zip(op.carried, self.tree.nodes[op].reductions, strict=True))
        is_parallel = (
            isinstance(op, Loop)
            and self._is_candidate(op)
            and all(self.tree.nodes[op].reductions)
            and not any(effect(inner) in ("output", "callee") for inner in walk(op.body))
            and not self._conflict(memory, memory, in_step=True)
        )
        return _Statement(op, inputs, memory, is_barrier(op), self.aliases.writes_arguments(op), is_parallel)

    def _conflict(self, first: Footprints, second: Footprints, in_step: bool = False) -> bool:
        """Whether their order matters. With `in_step`, it does not if they meet only within an iteration."""
        return any(
            not one.commutes_with(other)
            and not (in_step and x is y and one.alignments & other.alignments)
            and self.aliases.may_overlap(x, y)
            for x, one in first.items()
            for y, other in second.items()
        )

    def _must_follow(self, later: _Statement, earlier: _Statement) -> bool:
        if not later.inputs.isdisjoint(earlier.op.results):
            return True
        if effect(later.op) == "pure":
            return False
        ordered = earlier.is_barrier or (later.is_barrier and earlier.is_visible)
        return ordered or self._conflict(earlier.memory, later.memory)

    def _fuse_with_earlier(self, statements: list[_Statement], place: int) -> int | None:
        """Gives the place of the fused loop, if there is one."""
        second, distance = statements[place], 0
        for start in reversed(range(place)):
            first = statements[start]
            if (distance := distance + bool(first.memory)) > _FURTHEST:
                break
            if first.is_parallel and self._pays(first, second) and self._is_legal(first, second):
                before, after = list[_Statement](), list[_Statement]()
                for each in statements[start + 1 : place]:
                    (after if any(self._must_follow(each, x) for x in (first, *after)) else before).append(each)
                if not any(self._must_follow(second, each) for each in after):
                    statements[start : place + 1] = [*before, self._join(first, second), *after]
                    return start + len(before)
        return None

    def _pays(self, first: _Statement, second: _Statement) -> bool:
        """Whether both sweep through one array, which one of them writes, or are copies that share a sum."""
        both = (one | second.memory[x] for x, one in first.memory.items() if x in second.memory)
        copies = first.op.site == second.op.site and not second.inputs.isdisjoint(first.op.results)
        return copies or any(footprint.is_written and footprint.alignments for footprint in both)

    def _is_legal(self, first: _Statement, second: _Statement) -> bool:
        one, other = first.op, second.op
        assert isinstance(one, Loop) and isinstance(other, Loop)
        if one.limit is not other.limit or one.backward != other.backward or self.tree.users[one.trips]:
            return False
        if size(one.body) + size(other.body) > _LONGEST_BODY:
            return False
        if not all(self._is_continued(final, first, second) for final in second.inputs.intersection(one.finals)):
            return False
        # The first error must still win, and leave the arguments as it did.
        if first.is_barrier or (second.is_barrier and first.is_visible):
            return False
        return not self._conflict(first.memory, second.memory, in_step=True)

    def _is_continued(self, final: Value, first: _Statement, second: _Statement) -> bool:
        """Whether the second loop only goes on with a reduction of the first, so that one value can carry both."""
        one, other = first.op, second.op
        assert isinstance(one, Loop) and isinstance(other, Loop)
        if len(self.tree.users[final]) > 1 or final not in other.inits:
            return False
        kind = self.kinds[one.carried[one.finals.index(final)]]
        # Interleaving the terms of a maximum would give the derivative to another of two that tie.
        return (kind == "add" or self.final) and kind == self.kinds[other.carried[other.inits.index(final)]]

    def _join(self, first: _Statement, second: _Statement) -> _Statement:
        one, other = first.op, second.op
        assert isinstance(one, Loop) and isinstance(other, Loop)
        firsts = list(zip(one.inits, one.carried, one.nexts, one.finals, strict=True))
        seconds = list(zip(other.inits, other.carried, other.nexts, other.finals, strict=True))
        renamed = {other.index: one.index}
        for init, carried, following, final in list(firsts):
            for row in [row for row in seconds if row[0] is final]:
                renamed[row[1]] = following
                seconds[seconds.index(row)] = init, carried, *row[2:]
                firsts.remove((init, carried, following, final))
        rows = firsts + seconds
        other.args, other.results = [*one.args[:2], *(x[0] for x in rows)], [other.trips, *(x[3] for x in rows)]
        other.body.params, other.body.yields = [one.index, *(x[1] for x in rows)], [TRUE, *(x[2] for x in rows)]
        substitute(other.body, renamed)
        other.body.ops[:0] = one.body.ops
        other.whole_array |= one.whole_array
        self.fused.add(other)
        return _Statement(
            other,
            (first.inputs | second.inputs).difference(one.results),
            joined([first.memory, second.memory]),
            second.is_barrier,
            first.is_visible or second.is_visible,
            is_parallel=True,
        )
