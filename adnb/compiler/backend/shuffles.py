"""Primitives that move values from lane to lane."""

from __future__ import annotations

from adnb.compiler.backend.code import Code
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Prim
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.values import Const, Value
from adnb.language.types import Scalar

SWAP_PAIRS = "swap_pairs"
"""A primitive of the back end's own, which exchanges each even lane with the next."""


def swapped(code: Code, name: str, type: Scalar, distance: int = 1) -> str:
    """The vector variable `name` with its lanes exchanged in pairs that are `distance` apart, where that is quick."""
    if type.bits > code.mask.bits:  # gcc would move a vector that is wider than the machine's through memory.
        return name
    order = ", ".join(str(lane ^ distance) for lane in range(code.width))
    return f"SHUFFLE({name}, {name}, {code.vector(f'i{type.bits}', code.width)}, {order})"


def compare_halves(code: Code, op: Prim, part: int) -> str:
    """Compares 64-bit lanes for a 32-bit mask, half at a time, since gcc compares a wider vector lane by lane."""
    count = code.width // 2
    vector = code.vector("__UINT64_TYPE__" if op.name == "within" else code.type(op.args[0].type), count)

    def half(value: Value, which: int) -> str:
        if value.lanes == 1:
            return f"({code.name(value)} - ({vector}){{0}})"
        if ramp := made_by(value, "ramp"):
            counts = ", ".join(str(part * code.width + which * count + lane) for lane in range(count))
            return f"({code.name(ramp[0])} + {code.name(ramp[1])} * ({vector}){{{counts}}})"
        return f"HALF({vector}, {code.name(value, part)}, {which})"

    test = f" {PRIMITIVES[op.name].c or '<'} "
    low, high = (f"(mask32)({test.join(half(arg, which) for arg in op.args)})" for which in (0, 1))
    return f"SHUFFLE({low}, {high}, mask32, {', '.join(str(2 * lane) for lane in range(code.width))})"


def write_shuffle(code: Code, op: Prim) -> None:
    *vectors, count = op.args
    assert isinstance(count, Const)
    if op.name == "lane":
        code.define(op.result, code.lane(vectors[0], *divmod(int(count.value), code.width)))
        return
    parts = code.parts(op.result)
    skipped, first = divmod(op.result.lanes - int(count.value), code.width)
    sources = [*(code.part(vector, part) for vector in vectors for part in parts), code.part(vectors[1], 0)][skipped:]
    lanes = ", ".join(str(first + lane) for lane in range(code.width))
    ints = code.vector(f"i{op.result.scalar.bits}", code.width)
    for part in parts:
        code.define(op.result, f"SHUFFLE({sources[part]}, {sources[part + 1]}, {ints}, {lanes})", part)


def write_across(code: Code, op: Prim) -> None:
    """A horizontal reduction, in a fixed order so that it is reproducible: the parts first, then halves of the rest."""
    (vector,), result = op.args, op.result
    parts = [code.part(vector, part) for part in code.parts(vector)]
    if op.name == "any":
        code.define(result, f"ANY({' | '.join(parts)}) != 0")
        return
    name = op.name.removeprefix("across_")

    def combined(terms: list[str], lanes: int) -> str:
        if len(terms) == 1:
            return terms[0]
        x, y = combined(terms[::2], lanes), combined(terms[1::2], lanes)
        text = f"{x} + {y}" if name == "add" else f"{name}_{'lanes' if lanes > 1 else result.scalar.kind}({x}, {y})"
        partial = code.unique(name)
        code.line(f"{code.type(result.type, lanes)} {partial} = {text};")
        return partial

    whole, lanes = combined(parts, code.width), range(code.width)
    if result.scalar.bits > code.mask.bits:
        code.define(result, combined([f"{whole}[{lane}]" for lane in lanes], 1))
        return
    distance = code.width
    while distance := distance // 2:
        other = code.unique("swapped")
        code.line(f"{code.type(result.type, code.width)} {other} = {swapped(code, whole, result.scalar, distance)};")
        whole = combined([whole, other], code.width)
    code.define(result, f"{whole}[0]")
