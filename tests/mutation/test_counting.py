"""The counter, on programs whose work is known."""

import numpy
import pytest

import adnb
from adnb.compiler.backend import statements

from .counting import OutOfBounds, OverBudget, counted

SOURCE = """
def chained(x: float, n: int) -> float:
    while n > 0:
        x = sin(x)
        n -= 1 + (x > 2)
    return x

def cleared(n: int) -> Array[float]:
    return zeros(n)

def squared(a: Array[Array[float]]) -> Array[Array[float]]:
    return a @ a

def picked(x: Array[float], k: int) -> float:
    return x[k]

def in_row(a: Array[Array[float]], k: int) -> float:
    return sum(a[k])
"""


def cost_of(function, *arguments, **options):
    with counted(**options) as cost:
        function(*arguments)
    return cost


def test_iterations_and_tape_are_counted():
    f = adnb.compile(SOURCE).chained
    plain, gradient = cost_of(f, 1.0, 1000), cost_of(adnb.grad(f), 1.0, 1000)
    assert (plain.steps, plain.tape_bytes, plain.heap_bytes) == (1000, 0, 0)
    assert gradient.steps >= 1000
    assert gradient.tape_bytes + gradient.heap_bytes >= 8000


def test_clearing_and_linear_algebra_are_counted():
    module = adnb.compile(SOURCE)
    cost = cost_of(module.cleared, 1000)
    assert (cost.steps, cost.heap_bytes, cost.total) == (1000, 8000, 2000)
    assert cost_of(module.squared, numpy.ones((40, 40))).steps >= 40**3


def test_a_budget_stops_a_long_loop_and_a_large_array():
    module = adnb.compile(SOURCE)
    with pytest.raises(OverBudget, match="^101 steps"):
        cost_of(module.chained, 1.0, 2**62, budget=100)
    with pytest.raises(OverBudget):
        cost_of(module.cleared, 2**27, budget=100)


@pytest.mark.parametrize(("name", "shape"), [("picked", 3), ("in_row", (3, 1))])
def test_a_load_without_its_check_is_caught(cache, monkeypatch, name, shape):
    monkeypatch.setattr(statements.Statements, "_check", lambda *_: None)
    monkeypatch.setenv("ADNB_DISABLE_PASSES", "vectorisation,parallelisation")
    f = getattr(adnb.compile(SOURCE), name)
    cost_of(f, numpy.ones(shape), 2)
    with pytest.raises(OutOfBounds):
        cost_of(f, numpy.ones(shape), 3)
