"""The accuracy of long sums, against math.fsum. Errors are in units of the last place."""

import math
from functools import cache

import numpy as np
import pytest

import adnb
from adnb.compiler.backend.artefact import write_artefact
from adnb.compiler.backend.code import Code
from adnb.compiler.backend.pieces import Listing
from adnb.compiler.ir.operations import Block, Function, Op
from adnb.language.target import Target

SOURCE = """
def reductions(x: Array[float], pairs: Array[Array[float]], one: Array[float]) -> Array[float]:
    return np.array([sum(x), sum(x[::-1]), sum(pairs), sum(x * one), dot(x, ones(len(x)))])

def axes(rows: Array[Array[float]]) -> tuple[float, float]:
    return rows.sum(axis=1)[0], rows.T.sum(axis=0)[0]

def weighted(a: float, one: Array[float], column: Array[Array[float]],
             x: Array[float], rows: Array[Array[float]]) -> float:
    y = a * x
    return sum(y) + sum(one * x) + sum(column * rows)

def written(x: Array[float], cells: Out[Array[float]]) -> float:
    s = 0.0
    for i in range(len(x)):
        s += x[i]
        for j in range(len(cells)):
            cells[j] += x[i]
    return s

def as_written(x: Array[float]) -> tuple[float, float]:
    s = 0.0
    lost = 0.0
    for i in range(len(x)):
        term = x[i] - lost
        new = s + term
        lost = (new - s) - term
        s = new
    return s, lost

def product(a: float, x: Array[float]) -> float:
    return prod(a * x)

def ragged(x: Array[Array[float]], lengths: Array[int]) -> float:
    s = 1.0
    for i in range(len(lengths)):
        if lengths[i] % 3:
            s -= sum(x[i, : lengths[i]])
        for k in range(lengths[i]):
            s += 2 * x[i, k]
    return s
"""


@cache
def module(bits=32):
    return adnb.compile(SOURCE, precision=bits)


@pytest.fixture(params=[1, 3], ids="{} threads".format)
def any_threads(request, configure):
    configure(NUM_THREADS=request.param)


def tenths(n, bits=32):
    """Equal terms round the same way, which is the worst case."""
    return np.full(n, 0.1, f"float{bits}")


def error(found, terms):
    exact = math.fsum(terms)
    return np.abs(np.asarray(found, float) - exact).max() / abs(exact) / np.finfo(terms.dtype).eps


@pytest.mark.parametrize("bits", [32, 64])
def test_whole_arrays(bits, any_threads):
    for n in (10, 1000, 600_002):
        x = tenths(n, bits)
        assert error(module(bits).reductions(x, x.reshape(-1, 2), np.ones(1, x.dtype)), x) < 4


def test_axes(any_threads):
    rows = tenths((2, 500_001))
    last, first = module().axes(rows)
    assert error(last, rows[0]) < 4
    assert error(first, rows[0]) < 40


def test_gradients_by_what_is_broadcast(any_threads):
    x, one = tenths(500_001), np.ones(1, np.float32)
    by_a, by_one, by_column = adnb.grad(module().weighted, (0, 1, 2))(1.0, one, [one, one], x, np.stack([x, x]))
    assert error([by_a, *by_one, *by_column[:, 0]], x) < 4


def test_a_written_loop_beats_the_serial_one(any_threads):
    steps = np.arange(1_000_000)
    alternating = ((1.1 + 0.3 * np.sin(steps / 1000)) * (1 - 2 * (steps % 2))).astype(np.float32)
    for x in (tenths(len(steps)), alternating):
        cells = np.zeros(2, np.float32)
        total = module().written(x, cells)
        assert error([total, *cells], x) < error(np.cumsum(x)[-1], x)


@pytest.mark.parametrize("special", [[np.inf], [-np.inf], [np.inf, -np.inf], [np.nan], [3e38, 3e38]], ids=str)
def test_what_is_not_finite_is_passed_on(special, any_threads):
    x, cells = tenths(200_000), np.zeros(2, np.float32)
    x[5000 : 5000 * (1 + len(special)) : 5000] = special
    found = [*module().reductions(x, x.reshape(-1, 2), [1.0]), module().written(x, cells), *cells]
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(found, np.cumsum(x)[-1])


def test_a_sum_that_the_loop_reads_is_left_as_written():
    x, s, lost = tenths(1000), np.float32(0), np.float32(0)
    for term in x:
        new = s + (term - lost)
        s, lost = new, (new - s) - (term - lost)
    assert module().as_written(x) == (s, lost)


def test_a_carried_value_that_is_no_sum_is_left_alone():
    x = np.linspace(0.9, 1.1, 100, dtype=np.float32)
    assert adnb.grad(module().product)(1.0, x) == pytest.approx(100 * x.prod(), rel=1e-4)


def test_sums_under_masks(any_threads):
    random = np.random.default_rng(0)
    x, lengths = random.integers(-9, 9, (3001, 70)).astype(np.float32), random.integers(0, 70, 3001)
    rows = np.array([row[:n].sum() for row, n in zip(x, lengths, strict=True)])
    assert module().ragged(x, lengths) == 1 + 2 * rows.sum() - rows[lengths % 3 > 0].sum()


def test_the_back_end_refuses_an_operation_that_it_does_not_know():
    class Novel(Op):
        pass

    code = Code(Target(16, False, frozenset()), {}, set(), Listing())
    with pytest.raises(NotImplementedError, match="Novel"):
        write_artefact(code, [Function("f", Block(ops=[Novel()]))], {}, False)
