"""Every partial derivative against mpmath, over the whole range of both widths, in both modes, scalar and on lanes."""

import itertools
import re
from functools import cache

import mpmath as mp
import numpy as np
import pytest

import adnb
from adnb.compiler.ir.primitives import PRIMITIVES

ULPS = 8
HELPERS = """
def squash(x: T) -> T:
    return tanh(x)

def log_gamma(x: T) -> T:
    return lgamma(x)

tanh_slope = grad(squash)
digamma = grad(log_gamma)
"""


def polygamma(order, x):
    """mpmath steps up from a negative argument one by one, which takes too long."""
    if x > 0:
        return mp.psi(order, x)
    cotangent = mp.pi * mp.cospi(x) / mp.sinpi(x) if order == 0 else -((mp.pi / mp.sinpi(x)) ** 2)
    return (-1) ** order * mp.psi(order, 1 - x) - cotangent


def power_rule(n):
    return f"x ** {n}", lambda x: n * x ** (n - 1)


def cosine(x, y):
    return x / mp.hypot(x, y)


# The code, and then its derivative by x. Each primitive is under its own name.
OF_ONE = {
    "neg": ("-x", lambda x: -1),
    "abs": ("abs(x)", mp.sign),
    "cast": ("T(float64(x))", lambda x: 1),
    "sqrt": ("sqrt(x)", lambda x: 0.5 / mp.sqrt(x)),
    "exp": ("exp(x)", mp.exp),
    "expm1": ("expm1(x)", mp.exp),
    "log": ("log(x)", lambda x: 1 / x),
    "log1p": ("log1p(x)", lambda x: 1 / (1 + x)),
    "sin": ("sin(x)", mp.cos),
    "cos": ("cos(x)", lambda x: -mp.sin(x)),
    "tan": ("tan(x)", lambda x: mp.sec(x) ** 2),
    "asin": ("asin(x)", lambda x: 1 / mp.sqrt(1 - x * x)),
    "acos": ("acos(x)", lambda x: -1 / mp.sqrt(1 - x * x)),
    "atan": ("atan(x)", lambda x: 1 / (1 + x * x)),
    "sinh": ("sinh(x)", mp.cosh),
    "cosh": ("cosh(x)", mp.sinh),
    "tanh": ("tanh(x)", lambda x: mp.sech(x) ** 2),
    "sech2": ("tanh_slope(x)", lambda x: -2 * mp.tanh(x) * mp.sech(x) ** 2),
    "erf": ("erf(x)", lambda x: 2 / mp.sqrt(mp.pi) * mp.exp(-x * x)),
    "lgamma": ("lgamma(x)", lambda x: polygamma(0, x)),
    "polygamma": ("digamma(x)", lambda x: polygamma(1, x)),
    "inverse_power": power_rule(-3),
    "half_power": power_rule(-1.5),
    **{f"power {n}": power_rule(n) for n in (-5, -4, -2, -1, 2, 3, 7, 8, 9, -4.5, -3.5, -0.5, 0.5, 1.5, 2.5, 4.5)},
    "variable int power": ("x ** n", lambda x: -6 * x**-7),
}
# The code, and then its derivatives by x and by y.
OF_TWO = {
    "add": ("x + y", lambda x, y: (1, 1)),
    "sub": ("x - y", lambda x, y: (1, -1)),
    "mul": ("x * y", lambda x, y: (y, x)),
    "div": ("x / y", lambda x, y: (1 / y, -x / y**2)),
    "mod": ("x % y", lambda x, y: (1, -mp.floor(x / y))),
    "min": ("min(x, y)", lambda x, y: ((x < y) + (x == y) / 2, (x > y) + (x == y) / 2)),
    "max": ("max(x, y)", lambda x, y: ((x > y) + (x == y) / 2, (x < y) + (x == y) / 2)),
    "select": ("where(x < y, y, x)", lambda x, y: (x >= y, x < y)),
    "atan2": ("atan2(x, y)", lambda x, y: (y / (x * x + y * y), -x / (x * x + y * y))),
    "hypot": ("hypot(x, y)", lambda x, y: (cosine(x, y), cosine(y, x))),
    "root": ("norm([x, y])", lambda x, y: (cosine(x, y), cosine(y, x))),
    "pow": ("x ** y", lambda x, y: (y * x ** (y - 1), x**y * mp.log(x))),
    "log to a base": ("log(x, y)", lambda x, y: (1 / (x * mp.log(y)), -mp.log(x) / (y * mp.log(y) ** 2))),
}
CODE = {name: code for name, (code, _) in (OF_ONE | OF_TWO).items()}


def in_domain(name, x, y, info):
    """Whether the function is smooth there. docs/language.md lists the exceptions for range."""
    if name in ("hypot", "root"):
        return mp.hypot(x, y) <= info.max / 2
    if name == "pow":
        return x > 0 and info.tiny <= x**y <= info.max
    if name in ("lgamma", "polygamma"):
        return x > 0 or x != mp.floor(x)
    if name == "log to a base":
        return x > 0 and y > 0 and y != 1
    if name in ("asin", "acos"):
        return abs(x) < 1
    return x > {"log1p": -1}.get(name, 0 if name in ("sqrt", "log", "half_power") or "." in name else -mp.inf)


