"""Instructions that the back end writes by hand: conversions, gathers under a mask, and tapes of vectors."""

import numpy as np
import pytest

import adnb
from tests.plain import Plain

pytestmark = pytest.mark.usefixtures("threads")


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def test_ints_on_lanes_round_to_the_nearest_float():
    f = adnb.compile("""
def f(a: Array[int], y: Out[Array[float]]):
    for i in range(len(a)):
        y[i] = float(a[i])
""").f
    assert " lanes" in f.show("loops")
    near = [sign * 2**bits + step for sign in (1, -1) for bits in (0, 31, 32, 52, 53, 54, 62) for step in range(-3, 4)]
    a = np.array([-(2**63), 2**63 - 1, *near, *np.random.default_rng(0).integers(-(2**63), 2**63, 200)])
    f(a, y := np.zeros(len(a)))
    assert y.tobytes() == a.astype(float).tobytes()


@pytest.mark.parametrize("cell", ["m[at[i], i % 3]", "m[1:][at[i] - 1, 2]", "own[at[i]]"])
def test_a_lane_that_is_off_may_have_any_index(cell):
    plain = Plain(f"""
def f(m: Array[Array[float]], at: Array[int]) -> float:
    total = 0.0
    for i in range(len(at)):
        own = zeros(len(m))
        for j in range(len(m)):
            own[j] = sin(m[j, 0] * i)
        if at[i] > 0 and at[i] < len(m):
            total += tanh({cell})
    return total
""")
    assert "runs within the lanes" in plain.f.show("loops") or "own" not in cell
    at = np.random.default_rng(0).choice([-(2**62), -1, 0, 1, 2, 4, 5, 2**40], 70)
    for m in (normal(5, 3), normal(3, 5).T, normal(5, 6)[::-1, ::2], normal(0, 3)):
        plain.assert_value(m, at)
        plain.assert_gradient(m, at)


@pytest.mark.parametrize("precision", [32, 64])
def test_a_tape_holds_values_of_mixed_widths(precision):
    plain = Plain(
        """
def f(x: Array[float]) -> float:
    total = 0.0
    for i in range(len(x)):
        u, k = x[i] * x[i], 0
        while u > 0.13:
            k += 1
            u = 0.5 * u if k % 2 == 0 else 0.7 * sin(u)
        total += u
    return total
""",
        precision,
    )
    assert "PUSH(" in plain.gradient.show("c").rpartition("#define")[2]
    for n in (1, 16, 67):
        plain.assert_gradient(normal(n))


def test_a_recursion_that_is_inlined_into_itself_still_goes_deep():
    f = adnb.compile("""
def f(u: float, depth: int) -> float:
    if depth <= 0:
        return u
    own = zeros(64)
    own[depth % 64] = f(u, 0)
    return own[depth % 64] + f(u, depth - 1)
""").f
    assert f(1.0, 30_000) == adnb.grad(f)(1.0, 30_000) == 30_001
    with pytest.raises(RecursionError):
        f(1.0, 2**40)


def test_an_array_of_structs_comes_back_with_each_member_in_its_place():
    f = adnb.compile("""
class Mixed:
    flag: bool
    size: float32
    count: int
    value: float

def f(points: Array[Array[Mixed]]) -> Array[Array[Mixed]]:
    result = points.copy()
    for i in range(len(points)):
        for j in range(points.shape[1]):
            result[i, j] = Mixed(i == j, float32(j), i, points[i, j].value + 0.5)
    return result
""").f
    fields = np.dtype([("flag", "?"), ("size", "f4"), ("count", "i8"), ("value", "f8")], align=True)
    for rows, columns in [(0, 2), (3, 2), (3, 2)]:
        expected = [[(i == j, j, i, 0.5) for j in range(columns)] for i in range(rows)]
        assert f(np.zeros((rows, columns), fields)).tolist() == expected


SEARCH = """
def f(table: Array[Array[float]], edges: Array[float], x: Array[float], row: Array[int]) -> float:
    total = 0.0
    for i in range(len(x)):
        k, v = 0, x[i]
        while x[i] > edges[k]:
            v = sin(v * table[row[i], k])
            k += 1
        total += v * table[row[i], k]
    return total
"""


def test_lanes_search_a_table_for_different_lengths():
    plain, table, edges = Plain(SEARCH), normal(3, 6), np.array([-1.0, -0.5, 0, 0.5, 1, 9])
    for n in (5, 31, 70):
        arguments = table, edges, normal(n), np.arange(n) % 3
        plain.assert_value(*arguments)
        plain.assert_gradient(*arguments)
    assert "runs within the lanes" in plain.f.show("loops")
    with pytest.raises(IndexError, match="index 5"):
        plain.f(table, edges[:5], normal(70), np.arange(70) % 3)
