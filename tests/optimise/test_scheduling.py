"""Which loops go on lanes and threads, and that they then do what they would do as Python."""

import math
from textwrap import indent

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb

LENGTHS = (0, 1, 3, 4, 5, 15, 16, 17, 33, 64, 2500)
HEAD = "def f(a: Array[float], b: Array[float], at: Array[int], n: int) -> float:\n    s = 0.0\n"


def source(loop):
    return HEAD + indent(loop, "    ") + "\n    return s\n"


def as_python(text):
    scope = {"Array": list, "zeros": np.zeros, "exp": math.exp}
    exec(text, scope)
    return scope["f"]


LOOPS = {
    "for i in range(n):\n    s += a[i] * b[i]": "lanes",
    "i = 0\nwhile i < n:\n    s += a[i] * b[i]\n    i += 1": "lanes",
    "i = n - 1\nwhile i >= 0:\n    s += a[i] * b[i]\n    i -= 3": "lanes",
    "for i in range(n):\n    if a[i] > s:\n        s = a[i]": "lanes",
    "for i in range(1, n - 1):\n    b[i] = a[i - 1] - a[i + 1]": "lanes",
    "for i in range(n):\n    b[at[i]] += a[i]": "lanes",
    "for i in range(n):\n    if i + 2 < n:\n        b[i] = a[i + 2]": "lanes",
    "for i in range(n):\n    x = abs(a[i]) + 1.0\n    while x > 0.3:\n        x = 0.5 * x\n    s += x": "lanes",
    "for i in range(n):\n    for j in range(i % 7):\n        s += a[i] * b[j]": "lanes",
    "for i in range(n // 5):\n    for j in range(5):\n        b[5 * i + j] = a[i] * j": "lanes",
    "t = zeros(n % 9)\nfor i in range(n):\n    for j in range(n % 9):\n        t[j] = exp(a[i] * b[j])\n"
    "    for j in range(n % 9):\n        s += t[j] * t[n % 9 - 1 - j]": "lanes",
    "t = zeros(9)\nfor i in range(n):\n    t[i % 9] = a[i]\n    s += t[0]": "cell of `t`",
    "for i in range(1, n):\n    b[i] = 0.5 * b[i - 1] + a[i]": "needs `b` from the one before",
    "for i in range(9, n):\n    b[i] = 0.5 * b[i - 9] + a[i]": "cell of `b`",
    "for i in range(n):\n    b[at[i]] = a[i]": "cell of `b`",
    "for i in range(n):\n    s = 0.5 * s + a[i]": "needs `s` from the one before",
    "for i in range(n):\n    if a[i] > 2.0:\n        break\n    s += a[i]": "may stop early",
}


