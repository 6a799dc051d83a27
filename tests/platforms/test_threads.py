"""Four threads at once. They interleave most on a free-threaded Python, which `make test-platforms` has."""

import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import adnb
from tests.incremental.notebook import Notebook

THREADS = 4
IS_FREE = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
CALLS = 50_000 if IS_FREE else 300
only_without_the_gil = pytest.mark.skipif(not IS_FREE, reason="needs a free-threaded Python")

SOURCE = """
def f(x: Array[float], a: float) -> float:
    y = a * x
    total = 0.0
    for i in range(len(y)):
        total = 0.5 * total + y[i] * y[i]
    return total
"""
SETTINGS = {"scale": 1.0}


def scaled(x, options):
    return SETTINGS["scale"] * options["by"] * x


def together(*tasks):
    barrier = threading.Barrier(len(tasks))

    def run(number):
        barrier.wait()
        return tasks[number](number)

    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(run, range(len(tasks))))


@only_without_the_gil
def test_adnb_leaves_the_gil_off():
    assert adnb.compile(SOURCE).f(np.ones(1), 2.0) == 4 and not sys._is_gil_enabled()


def test_threads_compile_and_call_one_gradient_with_different_lengths():
    slope = adnb.grad(adnb.compile(SOURCE).f, wrt="a")

    def call(number):
        x = np.ones(10 + number)
        for turn in range(CALLS):
            a = float(number + turn % 7)
            assert slope(x, a) == 4 * a * (1 - 0.5 ** len(x))

    together(*[call] * THREADS)


def test_a_redefinition_has_the_last_word_over_calls_that_are_under_way():
    cells = [f"def f(x: float) -> float:\n    return x + {k}.0" for k in (1, 2)]
    notebook, done = Notebook(cells[0]), threading.Event()
    f = notebook.f

    def call(_):
        while not done.wait(0 if IS_FREE else 0.001):
            assert f(0.0) in (1, 2)

    def redefine(_):
        try:
            for turn in range(1000 if IS_FREE else 6):
                notebook.run(cells[turn % 2])
                assert [f(0.0), f(0.0)] == [1 + turn % 2] * 2
        finally:
            done.set()

    together(redefine, *[call] * (THREADS - 1))


def test_a_shortcut_that_was_found_before_a_redefinition_is_not_kept():
    f = adnb.compile("def f(x: float) -> float:\n    return 3 * x").f
    f(1.0)
    epoch, shortcut = f._epoch, f._shortcut
    f.forget()
    f._keep_shortcuts(epoch, shortcut, (shortcut,))
    assert (f._shortcut, f._shortcuts) == (None, ())


def test_a_call_of_python_waits_for_another_thread_s_import(monkeypatch, tmp_path):
    (tmp_path / "slow_module.py").write_text("import time\ntime.sleep(0.2)\ndef twice(x): return 2 * x")
    monkeypatch.syspath_prepend(tmp_path)
    twice = adnb.compile('@extern(python="slow_module.twice")\ndef twice(x: float) -> float: ...').twice
    assert together(*[twice] * THREADS) == [0, 2, 4, 6]


@only_without_the_gil
def test_threads_take_turns_at_the_shortcuts_of_a_python_function():
    f = adnb.jit(scaled)

    def call(number):
        x = [2.0, np.ones(20), np.ones(20, np.float32), np.ones((20, 20))][number]
        for turn in range(CALLS):
            assert np.all(f(x, {"by": float(turn)}) == turn * x)

    together(*[call] * THREADS)


@only_without_the_gil
def test_a_change_to_a_global_is_followed_while_others_call(monkeypatch):
    f, done = adnb.jit(scaled), threading.Event()

    def call(_):
        while not done.is_set():
            assert f(1.0, {"by": 1.0}) in (1, 2)

    def change(_):
        try:
            for scale in [1.0, 2.0] * 200:
                monkeypatch.setitem(SETTINGS, "scale", scale)
                assert [f(1.0, {"by": 1.0}), f(1.0, {"by": 1.0})] == [scale] * 2
        finally:
            done.set()

    together(change, *[call] * (THREADS - 1))


@only_without_the_gil
def test_threads_compile_functions_of_their_own_with_blas_and_the_pool(threads):
    def work(number):
        source = f"def f(a: Array[Array[float]]) -> float:\n    return sum(a @ a) * {number}.0"
        slope, a = adnb.grad(adnb.compile(source).f), np.ones((60, 60))
        for _ in range(500):
            assert (slope(a) == 120 * number).all()

    together(*[work] * THREADS)
