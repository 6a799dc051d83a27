"""Pushes and pops in C. Consecutive ones on a tape share one update of its top pointer."""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.backend.code import Code
from adnb.compiler.ir.operations import Op
from adnb.compiler.ir.rewriter import fresh
from adnb.language.layout import Buffer


def write_pushes(code: Code, ops: Sequence[Op]) -> None:
    """A buffer that is pushed gets another reference, so that it stays alive until it is popped."""
    tape, values, names = code.name(ops[0].args[0]), [op.args[1] for op in ops], []
    for value, saved in zip(values, fresh(values), strict=True):
        for part in code.parts(saved):
            code.define(saved, code.part(value, part, saved), part)
            names.append(code.name(saved, part))
        if isinstance(saved.type, Buffer):
            code.line(f"RETAIN({code.name(saved)});")
    with code.braces():
        code.line(f"MAKE_ROOM({tape}, {' + '.join(f'sizeof({name})' for name in names)});")
        code.line(f"char *top = {tape}->top; {' '.join(f'PUSH({name});' for name in names)} {tape}->top = top;")


def write_pops(code: Code, ops: Sequence[Op]) -> None:
    tape, parts = code.name(ops[0].args[0]), [(op.result, part) for op in ops for part in code.parts(op.result)[::-1]]
    for value, part in parts:
        code.define(value, part=part)
    pops = " ".join(f"POP({code.name(value, part)});" for value, part in parts)
    code.line(f"{{ char *top = {tape}->top; {pops} {tape}->top = top; }}")
