"""Tells from how a float is made that it measures a size: that it is a sum of squares, or some other norm."""

from __future__ import annotations

from collections.abc import Callable

from adnb.compiler.ir.operations import If, Load, Loop, Prim
from adnb.compiler.ir.values import Const, Value

_NORMS = ("abs", "root", "hypot", "sqrt")
_DEPTH = 24


def is_sum_of_squares(value: Value) -> bool:
    """Constants that are not negative may be among its terms."""
    return _is_made_of(value, _is_square, frozenset(), _DEPTH)


def is_magnitude(value: Value) -> bool:
    def is_term(op: Prim) -> bool:
        return op.name in _NORMS or _is_square(op)

    return not isinstance(value, Const) and _is_made_of(value, is_term, frozenset(), _DEPTH)


def _is_square(op: Prim) -> bool:
    return op.name == "square" or (op.name == "mul" and _are_same(op.args[0], op.args[1]))


def _are_same(x: Value, y: Value) -> bool:
    """Two loads of a cell are taken to agree."""
    return x is y or (isinstance(x.op, Load) and isinstance(y.op, Load) and x.op.args == y.op.args)


def _is_made_of(value: Value, is_term: Callable[[Prim], bool], assumed: frozenset[Value], depth: int) -> bool:
    """`assumed` are the values that loops carry, of which it holds if it does of their next values."""

    def holds(each: Value) -> bool:
        return _is_made_of(each, is_term, assumed, depth - 1)

    if isinstance(value, Const):
        return value.value >= 0 or value.value == float("-inf")
    match value.op:
        case _ if value in assumed or not depth:
            return value in assumed
        case Prim() as op if is_term(op):
            return True
        case Prim("add" | "max", args=args):
            return all(map(holds, args))
        case Prim("select", args=args):
            return all(map(holds, args[1:]))
        case Prim("mul", args=args):
            return any(holds(arg) and not isinstance(arg, Const) for arg in args)
        case Prim("div" | "cast" | "midpoint" | "follow" | "smoothed", args=args):
            return holds(args[0]) and not isinstance(args[0], Const)
        case If() as op:
            return all(holds(arm.yields[op.results.index(value)]) for arm in op.blocks)
        case Loop() as op if value is not op.trips:
            position, inner = op.finals.index(value), assumed | set(op.carried)
            return holds(op.inits[position]) and _is_made_of(op.nexts[position], is_term, inner, depth - 1)
    return False
