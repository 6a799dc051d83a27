"""Structs and arrays of them, as arguments and as results."""

import ctypes
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest

import adnb
from adnb.runtime._native import lib

SOURCE = """
class Vec3:
    x: float
    y: float
    z: float

class Body:
    id: int32
    at: Vec3
    spin: Array[float, 2]

class Node:
    weight: float
    near: Array[float]

def dot3(a: Vec3, b: Vec3) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z

def turn(a: In[Vec3], out: Out[Vec3]):
    out.x += a.y
    out.y += a.z
    out.z += a.x

d_dot3 = rev_diff(dot3)

def scribble(body: In[Body]) -> Body:
    body.spin[0] = 9.0
    body.at.x = 9.0
    return body

def brighten(image: Array[Array[Vec3]]):
    for i in range(len(image)):
        for j in range(len(image[i])):
            image[i][j].z += image[i][j].x

def advance(bodies: Array[Body]) -> float:
    s = 0.0
    for i in range(len(bodies)):
        bodies[i].at.y += bodies[i].spin[1]
        bodies[i].id += 1
        s += bodies[i].at.y
    return s

def energy(bodies: Array[Body]) -> float:
    s = 0.0
    for i in range(len(bodies)):
        s += bodies[i].id * bodies[i].at.y * bodies[i].spin[1]
    return s

def pull(nodes: Array[Node]) -> float:
    s = 0.0
    for i in range(len(nodes)):
        for j in range(len(nodes[i].near)):
            s += nodes[i].weight * nodes[i].near[j]
    return s

d_pull = rev_diff(pull)

def poke(node: Out[Node]):
    node.near[0] += node.weight

def renew(node: Out[Node], n: int):
    node.near = zeros(n)
    node.near[0] = node.weight

def exchange(nodes: Array[Node]):
    first = nodes[0].near
    nodes[0].near = nodes[1].near
    nodes[1].near = first

def pair(p: tuple[float, Array[float]]) -> tuple[Vec3, tuple[int, float]]:
    x, a = p
    return Vec3(x, 0.0, 0.0), (len(a), a[0])
"""

Named = namedtuple("Named", "x y z")


class CVec3(ctypes.Structure):
    _fields_ = [(name, ctypes.c_float) for name in "xyz"]


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


VECTORS = {
    "instance": lambda m: m.Vec3(1, 2, 3),
    "dict": lambda m: {"x": 1, "y": 2, "z": 3},
    "object": lambda m: SimpleNamespace(x=1.0, y=2.0, z=np.float32(3)),
    "ctypes": lambda m: CVec3(1, 2, 3),
    "byref": lambda m: ctypes.byref(CVec3(1, 2, 3)),
    "pointer": lambda m: ctypes.pointer(CVec3(1, 2, 3)),
    "byref of an instance": lambda m: ctypes.byref(m.Vec3(1, 2, 3)),
    "pointer to an instance": lambda m: ctypes.pointer(m.Vec3(1, 2, 3)),
    "pointer to a result": lambda m: ctypes.pointer(m.turn(m.Vec3(3, 1, 2), None)),
    "record": lambda m: np.array([(1, 2, 3)], m.Vec3.dtype)[0],
    "one-element array": lambda m: np.array([(1, 2, 3)], m.Vec3.dtype),
}


@pytest.mark.parametrize("kind", VECTORS)
def test_any_kind_of_struct_is_read_and_updated(m, kind):
    digits = Named(100, 10, 1)
    given = VECTORS[kind](m)
    assert m.dot3(given, digits) == 123
    m.turn(given, given)
    assert m.dot3(given, digits) == 354


def test_what_is_no_struct(m):
    with pytest.raises(TypeError, match="`b` wants Vec3, but got an object of type dict, which has no `z`"):
        m.dot3(m.Vec3(), {"x": 1, "y": 2})
    with pytest.raises(TypeError, match=r"`a\.y` wants float64, but got text"):
        m.dot3(m.Vec3(y="1"), m.Vec3())
    with pytest.raises(TypeError, match=r"`out\.x` is written by the function"):
        m.turn(m.Vec3(), Named(0, 0, 0))
    with pytest.raises(ValueError, match=r"`body\.spin` wants Array\[float64, 2\]"):
        m.scribble(m.Body(spin=np.zeros(3)))


def test_none_makes_a_struct(m):
    assert m.turn(m.Vec3(1, 2, 3), None) == m.Vec3(2, 3, 1)
    assert m.d_dot3(m.Vec3(1, 2, 3), None, m.Vec3(4, 5, 6), None, 1.0) == (m.Vec3(4, 5, 6), m.Vec3(1, 2, 3))


def test_a_struct_that_is_passed_by_value_is_never_modified(m):
    body = m.Body(1, m.Vec3(), np.ones(2))
    for _ in range(2):
        assert m.scribble(body) == m.Body(1, m.Vec3(9), [9, 1])
        assert body == m.Body(1, m.Vec3(), [1, 1])


def bodies(m):
    return np.array([(1, (0, 2, 0), (0, 3)), (2, (0, 4, 0), (0, 5))], m.Body.dtype)


