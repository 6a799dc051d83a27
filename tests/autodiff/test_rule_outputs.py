"""A function with a reverse rule may write any number to some cells of an `Out`, and leave the others as they were."""

import numpy as np
import pytest

import adnb

SOURCE = """
def fill(x: In[float], k: In[Array[int]], y: Out[Array[float]], following: Out[Array[int]]):
    print("filling")
    y[k[0]] = x * x
    following[0] = k[0] + 1

@custom_rev(fill)
def d_fill(
    x: In[float], dx: Out[float], k: In[Array[int]], dk: Out[Array[int]], dy: In[Array[float]], _: In[Array[int]]
):
    dx += 2 * x * sum(dy)

def twice(x: float, old: Array[float]) -> Array[float]:
    y = old.copy()
    k = zeros(1, int)
    fill(x, k, y, k)
    fill(x, k, y, k)
    return y
"""


@pytest.fixture(scope="module")
def pull_back():
    return adnb.vjp(adnb.compile(SOURCE).twice, wrt=(0, 1))


@pytest.mark.parametrize("written", [3.0, 0.0, np.nan, np.inf])
@pytest.mark.parametrize("kept", [7.0, 0.0, np.nan])
def test_only_written_cells_lose_their_value_and_derivative(pull_back, written, kept, capsys):
    y, (d_x, d_old) = pull_back(written, np.array([5.0, 6.0, kept]), np.array([1.0, 2.0, 4.0]))
    np.testing.assert_equal((y, d_x, d_old), ([written**2, written**2, kept], 6 * written, [0, 0, 4]))
    assert capsys.readouterr().out == "filling\n" * 2


def test_a_rule_may_read_an_array_that_its_function_does_not():
    module = adnb.compile("""
def clipped(x: In[float], limits: In[Array[float]]) -> float:
    return x

@custom_rev(clipped)
def d_clipped(x: In[float], dx: Out[float], limits: In[Array[float]], _: Out[Array[float]], dy: In[float]):
    dx += min(dy, limits[0])

def f(x: float, limit: float) -> float:
    limits = zeros(2)
    limits[0] = limit
    return 5 * clipped(x, limits)
""")
    assert adnb.grad(module.f)(1.0, 3.0) == 3
