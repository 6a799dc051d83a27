"""Which code computes a function of the maths library: libm, libmvec or exponentials.h."""

from __future__ import annotations

from adnb.compiler.backend.code import Code
from adnb.compiler.ir.operations import Prim
from adnb.language.target import SPECIAL
from adnb.language.types import F32, F64, Scalar

_OUR_OWN = ("exp", "tanh", "sech2")
_VECTOR_ABI = {16: "b", 32: "d", 64: "e"}


def scalar_maths(code: Code, op: Prim, args: list[str]) -> str:
    name, type = op.name, op.args[-1].scalar
    if name == "polygamma":
        code.headers["polygamma.h"] = None
        return f"polygamma({', '.join(args)})"
    if name.startswith(SPECIAL):
        # Cython adds a last parameter, which only a method reads.
        address = code.bound_address((name.partition("/")[0], len(args)))
        return f"((f64 (*)({'f64, ' * len(args)}int)){address})({', '.join(args)}, 0)"
    # libm and the vector versions round differently, and another copy of a pinned operation may be on lanes.
    if op.pinned and name in _OUR_OWN and code.target.fma:
        return f"ON_ONE_LANE({_own_function(code, name, type)}, wide{type.bits}, {args[0]})"
    if name == "sech2":
        return f"sech2_float({args[0]})"
    if op.pinned and (function := vector_maths(code, name, type, len(args))):
        return f"{function}({', '.join(f'{arg} - (wide{type.bits}){{0}}' for arg in args)})[0]"
    return f"__builtin_{name}{'f' * (type == F32)}({', '.join(args)})"


def is_our_own(code: Code, op: Prim) -> bool:
    """Whether exponentials.h computes it on lanes."""
    return op.name in _OUR_OWN and code.target.fma and op.result.lanes > 1 and code.is_native(op.result.scalar)


def _own_function(code: Code, name: str, type: Scalar) -> str:
    code.headers |= dict.fromkeys(["lanes.h", "exponentials.h", f"exponentials{type.bits}.h"])
    return f"{name}{'f' * (type == F32)}_lanes"


def widened_maths(code: Code, name: str, args: list[str]) -> str | None:
    """A function of vectors of float64 as one expression, if it has a vector version."""
    if name in _OUR_OWN and code.target.fma:
        return f"ON_ONE_VECTOR({_own_function(code, name, F64)}, wide64, {args[0]})"
    function = vector_maths(code, name, F64, len(args))
    return function and f"{function}({', '.join(args)})"


def write_own_maths(code: Code, op: Prim) -> None:
    (x,), result, parts = op.args, op.result, code.parts(op.result)
    for pair in (parts[start : start + 2] for start in parts[::2]):
        array = code.unique(op.name)
        code.line(f"wide{result.scalar.bits} {array}[2] = {{{', '.join(code.part(x, part) for part in pair)}}};")
        code.line(f"{_own_function(code, op.name, result.scalar)}({len(pair)}, {array});")
        for k, part in enumerate(pair):
            code.define(result, f"{array}[{k}]", part)


def vector_maths(code: Code, name: str, type: Scalar, arity: int) -> str | None:
    """libmvec's version of a function for the machine's width. The process has loaded that, so it is not linked."""
    name += "f" * (type == F32)
    if name not in code.target.vector_maths:
        return None
    size, wide = code.target.vector_bytes, f"wide{type.bits}"
    function = f"_ZGV{_VECTOR_ABI[size]}N{8 * size // type.bits}{'v' * arity}_{name}"
    code.headers["lanes.h"] = None
    code.declare(f"{wide} {function}({', '.join([wide] * arity)}) __attribute__((const));")
    return function
