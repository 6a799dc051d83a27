"""Fusion, forward substitution and contraction: fewer arrays, with the same values, errors and writes."""

import numpy as np
import pytest

import adnb
from tests.frontend.against_numpy import as_python, source
from tests.incremental.notebook import run_python
from tests.mutation.counting import counted

from .agreement import assert_agrees, wave

LENGTHS = (0, 1, 2, 3, 20)
VECTORS = [{"x": wave(n), "y": wave(2, n)[0]} for n in LENGTHS]
HAZARDS = {
    "a later cell": """
        n = len(x)
        e = zeros(n + 1)
        for i in range(n):
            e[i] = exp(x[i])
        s = 0.0
        for i in range(n):
            s += e[i + 1] * e[i] * y[i]
        s""",
    "a mirrored cell": "e = exp(x); g = sin(e) * e[::-1]; sum(g * y * e)",
    "a source that is overwritten": "d = 2 * x; e = exp(x); x[:] = y * e[::-1]; y[1:] = d[:-1]; sum(d * e * x + y)",
    "a source of a source is overwritten": """
        second, first = zeros(len(x)), zeros(len(x))
        for i in range(len(x)):
            first[i] = 3 * x[i]
        for i in range(len(x)):
            second[i] = first[i] + 1
        x[:] = 0.0
        sum(second * y)""",
    "a sum that the next loop needs": "e = exp(x); p = e / e.sum(); e *= p; sum(e * y * p)",
    "a write between the loops": "e = exp(x); e[:1] = 3.0; e[1:] += e[:-1]; sum(e * y)",
    "a second name": "e = x * y; same = e[:]; g = e + 1.0; same *= x; sum(g * e)",
}


@pytest.mark.parametrize("name", HAZARDS)
def test_dependences_are_kept(name):
    assert_agrees(HAZARDS[name], *VECTORS)


def test_a_chain_of_named_arrays_fuses_whether_or_not_a_length_is_stretched():
    calls = [{"x": wave(n), "y": wave(2, m)[0]} for n, m in [(20, 20), (20, 1), (1, 20), (0, 1), (20, 3)]]
    passes = assert_agrees("e = exp(x); g = sin(y); h = tanh(e * g) + e; sum(h * h * g)", *calls)
    assert {"check_hoisting", "fusion", "array_contraction", "broadcast_versioning"} <= passes


def test_arguments_that_overlap():
    f = adnb.compile(source("d = 2 * x; y[:] = sin(d); sum(d * x)", VECTORS[0], "float")).f
    x = wave(21)
    expected = 2 * x[:-1] @ np.r_[x[0], np.sin(2 * x[:-2])]
    assert f(x[:-1], x[1:]) == pytest.approx(expected)


TWO_GATHERS = """
def f(x: Array[float], first: Array[int], second: Array[int], out: Array[float]):
    n = len(out)
    e = zeros(n)
    for i in range(n):
        e[i] = x[first[i]]
    for i in range(n):
        out[i] = e[i] * x[second[i]]
"""


def test_the_first_loop_s_error_wins_and_the_second_has_written_nothing():
    first, second, out = np.zeros(40, int), np.zeros(40, int), np.full(40, 5.0)
    first[37], second[2] = 77, 88
    with pytest.raises(IndexError, match="index 77 "):
        adnb.compile(TWO_GATHERS).f(wave(3), first, second, out)
    assert (out == 5.0).all()


@pytest.mark.parametrize("failure", ["x + y", "x[len(y) + 100]", "x[:1] * (len(x) // (len(y) - 3))"])
def test_a_raise_finds_earlier_writes_made_and_later_ones_not(failure):
    arguments = {"x": wave(20), "y": wave(3), "z": wave(20)}
    f = adnb.compile(source(f"x *= 2.0; e = exp(x); g = e + ({failure}); z[:] = g; sum(g)", arguments, "float")).f
    with pytest.raises((ValueError, IndexError, ZeroDivisionError)):
        f(*arguments.values())
    assert (arguments["x"] == 2 * wave(20)).all() and (arguments["z"] == wave(20)).all()


