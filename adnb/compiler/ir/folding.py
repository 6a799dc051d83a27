"""Identities that the builder applies to each new primitive.

Float identities hold for NaN, infinities and both zeros; only adjoints, which `chain` makes, may lose a zero's sign.
They keep every bit, but for small constant powers, which may differ from `pow` by a few in the last place.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from adnb.compiler.ir.operations import Dim, Prim
from adnb.compiler.ir.primitives import PRIMITIVES, normalised
from adnb.compiler.ir.values import FALSE, ONE, TRUE, ZERO, Const, Number, Ordinary, Value, logging_numbers
from adnb.language.types import BOOL, I32, I64, Scalar

if TYPE_CHECKING:
    from adnb.compiler.ir.builder import Builder


# `span` clamps at 2**63, so it may cut a count short. With a step up to this, no loop lives to reach that count.
_SMALL_STEP = 2**12
# Each factor adds a rounding error. This covers the powers from -4 to 4, and the slopes of those that have a root.
_LARGEST_EXPONENT = 4.5


def made_by(value: Value, name: str) -> list[Value] | None:
    """The operands of the primitive `name`, if that made `value`."""
    op = value.op
    return op.args if isinstance(op, Prim) and op.name == name else None


def before_widening(value: Value) -> Value | None:
    """The int32 that an int64 was cast from, if it was."""
    operands = made_by(value, "cast")
    return operands[0] if operands and (operands[0].type, value.type) == (I32, I64) else None


def fold(b: Builder, name: str, args: list[Value], type: Scalar, pinned: bool) -> Value | None:
    """A simpler value for a primitive, or None. A constant operand of one that commutes comes last."""
    x, y = args[0], args[-1]
    if name in ("add", "sub", "mul", "chain") and x is not y and not isinstance(y, Const) and not made_by(y, "neg"):
        return None  # Most are these, which nothing below would change.
    if name == "cast":
        return _cast(x, type)
    if name == "select":
        return _select(b, *args)
    if isinstance(x, Const) and PRIMITIVES[name].fold and all(isinstance(arg, Const) for arg in args):
        return evaluated(name, type, args)
    if name in ("neg", "not") and (inner := made_by(x, name)):
        return inner[0]
    if name == "range_length" and isinstance(y, Const) and 0 < abs(y.value) <= _SMALL_STEP:
        # In this form the analyses can bound the index.
        span = b.prim("span", args[1], x) if y.value > 0 else b.prim("span", x, args[1])
        return b.prim("max", b.divide_up(span, abs(y.value)), 0)
    if name == "slice_length":
        # Where one bound counts from the start and the other from the end, the length is never a constant.
        first, last = args[2:4]
        spans_axis = isinstance(first, Const) and y in (last, (made_by(last, "add") or [last])[0])
        return x if spans_axis or isinstance(x, Const) else None
    if name == "stretch":
        length = args[1]
        return ZERO if length is ONE or x is ZERO else x if length is y or isinstance(length, Const) else None
    if len(args) != 2:
        return None
    if x.scalar.kind == "float":
        return _floats(b, name, x, y, pinned)
    return _bools(name, x, y) if x.type == BOOL else _ints(b, name, x, y)


def evaluated(name: str, type: Scalar, args: Sequence[Any]) -> Const | None:
    """A primitive of constants, unless Python cannot compute it."""
    evaluate = (lambda x: x) if name == "cast" else PRIMITIVES[name].fold
    assert evaluate
    if not any(isinstance(arg, Ordinary) for arg in args):
        return _result(evaluate, type, args)
    with logging_numbers(None) as log:
        result = _result(evaluate, type, args)
    if log:
        log.folds[name, type, tuple(args)] = result
    return result


def _result(evaluate: Callable[..., Number], type: Scalar, args: Sequence[Const]) -> Const | None:
    try:
        return Const(type, normalised(type, evaluate(*[arg.value for arg in args])))
    except (ArithmeticError, ValueError):
        return None


def _cast(x: Value, type: Scalar) -> Value | None:
    if x.type == type:
        return x
    if isinstance(x, Const):
        return evaluated("cast", type, [x])
    inner = made_by(x, "cast")
    return inner[0] if inner and inner[0].type == type and type in (I32, BOOL) and x.type == I64 else None


def _select(b: Builder, condition: Value, x: Value, y: Value) -> Value | None:
    if isinstance(condition, Const):
        return x if condition.value else y
    if x == y:
        return x
    if inner := made_by(condition, "not"):
        return b.select(inner[0], y, x)
    if x.type == BOOL and isinstance(x, Const):
        return b.prim("or", condition, y) if x.value else b.prim("and", b.prim("not", condition), y)
    if x.type == BOOL and isinstance(y, Const):
        return b.prim("or", b.prim("not", condition), x) if y.value else b.prim("and", condition, x)
    return None


def _floats(b: Builder, name: str, x: Value, y: Value, pinned: bool) -> Value | None:
    if isinstance(y, Ordinary) and name != "pow":
        return b.prim("mul", x, y, pinned=pinned) if name == "chain" else None
    if isinstance(y, Const):
        number = y.value
        if name == "chain" and number == 0:
            return Const(y.type, 0.0)
        if name == "chain" and math.isfinite(number):
            return b.prim("mul", x, y, pinned=pinned)
        if name in ("mul", "div", "pow") and number == 1:
            return x
        if name == "add" and number == 0 and (math.copysign(1, number) < 0 or _is_never_minus_zero(x)):
            return x
        if name == "mul" and number == -1:
            return b.prim("neg", x)
        if name == "div" and abs(math.frexp(number)[0]) == 0.5 and 1e-30 < abs(number) < 1e30:
            return b.prim("mul", x, 1 / number, pinned=pinned)
        if name == "pow" and number in (0, 2):
            return b.prim("mul", x, x, pinned=pinned) if number else Const(y.type, 1.0)
        # Another copy of a pinned power may not know its exponent, and would round otherwise.
        if name == "pow" and abs(number) <= _LARGEST_EXPONENT and number % 0.5 == 0 and not pinned:
            return _half_power(b, x, number) if number % 1 else whole_power(b, x, int(number))
    elif name == "mul" and x is y:
        # These squares are smooth at 0, where their roots are not.
        if inner := made_by(x, "abs"):
            return b.prim("mul", inner[0], inner[0], pinned=pinned)
        if inner := made_by(x, "root"):
            return b.prim("square", x, inner[0], pinned=pinned)
        if inner := made_by(x, "hypot"):
            squares = b.prim("add", *(b.prim("mul", side, side, pinned=pinned) for side in inner), pinned=pinned)
            return b.prim("square", x, squares, pinned=pinned)
    elif name in ("add", "sub") and (inner := made_by(y, "neg")):
        return b.prim("sub" if name == "add" else "add", x, inner[0], pinned=pinned)
    return None


def whole_power(b: Builder, x: Value, exponent: int, multiply: Callable[[Value, Value], Value] | None = None) -> Value:
    """By repeated squaring. The exponent may be negative only for a float."""
    multiply = multiply or b.mul
    result: Value = Const(x.type, normalised(x.scalar, 1))
    for bit in f"{abs(exponent):b}":
        result = multiply(result, result)
        if bit == "1":
            result = multiply(result, x)
    if exponent < -1:
        return b.prim("inverse_power", result, x, -exponent)
    return b.prim("div", 1, result) if exponent < 0 else result


def _half_power(b: Builder, x: Value, exponent: float) -> Value:
    """No step overflows or underflows unless the result does."""
    base = b.prim("radicand", x)
    factor = b.prim("div", 1, base) if exponent < -1 else base
    result = b.prim("sqrt", factor)
    for _ in range(int(abs(exponent))):
        result = b.mul(result, factor)
    return b.prim("half_power", b.prim("div", 1, result) if exponent == -0.5 else result, x, exponent)


def _is_never_minus_zero(x: Value) -> bool:
    """A sum is -0 only if both of its terms are."""
    factors, terms = made_by(x, "mul"), made_by(x, "add")
    return bool(factors and factors[0] is factors[1]) or bool(terms and terms[1] is Const(x.type, 0.0))


def _bools(name: str, x: Value, y: Value) -> Value | None:
    if name in ("and", "or"):
        absorbing = FALSE if name == "and" else TRUE
        if y == absorbing:
            return y
        if isinstance(y, Const) or x is y:
            return x
    return None


def _ints(b: Builder, name: str, x: Value, y: Value) -> Value | None:
    if x is y and name in ("eq", "le", "ge", "ne", "lt", "gt", "within"):
        return TRUE if name in ("eq", "le", "ge") else FALSE
    if name == "wrap_index":
        return x if _never_negative(x) else b.add(y, x) if isinstance(x, Const) else None
    if name in ("broadcasts", "common_length") and (x is y or ONE in (x, y)):
        return TRUE if name == "broadcasts" else y if x is ONE else x
    if name == "common_length":
        return next((length for length in (x, y) if isinstance(length, Const)), None)
    if x is y and name in ("min", "max", "sub"):
        return Const(x.type, 0) if name == "sub" else x
    if name == "span" and ((_is_small(x) and _is_small(y)) or (_never_negative(x) and _never_negative(y))):
        return b.sub(x, y)
    if not isinstance(y, Const):
        return None
    number = y.value
    if name == "sub":
        return b.add(x, -number)
    if (name, number) in (("add", 0), ("mul", 1), ("floordiv", 1), ("truncdiv", 1), ("xor", 0), ("or", 0)):
        return x
    if (name, number) in (("mul", 0), ("and", 0)):
        return y
    if name == "mod" and number in (1, -1):
        return Const(x.type, 0)
    if name == "max" and number == 0 and (inner := made_by(x, "span")) and inner[1] is y:
        return b.prim("max", inner[0], 0)
    if name == "add" and (inner := made_by(x, "add")) and isinstance(inner[1], Const):
        return b.add(inner[0], inner[1].value + number)
    if number == 0 and name in ("max", "ge") and _never_negative(x):
        return x if name == "max" else TRUE
    return None


def _is_small(x: Value) -> bool:
    """Whether it is a length, an int32 or a small constant, or the sum of two, so that a difference cannot overflow."""
    return all(
        isinstance(term.op, Dim) or before_widening(term) or (isinstance(term, Const) and abs(term.value) < 2**31)
        for term in made_by(x, "add") or [x]
    )


def _never_negative(x: Value) -> bool:
    if isinstance(x, Const):
        return x.value >= 0
    bounded = made_by(x, "max")
    return isinstance(x.op, Dim) or bool(bounded and isinstance(bounded[1], Const) and bounded[1].value >= 0)
