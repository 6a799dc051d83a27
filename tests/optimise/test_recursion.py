"""A small function that calls only itself is inlined into itself."""

import numpy as np
import pytest

from tests.plain import Plain

SOURCE = """
def f(x: Array[float], low: int, high: int) -> float:
    if high - low == 1:
        return x[low]
    return sin(f(x, low, (low + high) // 2)) * f(x, (low + high) // 2, high)
"""


def test_each_depth_gives_what_python_does():
    plain = Plain(SOURCE)
    assert plain.f.show("c").count("__builtin_sin(") > 1
    for n in (1, 2, 3, 4, 5, 8, 9, 33):
        plain.assert_value(np.linspace(1, 2, n), 0, n)
        plain.assert_gradient(np.linspace(1, 2, n), 0, n)


def test_errors_still_come():
    f = Plain(SOURCE).f
    with pytest.raises(IndexError, match="index 5 "):
        f(np.ones(5), 0, 9)
    with pytest.raises(RecursionError):
        f(np.ones(5), 0, 0)
