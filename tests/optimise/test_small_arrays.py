"""Small arrays become plain values, yet two names for one array still see each other's writes."""

import numpy as np
import pytest

import adnb
from tests.frontend.against_numpy import as_python, same_as_numpy, source
from tests.mutation.counting import counted

from .agreement import assert_agrees, wave

HELPERS = """
def turned(v: Array[float]) -> Array[float]:
    return np.array([sin(v[1]), v[2] * v[0], tanh(v[0])])

def larger(a: Array[float], b: Array[float]) -> Array[float]:
    return a if a[0] > b[0] else b
"""
CALLS = [{"m": wave(11, 3), "n": n} for n in (0, 1, 2, 11)]
COPIED = {
    "carried": """
        y = m[0].copy()
        for i in range(n):
            y = turned(y) + m[i]
            y[0] += 0.5
        y @ y""",
    "swapped": """
        u, v = m[0].copy(), turned(m[1])
        for i in range(n):
            u, v = v, turned(u) * m[i]
        u @ turned(v)""",
    "chosen among rows": """
        best = m[10]
        for i in range(n):
            best = larger(best, m[i])
        best @ turned(best)""",
}
SHARED = {
    "the start is written later": """
        start = m[0].copy()
        y = start
        for i in range(n):
            y = turned(y)
        start[1] = 7.0
        y @ turned(start)""",
    "a choice is written": """
        s = 0.0
        for i in range(n):
            a, b = turned(m[i]), m[i].copy()
            c = larger(a, b)
            c[1] *= 3.0
            s += a[1] - 2 * b[1] * c[2]
        s""",
    "two carried names meet": """
        u, v = m[0].copy(), m[1].copy()
        for i in range(n):
            u[0] += v[1]
            v[1] = sin(u[0] * u[1])
            u = v if m[i, 0] > 0 else turned(u)
        u @ turned(v)""",
    "the previous one is written": """
        y = m[0].copy()
        before = y
        for i in range(n):
            before[2] *= y[0]
            before, y = y, turned(y) + before
        y @ before""",
    "a row is carried and then written": """
        row = m[10]
        for i in range(n):
            row[1] += sin(row[0])
            row = m[i]
        row *= 2.0
        sum(m * m)""",
    "a carried row sees a write to its matrix": """
        row, s = m[0], 0.0
        for i in range(n):
            m[(i + 10) % 11, 1] = sin(m[i, 2])
            s += row[1] * row[0]
            row = m[i]
        s""",
    "a view of the carried array": """
        y = m[0].copy()
        for i in range(n):
            tail = y[1:]
            y = y[::-1]
            tail[0] += y[0] * m[i, 0]
        y @ turned(y)""",
    "a view of the carried array is carried too": """
        y = turned(m[0])
        before = m[1, :n]
        for i in range(n):
            before = y[:n]
            y = y * 2.0
        sum(before)""",
    "a choice among views of a choice is written": """
        a = turned(m[0])
        r = a if n > 0 else ones(3)
        z = r[:n] if n > 1 else r[n:]
        z[0] = 7.0
        a[0] + a[1]""",
}


@pytest.mark.parametrize("name", COPIED)
def test_an_array_with_one_name_is_copied(name):
    assert "copy_insertion" in assert_agrees(COPIED[name], *CALLS, helpers=HELPERS)


@pytest.mark.parametrize("name", SHARED)
def test_an_array_with_two_names_stays_shared(name):
    assert_agrees(SHARED[name], *CALLS, helpers=HELPERS)


def test_a_carried_array_is_returned():
    same_as_numpy("y = m[0]\nfor i in range(n):\n    y = turned(y)\ny", *CALLS, helpers=HELPERS)


def test_a_returned_array_is_still_its_caller_s():
    helpers = (
        HELPERS
        + """
def advanced(y: Array[float], n: int) -> Array[float]:
    for i in range(n):
        y = turned(y)
    return y
"""
    )
    assert_agrees("z = advanced(m[2], n); z[0] = 3.0; z @ m[2]", *CALLS, helpers=helpers)


