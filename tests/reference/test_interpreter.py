"""The oracle has to be right first: it is held to the cases and to closed forms."""

import math
import re

import numpy
import pytest

from . import interpreter
from .built_ins import SMOOTH, normal, uniform
from .case_files import CASES, checks_of, refused_line, run_checks

VALID_CASES = [path for path in CASES if not refused_line(path.read_text(encoding="utf-8"))]


def function_of(expression):
    return interpreter.compile(f"def f(x: float) -> float:\n    return {expression}\n")


@pytest.mark.parametrize("path", VALID_CASES, ids=lambda path: path.stem)
def test_cases(path):
    source = path.read_text(encoding="utf-8")
    # Only sizes meant for a compiler are written with a digit separator.
    checks = [check for check in checks_of(source) if not re.search(r"\d_\d{3}", check)]
    run_checks(interpreter, source, checks)


@pytest.mark.parametrize(
    "expression",
    [f"{name}(x, 1.0 - x * x)" if name in ("atan2", "hypot") else f"{name}(x)" for name in SMOOTH]
    + ["pow(x, x)", "x / (1.0 + x)", "x * x % 0.1", "1.0 % x", "abs(-x) ** 3"],
)
def test_derivatives_match_finite_differences(expression):
    function, step = function_of(expression).f, 1e-5
    for _ in range(3):
        derivative = interpreter.grad(function)
        difference = (function(0.4 + step) - function(0.4 - step)) / (2 * step)
        assert derivative(0.4) == pytest.approx(difference, rel=1e-6, abs=1e-8)
        function = derivative


def test_third_derivative_in_closed_form():
    third = interpreter.grad(interpreter.grad(interpreter.grad(function_of("x * exp(2.0 * x)").f)))
    assert third(0.3) == pytest.approx((12 + 8 * 0.3) * math.exp(0.6), rel=1e-14)


def test_random_numbers():
    # With one argument of zero, the hash is the first output of SplitMix64 from seed 0.
    assert uniform(0) == ((0xE220A8397B1DCDAF >> 12) + 0.5) * 2.0**-52
    draws = numpy.array([normal(-7, index) for index in range(4000)])
    assert abs(draws.mean()) < 0.05
    assert abs(draws.std() - 1) < 0.05


@pytest.mark.parametrize(
    ("expression", "reasons"),
    [
        ("x if x * 3.0 > 0.3 else 0.0", {"near tie"}),
        ("max(x * 3.0, 0.3)", {"near a kink"}),
        ("abs(x - 0.1)", {"near a kink"}),
        ("floor(x * 30.0)", {"near an integer"}),
        ("x * 1e9", {"huge value"}),
        ("max(x, x) + floor(x) + (0.0 < 0.0)", set()),
    ],
)
def test_doubts(expression, reasons):
    program = function_of(expression)
    interpreter.grad(program.f)(0.1)
    assert program.doubts.reasons == reasons
