"""Rows that the lanes store, and that are transposed by blocks on their way out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb
from tests.plain import Plain
from tests.sizes import size

pytestmark = pytest.mark.usefixtures("threads")
SHAPES = [(0, 3), (15, 4), (32, 0), (33, 1), (65, 7), (64, 8), (40, 9), (97, 21), (70, 33)]
RECURRENCES = """
def f(x: Array[float], out: Array[Array[float]], n: int) -> float:
    for i in range(len(x)):
        s = x[i]
        for j in range(n):
            s = 0.5 * s * (1 - s)
            {store}
    return 0.0
"""


def arguments(rows, columns):
    return np.random.default_rng(rows).uniform(size=rows), np.full((rows + 1, columns + 1), 7.0), columns


@pytest.mark.parametrize("precision", [64, 32][: size(1, 2)])
def test_only_the_cells_of_the_rows_are_written(precision):
    plain = Plain(RECURRENCES.format(store="out[i, j] = s"), precision)
    for shape in SHAPES:
        plain.assert_value(*arguments(*shape))
    assert f"TRANSPOSE_OUT({precision}" in plain.f.show("c")


@pytest.mark.parametrize(
    "store",
    ["out[i, j] = s; s += out[i, 0]", "if s > 0.01: out[i, j] = s", "out[i, j] = s; out[i, j + 1] = -s"][: size(1, 3)],
)
def test_a_row_that_is_used_otherwise_is_stored_in_place(store):
    plain = Plain(RECURRENCES.format(store=store))
    for shape in SHAPES:
        plain.assert_value(*arguments(*shape))
    assert "TRANSPOSE_OUT" not in plain.f.show("c")


def test_a_short_last_axis_joins_the_row():
    def path(x, n):
        states, s = np.zeros((n, 3)), x
        for t in range(n):
            s = 0.5 * s * (1 - s)
            states[t, 2], states[t, 0], states[t, 1] = s, 2 * s, t
        return states

    f = adnb.vmap(path, (0, None))
    for x, _, n in (arguments(*shape) for shape in SHAPES[1:]):
        assert_allclose(f(x, n), [path(each, n) for each in x])
    assert "TRANSPOSE_OUT" in f.show("c")