def _batch(first):
    """Enough matrices for lanes, each with its rows in another order, so that the lanes pivot differently."""
    size = len(first)
    others = [np.random.default_rng(k).permutation(4 * np.eye(size) + wave(k + 1, size, size)[k]) for k in range(18)]
    return {"a": np.array([*others[:5], first, *others[5:]]), "b": wave(19, size)}


def _summed(term):
    return f"s = 0.0\nfor i in range(len(a)):\n    s += {term}\ns"


ZERO_PIVOTS = np.array([[0.0, 2, 1], [0, 0, 3], [-1, 1, 1]])
SINGULAR = np.array([[1.0, 2, 4], [2, 4, 8], [1, 0, 1]])


@pytest.mark.parametrize("term", ["sum(sin(solve(a[i], b[i])))", "sum(sin(inv(a[i])) * b[i])"])
def test_small_solves_pivot_and_refuse_a_singular_matrix(term):
    assert "small_algebra" in assert_agrees(_summed(term), _batch(ZERO_PIVOTS), _batch(SINGULAR))


def test_small_determinants():
    body = _summed("slogdet(a[i])[0] * slogdet(a[i])[1] * b[i, 0]")
    assert "small_algebra" in assert_agrees(body, _batch(ZERO_PIVOTS), _batch(np.array([[0.0, 2], [3, 1]])))
    same_as_numpy("sign, size = slogdet(a[5]); (float(sign), float(size))", _batch(SINGULAR))


@pytest.mark.parametrize("kind", ["Array[Array[float, 2], 2]", "Array[Array[float]]"])
def test_the_slope_of_a_singular_determinant_is_not_finite(kind):
    f = adnb.compile(f"def f(a: {kind}) -> float:\n    return slogdet(a)[1]").f
    value, slope = adnb.value_and_grad(f)(np.array([[1.0, 2.0], [2.0, 4.0]]))
    assert value == -np.inf and np.isnan(slope).all()


@pytest.mark.parametrize("size", [0, 1, 2, 3, 4, 9])
def test_determinants(size):
    assert_agrees(_summed("sin(np.linalg.det(a[i]))"), {"a": wave(19, size, size)})


def test_a_small_determinant_keeps_the_digits_and_the_range_of_an_elimination():
    f, v = adnb.compile("def f(a: Array[Array[float]]) -> float:\n    return det(a)").f, np.array([1.1, 2.3, 0.7])
    far_triangle = np.array([[1, 5e6 + 0.1, 4e6 + 0.2], [1, 5e6 + 0.2, 4e6 + 0.2], [1, 5e6 + 0.1, 4e6 + 0.3]])
    nearly_singular = [1e8 + np.eye(3), np.outer(v, v) + 1e-9 * np.eye(3), far_triangle]
    extreme = [np.diag(np.roll([1e-200, 1e200, 1e200], k)) for k in range(3)] + [np.full((2, 2), 1e200)]
    for a in nearly_singular + extreme:
        np.testing.assert_allclose(f(a), np.linalg.det(a), rtol=1e-6)
    for a in nearly_singular[:2]:
        np.testing.assert_allclose(adnb.grad(f)(a), np.linalg.det(a) * np.linalg.inv(a).T, rtol=1e-5)
    assert np.isnan(f(np.array([[0, 1], [np.nan, 1]])))


def test_the_curvature_of_a_small_determinant_is_right_at_any_rank():
    hessian = adnb.hessian(adnb.compile("def f(a: Array[Array[float, 3], 3]) -> float:\n    return det(a)").f)
    signs = np.cross(np.eye(3)[:, None], np.eye(3))
    for a in np.zeros((3, 3)), np.outer([1.0, 4, 2], [0, 3, 1]), np.arange(9.0).reshape(3, 3), wave(3, 3):
        np.testing.assert_allclose(hessian(a), np.einsum("ikm,jln,mn->ijkl", signs, signs, a), atol=1e-13)