def allowance(name, x, y, slope):
    """In ulps. It is more where the formula has to round an argument to which the slope is sensitive."""
    if name == "erf":
        return ULPS + x * x
    if name == "pow":
        return ULPS + abs((y - 1) * mp.log(x))
    if name == "lgamma":  # Near its zeros, the digamma function is a difference of terms about this large.
        return ULPS * max(1, mp.log(2 + abs(x)) / abs(slope))
    return ULPS


def signed(numbers, dtype):
    return np.concatenate([numbers, np.negative(numbers)]).astype(dtype)


@cache
def table(dtype):
    """The operands, the true slopes by each and the errors allowed, with a row for each entry of CODE."""
    info, random = np.finfo(dtype), np.random.default_rng(0)
    tiny, largest, eps = float(info.tiny), float(info.max), float(info.eps)

    def sweep(low, high, count):
        return 2 ** np.linspace(low, high - 1, count) * random.uniform(1, 2, count)

    edges = [np.log(largest) * share for share in (0.25, 0.49, 0.4999, 0.5005, 0.51, 0.99, 0.9999)]
    near_one = [1 - eps / 2, 1 - eps**0.5, 1, 1 + eps, np.pi / 2, np.pi, 1.4616321449683623]
    extremes = [tiny * eps, tiny / 3, tiny, largest]
    singles = signed([*sweep(info.minexp, info.maxexp, 166), *sweep(-4, 7, 16), *edges, *near_one, *extremes], dtype)
    doubles = signed([*sweep(info.minexp, info.maxexp, 5), largest**0.52, tiny**0.52, 0.3, 1.0, 2.5], dtype)
    pairs = np.array(list(itertools.product(doubles, repeat=2))).T
    operands = np.array([(singles, singles) if name in OF_ONE else pairs for name in CODE]).transpose(1, 0, 2).copy()
    slopes, errors = np.full((2, *operands.shape), np.nan)
    with mp.workprec(120):
        for row, name in enumerate(CODE):
            for column, point in enumerate(operands[:, row].T.tolist()):
                x, y = map(mp.mpf, point)
                if in_domain(name, x, y, info):
                    truth = [OF_ONE[name][1](x)] if name in OF_ONE else OF_TWO[name][1](x, y)
                    for k, slope in enumerate(truth):
                        if abs(slope) <= largest:
                            slopes[k, row, column] = slope
                            errors[k, row, column] = max(tiny, abs(slope) * eps * allowance(name, x, y, slope))
    return operands, slopes, errors


def program(dtype):
    lines = ["def f(xs: Array[Array[T]], ys: Array[Array[T]], n: int) -> Array[Array[T]]:", "    out = zeros_like(xs)"]
    for row, code in enumerate(CODE.values()):
        lines += ["    for i in range(xs.shape[1]):", f"        x, y = xs[{row}, i], ys[{row}, i]"]
        lines += [f"        out[{row}, i] = {code}"]
    return adnb.compile((HELPERS + "\n".join([*lines, "    return out"])).replace("T", dtype)).f


def test_every_primitive_with_a_derivative_is_swept():
    # The user cannot write `chain`, whose partials are those of `mul`, or the others, whose only one is 1.
    unswept = {name for name, primitive in PRIMITIVES.items() if primitive.partials} - set(CODE)
    assert unswept == {"chain", "square", "follow", "follow_once", "smoothed", "midpoint"}


@pytest.mark.parametrize("transform", [adnb.jvp, adnb.vjp])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_partials(dtype, transform, monkeypatch):
    monkeypatch.setenv("ADNB_CFLAGS", "-O0")  # The C compiler changes no rounding, and this saves its time.
    operands, slopes, errors = table(dtype)
    derivative = transform(program(dtype), wrt=(0, 1))

    def partials(xs, ys):
        one, zero = np.ones_like(xs), np.zeros_like(xs)
        if transform is adnb.vjp:
            return derivative(xs, ys, -6, one)[1]
        return [derivative(xs, ys, -6, tangents)[1] for tangents in [(one, zero), (zero, one)]]

    def failures(found):
        with np.errstate(invalid="ignore"):
            wrong = ~np.isnan(slopes) & ~(np.abs(found - slopes) <= errors)
        return {
            (list(CODE)[row], "xy"[k]): (*operands[:, row, column], found[k, row, column], slopes[k, row, column])
            for k, row, column in np.argwhere(wrong)
        }

    assert not failures(np.array(partials(*operands)))
    assert len(re.findall(r"on \d+ lanes", derivative.show("loops"))) >= len(CODE)
    # A loop of one iteration takes its scalar form.
    columns = np.split(operands, operands.shape[2], axis=2)
    assert not failures(np.concatenate([partials(*column.copy()) for column in columns], axis=2))
