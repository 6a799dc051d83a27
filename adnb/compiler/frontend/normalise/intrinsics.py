"""Built-ins and conversions that take more than one primitive, in a table under the names that the checker uses."""

from __future__ import annotations

import math
from collections.abc import Callable

from adnb.compiler.frontend.normalise import arrays, externs, lists, probes, views
from adnb.compiler.frontend.normalise.frame import Frame, Leaves, undefined
from adnb.compiler.frontend.shapes import axes, element_of, kind, leaf_types
from adnb.compiler.frontend.tree import Intrinsic
from adnb.compiler.ir.builder import Builder, constant
from adnb.compiler.ir.folding import made_by, whole_power
from adnb.compiler.ir.operations import Block, Prim
from adnb.compiler.ir.values import ZERO, Const, Value
from adnb.language.layout import scalar_of
from adnb.language.types import F32, F64, I64, Scalar, Type

Lowering = Callable[[Frame, Intrinsic, list[Leaves]], Leaves]

_GOLDEN_GAMMA = 0x9E3779B97F4A7C15


def converted(frame: Frame, value: Value, type: Type) -> Value:
    assert isinstance(type, Scalar)
    return frame.widened[value] if type == I64 and value in frame.widened else frame.builder.cast(value, type)


def narrowed(frame: Frame, value: Value, type: Type) -> Value:
    """Casts an int64 that is known to fit to the program's `int`, and remembers the original for use as an index."""
    frame.as_in_python.discard(value)
    result = converted(frame, value, type)
    if made_by(result, "cast") == [value]:
        frame.widened[result] = value
    return result


