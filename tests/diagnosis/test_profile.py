"""`adnb.profile` puts time, tape, lanes and threads at the lines that had them."""

import importlib

import numpy as np
import pytest

import adnb
from tests.magics.test_magics import run

SOURCE = """\
def f(u: float, steps: int, xs: Array[float]) -> float:
    for t in range(steps):
        u = u - 1e-9 * u * u
    total = 0.0
    for x in xs:  # <b>
        total += exp(x * u)
    return total
def halve(a: Array[float], b: Array[float]):
    for i in range(len(a)):
        b[i] = a[i] / 2
"""
RECURRENCE, SUM = 2, 5


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


@pytest.fixture(autouse=True)
def _briefly(monkeypatch):
    monkeypatch.setattr(importlib.import_module("adnb.api.profile"), "SECONDS", 0.15)


def lines(f, *arguments):
    return {line.number: line for line in adnb.profile(f, *arguments).lines}


@pytest.mark.parametrize(
    ("steps", "length", "busy", "idle"), [(10**6, 200, RECURRENCE, SUM), (2, 10**6, SUM, RECURRENCE)]
)
def test_the_time_goes_to_the_loop_that_does_the_work(m, steps, length, busy, idle):
    found = lines(adnb.grad(m.f), 0.5, steps, np.ones(length))
    assert found[busy].total > found[idle].total
    assert sum(sum(line.shares.values()) for line in found.values()) == pytest.approx(1)


def test_a_recurrence_has_two_sweeps_a_tape_and_a_reason(m):
    found = lines(adnb.grad(m.f), 0.5, 10**6, np.ones(200))
    assert found[RECURRENCE].ran == {"forward": "serial", "reverse": "serial"}
    assert 8e6 <= found[RECURRENCE].tape <= 17e6
    assert "each iteration needs `u` from the one before" in found[RECURRENCE].remarks[0]
    assert found[SUM].tape == 0


def test_threads_are_those_that_the_call_really_used(m, configure):
    for count in (1, 2):
        configure(NUM_THREADS=count, THREAD_WORK=0)
        how = lines(m.f, 0.5, 2, np.ones(10**6))[SUM].how
        assert "lanes" in how
        assert ("threads" in how) == (count == 2)


def test_a_loop_whose_arrays_overlap_is_serial_and_arguments_stay_as_they_are(m):
    a, b = np.ones(10**5), np.zeros(10**5)
    assert "lanes" in lines(m.halve, a, b)[9].how
    assert lines(m.halve, a, a)[9].how.startswith("serial")
    assert a.all() and not b.any()


def test_the_magic_shows_the_source_as_text_and_as_html(shell):
    run(shell, f"%%loma\n{SOURCE}", "import adnb, numpy as np", "table = %loma_profile f(0.5, 1000, np.ones(1000))")
    table = shell.user_ns["table"]
    assert "for x in xs:  # <b>" in repr(table)
    assert "for x in xs:  # &lt;b&gt;" in table._repr_html_()
    with pytest.raises(ValueError, match="needs a call"):
        shell.run_line_magic("loma_profile", "f")


def test_ordinary_builds_have_no_probes(m):
    adnb.profile(m.f, 0.5, 2, np.ones(200))
    assert "COUNTS" not in m.f.show("c")