OTHER_LAYOUT = [("spin", "f4", 2), ("extra", "u1"), ("at", [("z", "f8"), ("y", ">f8"), ("x", "f8")]), ("id", "i8")]
BODIES = {
    "clean": bodies,
    "strided": lambda m: np.repeat(bodies(m), 2)[::2],
    "other layout": lambda m: np.array([((0, 3), 0, (0, 2, 0), 1), ((0, 5), 0, (0, 4, 0), 2)], OTHER_LAYOUT),
    "instances": lambda m: [m.Body(1, m.Vec3(y=2), [0, 3]), m.Body(2, m.Vec3(y=4), np.array([0.0, 5.0]))],
    "records": lambda m: list(bodies(m)),
}


@pytest.mark.parametrize("kind", BODIES)
def test_any_kind_of_array_of_structs(m, kind):
    given = BODIES[kind](m)
    assert m.energy(given) == 46
    assert [m.advance(given), m.advance(given)] == [14, 22]
    assert m.energy(given) == 3 * 8 * 3 + 4 * 14 * 5


def test_an_array_of_structs_comes_back_structured(m):
    gradient = adnb.grad(m.energy)
    for given in (bodies(m), bodies(m), BODIES["instances"](m)):
        result = gradient(given)
        assert result.dtype == m.Body.dtype
        assert (result["at"]["y"].tolist(), result["spin"].tolist()) == ([3, 10], [[0, 2], [0, 8]])
    assert gradient([]).shape == (0,)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_an_image_is_an_array_of_structs(m, dtype):
    image = np.arange(12, dtype=dtype).reshape(2, 2, 3)
    m.brighten(image)
    assert image[..., 2].tolist() == [[2, 8], [14, 20]]


def test_what_is_no_array_of_structs(m):
    with pytest.raises(ValueError, match="last axis of length 3"):
        m.brighten(np.zeros((2, 2, 4)))
    with pytest.raises(TypeError, match="not all alike"):
        m.energy(np.zeros((2, 6)))
    with pytest.raises(TypeError, match="has no `id`"):
        m.energy(np.zeros(2, m.Vec3.dtype))
    with pytest.raises(ValueError, match=r"shape \(1, 2\); the rank is wrong"):
        m.energy(bodies(m)[None])
    with pytest.raises(ValueError, match="more than once"):
        m.advance([m.Body()] * 2)


def nodes(m):
    return [m.Node(2.0, [1.0, 2.0]), m.Node(10.0, np.array([3.0]))]


def test_unsized_members(m):
    records = np.zeros(3, m.Node.dtype)
    records[:2] = [(node.weight, node.near) for node in nodes(m)]
    assert m.pull(nodes(m)) == m.pull(records) == 36
    for adjoint in (m.d_pull(nodes(m), None, 1.0), adnb.grad(m.pull)(nodes(m))):
        assert [(node.weight, node.near.tolist()) for node in adjoint] == [(3, [2, 2]), (3, [10])]


def test_an_unsized_member_is_written_in_place(m):
    for node in nodes(m):
        near, expected = node.near, node.near[0] + node.weight
        m.poke(node)
        assert node.near is near and near[0] == expected


def test_an_unsized_member_may_come_back_as_a_new_array(m):
    node, before = m.Node(2.0, [7.0]), lib.adnb_held_bytes()
    old = node.near
    for _ in range(30):
        m.renew(node, 200_000)
    assert (len(node.near), node.near[0], old) == (200_000, 2, [7])
    assert lib.adnb_held_bytes() - before < 10**7


def test_or_as_another_of_the_callers_own(m):
    given = nodes(m)
    first, second = (node.near for node in given)
    m.exchange(given)
    assert given[0].near is second and given[1].near is first


def test_tuples(m):
    for given in ((1.0, np.array([5.0])), (1.0, np.array([5.0])), [1, [5]]):
        assert m.pair(given) == (m.Vec3(1), (1, 5))
    with pytest.raises(TypeError, match="a tuple of length 3"):
        m.pair((1.0, np.ones(1), 2.0))


def test_later_calls_take_lists_of_instances_and_default_outputs_as_the_first_does():
    m = adnb.compile(
        "class P:\n    x: float\n    n: int32\nclass Q:\n    p: P\n    w: float\n"
        "def total(qs: Array[Q]) -> float:\n    return qs[0].p.x * qs[1].p.n + qs[1].w\n"
        "def dot(a: Array[float], n: int, y: Out[float]) -> int:\n    y = n * a[0] * a[1]\n    return n\n"
        "d_dot = rev_diff(dot)"
    )
    qs = [m.Q(m.P(2, 0), 1.0), m.Q(m.P(0.5, 3), np.float32(4))]
    for _ in range(2):
        assert m.total(qs) == m.total([qs[0], {"p": qs[1].p, "w": 4}]) == 10
        with pytest.raises(TypeError, match=r"`qs\[1\]\.p\.n` wants int32"):
            m.total([qs[0], m.Q(m.P(1.0, 0.5))])
        assert m.dot(np.array([2.0, 3.0]), 2, None) == (2, 12.0)
        for a in np.array([2.0, 3.0]), np.array([3.0, 2.0])[::-1], [2, 3]:
            assert m.d_dot(a, None, 2, None, 1.0, 0).tolist() == [6, 4]
