"""The shapes of results, as they are found without a call."""

import numpy as np
import pytest

import adnb

HEADER = """
def halved(x: Array[float]) -> Array[float]:
    if len(x) < 2:
        return x
    return zeros(len(halved(x[::2])) + len(halved(x[1::2])))

def doubled(x: Array[float], times: int) -> Array[float]:
    return x if times <= 0 else doubled(2 * x, times - 1)

def f(x: Array[float], a: Array[Array[float]], n: int, t: float) -> Array[float]:
"""
SHAPES, KNOWN = [(12,), (3, 4), (), ()], [None, None, 3, 0.3]


def compiled(body):
    return adnb.compile(HEADER + "".join(f"    {line}\n" for line in body.splitlines())).f


@pytest.mark.parametrize(
    ("body", "length"),
    [
        ("return x[1:-n:2] * 2", 4),
        ("return (a.T @ a + x[:4]).reshape(-1)", 16),
        ("return sum(a, axis=0) if n > 2 else [t]", 4),
        ("return zeros(int(ceil(1 / t)) + 2**n + (1 << n))", 20),
        ("return t * arange(1, len(x), n)", 4),
        ("assert x[0] > 100\nreturn solve(a[:, :3], x[:3])", 3),
        ("while x[0] != 1e9:\n    x = x + 1\nreturn x", 12),
        ("while True:\n    n += 1\n    if x[0] > n:\n        return x[1:]", 11),
        ("for v in x:\n    if v < 0:\n        return -x\nreturn x", 12),
        ("if x[0] < 0:\n    raise ValueError('negative')\nreturn x", 12),
        ("y = zeros(0)\nfor k in range(10**9):\n    y = x * k\nreturn y", 12),
        ("for _ in range(n):\n    x = x[1:] - x[:-1]\nreturn x", 9),
        ("count = 0\nfor i in range(len(x)):\n    for j in range(i):\n        count += 1\nreturn zeros(count)", 66),
        ("return halved(x)", 12),
        ("return doubled(x, 10**6) + doubled(x, int(x[0]))", 12),
        ("return x[: int(x[0])]", None),
        ("return x if x[0] > 0 else x[1:]", None),
        ("while x[0] > 0:\n    x = x[1:]\nreturn x", None),
        ("while True:\n    n += 1\n    if n < 0:\n        return zeros(n % 7)", None),
    ],
)
def test_a_length_is_right_or_unknown(body, length):
    assert compiled(body).result_shapes(SHAPES, KNOWN) == [(length,)]


def test_derivatives():
    f = compiled("for _ in range(n):\n    x = sin(x[1:]) * t\nreturn x * a[0, 0]")
    slopes = adnb.jacobian(f, wrt=(0, 1, 3))
    called = [block.shape for block in slopes(np.ones(12), np.ones((3, 4)), 3, 0.3)]
    assert slopes.result_shapes(SHAPES, KNOWN) == called == [(9, 12), (9, 3, 4), (9,)]
    assert f.result_shapes(SHAPES, [None] * 4) == [(None,)]
    steps = compiled("while x[0] < t:\n    x = x + sin(x)\nreturn x")
    assert adnb.vjp(steps, memory=1000).result_shapes([*SHAPES, (12,)], [None] * 5) == [(12,), (12,)]
