"""Where the language is not Python: copies of structs, `Out`, declared types, widths and ragged rows."""

import numpy as np
import pytest

import adnb

STRUCTS = """
TABLE = [1, 2, 3]

class P:
    mass: float
    at: Array[float, 2]
    near: Array[float]

def moved(p: In[P]) -> P:
    p.at[0] += 1
    p.near[0] += 1
    return p

def copies() -> tuple[float, float, float, float]:
    at = [1.0, 2.0]
    p = P(1, at, zeros(1))
    at[0] = 50
    q = p
    q.at[0] = 10
    r = moved(q)
    return p.at[0], q.at[0], r.at[0], p.near[0]

def reverse(source: In[P], target: Out[P]):
    target.at[0] = source.at[1]
    target.at[1] = source.at[0]
    target.near = source.at.copy()

def in_and_out() -> tuple[float, float, float]:
    p: P
    p.at = [1, 2]
    reverse(p, p)
    return p.at[0], p.at[1], p.near[1]

def swaps_elements() -> tuple[float, float, int]:
    ps = zeros(2, dtype=P)
    ps[0].at[1] = 4
    ps[1] = P(0, [0, 5], ones(3))
    ps[0], ps[1] = ps[1], ps[0]
    reverse(ps[1], ps[1])
    return ps[0].at[1], ps[1].at[0], len(ps[0].near)

def wrong_length(n: int) -> float:
    return P(0, zeros(n), zeros(n)).at[1]

def bump(x: Out[float], y: Out[float]) -> bool:
    x += 1
    y *= 2
    return y < 20

def lends(n: int) -> float:
    x = 1
    while n > 0 and bump(x, x):
        n -= 1
    return x

def total(a: Array[float]) -> float:
    return a[0] + a[1] + a[2]

def table() -> Array[int]:
    return TABLE

def doubled(a: Array[int]) -> int:
    a = a.copy()
    a[0] *= 2
    return a[0]

def uses_table() -> float:
    table()[0] = 100
    return total(TABLE) + table()[0] + doubled(TABLE)
"""


def test_structs_are_copied_with_their_sized_arrays():
    m = adnb.compile(STRUCTS)
    assert m.copies() == (1, 10, 11, 1)
    assert m.in_and_out() == (2, 1, 2)
    assert m.swaps_elements() == (5, 4, 3)
    assert m.wrong_length(2) == 0
    with pytest.raises(ValueError, match="must have length 2, but has 3"):
        m.wrong_length(3)


def test_a_variable_lent_twice_aliases_even_in_a_condition():
    m = adnb.compile(STRUCTS)
    assert [m.lends(n) for n in (0, 1, 2, 9)] == [1, 4, 10, 22]


def test_a_table_is_never_written():
    assert adnb.compile(STRUCTS).uses_table() == 9


RAGGED = """
def total(rows: Array[Array[float]]) -> float:
    s = 0.0
    for row in rows:
        for x in row:
            s += x
    return s

def f(rows: Array[Array[float]]) -> float:
    mine: Array[Array[float]] = rows.copy()
    mine[0][:] = 1
    either = mine if len(rows) > 2 else ones(2, 2)
    return total(either) + total(rows) + total(zeros_like(rows))
"""


def test_ragged_rows_specialise_callees():
    m = adnb.compile(RAGGED)
    assert m.f([[5.0], [1.0, 2.0], []]) == 4 + 8
    assert m.f([[5.0], [1.0, 2.0]]) == 4 + 8
    assert [list(row) for row in adnb.grad(m.f)([[5.0], [1.0, 2.0], [3.0]])] == [[1], [2, 2], [2]]


def test_annotations_truncate_and_classic_quotients_do_too():
    m = adnb.compile("""
def f(i: In[int], x: In[float], a: In[Array[float]]) -> tuple[int, int, float, float, int]:
    k: int = x
    k /= 2
    return k, max(i / 2, -9) * 2, int2float(i / 2), a[-i / 4], i / 2.0 * 2
""")
    assert m.f(-7, -7.9, [10.0, 20.0]) == (-3, -6, -3.0, 20.0, -7)


def test_int_raises_where_float2int_gives_the_smallest():
    m = adnb.compile("def f(x: float) -> int:\n  return int(x)\ndef g(x: float) -> int:\n  return float2int(x)")
    assert m.f(-(2.0**63)) == m.g(np.nan) == m.g(1e19) == -(2**63)
    for x, error in (np.nan, ValueError), (2.0**63, OverflowError), (-np.inf, OverflowError):
        with pytest.raises(error):
            m.f(x)


def test_literals_take_the_width_of_what_they_meet():
    m = adnb.compile("""
def f(a: Array[float32]) -> float:
    s, h = 0, 0.1
    for i in range(len(a)):
        s += a[i] * h / (i + 1)
    return s
def wraps(n: int32) -> int:
    return n * 65536
""")
    assert m.f(np.float32([1])) == np.float32(0.1)
    assert m.wraps(65537) == 65536


def test_precision_32():
    m = adnb.compile("def f(x: float, n: int) -> tuple[float, int]:\n  return x + 0.1, n * n", precision=32)
    assert m.f(0, 65537) == (np.float32(0.1), 131073)


def test_random_numbers_follow_their_formula():
    def mix(z):
        z = (z + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    m = adnb.compile("def f(key: int, i: int) -> tuple[float, float]:\n  return uniform(key, i), normal(key, i)")
    bits = mix(mix(-3) + 8)
    u, v = (((z >> 12) + 0.5) * 2.0**-52 for z in (bits, mix(bits)))
    assert m.f(-3, 8) == (u, pytest.approx(np.sqrt(-2 * np.log(u)) * np.cos(2 * np.pi * v)))


def test_stop_gradient_of_an_array_and_a_struct():
    m = adnb.compile("""
class P:
    x: float
    a: Array[float]
def f(a: Array[float]) -> float:
    p = stop_gradient(P(a[0], a))
    return (p.x + p.a[0] + stop_gradient(a)[0]) * a[0]
""")
    assert list(adnb.grad(m.f)([2.0])) == [6]


def test_a_local_does_not_hide_a_function_that_is_called():
    m = adnb.compile(
        "def g(x: float) -> float:\n  return x\ndef f(sin: float) -> float:\n  g = 2\n  return g(g) + sin(sin)"
    )
    assert m.f(0.0) == 2