@pytest.mark.parametrize("size", [3, 4])
def test_the_slope_of_a_determinant_of_zero_is_right_or_nan(size):
    f, a = adnb.compile("def f(a: Array[Array[float]]) -> float:\n    return det(a)").f, np.diag(np.arange(size) * 1.0)
    value, slope = adnb.value_and_grad(f)(a)
    assert value == 0 and (np.array_equal(slope, np.diag([2.0, 0, 0])) if size == 3 else np.isnan(slope).all())


def test_a_larger_product_is_unrolled_only_in_a_parallel_loop():
    a = wave(12, 7, 7)
    serial = "p = a[0]\nfor i in range(len(a)):\n    p = 0.3 * (p @ a[i])\nsum(p)"
    for body, is_unrolled in [(serial, False), (_summed("sin((a[i] @ a[i])[0, 1])"), True)]:
        f = adnb.compile(source(body, {"a": a}, "float")).f
        assert f(a) == pytest.approx(as_python(source(body, {"a": a}, "float"))["f"](a))
        assert ("ADNB_MULTIPLY" not in f.show("c").rpartition("#define")[2]) == is_unrolled


def test_a_short_slice_may_be_cut_by_either_end():
    body = "s = 0.0\nfor i in range(start, n):\n    v = x[3 * i : 3 * i + 3]\n    s += sin(v @ v) + len(v)\ns"
    assert_agrees(body, *({"x": wave(size), "start": start, "n": 12} for size in (36, 35, 20) for start in (0, -2)))


def test_a_small_cholesky_factor():
    body = _summed("sum(sin(cholesky(a[i] @ a[i].T - shift * eye(3)) @ b[i]))")
    calls = [_batch(ZERO_PIVOTS) | {"shift": shift} for shift in (-0.5, 2.0)]
    assert "small_algebra" in assert_agrees(body, *calls)


RK4 = """
def rates(y: Array[float], p: Array[float]) -> Array[float]:
    return np.array([-p[0] * y[0], p[0] * y[0] - p[1] * y[1] * y[2], p[2] * y[1]])

def rk4(y: Array[float], p: Array[float], h: float) -> Array[float]:
    k1 = rates(y, p)
    k2 = rates(y + 0.5 * h * k1, p)
    k3 = rates(y + 0.5 * h * k2, p)
    k4 = rates(y + h * k3, p)
    return y + h / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4)

def f(p: Array[Array[float]], steps: int) -> float:
    total = 0.0
    for subject in range(len(p)):
        y = np.ones(3)
        for _ in range(steps):
            y = rk4(y, p[subject], 0.01)
        total += y @ y
    return total
"""


def test_a_runge_kutta_step_allocates_nothing_and_its_subjects_are_on_lanes():
    f, p, steps = adnb.compile(RK4).f, wave(64, 3), 100
    gradient = adnb.grad(f)
    with counted() as cost:
        f(p, steps)
    assert cost.heap_bytes == 0 and cost.steps < len(p) * steps / 2
    with counted() as cost:
        gradient(p, steps)
    # Each step keeps its state, or a few numbers more.
    assert cost.heap_bytes + cost.tape_bytes < 8 * 8 * len(p) * steps and cost.steps < len(p) * steps
    assert "lanes" in f.show("loops").splitlines()[0]


SCRATCH = """
def mixed(h: float, w: Array[float]) -> float:
    scratch = np.zeros(len(w))
    for k in range(len(w)):
        scratch[k] = tanh(w[k] * h + k)
    return sum(scratch * scratch) / len(w)

def f(w: Array[float], x: Array[float]) -> float:
    h = 0.5
    for t in range(len(x)):
        h = mixed(h, w) + x[t]
    return h
"""


def test_a_helper_s_scratch_in_a_recurrence_is_not_taped():
    gradient, w, x = adnb.grad(adnb.compile(SCRATCH).f), wave(30), wave(2000)
    with counted() as cost:
        gradient(w, x)
    assert cost.heap_bytes + cost.tape_bytes < 2 * 8 * len(x)
