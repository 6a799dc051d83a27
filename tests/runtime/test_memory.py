"""Blocks and tapes: reused between calls, bounded, and never leaked."""

import resource

import numpy as np
import pytest

import adnb
from adnb.runtime._native import lib
from tests.runtime import handwritten

MEGABYTE = 2**20

SOURCE = """
def matrix(n: int, m: int) -> Array[Array[float]]:
    return zeros(n, m)

def filled(n: int) -> Array[float]:
    a = zeros(n)
    for i in range(n):
        a[i] += i
    return a

def two_arrays(n: int, i: int) -> float:
    a = filled(n)
    b = filled(n)
    return a[i] + b[n - 1 - i]

def churn(n: int, steps: int) -> float:
    u = filled(n)
    for _ in range(steps):
        v = zeros(n)
        v[0] = u[0] + 1.0
        u = v
    return u[0]
"""


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


@pytest.fixture(scope="module")
def tape(tmp_path_factory):
    """Pushes n floats."""
    function = handwritten.function(handwritten.build("tape", tmp_path_factory.mktemp("tape")))
    return lambda n: function(0, n, np.zeros(1))


@pytest.mark.parametrize("shape", [(2**40, 1), (2**31, 2**31), (2**62, 4), (2**63 - 1, 2**63 - 1)])
def test_a_huge_or_overflowing_array_is_a_memory_error(m, shape):
    with pytest.raises(MemoryError) as caught:
        m.matrix(*shape)
    assert caught.traceback[-1].name == "matrix"
    assert m.matrix(2, 3).tolist() == [[0, 0, 0], [0, 0, 0]]


def test_an_empty_array_may_be_long(m):
    assert m.matrix(2**40, 0).shape == (2**40, 0)


def test_arrays_that_fit_one_by_one_are_refused_together(m, configure):
    limit = 2**32
    configure(MEMORY_LIMIT=limit)
    kept = []
    with pytest.raises(MemoryError):
        for _ in range(4):
            kept.append(m.matrix(limit // 4 // 8, 1))
    kept.clear()
    m.matrix(limit // 4 // 8, 1)


def test_a_tape_stops_at_the_limit(tape, configure):
    configure(MEMORY_LIMIT=64 * MEGABYTE)
    with pytest.raises(MemoryError):
        tape(10**12)
    configure(MEMORY_LIMIT="")
    assert tape(1000) == 999 * 500


def test_tapes_get_a_quarter_of_the_limit(tmp_path, configure):
    configure(MEMORY_LIMIT=4e8)
    assert handwritten.function(handwritten.build("budget", tmp_path))(0, 0, np.zeros(1)) == 1e8


def test_a_huge_tape_is_given_back(tape, configure):
    configure(MEMORY_LIMIT=1500 * MEGABYTE)
    before = lib.adnb_held_bytes()
    assert tape(2**24) == (2**24 - 1) * 2**23
    assert lib.adnb_held_bytes() <= before


@pytest.mark.parametrize("n", [3, 1000, 100_000, 1_000_000])
def test_a_reused_block_is_zeroed_again(m, n):
    for _ in range(3):
        assert np.array_equal(m.filled(n), np.arange(n))


def test_later_calls_fault_no_pages_in(m, tape):
    def faults():
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        m.two_arrays(100_000, 0), m.filled(400_000), tape(300_000)
        return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

    assert min(faults() for _ in range(10)) < 20


def test_nothing_leaks_from_results_failures_or_loops(m):
    def run():
        m.filled(200_000)
        assert m.churn(200_000, 5) == 5
        with pytest.raises(IndexError):
            m.two_arrays(200_000, 200_000)

    before = lib.adnb_held_bytes()
    for _ in range(50):
        run()
    assert lib.adnb_held_bytes() - before < 10 * MEGABYTE


def test_a_result_outlives_its_module_and_later_calls():
    module = adnb.compile(SOURCE)
    view = module.filled(1000)[10:20]
    module.matrix(1000, 1)
    del module
    assert view.tolist() == list(range(10, 20))
