"""Numbers and plain arrays, on their way in and back out."""

import array
import ctypes
import gc
import inspect
import weakref
from fractions import Fraction

import numpy as np
import pytest

import adnb

SOURCE = """
TABLE = [1.0, 2.0, 3.0]

def weigh(a: Array[float]) -> float:
    s = 0.0
    for i in range(len(a)):
        s += (i + 1) * a[i]
    return s

def weigh_matrix(a: Array[Array[float]]) -> float:
    s = 0.0
    for i in range(len(a)):
        for j in range(len(a[i])):
            s += (10 * i + j + 1) * a[i][j]
    return s

def double(a: Array[float]):
    for i in range(len(a)):
        a[i] = 2 * a[i]

def double_matrix(a: Array[Array[float]]):
    for i in range(len(a)):
        for j in range(len(a[i])):
            a[i][j] = 2 * a[i][j]

def bump(counts: Array[int32], by: int32 = 1):
    for i in range(len(counts)):
        counts[i] += by

def shift(source: Array[float], target: Array[float]):
    for i in range(len(target)):
        target[i] = source[i] + 1.0

def add_row(row: Array[float], a: Array[Array[float]]):
    for i in range(len(a)):
        for j in range(len(row)):
            a[i][j] += row[j]

def third(v: Array[float, 3]) -> float:
    return v[2]

def scalars(x: float, n: int32, flag: bool = True, y: float32 = 0.5) -> tuple[float, int32, bool, float32]:
    return x, n, flag, y

def outs(x: In[float], y: Out[float], k: Out[int], v: Out[Array[float, 2]]) -> float:
    y = y + x
    k = k + 1
    v[1] = x
    return -x

def power(x: In[float], n: In[int], w: In[Array[float]]) -> float:
    return x * x * n * w[1]

d_power = rev_diff(power)

def same(a: Array[float]) -> Array[float]:
    return a

def table() -> Array[float]:
    return TABLE

def fill(out: Out[Array[float]]):
    out[0] = 1.0
"""


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


class Column:
    """Gives NumPy its own memory, as a pandas column and a tensor do."""

    def __init__(self, values):
        self.values = np.array(values, float)

    def __array__(self, dtype=None, copy=None):
        return self.values


class Copier(Column):
    def __array__(self, dtype=None, copy=None):
        return self.values.copy()


def unaligned(values):
    cells = np.frombuffer(bytearray(8 * len(values) + 1), float, offset=1)
    cells[:] = values
    return cells


def read_only(values):
    return np.frombuffer(np.array(values, float).tobytes())


WRITABLE = {
    "clean": lambda values: np.array(values, float),
    "strided": lambda values: np.repeat(np.array(values, float), 2)[::2],
    "reversed": lambda values: np.array(values[::-1], float)[::-1],
    "swapped": lambda values: np.array(values, np.dtype(float).newbyteorder()),
    "unaligned": unaligned,
    "float32": lambda values: np.array(values, np.float32),
    "float16": lambda values: np.array(values, np.float16),
    "objects": lambda values: np.array(values, object),
    "list": list,
    "array.array": lambda values: array.array("d", values),
    "memoryview": lambda values: memoryview(array.array("f", values)),
    "ctypes": lambda values: (ctypes.c_float * len(values))(*values),
    "column": Column,
}
UNWRITABLE = {
    "read-only": read_only,
    "ints": np.array,
    "bytes": bytearray,
    "tuple": tuple,
    "range": lambda values: range(1, len(values) + 1),
    "copier": Copier,
}


@pytest.mark.parametrize("kind", WRITABLE | UNWRITABLE)
@pytest.mark.parametrize(("values", "expected"), [([1, 2, 3], 14), ([1], 1), ([], 0)])
def test_any_kind_of_vector_is_read(m, kind, values, expected):
    assert m.weigh((WRITABLE | UNWRITABLE)[kind](values)) == expected


@pytest.mark.parametrize("kind", WRITABLE)
def test_writes_reach_the_callers_object(m, kind):
    given = WRITABLE[kind]([1, 2, 3])
    assert m.double(given) is None
    assert np.asarray(given).tolist() == [2, 4, 6]


@pytest.mark.parametrize("kind", UNWRITABLE)
def test_or_else_the_call_is_refused(m, kind):
    given = UNWRITABLE[kind]([1, 2, 3])
    with pytest.raises((TypeError, ValueError), match=r"^double\(\): `a` is written by the function, but"):
        m.double(given)
    assert np.asarray(given).tolist() == [1, 2, 3]


def test_a_memory_mapped_file(m, tmp_path):
    np.arange(3.0).tofile(tmp_path / "cells")
    m.double(np.memmap(tmp_path / "cells", float, "r+"))
    assert m.weigh(np.memmap(tmp_path / "cells", float, "r")) == 16


