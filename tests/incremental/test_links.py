"""A derivative that is too large to inline is one artefact, whether Python or loma calls it."""

import numpy as np
import pytest

import adnb
from adnb.compiler.driver import call_graph

pytestmark = pytest.mark.usefixtures("cache")

SOURCE = """
def loss(p: Array[Array[float]], w: Array[float]) -> float:
    return sum(sqrt(sum(p * p, axis=1)) * w)

d = grad(loss)

def steepest(p: Array[Array[float]], w: Array[float]) -> int:
    slopes, count = d(p, w), 0
    for i in range(len(p)):
        if abs(slopes[i, 0]) < 0.5:
            count += 1
    return count

def outer(p: Array[Array[float]], w: Array[float]) -> int:
    return steepest(p, w)

def aloud(p: Array[Array[float]], w: Array[float]) -> int:
    print("once")
    return steepest(p, w)
"""
POINTS, WEIGHTS = np.tile([0.6, 0.0, 0.8], (200, 1)), np.ones(200)


@pytest.fixture
def module(monkeypatch):
    for limit in ("_INLINE_SIZE", "_LARGE_INLINE_SIZE", "_INLINE_BUDGET"):
        monkeypatch.setattr(call_graph, limit, 0)
    return adnb.compile(SOURCE)


def test_loma_takes_the_artefact_that_python_built(module):
    module.d(POINTS, WEIGHTS)
    before = {record.key for record in module.report}
    assert module.steepest(POINTS, WEIGHTS) == 0
    assert [record.name for record in module.report if record.key not in before] == ["steepest"]
    assert "grad(loss), p: (?, 3)" in [record.label for record in module.steepest.report]


@pytest.mark.parametrize("caller", ["outer", "aloud"])
def test_a_caller_decides_nothing_by_a_needless_nan_and_can_broadcast(module, capsys, caller):
    points = POINTS.copy()
    points[7] = 0
    assert getattr(module, caller)(points, WEIGHTS) == 1
    assert getattr(module, caller)(POINTS, np.array([0.5])) == 200
    assert capsys.readouterr().out == "once\n" * 2 * (caller == "aloud")
