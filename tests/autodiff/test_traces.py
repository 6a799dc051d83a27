"""What the tape holds, in bytes, as `%loma_show --stage trace` reports it."""

import re
from textwrap import dedent

import pytest

import adnb


def trace(source, wrt=0):
    return adnb.grad(adnb.compile(dedent(source)).f, wrt=wrt).show("trace")


def stored(source, wrt=0):
    """The bytes for each iteration and each arm, in the order of the program."""
    lines = trace(source, wrt).splitlines()[1:]
    return [int(number) for line in lines for number in re.findall(r"(\d+) bytes?", line)]


RECURRENCE = """
def f(x: float, a: Array[float], on: bool) -> float:
    y = x
    for i in range(len(a)):
        {}
    return y * y
"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param("y = 0.5 * y + a[i]", [0], id="a linear loop"),
        pytest.param("y = a[i] * y + x", [0], id="a coefficient that can be read again"),
        pytest.param("y = y * x", [8], id="the factor of an active operand"),
        pytest.param("y = sin(y) * a[i]", [8], id="one partial"),
        pytest.param("y = y * y * y + y * y * x + 1.0 / y", [8], id="several partials of one value"),
        pytest.param("if on: y = 0.5 * y + x", [0, 0, 0], id="an invariant branch"),
        pytest.param("if i % 3 == 0: y = 0.5 * y + x", [0, 0, 0], id="a branch on the index"),
        pytest.param("if y > 1.0: y = 0.5 * y + x", [1, 0, 0], id="a tag"),
        pytest.param("if a[i] > 1.0: y = sin(y + x)", [0, 8, 0], id="the arm that ran"),
        pytest.param("y = max(y, a[i]) * 0.5", [8], id="the share of a tie in max"),
    ],
)
def test_a_payload_holds_only_what_a_rule_needs(body, expected):
    assert stored(RECURRENCE.format(body)) == expected


def test_data_that_is_not_differentiated_costs_nothing():
    source = RECURRENCE.format("y = y * a[i]")
    assert stored(source, wrt="x") == [0]
    assert stored(source, wrt="a") == [8]


def test_a_while_loop_stores_one_count():
    source = """
    def f(x: float, n: int) -> float:
        y = x
        for _ in range(n):
            while y > 1.0:
                y = 0.5 * y
            y = 3.0 * y
        return y * y
    """
    assert "8 bytes (a trip count)" in trace(source)
    assert stored(source) == [8, 0]


SUM = """
def f(w: Array[float], x: Array[Array[float]]) -> float:
    hidden = zeros(len(w))
    total = 0.0
    for i in range(len(x)):
        for j in range(len(w)):
            hidden[j] = tanh(w[j] * x[i, j])
        s = 1.0
        for j in range(len(w)):
            s *= hidden[j]
        total += s
    return {}
"""


@pytest.mark.parametrize(
    ("result", "how"), [("total / len(x)", "reversed at once"), ("log(total)", "run again in reverse")]
)
def test_a_sum_over_data_stores_nothing_for_each_point(result, how):
    assert f"line 5 of `f`: each iteration stores 0 bytes; {how}" in trace(SUM.format(result))


STENCIL = """
def f(u0: Array[float], steps: int) -> float:
    u = u0.copy()
    v = zeros(len(u))
    for _ in range(steps):
        for i in range(1, len(u) - 1):
            v[i] = {}
        u, v = v, u
    return u[1] * u[2]
"""


def test_a_linear_stencil_saves_no_cells():
    text = trace(STENCIL.format("0.25 * (u[i - 1] + u[i + 1]) + 0.5 * u[i]"))
    assert "copied" not in text
    assert "line 6 of `f`: each iteration stores 0 bytes" in text


def test_a_time_step_owns_up_to_the_tape_of_its_cells():
    more = "and what the loops within it do"
    assert more in trace(STENCIL.format("u[i] * exp(sin(u[i] * u[i]))").replace("v[i] =", "u[i] ="))
    assert more not in trace(STENCIL.format("0.5 * u[i]"))


def test_a_nonlinear_stencil_saves_each_cell_once():
    text = trace(STENCIL.format("u[i - 1] * u[i + 1] + u[i] * u[i]"))
    assert "the part of `u` that it reads is copied" in text
    assert "line 6 of `f`: each iteration stores 0 bytes" in text