MATRICES = {
    "fortran": np.asfortranarray,
    "window": lambda a: np.pad(a, 1)[1:-1, 1:-1],
    "lists": lambda a: a.tolist(),
    "rows": lambda a: [row.copy() for row in a],
    "mixed": lambda a: (a[0].tolist(), a[1].astype(np.float32)),
}


@pytest.mark.parametrize("kind", MATRICES)
def test_any_kind_of_matrix(m, kind):
    clean = np.arange(6.0).reshape(2, 3)
    given = MATRICES[kind](clean)
    assert m.weigh_matrix(given) == m.weigh_matrix(clean) == 154
    m.double_matrix(given)
    assert np.array_equal(given, 2 * clean)


@pytest.mark.parametrize("empty", [[], [[], []], np.zeros((0, 3)), np.zeros((3, 0), np.float32)])
def test_empty_matrices(m, empty):
    assert m.weigh_matrix(empty) == 0
    m.double_matrix(empty)


def test_ragged_rows(m):
    rows = [[1, 2], np.array([3.0, 0.0, 4.0])[::2], [], np.array([5], np.float32)]
    assert m.weigh_matrix(rows) == 5 + 33 + 48 + 155
    m.double_matrix(rows)
    assert [list(row) for row in rows] == [[2, 4], [6, 8], [], [10]]


@pytest.mark.parametrize("kind", ["clean", "strided", "reversed", "swapped", "unaligned", "float32"])
def test_overlapping_arrays_still_overlap_after_conversion(m, kind):
    a = WRITABLE[kind]([0] * 40)
    m.shift(a[:-1], a[1:])
    assert a.tolist() == list(range(40))


def test_interleaved_arrays_do_not_alias(m):
    a = np.arange(6.0)
    assert adnb.jvp(m.weigh)(a[::2], a[1::2]) == (16, 22)
    m.shift(a[::2], a[1::2])
    assert a.tolist() == [0, 1, 2, 3, 4, 5]


def test_an_array_that_overlaps_itself(m):
    cell = np.ones(1)
    m.double(np.lib.stride_tricks.as_strided(cell, (20,), (0,)))
    assert cell == 2**20


@pytest.mark.parametrize("convert", [np.array, list])
def test_a_row_aliases_its_matrix(m, convert):
    rows = [convert([1.0, 2.0]), convert([10.0, 20.0])]
    m.add_row(rows[0], rows)
    assert np.array_equal(rows, [[2, 4], [12, 24]])


def test_one_list_as_every_row(m):
    rows = [[1.0, 2.0]] * 3
    m.double_matrix(rows)
    assert rows[0] == [8, 16]


def test_an_input_may_be_its_own_adjoint(m):
    w, adjoint = np.ones(3), np.zeros(3)
    expected = m.d_power(3.0, None, 2, None, w, adjoint, 1.0)
    assert m.d_power(3.0, None, 2, None, w, w, 1.0) == expected
    assert adjoint.any()
    assert np.array_equal(w, 1.0 + adjoint)


def test_no_argument_is_kept_after_the_call(m):
    gc.disable()
    try:
        rows = [np.zeros(2, np.float32), np.zeros(3)]
        alive = list(map(weakref.ref, rows))
        m.double_matrix(rows), m.double(rows[0]), m.double(rows[1]), m.double(rows[1])
        del rows
        assert [row() for row in alive] == [None, None]
    finally:
        gc.enable()


def test_overlap_in_different_dtypes_is_refused(m):
    a = np.zeros(4)
    with pytest.raises(ValueError, match="`source` and `target` share memory|`target` and `source` share memory"):
        m.shift(a.view(np.float32), a)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        (np.ones(2), TypeError, r"wants Array\[int32\], but got an array of float64 with shape \(2,\)"),
        ([1, 2.0], TypeError, r"\[1\]` wants int32, but got the float 2.0"),
        ([2**31], ValueError, "2147483648, which does not fit"),
        ([1, 2**70], ValueError, "does not fit"),
        ([-1, 2**63], ValueError, "does not fit"),
        (np.array([2**63], np.uint64), ValueError, "does not fit"),
        (np.ones(2, complex), TypeError, "complex128"),
        ([1j], TypeError, "complex"),
        (np.ma.array([1, 2], mask=[0, 1]), TypeError, "masked"),
        (np.array(["1"]), TypeError, "text"),
        (["1"], TypeError, "text"),
        ("12", TypeError, "text"),
        (b"12", TypeError, "text"),
        (np.array([1], "timedelta64[s]"), TypeError, "timedelta"),
        (np.ones((2, 2), np.int32), ValueError, r"shape \(2, 2\); the rank is wrong: it has 2 axes, not 1"),
        ([[1], [2]], ValueError, "wants one int32.*the rank is wrong"),
        (3, TypeError, "the int 3; the rank is wrong: it has 0 axes, not 1"),
        (None, TypeError, "None"),
        ({1, 2}, TypeError, "set"),
        ([None], TypeError, "None"),
        (ctypes.c_void_p(8), TypeError, "pass the array itself"),
    ],
)
def test_what_is_no_array_of_ints(m, given, error, message):
    m.bump(np.zeros(1, np.int32))
    with pytest.raises(error, match=message) as caught:
        m.bump(given)
    assert str(caught.value).startswith("bump(): `counts")


