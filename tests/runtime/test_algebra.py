"""The service `algebra`, against NumPy, at sizes on both sides of each change of method and in every layout."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
from threadpoolctl import threadpool_info, threadpool_limits

from adnb.language.signatures import Parameter, Signature
from adnb.language.target import CallAttributes
from adnb.language.types import I64
from adnb.runtime._native import describe
from adnb.runtime.caller import Caller
from adnb.runtime.library import Library
from tests.runtime.handwritten import Fixed, build

ADD, SUBTRACT, SOLVE_LOWER, SOLVE_UPPER, CHOLESKY, FACTOR, SOLVE, SOLVE_TRANSPOSED, MULTIPLY = range(9)
ORDERS = [0, 1, 2, 5, 13, 25, 33, 70, 210]
OPERAND_BYTES = 18 * 8
NAMES = ("routine", "bits", "repeats", "chunks", "operands")


def load_service(folder):
    library = Library(build("entry", folder, "algebra.c"), CallAttributes((False,) * 5, (False,) * 5, algebra=True))
    caller = Caller(Fixed(library, declared=Signature(tuple(Parameter(name, I64) for name in NAMES), I64)))

    def call(routine, *operands, repeats=1, chunks=None):
        """`chunks` lists the operands of each iteration of a `parallel_for`."""
        groups = chunks or [operands]
        words = b"".join(b"".join(map(describe, group)).ljust(OPERAND_BYTES, b"\0") for group in groups)
        memory = np.frombuffer(words, np.int64).copy()
        return caller(routine, 8 * groups[0][0].itemsize, repeats, len(chunks or ()), memory.ctypes.data)

    return call


@pytest.fixture(scope="module")
def algebra(tmp_path_factory):
    return load_service(tmp_path_factory.mktemp("algebra"))


@pytest.fixture(params=[np.float64, np.float32])
def random(request, configure, capfd):
    configure(NUM_THREADS=3)
    generator = np.random.default_rng(0)
    yield lambda *shape: generator.normal(size=shape).astype(request.param)
    assert capfd.readouterr() == ("", "")


def layouts(matrix):
    """Copies by rows, by columns, with gaps between either, strided, and backwards."""
    rows, columns = matrix.shape
    for order, part in [
        ("C", np.s_[:rows, :columns]),
        ("F", np.s_[:rows, :columns]),
        ("C", np.s_[: 2 * rows : 2, : 2 * columns : 2]),
    ]:
        view = np.full((2 * rows + 1, 2 * columns + 1), np.nan, matrix.dtype, order)[part]
        view[...] = matrix
        yield view
    yield matrix.copy("C")
    yield matrix.copy("F")
    yield matrix[::-1, ::-1].copy()[::-1, ::-1]


def assert_close(actual, expected):
    tolerance = 300 * np.finfo(actual.dtype).eps * np.abs(expected).max(initial=1)
    assert np.abs(actual - expected).max(initial=0) <= tolerance


def regular(random, order):
    """Well conditioned, and yet in need of row swaps."""
    return np.roll(random(order, order) + 3 * order**0.5 * np.eye(order, dtype=random(0).dtype), 2, axis=0)


def positive(random, order):
    root = regular(random, order)
    return root @ root.T


@pytest.mark.parametrize(
    "shape",
    [
        *itertools.product([0, 1, 3, 23], repeat=3),
        (1, 900, 1),
        (900, 1, 1),
        (1, 1, 900),
        (40, 1, 30),
        (1, 40, 30),
        (40, 30, 1),
        (130, 70, 90),
    ],
)
def test_products(algebra, random, shape):
    rows, depth, columns = shape
    a, b, c = random(rows, depth), random(depth, columns), random(rows, columns)
    for turn, (x, y) in enumerate(itertools.product(layouts(a), layouts(b))):
        for z in layouts(c):
            algebra(SUBTRACT if turn % 2 else ADD, z, x, y)
            assert_close(z, c + (-1) ** turn * (a @ b))


SHAPES = [
    (33, 47, 1),
    (1, 64, 64),
    (16, 333, 1),
    (7, 5, 67),
    (13, 211, 17),
    (400, 9, 40),
    (9, 700, 50),
    (5, 0, 5),
    (2, 2, 2),
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("tile_bytes", [0, 32, 64])
def test_each_size_of_tile_and_way_to_share_a_product(algebra, random, configure, shape, tile_bytes):
    configure(TILE_BYTES=tile_bytes, THREAD_WORK=0 if tile_bytes else 100)
    rows, depth, columns = shape
    a, b, c = random(rows, depth), random(depth, columns), random(rows, columns)
    for x, y in itertools.product(layouts(a), [b, b.copy("F")]):
        for z in layouts(c):
            algebra(SUBTRACT, z, x, y)
            assert_close(z, c - a @ b)
            z[...] = np.nan
            algebra(MULTIPLY, z, x, y)
            assert_close(z, a @ b)
            assert z.base is None or np.count_nonzero(~np.isnan(z.base)) == z.size


@pytest.mark.parametrize("shape", [(37, 43, 1), (1, 43, 37), (13, 21, 19)])
def test_an_infinity_reaches_only_its_own_row(algebra, random, shape):
    rows, depth, columns = shape
    for row, term in itertools.product([0, rows - 1], [0, depth - 5, depth - 1]):
        a, b = random(rows, depth), random(depth, columns)
        a[row, term] = np.inf
        for x in layouts(a):
            algebra(ADD, c := np.zeros((rows, columns), a.dtype), x, b)
            assert (c[row] == np.inf * b[term]).all() and np.isfinite(np.delete(c, row, 0)).all()


@pytest.mark.parametrize("order", [3, 40])
def test_strides_of_zero(algebra, random, order):
    a, b = np.broadcast_to(random(order, 1), (order, order)), np.broadcast_to(random(1, order), (order, order))
    for axis in (0, 1):
        total = np.zeros_like(random(order))
        algebra(ADD, np.broadcast_to(np.expand_dims(total, axis), (order, order)), a, b)
        assert_close(total, (a @ b).sum(axis))


@pytest.mark.parametrize("order", [5, 40, 210])
def test_a_matrix_times_its_transpose(algebra, random, order):
    a, c = random(order, 100), random(order, order)
    for x, z in zip(layouts(a), layouts(c), strict=True):
        algebra(SUBTRACT, z, x, x.T)
        assert_close(z, c - a @ a.T)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("columns", [0, 1, 3, 50])
def test_triangular_solves_read_one_triangle(algebra, random, order, columns):
    lower, b = np.linalg.cholesky(positive(random, order)), random(order, columns)
    for routine, t in [(SOLVE_LOWER, lower), (SOLVE_UPPER, lower.T)]:
        expected = np.linalg.solve(t, b)
        for x in layouts(np.where(t == 0, np.nan, t)):
            for y in layouts(b):
                algebra(routine, y, x)
                assert_close(y, expected)


@pytest.mark.parametrize("order", ORDERS)
def test_cholesky_reads_the_lower_triangle(algebra, random, order):
    a = positive(random, order)
    for x in layouts(np.where(np.tri(order), a, np.nan)):
        assert algebra(CHOLESKY, x)
        assert_close(x, np.linalg.cholesky(a))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("columns", [1, 20])
def test_general_solves(algebra, random, order, columns):
    a, b, pivots = regular(random, order), random(order, columns), np.zeros(2 * order, np.int64)[::-2]
    for x in layouts(a):
        assert algebra(FACTOR, x, pivots)
        assert list(pivots) == list(scipy.linalg.lu_factor(a)[1])
        for routine, matrix in [(SOLVE, a), (SOLVE_TRANSPOSED, a.T)]:
            expected = np.linalg.solve(matrix, b)
            for y in layouts(b):
                algebra(routine, y, x, pivots)
                assert_close(y, expected)


@pytest.mark.parametrize("order", ORDERS[1:])
def test_failures_leave_only_nan(algebra, random, order):
    a, pivots = positive(random, order), np.full(order, -(2**40))
    a[-1] = 0
    for routine, operands in [(CHOLESKY, ()), (FACTOR, (pivots,))]:
        for x in layouts(a):
            assert not algebra(routine, x, *operands)
            assert np.isnan(x).all()
    algebra(SOLVE, b := random(order, 2), x, pivots)
    assert np.isnan(b).all()


@pytest.mark.parametrize("order", ORDERS[1:])
@pytest.mark.parametrize("spoiled", [np.s_[:], np.s_[0, 0], np.s_[-1, 0], np.s_[-1, -1]])
def test_nan_is_passed_on(algebra, random, order, spoiled):
    a, b, pivots = positive(random, order), random(order, 2), np.zeros(order, np.int64)
    a[spoiled] = np.nan
    algebra(CHOLESKY, factor := a.copy())
    algebra(FACTOR, a, pivots)
    algebra(SOLVE, b, a, pivots)
    assert np.isnan(factor).any() and np.isnan(b).any()


def test_a_chunk_gets_the_same_bits_as_the_caller(algebra, random):
    a = positive(random, 300)
    copies = [a.copy() for _ in range(6)]
    algebra(CHOLESKY, a)
    assert algebra(CHOLESKY, chunks=[(copy,) for copy in copies])
    assert all(np.array_equal(copy, a) for copy in copies)


def test_the_users_thread_count_is_put_back(algebra, random):
    with threadpool_limits(2):
        before = threadpool_info()
        algebra(CHOLESKY, positive(random, 100))
        assert threadpool_info() == before


def test_other_programs_do_not_import_scipy():
    program = (
        "import adnb, sys; adnb.compile('def f(x: float) -> float: return x').f(1.0); print('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"
