"""Array kill analysis: whether a block writes each cell of a buffer before reading it, so the old contents are dead."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from adnb.compiler.analysis.affine import Affine
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Prover, certainly
from adnb.compiler.ir.operations import Access, Accumulate, Block, If, Loop, Op, Store
from adnb.compiler.ir.uses import defined_in, operands
from adnb.compiler.ir.values import Value

Box = tuple[tuple[Polynomial, Polynomial], ...]
"""The first and last index on each axis."""

_MOST_BOXES = 8
Subject = TypeVar("Subject")
Fact = TypeVar("Fact")


class Coverage:
    """For one allocation. `users` has, for each block, its operations that use the buffer or hold a use."""

    def __init__(self, buffer: Value, shape: Sequence[Value], affine: Affine, users: dict[Block, list[Op]]) -> None:
        self.buffer = buffer
        self.affine = affine
        self.users = users
        # The allocation has succeeded. A length that the program holds as an int32 is taken to fit one.
        self._given = [fact for length in shape for fact in affine.as_length(length)]
        self._given += [-affine.polynomial(length) + (2**31 - 1) for length in affine.narrowed]
        self.whole: Box = tuple((Polynomial(), affine.polynomial(length) - 1) for length in shape)

    def writes_first(self, block: Block, boxes: list[Box] | None = None) -> bool:
        """`boxes` are written already. Any use but a load or a store counts as reading everything."""
        boxes = boxes or []
        for op in self.users.get(block, ()):
            if self.whole in boxes:
                return True
            if isinstance(op, Access) and op.buffer is self.buffer:
                if not isinstance(op, Store) and not any(self._holds(box, op.indices) for box in boxes):
                    return False
            elif self.buffer in op.args:
                return False
            for inner in op.blocks:
                earlier = []
                if isinstance(op, Loop) and not op.backward:
                    earlier = self._swept(op, self.affine.polynomial(op.index))
                if not self.writes_first(inner, _joined(boxes, earlier)):
                    return False
            boxes = _joined(boxes, self._written(op))
        return self.whole in boxes or self.buffer not in block.yields

    def fills(self, block: Block) -> bool:
        """Whether a block is sure to write every cell."""
        return self.whole in self._written_by(block)

    def slides(self, loop: Loop) -> bool:
        """Whether each iteration writes just a window, such as a row, that moves with the loop's index."""
        index, boxes = self.affine.variable(loop.index), self._written_by(loop.body)
        return bool(boxes) and all(
            any(index in first.variables and index in last.variables for first, last in box) for box in boxes
        )

    def sole_addition(self, block: Block) -> Accumulate | None:
        """The accumulation that is a block's first use of the buffer, if it reaches each cell exactly once."""
        users, loops = self.users.get(block, [])[:1], []
        while len(users) == 1 and isinstance(loop := users[0], Loop) and loop.counted:
            if self.buffer in operands(loop):
                return None
            loops.append(loop)
            users = self.users.get(loop.body, [])
        if len(users) != 1 or not isinstance(addition := users[0], Accumulate) or addition.buffer is not self.buffer:
            return None
        ends = [self._certainly(Prover.trips, loop) for loop in loops]
        whole = addition.indices == [loop.index for loop in loops] and ends == [last + 1 for _, last in self.whole]
        return addition if whole else None

    def _certainly(self, step: Callable[[Prover, Subject], Fact], subject: Subject) -> Fact | None:
        return certainly(Prover(self.affine, self.affine.is_bounded, self._given), lambda prover: step(prover, subject))

    def _holds(self, box: Box, indices: Sequence[Value]) -> bool:
        """Whether a box holds a cell, which its check has shown to be in the buffer."""

        def argue(prover: Prover, _: None) -> bool:
            for (first, last), index, (start, end) in zip(box, indices, self.whole, strict=True):
                if first != start:
                    prover.require(prover.exact(index) - first)
                if last != end:
                    prover.require(last - prover.exact(index))
            return True

        return bool(self._certainly(argue, None))

    def _written(self, op: Op) -> list[Box]:
        """The cells that an operation is sure to write."""
        if isinstance(op, Store) and op.buffer is self.buffer:
            at = [self._certainly(Prover.exact, index) for index in op.indices]
            return [] if None in at else [tuple((index, index) for index in filter(None, at))]
        if isinstance(op, If):
            then, otherwise = map(self._written_by, op.blocks)
            return [box for box in then if box in otherwise]
        if isinstance(op, Loop) and op.counted and (trips := self._certainly(Prover.trips, op)):
            return self._swept(op, trips)
        return []

    def _written_by(self, block: Block) -> list[Box]:
        boxes: list[Box] = []
        for op in self.users.get(block, ()):
            boxes = _joined(boxes, self._written(op))
        return boxes

    def _swept(self, loop: Loop, trips: Polynomial) -> list[Box]:
        """What the first `trips` iterations write, where each starts at the cell after the last one's end."""
        index = self.affine.variable(loop.index)
        local = defined_in([loop])

        def inner(variable: int) -> bool:
            return self.affine.atoms[variable] in local

        swept = []
        for box in self._written_by(loop.body):
            moving = [axis for axis, ends in enumerate(box) if any(map(inner, ends[0].variables + ends[1].variables))]
            if len(moving) != 1:
                continue
            first, last = box[moving[0]]
            slope, start = first.split(index) or (Polynomial(), first)
            if slope == last - first + 1 and (slope.constant or 0) > 0 and not any(map(inner, start.variables)):
                swept.append((*box[: moving[0]], (start, start + slope * trips - 1), *box[moving[0] + 1 :]))
        return swept


def _joined(boxes: list[Box], more: list[Box]) -> list[Box]:
    """Both lists, with the union of any two boxes that abut."""
    boxes = list(boxes)
    for new in more:
        for old in reversed(boxes):
            different = [axis for axis in range(len(new)) if old[axis] != new[axis]]
            if len(different) == 1:
                axis = different[0]
                for low, high in ((old[axis], new[axis]), (new[axis], old[axis])):
                    if low[1] + 1 == high[0]:
                        new = (*new[:axis], (low[0], high[1]), *new[axis + 1 :])
                        break
        boxes.append(new)
    return boxes[-_MOST_BOXES:]
