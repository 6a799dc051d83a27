"""The loma frames of an error and of an interrupt."""

import os
import signal
import threading
import traceback

import numpy as np
import pytest

import adnb
from adnb.compiler.driver import call_graph
from adnb.incremental.assembly import Assembly

CHAIN = """\
def pick(x: Array[float], i: int) -> float:
    return x[i * i]
def total(x: Array[float], n: int) -> float:
    s = 0.0
    for i in range(n):
        s += pick(x, i) ** 2
    return s
def top(x: Array[float], m: int, n: int) -> float:
    first = total(x, m)
    return first + total(x, n)
"""


def frames(error):
    """The function and the line of each loma frame."""
    entries = traceback.extract_tb(error.__traceback__)
    return [(entry.name, entry.lineno) for entry in entries if not entry.filename.endswith(".py")]


@pytest.mark.parametrize("inlined", [True, False])
def test_an_error_shows_its_callers(cache, monkeypatch, threads, inlined):
    if not inlined:
        monkeypatch.setattr(call_graph, "_INLINE_BUDGET", 0)
    top = adnb.compile(CHAIN).top
    for f in [top, adnb.grad(top)][: 1 + inlined]:
        for lengths, line in [((100, 2), 9), ((2, 100), 10)]:
            with pytest.raises(IndexError) as caught:
                f(np.ones(2000), *lengths)
            assert frames(caught.value) == [("top", line), ("total", 6), ("pick", 2)]


def test_a_helper_that_is_inlined_again_shares_its_machine_code(cache, monkeypatch):
    symbols, take = [], Assembly.take
    monkeypatch.setattr(Assembly, "take", lambda self, piece: (symbols.append(piece.symbol), take(self, piece)))
    adnb.compile(CHAIN).top(np.ones(9), 2, 2)
    assert len(symbols) > 1
    assert all(symbol.endswith("_0") for symbol in symbols)


def test_an_interrupt_shows_the_loop_that_was_running(threads):
    f = adnb.compile("""\
def settle(x: float) -> float:
    while x > 0:
        x = x / 2 + 1
    return x
def f(xs: Array[float]) -> float:
    s = 0.0
    for x in xs:
        s += settle(x)
    return s
""").f
    f(-np.ones(1000))
    threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        f(np.ones(1000))
    # The calling thread is either in the `while` itself, or waits for the others at the `for`.
    assert frames(caught.value) in ([("f", 8), ("settle", 2)], [("f", 7)])
