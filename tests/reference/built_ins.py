"""The operators and built-in functions."""

import ast
import functools
import math
import operator

import numpy

from . import duals, linear_algebra
from .conditioning import NOT_FINITE
from .duals import primal
from .loma_types import FLOAT, INT, ArrayType
from .values import Array, Struct, convert, copy_array, is_floating, map_floats, truncate, wrap, zero
from .whole_arrays import elementwise, from_grid, grid_of, innermost, reduced, view

CONSTANTS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
SMOOTH = ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh")
SMOOTH += ("exp", "expm1", "log", "log1p", "sqrt", "hypot", "erf", "lgamma")
OTHER_SPELLINGS = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "fabs": "abs"}
OTHER_SPELLINGS |= {
    "power": "pow",
    "int2float": "float",
    "empty": "zeros",
    "empty_like": "zeros_like",
    "identity": "eye",
}

# For each operator: the method of a struct, the meaning on ints, and the meaning on floats.
OPERATORS = {
    ast.Add: ("add", operator.add, duals.add),
    ast.Sub: ("sub", operator.sub, duals.subtract),
    ast.Mult: ("mul", operator.mul, duals.multiply),
    ast.Div: ("truediv", operator.truediv, duals.divide),
    ast.FloorDiv: ("floordiv", operator.floordiv, duals.floor_divide),
    ast.Mod: ("mod", operator.mod, duals.modulo),
    ast.Pow: ("pow", lambda a, b: pow(a, b, 1 << 64) if b >= 0 else a**b, duals.power),
    ast.BitAnd: ("and", operator.and_, None),
    ast.BitOr: ("or", operator.or_, None),
    ast.BitXor: ("xor", operator.xor, None),
    ast.LShift: ("lshift", lambda a, b: a << min(b, 64), None),
    ast.RShift: ("rshift", operator.rshift, None),
    ast.MatMult: ("matmul", None, None),
}
COMPARISONS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
COMPARISONS |= {ast.Eq: operator.eq, ast.NotEq: operator.ne}

_MASK = (1 << 64) - 1
_GOLDEN = 0x9E3779B97F4A7C15


def rounds_to_int(call):
    match call.func:
        case ast.Attribute(ast.Name("math"), "floor" | "ceil"):
            return True
    return False


def _mix(z):
    z &= _MASK
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9 & _MASK
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB & _MASK
    return z ^ (z >> 31)


def _hash(counters):
    return functools.reduce(lambda state, counter: _mix(state + counter + _GOLDEN), counters, 0)


def _unit(bits):
    return ((bits >> 12) + 0.5) * 2.0**-52


def uniform(*counters):
    return _unit(_hash(counters))


def normal(*counters):
    bits = _hash(counters)
    return math.sqrt(-2 * math.log(_unit(bits))) * math.cos(2 * math.pi * _unit(_mix(bits + _GOLDEN)))


def _on_floats(function):
    return lambda *arguments: function(*[x if is_floating(x) else float(x) for x in arguments])


def _sum(numbers):
    return functools.reduce(duals.add, numbers) if numbers else 0.0


def _sum_of_squares(numbers):
    return _sum([duals.multiply(number, number) for number in numbers])


def _filled(shape, element, make):
    if len(shape) == 1:
        return Array([make(element) for _ in range(shape[0])], element)
    row = functools.reduce(lambda inner, _: ArrayType(inner), shape[1:], element)
    return Array([_filled(shape[1:], element, make) for _ in range(shape[0])], row, shape[1:])


def _zeros_like(array):
    cells = [_zeros_like(cell) if type(cell) is Array else zero(array.element) for cell in array.cells]
    return Array(cells, array.element, array.row_shape)


def _diff(array, axis=-1):
    before = (slice(None),) * (axis % len(array.shape))
    ends = [view(array, operator.itemgetter((*before, part))) for part in (slice(1, None), slice(-1))]
    return elementwise(duals.subtract, *ends)


def _linspace(start, stop, count):
    step = duals.divide(duals.subtract(stop, start), max(count - 1, 1))
    return from_grid([duals.add(start, duals.multiply(float(k), step)) for k in range(count)], FLOAT)


