"""A budget changes no result, and bounds the memory."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb

PADDING = "".join(f"    y = y + 0.001 * sin(y + {k}.0)\n" for k in range(600))
SOURCE = f"""
def scalar(u0: Array[float], steps: int) -> float:
    x = u0[0]
    for t in range(20 * steps):
        x = x + 1e-4 * sin(x * u0[1] + t)
    return x * x

def unknown_length(u0: Array[float], steps: int) -> float:
    x, t = u0[0], 0.0
    while t < steps:
        x += 1e-4 * cos(x * u0[1])
        t += 0.04 if x > 0.6 else 0.05
    return x * t

def swapped(u0: Array[float], steps: int) -> float:
    u, v = u0.copy(), zeros(len(u0))
    for _ in range(steps):
        for i in range(len(u)):
            v[i] = u[i] + 1e-3 * sin(u[(i + 1) % len(u)]) * u[i]
        u, v = v, u
    return u[0] * v[1]

def step(u: Array[float]) -> Array[float]:
    v = zeros(len(u))
    for i in range(len(u)):
        v[i] = u[i] - 1e-3 * u[i] * u[len(u) - 1 - i]
    return v

def reallocated(u0: Array[float], steps: int) -> float:
    u, kept = u0, u0
    for t in range(steps):
        u = step(u)
        if t % 700 == 5:
            kept = u
    return u[0] * kept[1]

def in_place(u0: Array[float], steps: int) -> float:
    k, history = u0.copy(), zeros(steps)
    for t in range(steps):
        for i in range(1, len(u0)):
            u0[i] += 1e-3 * k[i] * u0[i - 1]
        history[t] = u0[1]
    k[1] = 0.0
    s = 0.0
    for t in range(steps):
        s += history[t] * history[t]
    return s * u0[2]

def nested(u0: Array[float], steps: int) -> float:
    u = u0.copy()
    for _ in range(5):
        u[0] = sin(scalar(u, steps)) + u[2]
    return u[0]

def recursive(u0: Array[float], steps: int, depth: int = 2) -> float:
    if depth == 0:
        return swapped(u0, steps) + scalar(u0, steps)
    return recursive(u0, steps, depth - 1) * u0[depth]

def checked_within_a_replay(u0: Array[float], steps: int) -> float:
    total = 0.0
    for i in range(3):
        x, least = u0[i], i + 1
        for t in range(10 * steps):
            assert t + least > 0
            x += 1e-4 * sin(x)
        total += x
    return total * total

