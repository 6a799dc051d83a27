"""Arrays of short rows are turned, columns are packed, and recurrences are carried in registers."""

import numpy as np
import pytest

import adnb

from .agreement import assert_agrees, wave

POINTS = [{"x": wave(n, 3), "w": wave(n, n), "steps": steps} for n, steps in [(9, 0), (21, 1), (21, 3)]]
TURNED = {
    "the right factor": "p = sin(x); sum(sin(w @ p))",
    "the left factor, transposed": "p = sin(x); sum(sin((p.T @ w).T) * p)",
    "a product that is carried": "p = sin(x)\nfor t in range(steps):\n    p = tanh(w @ p) + 0.5 * p\nsum(p * x)",
    "the right side of a solve": "p = sin(x); sum(solve(w + 9 * eye(len(w)), p) * p)",
}


@pytest.mark.parametrize("name", TURNED)
def test_a_turned_array_goes_to_blas(name):
    assert "data_layout" in assert_agrees(TURNED[name], *POINTS)


def test_an_array_that_is_reshaped_keeps_its_order():
    assert_agrees("p = sin(x); p[:, 0] *= p[:, 1]; sum(p.reshape(-1)[1:] * x.reshape(-1)[:-1])", *POINTS[:2])


def test_packed_columns():
    body = "d = x[:, None, :] - y[None, :, :]; sum(exp(-sum(d * d, axis=2)))"
    calls = [{"x": wave(n, 3), "y": wave(m, 3) / 2} for n, m in [(9, 21), (21, 9)]]
    assert "column_packing" in assert_agrees(body, *calls)


def test_a_column_that_the_outer_loop_writes_is_read_afresh():
    body = "for i in range(len(x)):\n    x[i, 0] = 0.1 * sum(sin(x[:, 0]) * x[:, 1])\nsum(x * x)"
    assert_agrees(body, POINTS[1])


VECTORS = [{"x": wave(n)} for n in (0, 1, 2, 3, 4, 20)]


@pytest.mark.parametrize(
    "loop",
    [
        "for i in range(1, n):\n    c[i] = x[i] / (2.0 + sin(c[i - 1]))",
        "for i in range(2, n):\n    c[i] = x[i] * sin(c[i - 2])",
        "for i in range(3, n):\n    c[i] = c[i] * x[i] + sin(c[i - 3]) * c[i - 1]",
        "for i in range(n - 3, -1, -1):\n    c[i] = x[i] - sin(c[i + 1]) * c[i + 2]",
    ],
    ids=["1", "2", "1 and 3", "backwards"],
)
def test_a_recurrence(loop):
    assert "recurrence_forwarding" in assert_agrees(f"n = len(x); c = x * x\n{loop}\nsum(c * x)", *VECTORS)


def test_a_recurrence_whose_array_has_a_second_store():
    body = "for i in range(2, len(x)):\n    x[i] = sin(x[i - 2]) + x[i - 1]\n    x[i // 2 + 1] *= 0.5\nsum(x * x)"
    assert_agrees(body, *VECTORS)


def test_a_recurrence_that_starts_outside_its_array_raises():
    source = "def f(c: Array[float], start: int):\n    for i in range(start, len(c)):\n        c[i] = 2 * c[i - 2]"
    f = adnb.compile(source).f
    with pytest.raises(IndexError, match="index -7 "):
        f(np.ones(6), -5)
    f(c := np.arange(6.0), 1)
    assert c.tolist() == [0, 10, 0, 20, 0, 40]
    f(c := np.ones(6), 2)
    assert c.tolist() == [1, 1, 2, 2, 4, 4]