def built_in_functions(types, doubts, fuel):
    """The table of one program, whose precision, doubts and fuel the functions use."""
    default_float, default_int = types.named["float"], types.named["int"]

    def extreme(beats):
        def pick(a, b):
            if not is_floating(a) and not is_floating(b):
                return b if beats(b, a) else a
            doubts.kink(a, b)
            takes_second = beats(primal(b), primal(a)) or (math.isnan(primal(b)) and not math.isnan(primal(a)))
            return convert(b if takes_second else a, FLOAT)

        def fold(numbers):
            if not numbers:
                raise ValueError("there is no extreme of nothing")
            return functools.reduce(pick, numbers)

        def call(*items, **options):
            if len(items) == 1:
                return reduced(fold, *items, **options)
            return functools.reduce(functools.partial(elementwise, pick), items)

        return call

    def length(numbers):
        squared = _sum_of_squares(numbers)
        if any(primal(number) != 0 for number in numbers):
            in_range = 1e-290 < primal(squared) < math.inf or math.isnan(primal(squared))
            return duals.sqrt(squared) if in_range else functools.reduce(duals.hypot, numbers, 0.0)
        for number in numbers:
            doubts.kink(number, 0.0)
        return 0.0

    def squared_length(numbers):
        size = length([primal(number) for number in numbers]) if any(map(primal, numbers)) else 0.0
        return duals.revalued(_sum_of_squares(numbers), size * size)

    def square_root(x):
        if type(x) is duals.Dual and primal(x) == 0:
            doubts.reasons.add(NOT_FINITE)  # Whether its infinite slope meets a zero depends on the mode.
        return duals.sqrt(x)

    def absolute(x):
        if not is_floating(x):
            return wrap(abs(x), default_int.bits)
        doubts.kink(x, 0.0)
        return duals.absolute(x)

    def stepped(function):
        def step(x):
            doubts.rounding(x)
            return float(function(primal(x))) if math.isfinite(primal(x)) else primal(x)

        return step

    def to_int(target, checked):
        def cast(x):
            if is_floating(x):
                doubts.rounding(x)
                if checked and truncate(x, target.bits) != int(primal(x)):
                    raise OverflowError("the float does not fit an int")
            return convert(x, target)

        return cast

    def allocate(make):
        def array(*shape, dtype=default_float):
            shape = shape[0] if type(shape[0]) is tuple else shape
            if min(shape) < 0:
                raise ValueError("negative dimensions are not allowed")
            fuel.spend(math.prod(length or 1 for length in shape))
            return _filled(shape, dtype, make)

        return array

    def astype(array, dtype):
        cast = to_int(dtype, checked=False) if dtype.kind == "int" else lambda x: x
        return from_grid(grid_of(elementwise(cast, array)), dtype)

    def eye(size):
        matrix = allocate(zero)(size, size)
        for index, row in enumerate(matrix.cells):
            row.cells[index] = 1.0
        return matrix

    table = {name: _on_floats(getattr(duals, name)) for name in SMOOTH}
    table["sqrt"] = _on_floats(square_root)
    table |= {name: functools.partial(convert, annotated=scalar) for name, scalar in types.named.items()}
    table |= {name: to_int(types.named[name], checked=True) for name in ("int", "int32", "int64")}
    table |= {
        "pow": _on_floats(duals.power),
        "min": extreme(operator.lt),
        "max": extreme(operator.gt),
        "abs": absolute,
        "floor": stepped(math.floor),
        "ceil": stepped(math.ceil),
        "isnan": lambda x: math.isnan(primal(x)),
        "isfinite": lambda x: math.isfinite(primal(x)),
        "float2int": to_int(default_int, checked=False),
        "uniform": uniform,
        "normal": normal,
        "len": lambda array: len(array.cells),
        "zeros": allocate(zero),
        "ones": allocate(lambda element: convert(1, element)),
        "full": lambda shape, value: allocate(lambda element: convert(value, element))(shape),
        "zeros_like": _zeros_like,
        "ones_like": lambda array: table["ones"](array.shape, dtype=innermost(array)),
        "arange": lambda *bounds: Array(list(range(*bounds)), INT),
        "linspace": _linspace,
        "eye": eye,
        "array": lambda array: copy_array(array, array.element),
        "stop_gradient": lambda x: map_floats(primal, x),
        "make__dfloat": _on_floats(lambda a, b: Struct(types.differential(default_float), {"val": a, "dval": b})),
    }
    for name in (*SMOOTH, "pow", "abs", "floor", "ceil", "isnan", "isfinite"):
        table[name] = functools.partial(elementwise, table[name])
    table |= linear_algebra.FUNCTIONS | {
        "copy": lambda array: copy_array(array, array.element),
        "reshape": lambda array, *shape: view(array, lambda places: places.reshape(*shape)),
        "ravel": lambda array: view(array, numpy.ravel),
        "astype": astype,
        "diff": _diff,
        "minimum": table["min"],
        "maximum": table["max"],
        "clip": lambda x, low, high: table["min"](table["max"](x, low), high),
        "where": functools.partial(elementwise, lambda chosen, a, b: a if chosen else b),
        "sum": functools.partial(reduced, _sum),
        "mean": functools.partial(reduced, lambda numbers: duals.divide(_sum(numbers), len(numbers))),
        "norm": functools.partial(reduced, length),
        "squared norm": functools.partial(reduced, squared_length),
    }
    return table | {spelling: table[name] for spelling, name in OTHER_SPELLINGS.items()}
