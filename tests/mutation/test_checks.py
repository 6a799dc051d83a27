"""Each check finds a fault that is planted for it."""

import os

import numpy
import pytest

import adnb

from .checks import judge
from .mutants import Mutant

SOURCE = """
def f(x: Array[float], n: int) -> float:
    total = 0.0
    k = 0
    while k < n:
        for i in range(len(x)):
            total += x[i] * x[i]
        k += 1
    return total
"""
SQUARED = "for i in range(len(x) * len(x)): total += 1e-300 * x[i % len(x)]\n    return total"


def failure_of(monkeypatch, source, faulty, check):
    """adnb is given `faulty` in place of `source`, unless a pass is off."""

    def compile(_, precision, original=adnb.compile):
        return original(source if os.environ["ADNB_DISABLE_PASSES"] else faulty, precision)

    monkeypatch.setattr(adnb, "compile", compile)
    mutant = Mutant(0, source, "f", [numpy.linspace(1, 2, 9), 2], wrt=(0,))
    failure = judge(adnb, mutant, ((check,), ""), lambda *_: None).failure
    return failure and (failure.check, failure.kind)


@pytest.mark.parametrize(
    ("old", "new", "check", "kind"),
    [
        ("total = 0.0", "total = 1e-3", "value", "result"),
        ("* x[i]", "* stop_gradient(x[i])", "grad", "grad"),
        ("* x[i]", "* x[i % 500]", "growth", "result"),
        ("* x[i]", "* x[i + i // 30]", "passes", "raised IndexError"),
        ("return total", SQUARED, "growth", "growth"),
    ],
)
def test_a_planted_fault_is_found(monkeypatch, old, new, check, kind):
    assert failure_of(monkeypatch, SOURCE, SOURCE.replace(old, new), check) == (check, kind)


def test_a_loop_that_goes_on_must_not_end(monkeypatch):
    assert failure_of(monkeypatch, SOURCE.replace("k < n", "k >= 0").replace("len(x)", "1"), SOURCE, "value") == (
        "value",
        "ended",
    )
