"""What classic host code passes: ctypes pointers, tables of them, and images."""

import ctypes
import weakref
from ctypes import POINTER, byref, c_double, c_float, c_void_p, cast, pointer

import numpy as np
import pytest

import adnb

SOURCE = """
class Pixel:
    r: float
    g: float
    b: float

def mark(a: Out[Array[float]], total: Out[float]) -> int:
    a[-1] = 9.0
    total += a[0]
    return len(a)

def mark_rows(rows: Out[Array[Array[float]]]) -> int:
    rows[1][0] = 9.0
    return 100 * len(rows) + 10 * len(rows[0]) + len(rows[1])

def paint(image: Out[Array[Pixel]]) -> Pixel:
    image[-1].g = 9.0
    return Pixel(len(image), 0.0, 0.0)
"""
FLOATS = POINTER(c_float)


class Holder(ctypes.Structure):
    _fields_ = (("inside", c_float * 3), ("outside", FLOATS))


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE, precision=32)


def floats(*numbers):
    return (c_float * len(numbers))(*numbers)


def over(array):
    return (c_float * array.size).from_buffer(array)


POINTERS = {
    "data_as": lambda a: a.ctypes.data_as(FLOATS),
    "data_as of a matrix": lambda a: a.reshape(2, 2).ctypes.data_as(FLOATS),
    "data_as void": lambda a: a.ctypes.data_as(c_void_p),
    "pointer": lambda a: pointer(over(a)),
    "byref": lambda a: byref(over(a)),
    "cast": lambda a: cast(over(a), FLOATS),
    "cast of a pointer": lambda a: cast(pointer(over(a)), FLOATS),
    "cast of data_as": lambda a: cast(a.ctypes.data_as(c_void_p), FLOATS),
    "field": lambda a: Holder(outside=over(a)).outside,
}


@pytest.mark.parametrize("kind", POINTERS)
def test_a_pointer_stands_for_its_target(m, kind):
    a = np.arange(1, 5, dtype=np.float32)
    assert m.mark(POINTERS[kind](a), None) == (4, 1.0)
    assert a.tolist() == [1, 2, 3, 9]


def test_an_array_starts_where_the_pointer_points_and_ends_with_its_target(m):
    totals, holder = np.zeros(3, np.float32), Holder()
    assert m.mark(byref(floats(1, 2, 3), 4), totals[1:].ctypes.data_as(FLOATS)) == 2
    assert totals.tolist() == [0, 2, 0]
    assert m.mark(pointer(holder.inside), pointer(c_float())) == 3
    assert m.mark(pointer(c_float()), None) == (1, 9.0)


def test_a_call_does_not_keep_the_array_alive(m):
    array = np.ones(2, np.float32)
    watch = weakref.ref(array)
    m.mark(array.ctypes.data_as(FLOATS), None)
    del array
    assert watch() is None


def moved():
    """It still holds its array, but points elsewhere."""
    result = np.ones(2, np.float32).ctypes.data_as(FLOATS)
    c_void_p.from_buffer(result).value = 8
    return result


def read_only():
    return np.frombuffer(bytes(8), np.float32).ctypes.data_as(FLOATS)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (FLOATS(), "a null pointer"),
        (cast(8, FLOATS), "extent is unknown"),
        (moved(), "extent is unknown"),
        (byref(floats(1, 2), 8), "extent is unknown"),
        (byref(floats(1, 2), -4), "extent is unknown"),
        (byref(floats(1, 2), 2), "middle of an element"),
        (np.ones(4, np.float32)[::-1].ctypes.data_as(FLOATS), "not C-contiguous"),
        (np.ones(2, np.float32).ctypes.data_as(POINTER(c_double)), "pointer to c_double into an array of float32"),
        (read_only(), "read-only"),
        ((FLOATS * 1)(floats(1)), "the rank is wrong"),
    ],
)
def test_a_pointer_that_is_refused(m, given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        m.mark(given, None)


@pytest.mark.parametrize("passed", [lambda table: table, pointer, lambda table: cast(table, POINTER(FLOATS))])
def test_row_pointers_have_the_lengths_of_their_rows(m, passed):
    table = (FLOATS * 2)(floats(1, 2, 3), cast(pointer(floats(4, 5)), FLOATS))
    assert m.mark_rows(passed(table)) == 232
    assert table[1][:2] == [9, 5]


def test_rows_of_one_matrix(m):
    matrix, array = (c_float * 3 * 2)(), np.zeros((2, 3), np.float32)
    rows = [row.ctypes.data_as(FLOATS) for row in array]
    assert m.mark_rows((FLOATS * 2)(*matrix)) == m.mark_rows(rows) == 233
    assert matrix[1][0] == array[1, 0] == 9
    with pytest.raises(TypeError, match=r"`rows\[0\]`.*extent is unknown; pass a list of the rows"):
        m.mark_rows((FLOATS * 2)(*rows))


@pytest.mark.parametrize("passed", [lambda image, _: image, lambda image, kind: image.ctypes.data_as(POINTER(kind))])
def test_an_image_is_an_array_of_pixels(m, passed):
    image, records = np.zeros((2, 4, 3), np.float32), np.zeros(8, m.Pixel.dtype)
    assert m.paint(passed(image, m.Pixel)).r == m.paint(passed(records, m.Pixel)).r == 8
    assert image[1, 3].tolist() == [0, 9, 0] and records[7].g == 9


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((2, 4, 3))[:, :2], "only a C-contiguous one"),
        (np.zeros((2, 3, 4)), r"\(2, 3, 4\); as plain numbers, each Pixel takes a last axis of length 3"),
        (np.zeros(7, np.float32).ctypes.data_as(FLOATS), "a pointer to 7 elements; it takes them 3 at a time"),
        (np.zeros(3), "the rank is wrong: it has 1 axis, not 2"),
    ],
)
def test_an_image_that_is_refused(m, image, message):
    with pytest.raises(ValueError, match=message):
        m.paint(image)


def test_a_result_has_its_memory_and_a_pointer_to_it_is_one_item(m):
    for _ in range(2):  # The second call stays in C.
        pixel = m.paint(np.zeros(2, m.Pixel.dtype))
        assert ctypes.string_at(byref(pixel), ctypes.sizeof(pixel)) == bytes(floats(2, 0, 0))
    assert (m.paint(pointer(pixel)).r, pixel.g) == (1, 9)
