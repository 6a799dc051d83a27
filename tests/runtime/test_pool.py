"""Loops on threads. The kernel is written by hand, so that it runs on them whatever the compiler would decide."""

import multiprocessing
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from adnb.runtime._native import lib
from tests.runtime import handwritten
from tests.runtime.handwritten import CHUNKS, ENDLESS_WORKERS, EXHAUSTING, FAILING, NESTED, PLAIN, RECURSIVE


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return handwritten.build("loop", tmp_path_factory.mktemp("loop"))


@pytest.fixture
def loop(path, configure):
    configure(NUM_THREADS=3, THREAD_WORK=0)
    return handwritten.function(path)


def outcome(loop, n=5000):
    cells = np.zeros(7)
    return loop(PLAIN, n, cells), cells.tobytes()


@pytest.mark.parametrize("n", [1, 2, 11, 12, 13, 5000])
def test_every_iteration_runs_once(loop, n):
    cells = np.ones(7)
    terms = 1 / (1 + np.arange(n))
    assert loop(PLAIN, n, cells) == pytest.approx(terms.sum(), rel=1e-13)
    assert cells == pytest.approx(1 + np.bincount(np.arange(n) % 7, terms, minlength=7), rel=1e-13)


def test_every_run_gives_the_same_bits(loop):
    assert len({outcome(loop) for _ in range(200)}) == 1


def test_concurrent_callers_get_the_same_bits_too(loop):
    with ThreadPoolExecutor(6) as executor:
        assert set(executor.map(outcome, [loop] * 200)) == {outcome(loop)}


@pytest.mark.parametrize(
    ("threads", "iterations", "cells", "chunks"),
    [
        (4, 10, 1, 1),  # Too little work.
        (1, 10**6, 1, 1),
        (4, 10**6, 1, 16),
        (4, 10**6, 2 * 10**5, 4),  # More would spend too much on copies of the sums.
        (4, 1000, 10**6, 1),
    ],
)
def test_chunks_are_made_where_they_pay(loop, configure, threads, iterations, cells, chunks):
    configure(NUM_THREADS=threads, THREAD_WORK="")
    assert loop(CHUNKS, iterations, np.zeros(cells)) == chunks


@pytest.mark.parametrize(
    ("ours", "openmp", "threads"), [("2", "5", 2), ("", "5,2", 5), ("0", "3", 3), ("many", "1", 1)]
)
def test_the_number_of_threads_comes_from_the_environment(loop, configure, monkeypatch, ours, openmp, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    configure(NUM_THREADS=ours)
    assert loop(CHUNKS, 1000, np.zeros(1)) == 4 * threads


def test_a_loop_inside_a_chunk_is_not_split(loop):
    assert loop(NESTED, 50, np.zeros(1)) == 50


def test_the_first_iterations_error_wins(loop):
    for _ in range(50):
        with pytest.raises(ValueError, match="^at 4$"):
            loop(FAILING, 5000, np.zeros(7))


@pytest.mark.parametrize(("mode", "error"), [(FAILING, ValueError), (EXHAUSTING, MemoryError)])
def test_failures_on_threads_leak_nothing(loop, mode, error):
    before = lib.adnb_held_bytes()
    for _ in range(200):
        with pytest.raises(error):
            loop(mode, 50, np.zeros(100_000))
    assert lib.adnb_held_bytes() - before < 20 * 800_000


def test_workers_have_deep_stacks(path, loop):
    assert handwritten.function(path, recursive=True)(RECURSIVE, 24, np.zeros(1)) == 24 * 10_000


@pytest.mark.parametrize("recursive", [False, True])
def test_an_interrupt_stops_the_workers(path, loop, recursive, press_ctrl_c_soon):
    expected = outcome(loop)
    loop = handwritten.function(path, recursive)
    # Whether the caller is in an endless chunk itself or waits for one depends on who claims which.
    for n in (2, 2, 2, 100):
        with pytest.raises(KeyboardInterrupt):
            press_ctrl_c_soon()
            loop(ENDLESS_WORKERS, n, np.zeros(7))
    assert outcome(loop) == expected


def check_in_child(loop, expected):
    assert outcome(loop) == expected
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        loop(ENDLESS_WORKERS, 100, np.zeros(7))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_works_though_forked_in_the_middle_of_other_calls(loop):
    expected, done = outcome(loop), threading.Event()

    def keep_calling():
        while not done.is_set():
            outcome(loop)

    busy = threading.Thread(target=keep_calling)
    busy.start()
    try:
        for _ in range(8):
            child = multiprocessing.get_context("fork").Process(target=check_in_child, args=(loop, expected))
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0
    finally:
        done.set()
        busy.join()
