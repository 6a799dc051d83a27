"""The table of primitives: each one's type, value on constants, spelling in C and partial derivatives.

All operands of a primitive have one type, but for the condition of `select`. A partial is a function of the operands
and then the result. One that is a bool is a gate, which lets the derivative through or not.

A partial must not overflow, underflow or cancel where the derivative is a normal number, which
tests/autodiff/test_partials.py checks for each.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from adnb.compiler.ir.operations import Prim
from adnb.language.target import SPECIAL
from adnb.language.types import F32, Scalar

Formula = Callable[..., Any]


@dataclass(frozen=True)
class Primitive:
    arity: int
    operands: str
    """The initials of the kinds that it takes: float, int, bool."""
    c: str = ""
    """A C operator; without one it is a function of the same name in backend/prelude.h."""
    fold: Formula | None = None
    """Only where Python gives the very bits that C does."""
    partials: tuple[Formula | None, ...] = field(kw_only=True)
    """One for each operand, with None where no derivative passes; or `_NO_DERIVATIVE`."""
    gives: Literal["same", "bool", "any"] = "same"
    library: bool = False
    """It is a function of the C maths library, or as costly as one: slow enough that saving it can beat recomputing."""
    commutes: bool = False

    def __post_init__(self) -> None:
        assert len(self.partials) in (0, self.arity)


_NO_DERIVATIVE = ()
"""For a primitive that gives no float, is piecewise constant, or appears only after differentiation."""


def _maths(*partials: Formula) -> Primitive:
    return Primitive(len(partials), "f", partials=partials, library=True)


def _comparison(c: str, fold: Formula) -> Primitive:
    return Primitive(2, "fib", c, fold, partials=_NO_DERIVATIVE, gives="bool")


def _extreme(wins: Formula, gate: str) -> Primitive:
    def first_wins(x: Any, y: Any, _: Any) -> Any:
        return x.apply(gate, y) | x.apply("ne", x)

    def fold(x: float, y: float) -> float:
        return x if wins(x, y) or x != x else y

    return Primitive(2, "fi", fold=fold, partials=(first_wins, lambda x, y, r: ~first_wins(x, y, r)))


def _truncated_quotient(x: int, y: int) -> int:
    return 0 if y == 0 else abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def _range_length(start: int, stop: int, step: int) -> int:
    return step and max(0, min(-((start - stop) // step), 2**63 - 1))


def _half_power_slope(p: Any, x: Any, n: Any, r: Any) -> Any:
    """The next power down shares its root and its division with this one. Only x ** -1.5 does not with x ** -0.5."""
    return n * r * r * r if n.value.value == -0.5 else n * x.apply("pow", n - 1)


def special_primitive(function: str, arity: int) -> str:
    """The name of the primitive that calls the C function behind one of `scipy.special`."""
    return f"{SPECIAL}{function}/{arity}"


class _Primitives(dict[str, Primitive]):
    """Indexing also finds any `special_primitive`. Its derivative is a rule in the library."""

    def __missing__(self, name: str) -> Primitive:
        if not name.startswith(SPECIAL):
            raise KeyError(name)
        return Primitive(int(name.partition("/")[2]), "f", partials=_NO_DERIVATIVE, library=True)


_PRODUCT_RULE = (lambda x, y, r: y, lambda x, y, r: x)

PRIMITIVES = _Primitives()
PRIMITIVES |= {
    "add": Primitive(2, "fi", "+", operator.add, partials=(lambda x, y, r: 1, lambda x, y, r: 1), commutes=True),
    "sub": Primitive(2, "fi", "-", operator.sub, partials=(lambda x, y, r: 1, lambda x, y, r: -1)),
    # x - y, clamped to ±(2**63 - 1), so that `range(-1, sys.maxsize)` is not empty.
    "span": Primitive(2, "i", fold=lambda x, y: max(1 - 2**63, min(x - y, 2**63 - 1)), partials=_NO_DERIVATIVE),
    # The length of range(x, y, z), or the largest int64 if it is longer. It is 0 for a step of 0.
    "range_length": Primitive(3, "i", fold=_range_length, partials=_NO_DERIVATIVE),
    # Broadcasting: whether two lengths are equal or one is 1; the length that they then give; and the index into an
    # axis of length y, which stands for the index x into one of length z.
    "broadcasts": Primitive(2, "i", fold=lambda x, y: x == y or 1 in (x, y), partials=_NO_DERIVATIVE, gives="bool"),
    "common_length": Primitive(2, "i", fold=lambda x, y: y if x == 1 else x, partials=_NO_DERIVATIVE),
    "stretch": Primitive(3, "i", partials=_NO_DERIVATIVE),
    # The first of: the length and start of a slice, its start and stop before clamping, and the length of its axis.
    "slice_length": Primitive(5, "i", partials=_NO_DERIVATIVE),
    "mul": Primitive(2, "fi", "*", operator.mul, partials=_PRODUCT_RULE, commutes=True),
    "div": Primitive(2, "f", "/", operator.truediv, partials=(lambda x, y, r: 1 / y, lambda x, y, r: -r.chain(1 / y))),
    # 1 / p, where p is x ** n. The slope of the quotient, -1 / p ** 2, leaves the range long before that of the power.
    "inverse_power": Primitive(3, "f", partials=(None, lambda p, x, n, r: -n * r.apply("div", x), None)),
    # p, which is x ** n for an n halfway between two ints. By the product rule, x * sqrt(x) would have no slope at 0.
    "half_power": Primitive(3, "f", fold=lambda p, x, n: p, partials=(None, _half_power_slope, None)),
    # x, but with -0 and -inf made positive: `pow` takes them so, and `sqrt` does not.
    "radicand": Primitive(1, "f", fold=lambda x: -x if x == -math.inf else x + 0.0, partials=_NO_DERIVATIVE),
    "neg": Primitive(1, "fi", "-", operator.neg, partials=(lambda x, r: -1,)),
    # The product of the chain rule: zero if either factor is, even where the other is infinite or NaN.
    "chain": Primitive(2, "f", fold=lambda x, y: x * y if x and y else 0.0, partials=_PRODUCT_RULE, commutes=True),
    # The int divisions give 0 for a divisor of 0; a Check raises before that matters.
    "floordiv": Primitive(2, "fi", fold=operator.floordiv, partials=_NO_DERIVATIVE),
    "truncdiv": Primitive(2, "i", fold=_truncated_quotient, partials=_NO_DERIVATIVE),
    "mod": Primitive(2, "fi", fold=operator.mod, partials=(lambda x, y, r: 1, lambda x, y, r: -x.apply("floordiv", y))),
    "abs": Primitive(1, "fi", fold=abs, partials=(lambda x, r: x.apply("sign"),)),
    "sign": Primitive(1, "f", partials=_NO_DERIVATIVE),
    "min": _extreme(operator.le, "le"),
    "max": _extreme(operator.ge, "ge"),
    "floor": Primitive(1, "f", partials=_NO_DERIVATIVE),
    "ceil": Primitive(1, "f", partials=_NO_DERIVATIVE),
    "sqrt": Primitive(1, "f", fold=math.sqrt, partials=(lambda x, r: 0.5 / r,)),
    # The last step of a norm: the square root of the sum of squares x, with slope 0 at 0.
    # Where x has overflowed or underflowed, y is the norm found in another way, and is the result. Elsewhere y is 0.
    "root": Primitive(2, "f", partials=(lambda x, y, r: r.apply("eq", 0).apply("select", 0, 0.5 / r), None)),
    # x * x, with the derivative of the sum of squares y whose root x is. Unlike the root's, that is smooth at 0.
    "square": Primitive(2, "f", partials=(None, lambda x, y, r: 1)),
    # x < y, or x is infinite. It only chooses between two ways to compute one number, so it is not a decision.
    "out_of_range": Primitive(2, "f", partials=_NO_DERIVATIVE, gives="bool"),
    "exp": _maths(lambda x, r: r),
    "expm1": _maths(lambda x, r: x.apply("exp")),
    "log": _maths(lambda x, r: 1 / x),
    "log1p": _maths(lambda x, r: 1 / (1 + x)),
    "sin": _maths(lambda x, r: x.apply("cos")),
    "cos": _maths(lambda x, r: -x.apply("sin")),
    "tan": _maths(lambda x, r: 1 + r * r),
    "asin": _maths(lambda x, r: 1 / ((1 - x) * (1 + x)).apply("sqrt")),
    "acos": _maths(lambda x, r: -1 / ((1 - x) * (1 + x)).apply("sqrt")),
    "atan": _maths(lambda x, r: 1 / (1 + x * x)),
    "atan2": _maths(lambda y, x, r: x.over(x.apply("hypot", y), 2), lambda y, x, r: -y.over(x.apply("hypot", y), 2)),
    "sinh": _maths(lambda x, r: x.apply("cosh")),
    "cosh": _maths(lambda x, r: x.apply("sinh")),
    "tanh": _maths(lambda x, r: x.apply("sech2")),
    # 1 / cosh(x) ** 2. As 1 - tanh(x) ** 2 it would cancel.
    "sech2": _maths(lambda x, r: -2 * r * x.apply("tanh")),
    "hypot": _maths(lambda x, y, r: x.over(r), lambda x, y, r: y.over(r)),
    "pow": _maths(lambda x, y, r: y.chain(x.apply("pow", y - 1)), lambda x, y, r: r.chain(x.apply("log"))),
    "erf": _maths(lambda x, r: 2 / math.sqrt(math.pi) * (-(x * x)).apply("exp")),
    "lgamma": _maths(lambda x, r: x.apply("polygamma", 0)),
    "polygamma": Primitive(2, "f", partials=(lambda x, n, r: x.apply("polygamma", n + 1), None), library=True),
    # x, with the derivative of y, which is the same number but for rounding. It goes once no differentiation follows.
    "follow": Primitive(2, "f", partials=(None, lambda x, y, r: 1)),
    # The same, where y has terms that are zero: see `autodiff.kinks`.
    "smoothed": Primitive(2, "f", partials=(None, lambda x, y, r: 1)),
    # x, which equals y, with the mean of their derivatives: see `autodiff.ties`. These two go as `follow` does.
    "midpoint": Primitive(2, "f", fold=lambda x, y: x, partials=(lambda x, y, r: 0.5, lambda x, y, r: 0.5)),
    "stop_gradient": Primitive(1, "f", partials=_NO_DERIVATIVE),
    # Like `follow` and `stop_gradient`, but for one differentiation only: see `autodiff.linearisations`.
    "follow_once": Primitive(2, "f", partials=(None, lambda x, y, r: 1)),
    "stop_once": Primitive(1, "f", partials=_NO_DERIVATIVE),
    # The first differentiation that varies x or y settles it: true if that varies x. It is false if none does.
    "is_varied": Primitive(2, "f", partials=_NO_DERIVATIVE, gives="bool"),
    # To the result's type. A float that no int holds gives the smallest int; anything but 0 gives true.
    "cast": Primitive(1, "fib", partials=(lambda x, r: 1,), gives="any"),
    "select": Primitive(3, "fib", partials=(None, lambda c, x, y, r: c, lambda c, x, y, r: ~c)),
    "eq": _comparison("==", operator.eq),
    "ne": _comparison("!=", operator.ne),
    "lt": _comparison("<", operator.lt),
    "le": _comparison("<=", operator.le),
    "gt": _comparison(">", operator.gt),
    "ge": _comparison(">=", operator.ge),
    # 0 <= x < y, for a y that is not negative: the test of an index.
    "within": Primitive(2, "i", fold=lambda x, y: 0 <= x < y, partials=_NO_DERIVATIVE, gives="bool"),
    # The position of index x on an axis of length y: x + y if x is negative. See `optimise.scalar.negative_indices`.
    "wrap_index": Primitive(2, "i", fold=lambda x, y: x + y * (x < 0), partials=_NO_DERIVATIVE),
    # A sum and a product that keep their remainder by z. They are reduced by z only where they come near to overflow.
    "add_modulo": Primitive(3, "i", partials=_NO_DERIVATIVE),
    "mul_modulo": Primitive(3, "i", partials=_NO_DERIVATIVE),
    # x != 0, asked only to skip work on a zero adjoint. It is true under further differentiation.
    "matters": Primitive(1, "f", partials=_NO_DERIVATIVE, gives="bool"),
    "and": Primitive(2, "ib", "&", operator.and_, partials=_NO_DERIVATIVE, commutes=True),
    "or": Primitive(2, "ib", "|", operator.or_, partials=_NO_DERIVATIVE, commutes=True),
    "xor": Primitive(2, "ib", "^", operator.xor, partials=_NO_DERIVATIVE, commutes=True),
    "not": Primitive(1, "b", fold=operator.not_, partials=_NO_DERIVATIVE),
    # x, which holds in all but the first or last few iterations of a loop around it.
    "likely": Primitive(1, "b", fold=bool, partials=_NO_DERIVATIVE),
    # A count that is negative or past the width shifts everything out. `lshr` shifts zeros in.
    "shl": Primitive(2, "i", partials=_NO_DERIVATIVE),
    "shr": Primitive(2, "i", partials=_NO_DERIVATIVE),
    "lshr": Primitive(2, "i", partials=_NO_DERIVATIVE),
    # How many of x windows to run before keeping a state, with room for y more states: see `autodiff.checkpoints`.
    "binomial_step": Primitive(2, "i", partials=_NO_DERIVATIVE),
    # Between scalars and lanes. `ramp(x, y)` is x, x + y, x + 2y, ...
    "broadcast": Primitive(1, "fib", partials=_NO_DERIVATIVE),
    "ramp": Primitive(2, "i", partials=_NO_DERIVATIVE),
    # The constant z, which has their type, counts lanes: the last z of x and then the first of y; and lane z of x.
    "slide": Primitive(3, "fi", partials=_NO_DERIVATIVE),
    "lane": Primitive(2, "fi", partials=_NO_DERIVATIVE),
    "any": Primitive(1, "b", partials=_NO_DERIVATIVE),
    "across_add": Primitive(1, "fi", partials=_NO_DERIVATIVE),
    "across_min": Primitive(1, "fi", partials=_NO_DERIVATIVE),
    "across_max": Primitive(1, "fi", partials=_NO_DERIVATIVE),
}


def is_decision(op: Prim) -> bool:
    """Whether it jumps where a float changes by the last bit."""
    discrete = op.result.scalar.kind != "float" or op.name in ("floor", "ceil", "mod", "floordiv")
    return discrete and op.args[-1].scalar.kind == "float" and op.name not in ("matters", "out_of_range", "is_varied")


def normalised(type: Scalar, value: float) -> bool | int | float:
    """The Python number as `type` holds it: rounded, wrapped or truncated as `cast` does."""
    if type.kind == "bool":
        return bool(value)
    if type.kind == "int":
        half = 1 << (type.bits - 1)
        if isinstance(value, float):
            return int(value) if -half - 1 < value < half else -half
        return int((value + half) % (2 * half) - half)
    if type != F32:
        return float(value)
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)
