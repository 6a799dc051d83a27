"""Outlining: moves code into C functions of its own, which then are pieces.

A large loop nest is outlined so that an edit elsewhere leaves it as it is, and so that cores can share the compiling.
A long block is cut into several, because C compilers take time quadratic in a function's length.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from adnb.compiler.backend.code import Code
from adnb.compiler.backend.memory import needed_fields
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Block, Loop, Op, ParallelFor
from adnb.compiler.ir.uses import free_values, size, users
from adnb.compiler.ir.values import Const, Value
from adnb.language.layout import Buffer, words
from adnb.language.types import Scalar

_LONG_BLOCK, _GROUP = 1200, 300
# In operations. A nest in a loop must be large enough to hide the call, and the passing of its inputs.
_NEST, _NEST_IN_A_LOOP, _FOR_EACH_INPUT, _CALL = 40, 200, 10, 12


def outlined_nests(body: Block, is_repeated: bool, is_kernel: Callable[[ParallelFor], bool]) -> set[Op]:
    """The loops that are large enough, once those within them have gone. A kernel is a function in any case."""
    chosen: set[Op] = set()

    def weight(op: Op, in_loop: bool) -> int:
        if isinstance(op, ParallelFor) and op.lanes > 1:  # Its vectors stay in registers.
            total = size(op.body) * op.lanes // op.width
        else:
            repeats = in_loop or isinstance(op, Loop | ParallelFor)
            total = sum(weight(x, repeats) if x.blocks else 1 for block in op.blocks for x in block.ops)
        if isinstance(op, ParallelFor) and is_kernel(op):
            return _CALL
        if (
            isinstance(op, Loop | ParallelFor)
            and total >= _NEST
            and (is_cold(op) or not in_loop or _hides_call(op, total))
        ):
            chosen.add(op)
            return _CALL
        return 1 + total

    for op in body.ops:
        weight(op, is_repeated)
    return chosen


def _hides_call(op: Op, weight: int) -> bool:
    return weight >= _NEST_IN_A_LOOP and weight >= _FOR_EACH_INPUT * len(free_values(Block(ops=[op])))


def is_cold(op: Op) -> bool:
    return isinstance(op, Loop) and op.role == "cold"


def groups_of(block: Block) -> list[list[Op]]:
    """Splits a long block's operations into consecutive groups. A short block is one group."""
    if len(block.ops) < 40:
        return [block.ops]
    # A long inner block will be outlined too, so its weight is capped at that of one group.
    weights = [1 + min(_GROUP, sum(map(size, op.blocks))) for op in block.ops]
    if sum(weights) < _LONG_BLOCK:
        return [block.ops]
    groups: list[list[Op]] = []
    weight = _GROUP
    for op, more in zip(block.ops, weights, strict=True):
        if weight >= _GROUP:
            groups.append([])
            weight = 0
        groups[-1].append(op)
        weight += more
    return groups


class Frame:
    """An array of words through which values pass between a function and those that it calls."""

    def __init__(self, code: Code, inputs: Sequence[Block], outputs: Sequence[Value] = ()) -> None:
        """It holds what the blocks `inputs` take from around them. Of a buffer, that is the fields which they read."""
        self._code = code
        uses = users(Block(ops=[op for x in inputs for op in x.ops], yields=[v for x in inputs for v in x.yields]))
        self.taken = [_variables(free_values(block)) for block in inputs]
        """For each block."""
        self._places: dict[Value, list[tuple[int, str, str]]] = {}
        """For each value, the part, the field and the place of each C variable in it."""
        self._length = int(not code.pieces.is_for_reading)  # The first word is for the callee's table of sites.
        whole = set(outputs)
        for value in dict.fromkeys([*(value for values in self.taken for value in values), *outputs]):
            fields = {"": code.type(value.type, value.lanes)}
            if isinstance(value.type, Buffer) and value not in whole:
                fields = needed_fields(code, value, uses[value])
            self._places[value] = [
                (part, field, f"{self._reserve(1 if field else _words(code, value))}, {type}")
                for part in code.parts(value)
                for field, type in fields.items()
            ]

    def _reserve(self, count: int) -> int:
        self._length += count
        return self._length - count

    def __contains__(self, value: Value) -> bool:
        return value in self._places

    def declare(self) -> str:
        name = self._code.unique("frame")
        self._code.line(f"adnb_word {name}[{self._length or 1}];")
        return name

    def save(self, name: str, values: Iterable[Value]) -> None:
        for value in values:
            for part, field, place in self._places[value]:
                self._code.line(f"IN({name}, {place}) = {self._code.name(value, part)}{field};")

    def load(self, name: str, values: Iterable[Value], declare: bool = True) -> None:
        code = self._code
        for value in values:
            if declare:
                code.define_all(value)
            for part, field, place in self._places[value]:
                code.line(f"{code.name(value, part)}{field} = IN({name}, {place});")


def outline(
    code: Code, groups: list[list[Op]], needed: list[Value], write: Callable[[list[Op]], None], declare: bool = True
) -> None:
    """Runs each group as a function. `needed` are the values that are used after them, and may be declared already."""
    made = {result for group in groups for op in group for result in op.results}
    outputs = [value for value in _variables(needed) if value in made]
    frame = Frame(code, [Block(ops=group) for group in groups], outputs)
    name = frame.declare()
    frame.save(name, dict.fromkeys(value for values in frame.taken for value in values if value not in made))
    for group, taken in zip(groups, frame.taken, strict=True):
        own = [result for op in group for result in op.results]
        with code.function("piece", "adnb_word *frame", all(map(is_cold, group)), "frame") as piece:
            frame.load("frame", [value for value in taken if value not in own])
            write(group)
            frame.save("frame", [value for value in own if value in frame])
        code.pass_sites(name, piece)
        code.line(f"{code.constant('adnb_function *', piece.symbol)}(t, {name});")
    frame.load(name, outputs, declare)


def _words(code: Code, value: Value) -> int:
    """Of one part."""
    if isinstance(value.type, Scalar) and value.lanes > 1:
        return code.width
    return words(value.type) if isinstance(value.type, Buffer) else 1


def _narrow(value: Value) -> list[Value]:
    return [x for arg in made_by(value, "cast") or () if value.lanes > 1 for x in _variables([arg])]


def _variables(values: list[Value]) -> list[Value]:
    """The C variables that these values need: a ramp needs its operands', and a cast on lanes its operand's too."""
    spelt = (inner for value in values for inner in made_by(value, "ramp") or [value, *_narrow(value)])
    return [value for value in dict.fromkeys(spelt) if not isinstance(value, Const)]
