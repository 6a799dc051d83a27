"""A loop that surely never ends is refused. One that might end is kept, whatever it is that might end it."""

import pytest

import adnb

PROGRAM = """
def f(x: float, n: int, a: Array[float]) -> float:
    i = 0
    {}
    return x

def half(x: float) -> float:
    return x / 2

def quarter(x: float) -> float:
    return half(half(x))

def below_ten(x: float) -> float:
    assert x < 10
    return x

def step(x: float) -> float:
    return below_ten(x) + 1

def bump(k: Out[int]):
    k += 1
"""


def compiled(loop):
    return adnb.compile(PROGRAM.format(loop.replace("\n", "\n    "))).f


@pytest.mark.parametrize(
    ("loop", "line", "advice"),
    [
        ("while True: x += 1.0", 4, "add `if ...: break`"),
        ("while i < 10: x += 1.0", 4, "change `i` in the loop"),
        ("while (i < 10, max_iter := 10): x += 1.0", 4, "change `i` in the loop"),
        ("while i < 10: i = 1", 4, "`i < 10` stays true"),
        ("while 1: x = quarter(x) + a[0] + a[n]", 4, "never ends"),
        ("while True:\n    if i > 0: break", 4, "never ends"),
        ("while True:\n    for k in range(n):\n        if x > k: break", 4, "never ends"),
        ("while True:\n    while True: continue\n    break", 5, "never ends"),
        ("if n > 0:\n    while True: print(x)", 5, "never ends"),
    ],
)
def test_refused(loop, line, advice):
    with pytest.raises(adnb.CompileError) as refusal:
        compiled(loop)
    assert refusal.value.lineno == line and advice in str(refusal.value)


@pytest.mark.parametrize(
    ("loop", "outcome"),
    [
        ("while n < 0: x += 1.0", 1.0),
        ("while i > 0: x += 1.0", 1.0),
        ("if i > 0:\n    while True: x += 1.0", 1.0),
        ("while i < 10:\n    bump(i)\n    x += 1.0", 11.0),
        ("while True:\n    if n > 0: raise ValueError('stop')", ValueError),
        ("while True: x = step(x)", AssertionError),
        ("while True:\n    x += a[i]\n    i += 1", IndexError),
    ],
)
def test_kept(loop, outcome):
    f = compiled(loop)
    if isinstance(outcome, float):
        assert f(1.0, 1, [1.0, 2.0]) == outcome
    else:
        with pytest.raises(outcome):
            f(1.0, 1, [1.0, 2.0])
