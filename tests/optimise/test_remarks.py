"""Each piece of advice in `show("loops")`: a program that gets it, and the same program once it has been followed."""

import re
from textwrap import indent

import numpy as np
import pytest

import adnb

HEAD = "def f(a: Array[float], b: Array[float], m: Array[Array[float]], at: Array[int], n: int) -> float:\n"
POWER = "def power(x: float, k: int) -> float:\n    return x * power(x, k - 1) if k > 0 else 1.0\n"
TAPED = """for i in range(n):
    y = a[i]
    for k in range({}):
        y = sin(y) * y
    a[i] = y
s = a[at[0]]"""
SWAPPING = "for k in range(len(m)):\n    t[0] = u[0] + a[i]\n    t, u = u, t"
ROW = "class Row:\n    cells: Array[float]\n"


def function(body, before="", head=HEAD):
    return adnb.compile(before + head + indent(f"s = 0.0\n{body}\nreturn s", "    ")).f


def over_items(body):
    return "for i in range(n):\n" + indent(body, "    ")


ADVICE = {
    "no `break`": (
        lambda: function(over_items("if a[i] > 2.0:\n    break\ns += a[i]")),
        lambda: function(over_items("if a[i] <= 2.0:\n    s += a[i]")),
    ),
    "for many items": (
        lambda: function("x = a[0]\nwhile x > 1.0:\n    x = 0.5 * x\ns += x"),
        lambda: function(over_items("x = a[i]\nwhile x > 1.0:\n    x = 0.5 * x\ns += x")),
    ),
    "in a second loop": (
        lambda: function(over_items("print(exp(a[i]))")),
        lambda: function(over_items("b[i] = exp(a[i])") + "\n" + over_items("print(b[i])")),
    ),
    "share a value only by": (
        lambda: function("s = 1.0\n" + over_items("s = s * a[i]")),
        lambda: function(over_items("s += log(a[i])")),
    ),
    "a loop over many of them": (
        lambda: function(over_items("s = 0.5 * s + a[i]")),
        lambda: function(over_items("v = 0.0\nfor t in range(len(m)):\n    v = 0.5 * v + m[t, i]\ns += v")),
    ),
    "write to a second array, or": (
        lambda: function(over_items("a[i + 1] = a[i + 1] + a[i + 2]")),
        lambda: function(over_items("b[i + 1] = a[i + 1] + a[i + 2]")),
    ),
    "only add": (
        lambda: function(over_items("b[at[i]] = 0.5 * (2.0 * b[at[i]] + a[i])")),
        lambda: function(over_items("b[at[i]] += 0.5 * a[i]")),
    ),
    "`@simd`": (
        lambda: function(over_items("b[at[i]] = a[i]")),
        lambda: (
            adnb.compile(
                "@simd\ndef g(a: In[Array[float]], b: Out[Array[float]], at: In[Array[int]]):\n"
                "    b[at[thread_id()]] = a[thread_id()]"
            ).g
        ),
    ),
    "write to a second array": (
        lambda: function(over_items("assert a[i] > 0.0\na[i] = 0.5 * a[i]")),
        lambda: function(over_items("assert a[i] > 0.0\nb[i] = 0.5 * a[i]")),
    ),
    "write the recursion as a loop": (
        lambda: function(over_items("s += power(a[i], at[i])"), POWER),
        lambda: function(over_items("p = 1.0\nfor k in range(at[i]):\n    p *= a[i]\ns += p")),
    ),
    "the same sizes in every iteration": (
        lambda: function(over_items("t = zeros(at[i], at[i])\nt[0, 0] = a[i]\ns += (t @ t)[0, 0]")),
        lambda: function(over_items("t = zeros(3, 3)\nt[0, 0] = a[i]\ns += (t @ t)[0, 0]")),
    ),
    "one flat array": (
        lambda: function(
            over_items("s += rows[i].cells[0] * rows[i].cells[1]"),
            ROW,
            HEAD.replace("a: Array[float]", "rows: Array[Row]"),
        ),
        lambda: function(over_items("s += a[at[i]] * a[at[i] + 1]")),
    ),
    "one rectangular array": (
        lambda: function(
            over_items("rows[i].cells[0] = b[i]"), ROW, HEAD.replace("a: Array[float]", "rows: Array[Row]")
        ),
        lambda: function(over_items("m[i, 0] = exp(b[i])")),
    ),
    "choose between the values": (
        lambda: function(over_items("row = a if at[i] > 0 else b\ns += row[i]")),
        lambda: function(over_items("s += a[i] if at[i] > 0 else b[i]")),
    ),
    "reshape before the loop": (
        lambda: function(over_items("s += m.reshape(at[i], -1)[0, 1]")),
        lambda: function("t = m.reshape(n, -1)\n" + over_items("s += t[i, 1]")),
    ),
    "as long as the longest": (
        lambda: function(over_items(f"t, u = zeros(at[i]), zeros(at[i])\n{SWAPPING}\ns += len(t)")),
        lambda: function(over_items(f"t, u = zeros(n), zeros(n)\n{SWAPPING}\ns += t[0]")),
    ),
    "transpose": (
        lambda: function("t = zeros(n, 4)\n" + over_items("t[i, 0] = a[i]\nt[i, 2] = a[i]") + "\ns = t[at[0], at[1]]"),
        lambda: function("t = zeros(4, n)\n" + over_items("t[0, i] = a[i]\nt[2, i] = a[i]") + "\ns = t[at[1], at[0]]"),
    ),
    "known before it starts": (
        lambda: adnb.grad(function(TAPED.format("at[i]"))),
        lambda: adnb.grad(function(TAPED.format("n"))),
    ),
}


