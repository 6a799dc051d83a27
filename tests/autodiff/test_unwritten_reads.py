"""Under `rev_diff` an `Out` starts at zero, so a cell that is only read is refused."""

import numpy as np
import pytest

import adnb

READS = """
class Pair:
    a: float
    b: float

def step(y: Out[Array[float]], i: In[int], rate: In[float]):
    y[i] = y[i - 1] * rate

def f(x: In[float], mistake: In[int], y: Out[Array[float]], z: Out[Array[float]], pair: Out[Pair]):
    print("once")
    if mistake != 1:
        y[0] = x
    for i in range(1, len(y)):
        step(y, i, x)
    if mistake == 2:
        z[0] += z[1] * x
    if mistake == 3:
        pair.a = pair.b * x

d_f = rev_diff(f)
"""
ACCUMULATES = """
class Pair:
    a: float
    b: float

def first(pair: In[Pair]) -> float:
    return pair.a

def f(x: In[float], bins: In[Array[int]], counts: Out[Array[float]], total: Out[float], pair: Out[Pair]) -> float:
    for i in range(len(bins)):
        counts[bins[i]] = counts[bins[i]] + x
        total = total + x
    pair.a = x
    return counts[0] * counts[0] + counts[1] + total + first(pair)

d_f = rev_diff(f)
"""


@pytest.fixture(scope="module")
def slope():
    m = adnb.compile(READS)
    return lambda mistake, adjoint=None: m.d_f(2.0, adjoint, mistake, None, np.ones(3), np.ones(2), m.Pair(1.0, 1.0))


@pytest.mark.parametrize(("mistake", "cell"), [(1, r"`y` at \[0\]"), (2, r"`z` at \[1\]"), (3, r"`pair\.b`")])
def test_a_cell_that_is_only_read_is_refused(slope, mistake, cell):
    adjoint = np.zeros(1)
    with pytest.raises(ValueError, match=f"`f` reads {cell} but never writes it"):
        slope(mistake, adjoint)
    assert adjoint == 0


def test_a_cell_that_was_written_may_be_read(slope, capsys):
    assert slope(0) == 1 + 4 + 12
    assert capsys.readouterr().out == "once\n"


def test_an_accumulator_may_be_read_where_nothing_was_added():
    m = adnb.compile(ACCUMULATES)
    assert m.d_f(3.0, None, [0, 0], None, np.zeros(2), 0.0, m.Pair(), 1.0) == 24 + 2 + 1
    assert m.d_f(3.0, None, [], None, np.zeros(2), 0.0, m.Pair(), 1.0) == 1


def test_an_out_that_is_never_written_does_not_compile():
    with pytest.raises(adnb.CompileError, match="reads the `Out` parameter `y` but never writes it"):
        adnb.compile("def f(x: In[float], y: Out[float]) -> float:\n    return x * y\nd_f = rev_diff(f)")
