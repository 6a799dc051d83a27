import copy
import ctypes
import pickle

import cloudpickle
import numpy as np
import pytest

from adnb import flatten
from adnb.language.types import F32, F64, I32, Array, Struct, make_ragged
from adnb.runtime.structs import struct_class

PAIR = Struct("Pair", (("x", F64), ("y", F64)))
BODY = Struct("Body", (("id", I32), ("mass", F32), ("ends", Array(PAIR, 2)), ("near", Array(F64)), ("at", PAIR)))
Pair, Body = struct_class(PAIR), struct_class(BODY)


def test_construction():
    assert Pair(1.0, y=2.0) == Pair(x=1.0, y=2.0) != Pair(1.0)
    assert repr(Pair(y=2.0)) == "Pair(x=0.0, y=2.0)"
    body = Body()
    assert (body.id, body.ends.shape, body.ends[1].y, len(body.near), body.at) == (0, (2,), 0, 0, Pair())
    assert body.at is not Body().at


def test_a_pointer_leads_to_the_instance_itself():
    pointer = ctypes.pointer(pair := Pair())
    assert pointer.contents is pair and pointer[0] is pair


def test_an_instance_has_the_size_that_c_gives_it():
    assert (ctypes.sizeof(Pair), ctypes.sizeof(Body), ctypes.sizeof(Body()), ctypes.alignment(Body)) == (16, 64, 64, 8)


def test_the_numbers_of_an_instance_are_in_its_memory():
    pair, numbers = Pair(1, "not checked yet"), np.array([3.0, 4.0])
    assert (repr(pair.x), pair.y) == ("1", "not checked yet")
    ctypes.memmove(ctypes.byref(pair), numbers.ctypes.data, ctypes.sizeof(pair))
    assert pair == Pair(3.0, 4.0)
    pair.y = 5
    ctypes.memmove(numbers.ctypes.data, ctypes.addressof(pair), ctypes.sizeof(Pair))
    assert numbers.tolist() == [3, 5]


def test_a_member_that_is_no_number_is_not_set_through_memory():
    body = Body(7, 0.5)
    ctypes.memset(ctypes.byref(body), 0, ctypes.sizeof(body))
    assert (body.id, body.mass) == (0, 0)
    with pytest.raises(TypeError, match="`Body.at` is a struct or an array"):
        _ = body.at
    body.at = Pair(1.0)
    assert body.at.x == 1


def test_numpy_sees_an_instance_as_an_object():
    pair = Pair(1.0)
    assert np.array([pair]).dtype == object and np.array([pair])[0] is np.array(pair)[()] is pair


def test_a_class_times_a_length_makes_lists_of_copies():
    assert (Pair * 3)(Pair(1.0), (2.0, 3.0)) == [Pair(1.0), Pair(2.0, 3.0), Pair()]
    body = Body()
    (item,) = (Body * 1)(body)
    assert item.at is not body.at and item.ends is not body.ends and item.near is body.near
    with pytest.raises(IndexError, match="room for 1"):
        (Pair * 1)(Pair(), Pair())


@pytest.mark.parametrize(
    ("values", "named", "message"),
    [((1, 2, 3), {}, "2 members"), ((1,), {"x": 1}, "two values"), ((), {"z": 1}, "`z`")],
)
def test_wrong_construction(values, named, message):
    with pytest.raises(TypeError, match=message):
        Pair(*values, **named)


def test_equality_looks_into_arrays():
    assert Body(near=[1.0, 2.0]) == Body(near=np.array([1.0, 2.0]))
    assert Body(near=[1.0, 2.0]) != Body(near=[1.0])
    assert Body(ends=[Pair(1.0), Pair()]) != Body(ends=[Pair(), Pair()])
    assert Pair() != (0.0, 0.0)


def test_one_class_for_each_struct():
    grid = Struct("Grid", (("cells", Array(Array(F64))),))
    assert struct_class(make_ragged(grid)) is struct_class(grid)
    assert struct_class(Struct("Pair", (("x", F32), ("y", F32)))) is not Pair


def test_the_dtype_has_the_layout_of_c():
    assert Pair.dtype == np.dtype([("x", "f8"), ("y", "f8")])
    assert [Body.dtype.fields[name][1] for name in Body.dtype.names] == [0, 4, 8, 40, 48]


def test_members_may_have_any_name():
    odd = struct_class(Struct("Odd", (("self", F64), ("dtype", F64), ("θ", F64))))
    assert odd(self=1.0, dtype=2.0, θ=3.0).dtype == 2.0
    assert odd.dtype.names == ("self", "dtype", "θ")


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_pickling(pickler):
    body = Body(3, 0.5, near=np.arange(3.0))
    assert pickle.loads(pickler.dumps(body)) == body == copy.deepcopy(body)
    assert pickle.loads(pickler.dumps(Pair)) is Pair


def test_flatten_follows_the_declaration():
    ends = np.array([(2, 3), (4, 5)], Pair.dtype)
    body = Body(7, 1, ends, [6, 7.0], Pair(8, 9))
    vector, unflatten = flatten(body)
    assert vector.tolist() == list(range(1, 10))
    doubled = unflatten(2 * vector)
    assert doubled == Body(7, 2.0, np.array([(4, 6), (8, 10)], Pair.dtype), [12.0, 14.0], Pair(16.0, 18.0))
    assert unflatten(vector) == body and ends[0].x == 2


def test_flatten_takes_arrays_of_structs_one_element_after_another():
    bodies = np.zeros(2, Body.dtype)
    bodies["mass"], bodies["at"]["y"] = [1, 2], [3, 4]
    bodies["near"][0], bodies["near"][1] = np.array([5.0]), np.array([6.0, 7.0])
    vector, unflatten = flatten(bodies)
    assert vector.tolist() == [1, 0, 0, 0, 0, 5, 0, 3, 2, 0, 0, 0, 0, 6, 7, 0, 4]
    assert unflatten(-vector)[1].near.tolist() == [-6, -7]


def test_flatten_tuples_arrays_and_numbers():
    vector, unflatten = flatten((1.0, np.arange(4.0).reshape(2, 2).T, 5, np.arange(2), [Pair(8, 9)]))
    assert vector.tolist() == [1, 0, 2, 1, 3, 8, 9]
    number, matrix, count, indices, pairs = unflatten(np.arange(7.0))
    assert (number, matrix.tolist(), count, indices.tolist(), pairs) == (0, [[1, 2], [3, 4]], 5, [0, 1], [Pair(5, 6)])
    with pytest.raises(ValueError, match="7 floats"):
        unflatten(np.zeros(6))
