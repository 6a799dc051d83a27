"""The cost model: how long each operation takes. Every pass that asks "is this slow?" asks here."""

from __future__ import annotations

from adnb.compiler.ir.operations import Algebra, Call, Op, Prim, PythonCall
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.values import Const

_DIVISIONS = ("div", "inverse_power", "sqrt", "root", "mod", "floordiv", "truncdiv", "range_length")
_INT, _FLOAT, _DIVISION, _LIBRARY, _CALL = 0.1, 0.25, 1.5, 8.0, 200.0


def nanoseconds(op: Op) -> float:
    """On one lane, without the operations in its blocks."""
    if not isinstance(op, Prim):
        return _CALL if isinstance(op, Call | Algebra | PythonCall) else _FLOAT
    if PRIMITIVES[op.name].library:
        return _LIBRARY
    is_float = op.result.scalar.kind == "float"
    # The C compiler divides an int by a constant with a product and a shift.
    if op.name in _DIVISIONS and (is_float or not isinstance(op.args[-1], Const)):
        return _DIVISION
    return _FLOAT if is_float else _INT


def is_slow(op: Op) -> bool:
    """Whether it takes as long as a division, so that it is worth a branch or a store not to repeat it."""
    return nanoseconds(op) >= _DIVISION


def is_very_slow(op: Op) -> bool:
    """Whether it takes as long as a call of the maths library, which outweighs all the arithmetic around it."""
    return nanoseconds(op) >= _LIBRARY