def test_a_loop_that_raises_finds_the_one_before_it_complete():
    body = "for i in range(len(x)):\n    x[i] *= 2.0\nfor i in range(len(x)):\n    assert x[i] < 50.0\n0.0"
    x = np.arange(40.0)
    with pytest.raises(AssertionError):
        adnb.compile(source(body, {"x": x}, "float")).f(x)
    assert (x == 2 * np.arange(40.0)).all()


HELPERS = """
def roll(a: Array[float], shift: int) -> Array[float]:
    out = np.zeros_like(a)
    out[shift:], out[:shift] = a[:-shift], a[-shift:]
    return out

def pad(a: Array[Array[float]]) -> Array[Array[float]]:
    out = np.zeros((a.shape[0] + 2, a.shape[1] + 2))
    out[1:-1, 1:-1] = a
    return out
"""
PIECES = {
    "rolls": "sum(sin(roll(x, 1) - 2 * roll(x, -1)) * y)",
    "a roll of a roll, by more than the length": "sum(sin(roll(roll(x, 2), -1)) * y)",
    "pieces that overlap": "e = x.copy(); e[1:] = x[:-1]; e[:2] = x[-2:]; sum(sin(e) * y)",
    "an identity": "sum(sin(x[:, None] * y + 2 * eye(len(x))))",
    "fluxes": "flux = y[1:] * (x[1:] - x[:-1]); change = flux[1:] - flux[:-1]; sum(sin(x[1:-1] + change))",
}


@pytest.mark.parametrize("name", PIECES)
def test_an_array_in_pieces(name):
    assert "forward_substitution" in assert_agrees(PIECES[name], *VECTORS, helpers=HELPERS)


def test_a_padded_grid():
    body = "p = pad(m); sum(sin(p[2:, 1:-1] - p[:-2, 1:-1] + p[1:-1, 2:] * p[1:-1, :-2]) * m)"
    calls = [{"m": wave(*shape)} for shape in [(0, 0), (0, 2), (1, 1), (2, 3), (3, 0), (1, 20), (20, 12)]]
    assert "forward_substitution" in assert_agrees(body, *calls, helpers=HELPERS)


def test_a_stored_mask():
    body = "low = x < y; high = ~low; sum(where(low[::-1], x * x, y) * where(high, x, 2.0)) + sum(where(low, y, x))"
    assert_agrees(body, *({"x": wave(n), "y": wave(2, n)[0]} for n in (3, 16, 37)))


PAIRS = """
def f(x: Array[Array[float]], mass: Array[float]) -> float:
    separation = x[None, :, :] - x[:, None, :]
    inverse_cube = (np.sum(separation**2, axis=-1) + 0.01) ** -1.5
    pull = np.sum(separation * (mass * inverse_cube)[:, :, None], axis=1)
    return np.sum(pull**2)
"""


def test_pairwise_broadcasting_makes_no_square_array():
    f, n = adnb.compile(PAIRS).f, 800
    for function in (f, adnb.grad(f, wrt=(0, 1))):
        with counted() as cost:
            function(wave(n, 3), wave(n))
        assert cost.heap_bytes + cost.tape_bytes < 8 * n * n / 4


def test_an_array_is_freed_after_its_last_use(monkeypatch):
    """Each array is read from both ends, so all ten are made. The limit counts all that a process holds."""
    steps = [f"a{k + 1} = sin(a{k}) * tanh(a{k}[::-1])" for k in range(10)]
    arguments = {"a0": wave(200_000)}
    text = source("; ".join([*steps, "sum(a10)"]), arguments, "float")
    monkeypatch.setenv("ADNB_MEMORY_LIMIT", str(4 * arguments["a0"].nbytes))
    printed = run_python(f"import adnb; from {__name__} import wave; print(adnb.compile({text!r}).f(wave(200_000)))")
    assert float(printed) == pytest.approx(as_python(text)["f"](**arguments))


