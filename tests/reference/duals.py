"""Dual numbers that nest, over floats that follow IEEE 754 where Python's would raise.

Each differentiation has a tag of its own, so that an inner derivative never mistakes an outer one's
perturbation for its own. Later tags are larger, and the largest is outermost in a number.
"""

import itertools
import math

import numpy
import scipy.special

_tags = itertools.count(2, 2)


def new_tag(reverse):
    """The mode rides in the lowest bit, because a function may have a different rule for each."""
    return next(_tags) + reverse


def is_reverse(tag):
    return tag % 2 == 1


class Dual:
    __slots__ = ("tag", "value", "slope")

    def __init__(self, tag, value, slope):
        self.tag, self.value, self.slope = tag, value, slope


def primal(x):
    while type(x) is Dual:
        x = x.value
    return x


def revalued(x, value):
    """`value`, with the derivatives of `x`."""
    return Dual(x.tag, revalued(x.value, value), x.slope) if type(x) is Dual else value


def tag_of(x):
    return x.tag if type(x) is Dual else 0


def split(x, tag):
    return (x.value, x.slope) if type(x) is Dual and x.tag == tag else (x, 0.0)


def components(x):
    return components(x.value) + components(x.slope) if type(x) is Dual else [x]


def with_primal(x, value):
    return Dual(x.tag, with_primal(x.value, value), x.slope) if type(x) is Dual else value


def add(a, b):
    if type(a) is not Dual:
        return Dual(b.tag, add(a, b.value), b.slope) if type(b) is Dual else a + b
    if type(b) is not Dual or b.tag < a.tag:
        return Dual(a.tag, add(a.value, b), a.slope)
    if a.tag < b.tag:
        return Dual(b.tag, add(a, b.value), b.slope)
    return Dual(a.tag, add(a.value, b.value), add(a.slope, b.slope))


def negate(a):
    return Dual(a.tag, negate(a.value), negate(a.slope)) if type(a) is Dual else -a


def subtract(a, b):
    return add(a, negate(b))


def _product(plain):
    def product(a, b):
        if type(a) is not Dual:
            return Dual(b.tag, product(a, b.value), chain(a, b.slope)) if type(b) is Dual else plain(a, b)
        if type(b) is not Dual or b.tag < a.tag:
            return Dual(a.tag, product(a.value, b), chain(a.slope, b))
        if a.tag < b.tag:
            return Dual(b.tag, product(a, b.value), chain(a, b.slope))
        return Dual(a.tag, product(a.value, b.value), add(chain(a.slope, b.value), chain(a.value, b.slope)))

    return product


multiply = _product(lambda a, b: a * b)
# The chain rule's product: zero if either factor is, yet still differentiated by the product rule.
chain = _product(lambda a, b: a * b if a and b else 0.0)


def _ieee(fast, careful):
    def function(*arguments):
        try:
            return fast(*arguments)
        except (ArithmeticError, ValueError):
            with numpy.errstate(all="ignore"):
                return float(careful(*map(numpy.float64, arguments)))

    return function


def _unary(fast, careful, partial):
    """`partial(x, result)` is written with the functions of this module, so it can be differentiated too."""
    plain = _ieee(fast, careful)

    def function(x):
        if type(x) is not Dual:
            return plain(x)
        result = function(x.value)
        return Dual(x.tag, result, chain(partial(x.value, result), x.slope))

    return function


def _binary(fast, careful, left_partial, right_partial):
    plain = _ieee(fast, careful)

    def function(a, b):
        tag = max(tag_of(a), tag_of(b))
        if not tag:
            return plain(a, b)
        (left, left_slope), (right, right_slope) = split(a, tag), split(b, tag)
        result, slope = function(left, right), 0.0
        if tag_of(a) == tag:
            slope = chain(left_partial(left, right, result), left_slope)
        if tag_of(b) == tag:
            slope = add(slope, chain(right_partial(left, right, result), right_slope))
        return Dual(tag, result, slope)

    return function


def _inverse(x):
    return divide(1.0, x)


def _square(x):
    return multiply(x, x)


def _polygamma(order, x):
    if type(x) is not Dual:
        return float(scipy.special.polygamma(order, x))
    return Dual(x.tag, _polygamma(order, x.value), chain(_polygamma(order + 1, x.value), x.slope))


def _sign(x):
    return float(numpy.sign(primal(x)))


divide = _binary(lambda a, b: a / b, numpy.divide, lambda a, b, r: _inverse(b), lambda a, b, r: negate(divide(r, b)))
power = _binary(
    math.pow, numpy.power, lambda a, b, r: chain(b, power(a, add(b, -1.0))), lambda a, b, r: chain(r, log(a))
)
floor_divide = _binary(lambda a, b: a // b, numpy.floor_divide, lambda a, b, r: 0.0, lambda a, b, r: 0.0)
modulo = _binary(lambda a, b: a % b, numpy.mod, lambda a, b, r: 1.0, lambda a, b, r: negate(floor_divide(a, b)))
hypot = _binary(math.hypot, numpy.hypot, lambda a, b, r: chain(a, _inverse(r)), lambda a, b, r: chain(b, _inverse(r)))
atan2 = _binary(
    math.atan2,
    numpy.arctan2,
    lambda a, b, r: divide(b, add(_square(a), _square(b))),
    lambda a, b, r: divide(negate(a), add(_square(a), _square(b))),
)
sin = _unary(math.sin, numpy.sin, lambda x, r: cos(x))
cos = _unary(math.cos, numpy.cos, lambda x, r: negate(sin(x)))
tan = _unary(math.tan, numpy.tan, lambda x, r: add(1.0, _square(r)))
asin = _unary(math.asin, numpy.arcsin, lambda x, r: _inverse(sqrt(subtract(1.0, _square(x)))))
acos = _unary(math.acos, numpy.arccos, lambda x, r: divide(-1.0, sqrt(subtract(1.0, _square(x)))))
atan = _unary(math.atan, numpy.arctan, lambda x, r: _inverse(add(1.0, _square(x))))
sinh = _unary(math.sinh, numpy.sinh, lambda x, r: cosh(x))
cosh = _unary(math.cosh, numpy.cosh, lambda x, r: sinh(x))
tanh = _unary(math.tanh, numpy.tanh, lambda x, r: _sech2(x))
_sech2 = _unary(
    lambda x: math.cosh(x) ** -2, lambda x: numpy.cosh(x) ** -2, lambda x, r: chain(multiply(-2.0, r), tanh(x))
)
exp = _unary(math.exp, numpy.exp, lambda x, r: r)
expm1 = _unary(math.expm1, numpy.expm1, lambda x, r: exp(x))
log = _unary(math.log, numpy.log, lambda x, r: _inverse(x))
log1p = _unary(math.log1p, numpy.log1p, lambda x, r: _inverse(add(1.0, x)))
sqrt = _unary(math.sqrt, numpy.sqrt, lambda x, r: divide(0.5, r))
erf = _unary(math.erf, scipy.special.erf, lambda x, r: multiply(2 / math.sqrt(math.pi), exp(negate(_square(x)))))
lgamma = _unary(math.lgamma, scipy.special.gammaln, lambda x, r: _polygamma(0, x))
absolute = _unary(abs, numpy.abs, lambda x, r: _sign(x))
