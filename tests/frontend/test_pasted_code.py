"""What code that was written for Numba or NumPy uses besides its loops."""

import numpy as np
import pytest

import adnb
from tests.frontend.against_numpy import same_as_numpy, same_gradient
from tests.frontend.lowering import lowered

ARGUMENTS = {"a": np.array([0.5, -np.inf, 2.0]), "k": np.array([[1, 2], [3, 4]], np.int32), "n": 4, "x": 0.3}


@pytest.mark.parametrize(
    "body",
    [
        "e = np.empty((n, 2), k.dtype); e[:] = 7; f = np.empty_like(a); f[:] = a; e, f, np.zeros(n, np.int64)",
        "np.full((n, 2), x), np.full(n, n), np.full(n, x, dtype=np.int32), np.ones_like(k), np.full_like(k, 2.5)",
        "np.arange(n), np.arange(1, n, 2, dtype=np.float32), np.arange(n, -3, -n - 2) * x, np.identity(n)",
        "np.linspace(x, 1, n), np.linspace(0, n), np.linspace(-1, x, num=n, endpoint=False)",
        "b = np.asarray(a); b[0] = 1; c = [1.0]; d = np.asarray(c); d[0] = 2; c[0], np.square(k), np.isinf(a)",
        "k.shape == (2, n + 1), a.shape != k.shape, k.shape == k.T.shape, a[:n].astype(np.float32).astype(a.dtype)",
    ],
)
def test_arrays_are_made_as_in_numpy(body):
    same_as_numpy(body, ARGUMENTS, {"n": 1}, {"n": 0}, {"n": -1})


def test_new_arrays_carry_derivatives():
    same_gradient("np.linspace(x, x * x, n) * np.full(n, x) + np.arange(n)", ARGUMENTS)


def test_the_else_of_a_loop_runs_unless_it_breaks():
    body = """
    s = 0.0
    for i in range(n):
        for j in range(2, i):
            if i % j == 0:
                t = x * j
                break
        else:
            if i == 5:
                break
            t = x**i
        s += t
    else:
        s = -s
    while s < 2:
        s += 1
    else:
        s *= x
    s
    """
    same_as_numpy(body, ARGUMENTS, {"n": 0}, {"n": 5}, {"n": 9})
    same_gradient(body, ARGUMENTS | {"n": 9})


def test_the_else_of_a_loop_counts_as_a_path():
    search = "def f(n: int) -> int:\n    for i in range(n):\n        if i > 2:\n            {}\n    else:\n        {}\n"
    lowered(search.format("return i", "return -1"))
    found = adnb.compile(search.format("break", "raise ValueError('none')") + "    return i").f
    assert found(9) == 3
    with pytest.raises(ValueError, match="none"):
        found(3)
    with pytest.raises(adnb.CompileError, match="`t` is not assigned on every path"):
        lowered(search.format("break", "t = 1") + "    return t")


def test_a_loop_that_is_sure_to_run_leaves_its_locals():
    body = """
    for i in range(3):
        for j, w in enumerate((0.5, 2.0)):
            v = np.full(2, x * w + i)
            t = x**j
            if i == n:
                continue
            t *= 3
        if i + 3 == n:
            break
    else:
        t += w
    for m in range(5, 3, -1):
        u = v * t
    u + i + m
    """
    same_as_numpy(body, ARGUMENTS, {"n": 2}, {"n": 3}, {"n": 9})
    same_gradient(body, ARGUMENTS)


@pytest.mark.parametrize(
    "items, first",
    [
        ("range(0)", "pass"),
        ("range(3, 5, -1)", "pass"),
        ("range(1, 3, n)", "pass"),
        ("zip(range(3), range(n))", "pass"),
        ("range(3)", "if n: continue"),
        ("range(3)", "if n: break"),
        ("range(3)", "break"),
    ],
)
def test_a_local_that_a_loop_may_skip_stays_unassigned(items, first):
    with pytest.raises(adnb.CompileError, match="`t` is not assigned on every path"):
        lowered(f"def f(n: int) -> int:\n    for _ in {items}:\n        {first}\n        t = 1\n    return t")


def test_one_line_may_define_several_constants():
    text = "LOW, HIGH, TABLE = HIGH / 4, 2.0, [1, 2]\ndef f(k: int) -> float:\n    return LOW + HIGH * TABLE[k]"
    assert adnb.compile(text).f(1) == 4.5
    assert adnb.compile(text, constants={"HIGH": 4.0}).f(1) == 9.0
    for line, complaint in ("A, A = 1, 2", "defined twice"), ("A, B = 1, 2, 3", "one name"), ("A, B = 1, C", "`C`"):
        with pytest.raises(adnb.CompileError, match=complaint):
            adnb.compile(line)


@pytest.mark.parametrize(
    "imports, decorator, loop",
    [
        ("from numba import njit, prange", "njit(parallel=True)", "prange"),
        ("import numba as nb", "nb.jit", "nb.prange"),
        ("", "njit", "prange"),
        ("", "numba.njit(cache=True)", "numba.prange"),
    ],
)
def test_the_marks_of_numba_are_accepted(imports, decorator, loop):
    lowered(f"{imports}\n@{decorator}\ndef f(a: Array[float]):\n    for i in {loop}(len(a)):\n        a[i] = i\n")


@pytest.mark.parametrize(
    "call, advice",
    [("np.zeros(3, np.uint64)", "int32"), ("np.random.rand()", "uniform"), ("type(1)", "isinstance")],
)
def test_the_advice_keeps_the_meaning(call, advice):
    with pytest.raises(adnb.CompileError, match=f"fix: .*{advice}"):
        lowered(f"def f():\n    {call}\n")