def test_stages_that_are_allocated_last_first_give_code_in_proportion_to_their_number():
    def lines_of_c(stages):
        body = [f"a{k} = zeros(len(a0))" for k in range(stages, 0, -1)]
        for k in range(stages):
            body.append(f"for i in range(1, len(a0) - 1):\n    a{k + 1}[i] = a{k}[i + 1] - a{k}[i - 1]")
        text = source("\n".join([*body, f"sum(a{stages})"]), {"a0": wave(9)}, "float")
        return adnb.compile(text).f.show("c").count("\n")

    assert lines_of_c(10) < 3 * lines_of_c(5)


def test_the_rows_of_a_short_and_wide_array_share_a_loop():
    body = "d = m[:, 1:] - m[:, :-1]; r = sqrt(sum(d * d, axis=0)); sum(sin(d / r))"
    helpers = "def rows(x: Array[float]) -> Array[Array[float]]:\n    return np.array([x, sin(x), x * x])\n"
    calls = [{"x": wave(n)} for n in (0, 1, 2, 37)]
    assert "fusion" in assert_agrees(f"m = rows(x); {body}", *calls, helpers=helpers)


def test_a_tie_between_two_loops_of_one_maximum_goes_to_the_first():
    a = np.zeros((20, 3))
    a[5, 0] = a[2, 1] = 1
    f = adnb.compile(source("np.max(a.T)", {"a": a}, "float")).f
    assert np.argwhere(adnb.grad(f)(a)).tolist() == [[5, 0]]


def test_iterations_that_skip_an_array_do_not_clear_a_row_of_it():
    body = """
        t, s = zeros((n, m)), 0.0
        for i in range(len(x)):
            if i < n:
                for j in range(1, m):
                    t[i, j] = t[i, j - 1] * 0.5 + x[i]
            s = 0.5 * s + x[i]
            if i < n:
                s += t[i, int(x[i]) % m]
        s"""
    assert "array_contraction" not in assert_agrees(body, {"x": 9 * abs(wave(12)), "n": 2, "m": 10})


STEPS = """
def pull(x: Array[Array[float]], mass: Array[float]) -> Array[Array[float]]:
    d = x[None, :, :] - x[:, None, :]
    return np.sum(mass[None, :, None] * d / (np.sum(d * d, axis=2) + 0.1)[:, :, None], axis=1)

def f(x: Array[Array[float]], v: Array[Array[float]], mass: Array[float], drag: Array[float], steps: int):
    for _ in range(steps):
        x += 0.01 * v
        v += 0.01 * pull(x, mass)
    v[:, 0] *= drag
"""


def test_a_function_that_steps_its_arguments_in_place_makes_no_square_array():
    f, n = adnb.compile(STEPS).f, 800
    with counted() as cost:
        f(wave(n, 3), wave(n, 3), wave(n), wave(n), 2)
    assert cost.heap_bytes < 8 * n * n / 4


@pytest.mark.parametrize("masses", [1, 20])
@pytest.mark.parametrize("drags", [1, 20])
def test_a_call_that_has_written_an_argument_is_not_started_again(masses, drags):
    ours, expected = ([wave(20, 3), wave(20, 3) ** 2, wave(masses), wave(drags), 3] for _ in range(2))
    adnb.compile(STEPS).f(*ours)
    as_python(STEPS)["f"](*expected)
    np.testing.assert_allclose(ours[:2], expected[:2], rtol=1e-12)


def test_a_slice_that_is_cut_short_after_a_write_does_not_repeat_the_write():
    body = "s = 0.0\nfor i in range(7):\n    y[i] += 1.0\n    s += sum(x[3 * i : 3 * i + 3] * y[i])\ns"
    assert_agrees(body, *({"x": wave(n), "y": wave(20)} for n in (21, 20, 11)))