def _tested(comparison: str, error: str, text: str) -> Lowering:
    """An intrinsic that raises `error` unless its operand passes a comparison with zero, and gives that operand."""

    def lower(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
        b, (value,) = frame.builder, values[0]
        b.check(b.prim(comparison, value, 0), error, text, [value] if "{0}" in text else [])
        return [value]

    return lower


def _checked_int(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    b, (value,) = frame.builder, values[0]
    assert isinstance(expr.type, Scalar)
    result, limit = b.cast(value, expr.type), 2 ** (expr.type.bits - 1)
    if value.scalar.kind == "float":
        b.check(b.prim("eq", value, value), "ValueError", "cannot convert NaN to an int")
        below = -limit - 1 if value.scalar.bits > expr.type.bits else -limit
        low = b.prim("gt" if below < -limit else "ge", value, below)
        fits = b.prim("and", low, b.prim("lt", value, limit))
    else:
        fits = b.prim("eq", b.cast(result, value.scalar), value)
    b.check(fits, "OverflowError", f"{{0}} does not fit in an {expr.type}", [value])
    return [result]


def _unsigned(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    """The same bits as a value of their own, which Python takes for an int from 0 to 2**64."""
    results = frame.builder.emit(Prim("or", args=[values[0][0], ZERO]), [I64])
    frame.unsigned.update(results)
    return results


def _fitted(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    """Marks an int that may not have wrapped. The mark itself has no use, and goes with the dead code."""
    (value,) = values[0]
    if not isinstance(value, Const):
        frame.fitted.update(frame.builder.emit(Prim("or", args=[value, constant(value.type)]), [value.type]))
    return [value]


def _power(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    """An int power by repeated squaring. The exponent is negative only if it is constant and the base a float."""
    b, (base,), (exponent,) = frame.builder, *values
    grows = base.scalar.kind == "int" and not frame.elementwise

    def multiply(x: Value, y: Value) -> Value:
        frame.as_in_python.update([b.mul(x, y)] * grows)
        return b.mul(x, y)

    if isinstance(exponent, Const):
        return [whole_power(b, base, int(exponent.value), multiply)]
    result = power_loop(b, base, exponent, multiply)
    if grows:
        frame.powers[result] = base, exponent
    return [result]


def power_loop(b: Builder, base: Value, exponent: Value, multiply: Callable[[Value, Value], Value]) -> Value:
    inits = [constant(base.type, 1), base, exponent]
    body = Block([Value(I64, "trip"), *map(Value, [base.type, base.type, I64], ["power", "square", "exponent"])])
    with b.inside(body):
        _, power, square, rest = body.params
        odd, half = b.prim("ne", b.prim("and", rest, 1), 0), b.prim("shr", rest, 1)
        going = b.prim("gt", half, 0)
        body.yields = [going, b.select(odd, multiply(power, square), power), multiply(square, square), half]
    return b.loop_(Const(I64, 64), b.prim("gt", exponent, 0), inits, body)[1]


def _mix(b: Builder, state: Value) -> Value:
    """One step of SplitMix64."""
    z = b.add(state, _GOLDEN_GAMMA)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        z = b.mul(b.prim("xor", z, b.prim("lshr", z, shift)), factor)
    return z


def _unit(b: Builder, bits: Value) -> Value:
    return b.mul(b.add(b.cast(b.prim("lshr", bits, 12), F64), 0.5), 2.0**-52)


def _random(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    b = frame.builder
    bits: Value = ZERO
    for (key,) in values:
        bits = _mix(b, b.add(bits, key))
    number = _unit(b, bits)
    if expr.name == "normal":
        radius = b.prim("sqrt", b.mul(b.prim("log", number), -2))
        number = b.mul(radius, b.prim("cos", b.mul(_unit(b, _mix(b, bits)), 2 * math.pi)))
    number = converted(frame, number, expr.type)
    # Rounding to 32 bits must not reach 1.
    return [b.prim("min", number, 1 - 2.0**-24) if expr.name == "uniform" and expr.type == F32 else number]


def _shape(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    """The first lengths of an array: one for `len`, and all for `.shape`."""
    b, buffer = frame.builder, values[0][0]
    return [
        narrowed(frame, b.dim(buffer, axis) if array.length is None else Const(I64, array.length), scalar_of(type))
        for axis, (array, type) in enumerate(zip(axes(expr.operands[0].type), leaf_types(expr.type), strict=False))
    ]


def _shape_asked(b: Builder, lengths: list[Leaves]) -> Leaves:
    shape = [length for (length,) in lengths]
    arrays.check_room(b, shape)
    return shape


def _zeros(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    return arrays.zeros(frame.builder, expr.type, _shape_asked(frame.builder, values))


def _ones(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    b = frame.builder
    buffer = b.alloc(element_of(expr.type), _shape_asked(b, values), zeroed=False)
    arrays.set_all(b, buffer, 1)
    return [buffer]


def _positions(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    b = frame.builder
    buffer = b.alloc(I64, _shape_asked(b, values), zeroed=False)
    b.each_cell(b.shape(buffer), lambda at: b.store(buffer, at, at[0]))
    return [buffer]


def _eye(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    b = frame.builder
    return [arrays.identity(b, element_of(expr.type), *_shape_asked(b, [values[0], values[-1]]))]


def _zeros_like(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    b, model = frame.builder, axes(expr.operands[0].type)
    if model[-1].ragged:
        return [arrays.rebuilt(b, leaf, lambda number: constant(number.type)) for leaf in values[0]]
    return arrays.zeros(b, expr.type, b.shape(views.sized(b, expr.type, values[0][0]))[: len(model)])


def _stop_gradient(frame: Frame, expr: Intrinsic, values: list[Leaves]) -> Leaves:
    b = frame.builder

    def stopped(number: Value) -> Value:
        return b.prim("stop_gradient", number) if kind(number.scalar) == "float" else number

    return [arrays.rebuilt(b, leaf, stopped) for leaf in values[0]]


INTRINSICS: dict[str, Lowering] = {
    "divisor": _tested("ne", "ZeroDivisionError", "integer division or modulo by zero"),
    "step": _tested("ne", "ValueError", "the step of a range must not be zero"),
    "size": _tested("ge", "ValueError", "an array cannot have the negative length {0}"),
    "exponent": _tested("ge", "ValueError", "an int cannot be raised to the negative power {0}; make it a float"),
    "narrow": lambda frame, expr, values: [narrowed(frame, values[0][0], expr.type)],
    "int": _checked_int,
    "power": _power,
    "uniform": _random,
    "normal": _random,
    "shape": _shape,
    "zeros": _zeros,
    "ones": _ones,
    "eye": _eye,
    "positions": _positions,
    "zeros_like": _zeros_like,
    "copy": lambda frame, expr, values: arrays.copy(frame.builder, expr.type, values[0]),
    "own": lambda frame, expr, values: arrays.own(frame.builder, expr.type, values[0]),
    "conform": lambda frame, expr, values: arrays.conform(frame.builder, values[0], expr.operands[0].type, expr.type),
    "recast": lambda frame, expr, values: arrays.recast(frame.builder, values[0], expr.type),
    "stop_gradient": _stop_gradient,
    "is_varied": probes.is_varied,
    "probe": probes.probe,
    "moved": probes.moved,
    "call_python": externs.call_python,
    "undefined": lambda frame, expr, values: undefined(expr.type),
    "fitted": _fitted,
    "unsigned": _unsigned,
    "pair": lambda frame, expr, values: [leaf for value in values for leaf in value],
    "reserve": lambda frame, expr, values: lists.reserve(frame.builder, values[0], values[1][0]),
    "append": lambda frame, expr, values: lists.append(frame.builder, *values),
    "append_reserved": lambda frame, expr, values: lists.append_reserved(frame.builder, *values),
}