@pytest.mark.parametrize("loop", LOOPS)
def test_verdict_and_result(loop):
    f, python = adnb.compile(source(loop)).f, as_python(source(loop))
    verdict = f.show("loops").splitlines()[0]
    assert LOOPS[loop] in verdict
    assert ("serial" in verdict) == (LOOPS[loop] != "lanes")
    random = np.random.default_rng(0)
    for n in LENGTHS:
        a, b, at = random.normal(size=n), random.normal(size=n), random.integers(0, max(1, n // 2), size=n)
        mine = b.copy()
        assert f(a, mine, at, n) == pytest.approx(python(a, b, at, n), rel=1e-11)
        assert_allclose(mine, b, rtol=1e-11)


def test_arrays_that_overlap_take_the_serial_loop():
    loop = "for i in range(1, n):\n    b[i] = a[i - 1] + 1.0"
    m = adnb.compile(source(loop) + "def g(a: Array[float], at: Array[int]):\n    f(a, a, at, len(a))")
    for call in (m.g, lambda a, at: m.f(a, a, at, len(a))):
        a = np.zeros(100)
        call(a, np.zeros(0, int))
        assert_allclose(a, np.arange(100))


@pytest.mark.parametrize("n", [40, 200_000])
def test_the_first_iteration_that_fails_gives_the_error(n):
    f = adnb.compile(source("for i in range(n):\n    s += a[at[i]]\n    s += 1 // at[i]")).f
    at = np.ones(n, int)
    at[n // 2 + 1 :] = n + np.arange(n // 2 - 1)
    with pytest.raises(IndexError, match=f"index {n} "):
        f(np.ones(n), np.ones(n), at, n)
    at[n // 2] = 0
    with pytest.raises(ZeroDivisionError):
        f(np.ones(n), np.ones(n), at, n)


@pytest.mark.parametrize("n", [2**63 - 1, 2**62, 2**61 + 1, 2**32, 101])
def test_a_test_before_the_loop_cannot_wrap(n):
    f = adnb.compile(source("for i in range(100):\n    s += a[i * n]")).f
    with pytest.raises(IndexError):
        f(np.ones(100), np.ones(1), np.zeros(0, int), n)


def test_an_int32_index_that_wraps_is_caught():
    text = "def f(a: Array[float], n: int, w: int) -> float:\n    s = 0.0\n    for i in range(n):\n"
    f = adnb.compile(text + "        s += a[i * w * w]\n    return s", precision=32).f
    assert f(np.arange(100, dtype=np.float32), 25, 2) == sum(range(0, 100, 4))
    assert f(np.arange(1, 101, dtype=np.float32), 64, 2**16) == 64.0
    with pytest.raises(IndexError):
        f(np.ones(100, np.float32), 64, 2**15)


def test_lanes_add_only_to_the_cells_that_their_thread_owns():
    loop = "for i in range(len(b)):\n    for j in range(i * n, i * n + n):\n        if a[j]:\n            b[i] += a[j]"
    a, b = np.repeat([1.0, 0.0, 0.0, 0.0], 100_000), np.full(4, -0.0)
    adnb.compile(source(loop)).f(a, b, np.zeros(0, int), 100_000)
    # Adding a zero to another row's cell would race with its thread, and shows as a lost sign.
    assert b[0] == 100_000 and np.signbit(b[1:]).all()


def test_the_same_arguments_give_the_same_bits():
    gradient = adnb.value_and_grad(adnb.compile(source("for i in range(n):\n    s += exp(a[at[i]] * b[i])")).f)
    random = np.random.default_rng(0)
    args = random.normal(size=50), random.normal(size=300_000), random.integers(0, 50, size=300_000), 300_000
    assert len({(value, found.tobytes()) for value, found in (gradient(*args) for _ in range(20))}) == 1


@pytest.mark.parametrize(
    "body",
    [
        "v = 0.5 * v + exp(a[i])\n    s += exp(-v)",
        "s += exp(-v * v)\n    b[i] = exp(-v)\n    v = 0.5 * v + a[i] * a[i]",
        "e = exp(a[at[i]])\n    if v > 2.0:\n        v = 0.5 * v\n    v += e\n    s += v",
        "v = exp(a[i])\ns = v",
        "b[at[i]] = 0.5 * b[i] + exp(a[i])\n    s += exp(-b[0] * b[0])",
    ],
)
def test_what_is_off_the_chain_of_a_recurrence_goes_on_lanes(body):
    text = source(f"v = 1.0\nfor i in range(n):\n    {body}")
    f, python, random = adnb.compile(text).f, as_python(text), np.random.default_rng(0)
    for n in (0, 1, 255, 256, 257, 700):
        a, b, at = random.normal(size=n), random.normal(size=n), random.integers(0, max(1, n), size=n)
        mine = b.copy()
        assert f(a, mine, at, n) == pytest.approx(python(a, b, at, n), rel=1e-11)
        assert_allclose(mine, b, rtol=1e-11)
    assert "lanes" in f.show("loops")
    assert adnb.gradcheck(f, a, b, at, n)


SMALL = {
    "for i in range(6):\n    v = a[i]\n    for t in range(n):\n        v = 0.5 * v + a[t]\n    b[i] = v": [": on "],
    "for i in range(3):\n    for j in range(n):\n        s += a[j] * b[j] * i": ["only 3 iterations", "and on threads"],
    "for i in range(100):\n    s += exp(a[i])": ["lanes; not on threads: it does too little work"],
    "for i in range(9000):\n    s += exp(a[i]) * exp(b[i]) * exp(a[i] * b[i])": ["lanes and on threads"],
}


@pytest.mark.parametrize("loop", SMALL)
def test_a_small_loop_has_no_version_for_threads(loop, threads):
    f = adnb.compile(source(loop)).f
    for line, expected in zip(f.show("loops").splitlines(), SMALL[loop], strict=False):
        assert expected in line
    assert ("kernel" in f.show("c")) == ("range(100)" not in loop)
    a, b, at = np.linspace(0, 1, 9000), np.linspace(1, 2, 9000), np.arange(9000)
    assert f(a, b.copy(), at, 500) == pytest.approx(as_python(source(loop))(a, b, at, 500), rel=1e-11)