@pytest.mark.parametrize("advice", ADVICE)
def test_following_it_puts_the_loop_on_lanes(advice):
    before, after = (make().show("loops").splitlines() for make in ADVICE[advice])
    assert any("to change that:" in line and advice in line for line in before)
    assert re.search(r"on \d+ lanes", next(line for line in after if "C library" not in line))


def test_a_derivative_is_named_in_the_users_terms_and_gets_no_advice():
    text = adnb.grad(function("t = a.copy()\n" + over_items("t[at[i]] = t[i] * t[i + 2]") + "\ns = t[n]")).show("loops")
    reverse = text[text.index("reverse of the loop at line 4") :]
    assert "a cell of the derivative of `t` that" in reverse and "write to a second array" not in reverse
    assert not re.search("`(d|tape|saved|row)_", text)


def test_a_variable_of_the_users_keeps_its_name():
    text = function("d_x = a.copy()\n" + over_items("d_x[at[i]] = d_x[i]") + "\ns = d_x[n]").show("loops")
    assert "a cell of `d_x` that another uses\n  to change that" in text


def test_what_is_said_of_one_line_is_said_once():
    smooth = (
        "def smooth(x: Array[float]) -> float:\n    y = 0.0\n    for v in x:\n        y = 0.5 * y + v\n    return y\n"
    )
    lines = function("s = smooth(a) * smooth(b) + smooth(m[0])", smooth).show("loops").splitlines()
    assert lines[0] == "loop at line 3 of `smooth`: serial: each iteration needs `y` from the one before (3 loops)"
    assert len(lines) == 2


def skips(f):
    return [line for line in f.show("loops").splitlines() if "skipped" in line]


def test_a_fast_version_that_a_call_skips_is_reported():
    f = function("for i in range(1, m.shape[1]):\n    m[n, i] = m[0, i - 1] + 1.0")
    vectors, at = (np.ones(99), np.ones(99)), np.zeros(99, int)
    assert not skips(f)
    f(*vectors, np.ones((99, 99)), at, 1)
    f(*vectors, np.ones((99, 30)), at, 0)
    assert not skips(f)
    f(*vectors, m := np.ones((99, 99)), at, 0)
    (line,) = skips(f)
    assert "loop at line 3 of `f`, because a row that it writes" in line and m[0, -1] == 99


def test_so_is_one_in_a_callee_whose_backup_would_not_pay():
    source = """
def move(x: Array[float], n: int, depth: int):
    for p in range(n):
        x[p] = exp(x[p]) / int(x[p])
    if depth > 0:
        move(x, n, depth - 1)

def f(x: Array[float], n: int):
    move(x, n, 1)
"""
    f = adnb.compile(source).f
    f(np.ones(100), 100)
    assert not skips(f)
    f(np.ones(100_000), 100)
    (line,) = skips(f)
    assert "line 3 of `move`, because `x` is too large to copy" in line