def test_an_int_that_does_not_fit_on_the_way_back(m):
    counts = np.array([1, 254], np.uint8)
    m.bump(counts)
    assert counts.tolist() == [2, 255]
    with pytest.raises(ValueError, match="uint8, which cannot hold 256"):
        m.bump(counts)


@pytest.mark.parametrize("given", [np.ones(2), np.ones(4), [1.0, 2.0]])
def test_a_fixed_length_is_checked(m, given):
    assert m.third(np.arange(3.0)) == 2
    with pytest.raises(ValueError, match=r"`v` wants Array\[float64, 3\]"):
        m.third(given)


@pytest.mark.parametrize("x", [2, 2.0, np.float32(2), np.uint8(2), np.array(2.0), ctypes.c_float(2), Fraction(2)])
@pytest.mark.parametrize("n", [1, True, np.int64(1), np.array(1), ctypes.c_long(1)])
def test_any_kind_of_number(m, x, n):
    result = m.scalars(x, n, np.False_)
    assert result == (2.0, 1, False, 0.5)
    assert list(map(type, result)) == [float, int, bool, float]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((1.0, 2.0), TypeError, "`n` wants int32, but got the float 2.0"),
        ((1.0, 2**31), ValueError, "`n` wants int32, but got the int 2147483648, which does not fit"),
        ((10**400, 1), ValueError, "`x` .* does not fit"),
        (("1", 1), TypeError, "`x` wants float64, but got text"),
        ((np.complex128(1), 1), TypeError, "`x` .* complex"),
        ((np.ones(1), 1), TypeError, r"`x` .* shape \(1,\)"),
        ((1.0, 1, 2), ValueError, "`flag` wants bool"),
        ((1.0,), TypeError, "no argument is given for `n`"),
        ((1, 1, True, 1, 1), TypeError, r"got 5 arguments for \(x, n, flag, y\)"),
    ],
)
def test_wrong_numbers(m, arguments, error, message):
    m.scalars(1.0, 1)
    with pytest.raises(error, match=message):
        m.scalars(*arguments)


def test_keywords_and_defaults(m):
    for _ in range(2):
        assert m.scalars(y=0.1, n=-1, x=-1.0) == (-1, -1, True, np.float32(0.1))
        assert m.scalars(1.0, 2) == (1, 2, True, 0.5)
    with pytest.raises(TypeError, match="`x` is given twice"):
        m.scalars(1.0, 2, x=1.0)
    with pytest.raises(TypeError, match="`z` is none of the parameters"):
        m.scalars(1.0, 2, z=1.0)
    assert str(inspect.signature(m.bump)) == "(counts: Array[int32], by: int32 = 1) -> None"


@pytest.mark.parametrize("passed", [lambda cell: cell, ctypes.byref])
def test_ctypes_scalars_are_updated(m, passed):
    y, k = ctypes.c_float(1), ctypes.c_long(5)
    assert m.outs(2.0, passed(y), passed(k), np.zeros(2)) == -2
    assert (y.value, k.value) == (3, 6)


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_one_element_arrays_are_updated(m, shape):
    y, k = np.ones(shape), np.zeros(shape, int)
    for _ in range(2):
        m.outs(2.0, y, k, np.zeros(2))
    assert (y.item(), k.item()) == (5, 2)


@pytest.mark.parametrize(
    ("y", "message"), [(1.0, "pass None"), (np.ones(2), "wants one float64"), (np.ones(1, int), "hold")]
)
def test_what_cannot_take_an_out_scalar(m, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        m.outs(2.0, y, None, None)


def test_none_makes_an_out_which_follows_the_result(m):
    result, y, k, v = m.outs(2.0, None, None, None)
    assert (result, y, k, v.tolist()) == (-2, 2, 1, [0, 2])
    with pytest.raises(TypeError, match="size is not known"):
        m.fill(None)


def test_none_makes_adjoints_and_leaves_out_those_of_ints(m):
    dx, dw = m.d_power(3.0, None, 2, None, [0, 5, 0], None, 1.0)
    assert (dx, dw.tolist()) == (60, [0, 18, 0])
    assert m.d_power(3.0, None, 2, None, [0, 5, 0], np.zeros(3), 1.0) == 60


def test_a_clean_array_is_used_in_place_and_a_result_may_be_a_view_of_it(m):
    a = np.arange(3.0)
    for _ in range(2):
        assert np.shares_memory(m.same(a), a)
    assert not m.same(read_only([1.0])).flags.writeable
    assert m.same([1, 2]).tolist() == [1, 2]


def test_a_constant_table_comes_back_as_a_copy(m):
    m.table()[:] = 0
    assert m.table().tolist() == [1, 2, 3]
