"""Errors, printing, recursion and interrupts."""

import contextlib
import io
import os
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from jupyter_client.manager import start_new_kernel

import adnb

SOURCE = """
def pick(a: Array[float], i: int) -> float:
    return a[i]

def classic_pick(a: In[Array[float]], i: In[int]) -> float:
    return a[i]

def quotient(a: int, b: int) -> int:
    return a // b

def show(x: float32, y: float, n: int, flag: bool):
    print(x, y, n, flag)

def count(n: int):
    for i in range(n):
        print(i)
    raise ValueError("the \\"values\\": \\"end\\"")

def depth(n: int) -> int:
    if n == 0:
        return 0
    return 1 + depth(n - 1)

def deep_print(n: int):
    if n > 0:
        print(n)
        deep_print(n - 1)

def forever(x: float) -> float:
    print("started")
    while x < 2.0:
        x = sin(x)
    return x
"""


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


def test_the_traceback_ends_at_the_loma_line(m):
    for _ in range(2):
        with pytest.raises(IndexError) as caught:
            m.pick(np.zeros(3), 7)
        last = traceback.extract_tb(caught.tb)[-1]
        assert (last.name, last.lineno, last.line) == ("pick", 3, "return a[i]")
        assert "% len(a)" not in str(caught.value)


def test_a_negative_index_in_a_classic_function_gets_a_hint(m):
    with pytest.raises(IndexError, match=r"-1.*% len\(a\)"):
        m.classic_pick(np.zeros(3), -1)
    with pytest.raises(IndexError, match=r"-4.*length 3$"):
        m.pick(np.zeros(3), -4)


def test_errors_are_the_built_in_ones(m):
    with pytest.raises(ZeroDivisionError):
        m.quotient(1, 0)


def test_numbers_print_as_in_numpy(m, capsys):
    m.show(0.1, 0.1, -3, True)
    assert capsys.readouterr().out == "0.1 0.1 -3 True\n"


def test_a_format_applies_to_a_float32_too(capsys):
    adnb.compile('def show(x: float32):\n    print(f"{x:.3f} {x} {{}}")').show(0.1)
    assert capsys.readouterr().out == "0.100 0.1 {}\n"


@pytest.mark.parametrize("n", [3, 20_000])
def test_output_comes_in_order_and_before_the_error(m, capsys, n):
    with pytest.raises(ValueError, match='^the "values": "end"$'):
        m.count(n)
    assert capsys.readouterr().out.split() == list(map(str, range(n)))


def test_an_error_from_stdout_ends_the_call(m):
    closed = io.StringIO()
    closed.close()
    with contextlib.redirect_stdout(closed), pytest.raises(ValueError, match="closed file"):
        m.count(10**12)


def test_stdout_may_call_compiled_code_itself(m):
    class Output(io.StringIO):
        def write(self, text):
            assert m.depth(100) == 100
            return super().write(text)

    with contextlib.redirect_stdout(Output()) as output:
        m.deep_print(10_000)
    assert output.getvalue().split() == list(map(str, range(10_000, 0, -1)))


def check_recursion(m):
    assert m.depth(10_000) == 10_000
    with pytest.raises(RecursionError):
        m.depth(-1)
    assert m.depth(10_000) == 10_000


def test_recursion_is_deep_and_bounded(m):
    check_recursion(m)


def test_recursion_from_a_thread_with_a_small_stack(m):
    m.depth(1)
    usual = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as executor:
            executor.submit(check_recursion, m).result()
    finally:
        threading.stack_size(usual)


def test_output_appears_while_a_call_runs_and_ctrl_c_ends_it(m, press_ctrl_c_soon):
    class Output(io.StringIO):
        def write(self, text):
            press_ctrl_c_soon()

    with contextlib.redirect_stdout(Output()), pytest.raises(KeyboardInterrupt):
        m.forever(1.0)


ENDLESS = [
    "for i in range(n):\n        x[0] = sin(x[int(i * 1e-15)])",
    "for i in range(n):\n        x[0] = sin(x[i - i // 2 * 2])",
    "for i in range(len(x)):\n        x[i] = y[i]\n        y[:] = 0.0",
]


@pytest.mark.parametrize("loop", ENDLESS)
def test_ctrl_c_ends_a_loop_that_only_seems_to_walk_along_an_array(loop, press_ctrl_c_soon):
    f = adnb.compile(f"def f(x: Array[float], y: Array[float], n: int):\n    {loop}").f
    f(np.ones(2), np.ones(2), 1)
    x, y = np.ones((2, 1_000_000))
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_soon()
        f(x, y, 10**15)


def test_a_kernel_shows_the_loma_line_and_survives_ctrl_c(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(os.path.dirname(adnb.__file__)))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    manager, client = start_new_kernel()

    def run(code, on_output=lambda message: None):
        return client.execute_interactive(code, timeout=120, output_hook=on_output)["content"]

    def interrupt_once_started(message):
        if "started" in message["content"].get("text", ""):
            manager.interrupt_kernel()

    try:
        for cell in ("%load_ext adnb", f"%%loma{SOURCE}"):
            assert run(cell)["status"] == "ok"
        for _ in range(2):
            assert run("forever(1.0)", interrupt_once_started)["ename"] == "KeyboardInterrupt"
        reply = run("pick([1.0], 1)")
        assert reply["ename"] == "IndexError" and "<loma cell" in reply["traceback"][-2]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
