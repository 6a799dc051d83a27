"""An int that overflows on its way to a float or a remainder has Python's value there, or raises."""

import numpy as np
import pytest

import adnb
from tests.frontend.against_numpy import as_python

SOURCE = """
import math

def factorial(n: int) -> int:
    return 1 if n < 2 else n * factorial(n - 1)

def falling(n: int, product: int) -> float:
    return float(product) if n < 2 else falling(n - 1, product * n)

def twice(n: int) -> int:
    return 2 * n

def mix(h: int) -> int:
    return h * 6364136223846793005 + 1442695040888963407

def grown(n: int, k: int) -> tuple[float, float, float, float, float, float, float]:
    a, b, doubled = 0, 1, 1
    for i in range(n):
        a, b = b, a + b
        if i % 7:
            doubled = twice(doubled)
    return a * 1.0, float(doubled), 1 / factorial(n), falling(n, 1), 1 / 2**n, (3 << n) / 2, k * (k - 1) * (k - 2) / 6

def exact(a: int, b: int) -> tuple[float, float]:
    return float(a * a - b * b), float(a * 0 - b * (a - a))

def binomial(n: int, k: int) -> float:
    c = 1
    for i in range(k):
        c = c * (n - i) // (i + 1)
    return float(c)

def cancelled(n: int) -> float:
    return float(factorial(n) - n * factorial(n - 1))

def remainders(x: int, m: int, k: int) -> tuple[int, int, int, int, int]:
    state, square = x, x * x
    for _ in range(k):
        state = (6364136223846793005 * state + 1442695040888963407) % m
    return state, (square * x - square + 1) % m, x**k % m, (-(x << k) + x * 1000) % 1000003, (x * x) % 1024

def hashed(h: int) -> tuple[float, float]:
    for _ in range(5):
        h = mix(h)
    return (h & 0xFFFF) / 65536, ((h >> 20) & 0xFF) / 256

def scrambled(z: int) -> int:
    z = ((z ^ (z >> 30)) * 0xBF58476D1CE4E5B9) & 0xFFFFFFFFFFFFFFFF
    return z ^ (z >> 31)

def unsigned(state: int, rounds: int) -> tuple[float, float, int, int]:
    plain, mixed, dice, large = 0.0, 0.0, 0, 0
    for _ in range(rounds):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        plain += (state >> 11) / 2**53
        mixed += scrambled(state) / 2.0**64
        dice += state % 6
        large += state > 2**62
    return plain, mixed, dice, large

def exceeds(n: int) -> tuple[bool, bool, float]:
    return 2**n > 1000, factorial(n) == 0, float(math.prod(range(1, n)))

def series(x: float, terms: int) -> float:
    total = 0.0
    for k in range(terms):
        total += x**k / factorial(k)
    return total

def zeta(n: int) -> float:
    total = 0.0
    for i in range(1, n):
        total += i**4 / (i * i)
    return total

def of_arrays(a: Array[int]) -> float:
    return sum((a * a) / 2)

def classic(n: In[int]) -> float:
    return float(n * n)
"""
PYTHON = as_python(SOURCE)


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


@pytest.mark.parametrize("n, k", [(0, 0), (20, 5), (21, 10**7), (64, -(10**12)), (130, 2**62)])
def test_ints_that_grow(m, n, k):
    assert m.grown(n, k) == pytest.approx(PYTHON["grown"](n, k), rel=1e-14, abs=0)


def test_an_int_that_fits_is_exact_though_it_wrapped_on_the_way(m):
    assert m.exact(2**40 + 1, 2**40) == (2.0**41 + 1, 0.0)
    assert m.binomial(60, 25) == PYTHON["binomial"](60, 25) and m.cancelled(24) == 0


def test_a_value_that_is_lost_raises(m):
    for function, *arguments in (m.grown, 171, 0), (m.binomial, 100, 50), (m.cancelled, 60):
        with pytest.raises(OverflowError, match="too large to be converted to a float"):
            function(*arguments)


@pytest.mark.parametrize("modulus", [7, 2**61 - 1, 2**63 - 25, -(10**18 + 9), 2**32])
def test_remainders_are_exact(m, modulus):
    for x in (3, 2**62 + 12345, -(2**63)):
        assert m.remainders(x, modulus, 70) == PYTHON["remainders"](x, modulus, 70)


def test_hashes_arrays_and_classic_functions_wrap(m):
    assert m.hashed(12345) == PYTHON["hashed"](12345)
    assert m.of_arrays(np.array([2**32, 2])) == 2.0 and m.classic(2**32) == 0.0


def test_a_mask_of_all_bits_gives_an_unsigned_int(m):
    assert m.unsigned(1, 50) == pytest.approx(PYTHON["unsigned"](1, 50), rel=1e-14)


@pytest.mark.parametrize("value", ["[10**k for k in range(n)]", "max((-n) & (2**64 - 1), 1)"])
def test_an_int_that_cannot_be_followed_raises(value):
    with pytest.raises(OverflowError, match="does not fit in 64 bits"):
        adnb.compile(f"def f(n):\n    return {value}").f(30)


@pytest.mark.parametrize("n", [5, 63, 64, 70])
def test_comparisons(m, n):
    assert m.exceeds(n) == pytest.approx(PYTHON["exceeds"](n), rel=1e-14)


def test_derivatives_and_lanes(m):
    assert adnb.grad(m.series)(2.0, 40) == pytest.approx(np.exp(2.0), rel=1e-13)
    assert m.zeta(100_000) == pytest.approx(PYTHON["zeta"](100_000), rel=1e-12) and "lanes" in m.zeta.show("loops")


def test_ordinary_ints_pay_nothing():
    f = adnb.compile("""
def f(x: Array[float], counts: Array[int], k: int) -> float:
    total, seen, lo, hi = 0, 0, 0, len(x)
    s = 0.0
    for i in range(1, len(x), k):
        total += counts[i]
        seen += x[i] > 0
        s += x[(2 * i + k) % len(x)] * (2 * i + 1)
    while lo < hi:
        middle = (lo + hi) // 2
        lo, hi = (middle + 1, hi) if x[middle] < s else (lo, middle)
    return s + total / seen + lo + 1000 * len(x)
""").f
    assert not any(word in f.show("normal") for word in ("about", "abs(", "_modulo"))
