"""Outlining: cuts a long block into C functions, because C compilers take time quadratic in a function's length."""

from __future__ import annotations

from collections.abc import Callable

from adnb.compiler.backend.code import Code
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Block, Op
from adnb.compiler.ir.uses import free_values, size
from adnb.compiler.ir.values import Const, Value

_LONG_BLOCK = 1200
_PIECE = 300


def pieces(block: Block) -> list[list[Op]]:
    """Splits a long block's operations into consecutive groups. A short block is one group."""
    if len(block.ops) < 40:
        return [block.ops]
    # A long inner block will be outlined too, so its weight is capped at that of one piece.
    weights = [1 + min(_PIECE, sum(map(size, op.blocks))) for op in block.ops]
    if sum(weights) < _LONG_BLOCK:
        return [block.ops]
    groups: list[list[Op]] = []
    weight = _PIECE
    for op, more in zip(block.ops, weights, strict=True):
        if weight >= _PIECE:
            groups.append([])
            weight = 0
        groups[-1].append(op)
        weight += more
    return groups


def write_in_pieces(code: Code, groups: list[list[Op]], needed: list[Value], write: Callable[[list[Op]], None]) -> None:
    """Runs each group as a function. Values pass between them, and back to the caller, through one struct."""
    frame = code.unique("frame")
    inputs = [_variables(free_values(Block(ops=group))) for group in groups]
    shared = dict.fromkeys(value for values in (*inputs, _variables(needed)) for value in values)
    made = {result for group in groups for op in group for result in op.results}
    members = (f"{code.type(v.type, v.lanes)} {code.name(v, part)};" for v in shared for part in code.parts(v))
    code.declare(f"struct {frame} {{ {' '.join(members)} char nothing; }};")

    def load(values: list[Value]) -> None:
        for value in values:
            for part in code.parts(value):
                code.define(value, f"{frame}->{code.name(value, part)}", part)

    def save(values: list[Value]) -> None:
        for value in values:
            for part in code.parts(value):
                code.line(f"{frame}->{code.name(value, part)} = {code.name(value, part)};")

    code.line(f"struct {frame} {frame}[1];")
    save([value for value in dict.fromkeys(v for values in inputs for v in values) if value not in made])
    for group, values in zip(groups, inputs, strict=True):
        piece = code.unique("piece")
        with code.function(f"INTERNAL void {piece}(adnb_thread *t, struct {frame} *{frame})"):
            own = {result for op in group for result in op.results}
            load([value for value in values if value not in own])
            write(group)
            save([result for op in group for result in op.results if result in shared])
        code.line(f"{piece}(t, {frame});")
    load([value for value in _variables(needed) if value in made])


def _narrow(value: Value) -> list[Value]:
    return [x for arg in made_by(value, "cast") or () if value.lanes > 1 for x in _variables([arg])]


def _variables(values: list[Value]) -> list[Value]:
    """The C variables that these values need: a ramp needs its operands', and a cast on lanes its operand's too."""
    spelt = (inner for value in values for inner in made_by(value, "ramp") or [value, *_narrow(value)])
    return [value for value in dict.fromkeys(spelt) if not isinstance(value, Const)]