def reading_a_snapshot(u0: Array[float], steps: int) -> float:
    u = ones(1_000_000)
    total = 0.0
    for i in range(len(u0) // 7):
        x = u0[i]
        for t in range(10 * steps):
            x += 1e-4 * sin(x * u[999_990 + i])
        total = max(total, x) if i > 0 else total
    u[steps] = 0.0
    return total * total * u[steps + 1]

TABLE = [1.0, 2.0, 3.0]

def relax(a: Array[float], b: Array[float], rates: Array[float], steps: int, depth: int):
    if depth > 0:
        relax(a, b, rates, steps, depth - 1)
        return
    for t in range(10 * steps):
        a[t % 2] = b[t % 2] + 1e-4 * sin(b[(t + 1) % 2] * rates[t % 3])

def aliased_beside_a_table(u0: Array[float], steps: int) -> float:
    relax(u0, u0, TABLE, steps, 1)
    return u0[0] * u0[1]

def large(y: float) -> float:
{PADDING}    return y

def calling(u0: Array[float], steps: int) -> float:
    x = u0[0]
    for t in range(steps // 10):
        x = large(x) * u0[1] + 0.4
    return x

def speaking(u0: Array[float], steps: int, out: Out[Array[float]]) -> float:
    for t in range(10 * steps):
        out[0] = out[0] + 1e-4 * sin(out[0] * u0[0])
        if t % 10_000 == 0:
            print(t)
    return out[0]
"""
U0 = np.linspace(0.5, 0.9, 21)


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


@pytest.mark.parametrize(
    "name",
    [
        *("scalar", "unknown_length", "swapped", "reallocated", "in_place", "nested", "recursive", "calling"),
        *("checked_within_a_replay", "reading_a_snapshot", "aliased_beside_a_table"),
    ],
)
def test_a_budget_changes_no_result(m, name):
    plain, budgeted = (adnb.value_and_grad(getattr(m, name), memory=memory) for memory in (None, 150_000))
    assert "recomputes" in budgeted.show("trace")
    for steps in (0, 1, 2, 409, 410, 3001):
        (value, gradient), (expected_value, expected) = budgeted(U0, steps), plain(U0, steps)
        assert value == pytest.approx(expected_value, rel=1e-12)
        assert_allclose(gradient, expected, rtol=1e-10)


RELINKING = """
class Holder:
    u: Array[float]

def renew(holders: Array[Holder], depth: int):
    if depth > 0:
        renew(holders, depth - 1)
        return
    v = zeros(len(holders[0].u))
    for i in range(len(v)):
        v[i] = holders[0].u[i] + 1e-3 * sin(holders[0].u[i])
    holders[0].u = v

def f(u0: Array[float], steps: int) -> float:
    holders = zeros(1, dtype=Holder)
    holders[0].u = u0.copy()
    for _ in range(steps):
        renew(holders, 1)
    return sum(holders[0].u)

def whole_and_tail(u: Array[float], depth: int) -> tuple[Array[float], Array[float]]:
    if depth > 0:
        return whole_and_tail(u, depth - 1)
    v = u + 1e-3 * sin(u)
    return v, v[1:]

def g(u0: Array[float], steps: int) -> float:
    u, tail = whole_and_tail(u0, 1)
    for _ in range(steps):
        tail[0] = 0.5 * tail[1]
        u, tail = whole_and_tail(u, 1)
    return sum(u)
"""


@pytest.mark.parametrize("name", ["f", "g"])
def test_a_budget_changes_no_result_where_a_callee_replaces_or_shares_an_array(name):
    f = getattr(adnb.compile(RELINKING), name)
    assert_allclose(adnb.grad(f, memory=1)(U0, 3000), adnb.grad(f)(U0, 3000))


def test_second_derivatives_under_a_budget(m):
    direction = np.cos(np.arange(21.0))
    assert_allclose(adnb.hvp(m.swapped, memory=100_000)(U0, 2000, direction), adnb.hvp(m.swapped)(U0, 2000, direction))


def test_effects_happen_once(m, capsys):
    out, expected = np.ones(1), np.ones(1)
    m.speaking(U0, 3000, expected)
    printed = capsys.readouterr().out
    gradient = adnb.grad(m.speaking, memory=1)(U0, 3000, out)
    assert capsys.readouterr().out == printed == "0\n10000\n20000\n"
    assert_allclose(out, expected)
    assert_allclose(gradient, adnb.grad(m.speaking)(U0, 3000, np.ones(1)))


PEAK = """
import resource, adnb
f = adnb.compile('''
def f(x: float, n: int) -> float:
    y = x
    for _ in range(n):
        y = y / (1.0 + y)
    return 1.0 / y - n
''').f
gradient = adnb.grad(f, memory={memory})
gradient(0.5, 3)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(gradient(0.5, 50_000_000), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024)
"""


@pytest.mark.parametrize(("memory", "limit", "most"), [(8_000_000, "", 12), (None, "300000000", 75)])
def test_a_tape_of_400_megabytes_stays_within_the_budget(memory, limit, most):
    environment = os.environ | {"ADNB_MEMORY_LIMIT": limit}
    run = subprocess.run([sys.executable, "-c", PEAK.format(memory=memory)], env=environment, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    gradient, megabytes = map(float, run.stdout.split())
    assert gradient == pytest.approx(-4.0, rel=1e-5)
    assert megabytes <= most
