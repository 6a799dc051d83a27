"""An index that is a quotient by a constant, as of a day by 7, is bounded before its loop."""

import numpy as np
import pytest

import adnb
from tests.mutation.counting import counted

# It is classic, so that a negative index is out of range too.
SOURCE = """
def f(a: In[Array[float]], start: In[int], stop: In[int]) -> float:
    s = 0.0
    for t in range(start, stop):
        s += sin(a[{}] * t)
    return s
"""
INDICES = {"t // 7": lambda t: t // 7, "19 - (t + 3) // 7": lambda t: 19 - (t + 3) // 7}


@pytest.mark.parametrize("index", INDICES)
def test_the_fast_version_runs_up_to_the_last_cell_and_no_further(index):
    f, a = adnb.compile(SOURCE.format(index)).f, np.linspace(0, 1, 20)
    valid = np.array([t for t in range(-10, 200) if 0 <= INDICES[index](t) < len(a)])
    start, stop = int(valid[0]), int(valid[-1]) + 1
    with counted() as cost:
        assert f(a, start, stop) == pytest.approx(np.sin(a[INDICES[index](valid)] * valid).sum())
    assert cost.steps < len(valid) / 2
    # Whole groups of lanes, so that no scalar tail meets the bad index first.
    for bounds in [(start - 1, start + 63), (stop - 63, stop + 1)]:
        with pytest.raises(IndexError), counted():
            f(a, *bounds)
