"""`vmap`, against a loop in Python over the same function."""

import pickle
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb
from adnb import grad, vmap
from tests.incremental.notebook import Notebook
from tests.sizes import size

long = pytest.mark.skipif(not size(0, 1), reason="runs with ADNB_LONG_TESTS=1")
RANDOM = np.random.default_rng(0)
W, XS, YS, CUBE = (RANDOM.uniform(0.5, 1.5, shape) for shape in (3, (37, 3), 37, (4, 3, 2)))

SOURCE = """
class Vec:
    x: float
    y: float

class Bag:
    scale: float
    items: Array[float]

def loss(w: Array[float], x: Array[float], y: float = 0.5) -> float:
    return (tanh(w @ x) - y) ** 2

def turned(v: Vec, k: float) -> Vec:
    return Vec(k * v.y, -v.x)

def repacked(bag: Bag) -> Bag:
    return Bag(sum(bag.items), bag.scale * bag.items)

def fill(x: float, row: Out[Array[float]], total: Out[float]):
    for i in range(len(row)):
        row[i] = x**i
        total += row[i]

def clobber(shared: Array[float], x: float) -> float:
    shared[0] += x
    return shared[0]

def first(x: Array[float], n: int) -> Array[float]:
    print("item", n)
    return 2 * x[:n]

def halvings(x: float) -> int:
    n = 0
    while x > 1:
        x, n = x / 2, n + 1
    return n

def pick(x: Array[float], i: int) -> float:
    return x[i]

def rounded(x: float) -> float:
    return floor(x + 0.5)

@custom_rev(rounded)
def straight_through(x: In[float], dx: Out[float], dreturn: In[float]):
    dx += dreturn

def scaled(x, k=2.0):
    return k * x

each_slope = vmap(grad(loss), in_axes=(None, 0, 0))
columns = vmap(scaled, -1, out_axes=-1)
by_name = vmap(lambda p: p["a"] * p["b"], ({"a": 0, "b": None},))

def total(w: Array[float], xs: Array[Array[float]], ys: Array[float]) -> float:
    return sum(vmap(lambda x, y: loss(w, x, y))(xs, ys))

def with_defaults(w: Array[float], xs: Array[Array[float]]):
    return vmap(loss)(xs, xs), vmap(lambda x, w=w: x * w)(xs), vmap(loss, (None, 0))(w, xs), columns(xs)

def of_built_ins(xs: Array[Array[float]], w: Array[float]):
    return vmap(np.dot, (0, None))(xs, w), vmap(grad(np.sin))(w), vmap(np.cumsum, 1, 1)(xs)

def of_a_dict(w: Array[float]):
    return vmap(lambda p: p["a"] * p["b"], ({"b": None, "a": 0},))({"a": w, "b": w})

def of_lists(xs: Array[Array[float]], n: int):
    powers = vmap(lambda x: [x**k for k in range(n)])(xs)
    return powers, vmap(lambda terms: terms[-1] @ terms[0])(powers)
"""


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = tuple(found.values()), tuple(expected.values())
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert np.shape(found) == np.shape(expected)
        assert_allclose(found, expected, rtol=1e-11, atol=1e-13)


def looped(f, *batches):
    results = [f(*items) for items in zip(*batches, strict=True)]
    return tuple(map(np.array, zip(*results, strict=True))) if isinstance(results[0], tuple) else np.array(results)


def loss(w, x, y=0.5):
    return (np.tanh(w @ x) - y) ** 2


def slope(w, x, y=0.5):
    return 2 * (np.tanh(w @ x) - y) / np.cosh(w @ x) ** 2 * x


def wave(w, x):
    return np.sin(w * x) * (w @ x)


def test_a_gradient_for_each_sample(m):
    expected = looped(lambda x, y: slope(W, x, y), XS, YS)
    assert_same(m.each_slope(W, XS, YS), expected)
    f = vmap(grad(loss), in_axes=(None, 0, 0))
    assert_same(f(W, XS, YS), expected)
    assert_same(f(W, y=YS, x=XS), expected)
    assert f(W, XS[:0], YS[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="`x` has 37 items and `y` has 5"):
        f(W, XS, YS[:5])


def test_a_closure_is_mapped_inline_and_differentiated(m):
    assert_same(grad(m.total)(W, XS, YS), sum(slope(W, x, y) for x, y in zip(XS, YS, strict=True)))


@pytest.mark.parametrize(("inside", "outside"), [(-1, 1), (1, -1), (0, 2), (-3, 0)][: size(1, 4)])
def test_any_axis(inside, outside):
    def gram(a):
        return a[:, :1] * a.sum(axis=0)

    expected = np.stack([gram(item) for item in np.moveaxis(CUBE, inside, 0)], outside)
    assert_same(vmap(gram, inside, outside)(CUBE), expected)


def test_it_nests():
    inner = vmap(wave, (None, 0))
    assert_same(vmap(inner, (1, None), 1)(XS[:4].T, XS), looped(lambda x: looped(lambda w: wave(w, x), XS[:4]), XS))


@dataclass
class Line:
    slope: float
    offset: float


class Pair(NamedTuple):
    low: float
    high: float


def test_containers_hold_batches():
    def f(line, data, label):
        return {"y": line.slope * data["x"] + line.offset, "pair": Pair(data["rest"][0], 1), "label": label}

    axes = {"offset": None, "slope": 0}, {"x": -1, "rest": 0}, 0
    found = vmap(f, axes, {"y": 1, "pair": 0, "label": 0})(Line(YS, 2.0), {"x": XS.T, "rest": (XS,)}, "text")
    assert_same(found["y"], YS * XS.T + 2)
    assert isinstance(found["pair"], Pair) and found["label"] == "text"
    assert_same(found["pair"], (XS, np.ones(37)))


def test_a_batch_of_recurrences_is_on_lanes_and_threads():
    def decay(p, inputs):
        state = np.zeros(2)
        for u in inputs:
            state = state + 0.1 * np.array([p[0] * state[1] + u, -p[1] * np.sin(state[0])])
        return state @ state

    f, inputs = vmap(grad(decay)), RANDOM.normal(size=(37, 20))
    found = f(XS, inputs)
    step = np.array([1e-6, 0, 0])
    assert_allclose(
        found[:, 0], looped(lambda p, u: (decay(p + step, u) - decay(p - step, u)) / 2e-6, XS, inputs), 1e-5
    )
    assert " lanes and on threads" in f.show("loops").splitlines()[0]


def test_outs_are_mapped_and_other_arguments_are_kept(m):
    rows, totals, shared = np.zeros((2, 3)), np.ones(2), np.ones(1)
    vmap(m.fill)([2.0, 3.0], rows, totals)
    assert rows.tolist() == [[1, 2, 4], [1, 3, 9]] and totals.tolist() == [8, 14]
    assert vmap(m.clobber, (None, 0))(shared, [1.0, 2.0]).tolist() == [2, 3] and shared[0] == 1


def test_a_shape_that_only_an_item_tells(m, capsys):
    f = vmap(m.first)
    assert_same(f(XS[:2], [2, 2]), 2 * XS[:2, :2])
    assert capsys.readouterr().out == "item 2\nitem 2\n"
    with pytest.raises(ValueError, match="its shape within one batch, but its axis 0 has the lengths 2 and 1"):
        f(XS[:2], [2, 1])
    with pytest.raises(ValueError, match="the batch is empty"):
        f(XS[:0], [])


def test_defaults_are_not_mapped(m):
    assert_same(vmap(m.loss)(XS, XS), looped(loss, XS, XS))
    expected = looped(loss, XS, XS), XS * W, looped(lambda x: loss(W, x), XS), 2 * XS
    assert_same(m.with_defaults(W, XS), expected)
    assert adnb.gradcheck(vmap(m.loss), XS[:2], XS[2:4])


def test_it_is_pickled_and_follows_its_function(m):
    f = vmap(grad(m.loss), [None, 0, 0])
    assert_same(pickle.loads(pickle.dumps(f))(W, XS, YS), m.each_slope(W, XS, YS))
    factor = 2.0
    mapped = vmap(lambda x: factor * x)
    assert_same(mapped(W), 2 * W)
    factor = 3.0
    assert_same(mapped(W), 3 * W)


def test_it_follows_a_redefinition():
    book = Notebook("def f(x: float) -> float:\n    return x * x", "each = vmap(f)")
    handles = book.each, vmap(book.f)
    assert [each([3.0]).tolist() for each in handles] == [[9], [9]]
    book.run("def f(x: Array[float], k: float = 2.0) -> float:\n    return k * sum(x)")
    assert [each([[3.0, 1.0]]).tolist() for each in handles] == [[8], [8]]


def test_a_batch_of_gradients_is_guarded_from_the_start():
    """Searching so large a result for a NaN would cost more than the guards do."""
    f = vmap(grad(lambda w, x: np.sqrt(w @ x)), (None, 0))
    assert_same(f(np.ones(9), np.outer([0, 1], np.ones(9))), np.outer([0, 1 / 6], np.ones(9)))
    assert [record.request.guarded for record in f.report] == [False]


MISTAKES = {
    "must be an int, None": lambda m: vmap(m.loss, "x"),
    r"does not fit the parameters \(w, x, y\)": lambda m: vmap(m.loss, (0,)),
    "no array to map": lambda m: vmap(m.loss, None),
    "axis 2 of `w`, which has 2 axes": lambda m: vmap(m.loss, (2, 0, 0)),
    "axis -2 of the result, which has 1 axis": lambda m: vmap(m.loss, out_axes=-2),
    "every item would write the `Out` parameter `total`": lambda m: vmap(m.fill, (0, 0, None)),
    "`y`, which is float64 and has no axis": lambda m: vmap(loss)(XS, XS, 1.0),
    "list of lists": lambda m: vmap(m.scaled)([[1.0, 2.0], [3.0, 4.0]]),
    "one entry for each of its parts": lambda m: m.by_name({"a": W, "c": W}),
    r"`p\['a'\]`, which is float64": lambda m: m.by_name({"a": 1.0, "b": W}),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(m, message):
    with pytest.raises((TypeError, ValueError), match=message):
        MISTAKES[message](m)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("vmap(sin)(n)", "has no axis"),
        ("vmap(sin, n)(a)", "known at compile time"),
        ("vmap(lambda x: x, 1)(a)", "axis 1 of `x`, which has 1 axis"),
        ("vmap(lambda x: x, (0, 0))(a)", "does not fit the parameters"),
        ("vmap(lambda x: x, wrt=0)(a)", "cannot take `wrt=`"),
    ],
)
def test_mistakes_in_source_are_named(call, message):
    with pytest.raises(adnb.CompileError, match=message):
        adnb.compile(f"def f(a: Array[float], n: int):\n    return {call}")


@long
@pytest.mark.parametrize("name", ["grad", "value_and_grad", "jacobian", "hessian", "jvp", "vjp", "hvp"])
@pytest.mark.parametrize("typed", [False, True])
def test_of_every_transform(m, name, typed):
    f = getattr(adnb, name)(m.loss if typed else loss)
    extra = {"jvp": [XS[::-1]], "hvp": [XS[::-1]], "vjp": [YS]}.get(name, [])
    found = vmap(f, (None, 0, 0, *[0] * len(extra)))(W, XS, YS, *extra)
    assert_same(found, looped(lambda *items: f(W, *items), XS, YS, *extra))


@long
def test_under_every_transform():
    def summed(w, xs):
        return vmap(wave, (None, 0))(w, xs).sum()

    f, xs = vmap(wave, (None, 1), 1), XS[:5].T.copy()
    assert adnb.gradcheck(f, W, xs, wrt=(0, 1))
    assert adnb.gradcheck(adnb.jacobian(f), W, xs, wrt=(0, 1))
    assert adnb.gradcheck(vmap(grad(loss), (None, 0, 0)), W, XS[:5], YS[:5], wrt=(0, 1, 2))
    assert adnb.gradcheck(grad(summed), W, XS)
    assert_same(adnb.hessian(summed)(W, XS) @ W, adnb.hvp(summed)(W, XS, W))
    assert_same(grad(summed)(W, XS[:0]), np.zeros(3))


@long
def test_the_classic_transforms(m):
    f, expected = vmap(m.loss), looped(slope, XS, XS[::-1], YS)
    assert_same(adnb.rev_diff(f)(XS, None, XS[::-1], None, YS, None, np.ones(37))[0], expected)
    assert_same(vmap(adnb.rev_diff(m.loss))(XS, None, XS[::-1], None, YS, None, np.ones(37))[0], expected)
    duals = np.stack([XS, np.ones_like(XS)], -1), np.stack([XS[::-1], 0 * XS], -1), np.stack([YS, 0 * YS], -1)
    for each in (adnb.fwd_diff(f), vmap(adnb.fwd_diff(m.loss))):
        assert_same(each(*duals)["dval"], expected.sum(axis=1))


@long
def test_a_custom_rule_holds_in_either_order(m):
    assert vmap(grad(m.rounded))(W).tolist() == [1, 1, 1]
    assert adnb.vjp(vmap(m.rounded))(W, W)[1].tolist() == W.tolist()


@long
def test_structs(m):
    turned = vmap(m.turned, (0, None))([m.Vec(1.0, 2.0), m.Vec(3.0, 4.0)], 2.0)
    assert turned.tolist() == [(4, -1), (8, -3)]
    bags = vmap(m.repacked)([m.Bag(2.0, [1.0]), m.Bag(3.0, [1.0, 2.0])])
    assert [(bag.scale, bag.items.tolist()) for bag in bags] == [(1, [2]), (3, [3, 6])]


@long
def test_items_take_their_own_paths_and_raise_their_own_errors(m):
    xs = 1.7 ** np.arange(37)
    assert vmap(m.halvings)(xs).tolist() == list(map(m.halvings, xs))
    with pytest.raises(IndexError, match="7"):
        vmap(m.pick)(XS, [0] * 20 + [7] + [9] * 16)


@long
def test_built_ins_dicts_and_lists_inline(m):
    assert_same(m.of_built_ins(XS, W), (XS @ W, np.cos(W), XS.cumsum(axis=0)))
    assert_same((m.of_a_dict(W), m.by_name({"a": W, "b": W})), (np.outer(W, W), np.outer(W, W)))
    powers, products = m.of_lists(XS, 3)
    assert isinstance(powers, list)
    assert_same((*powers, products), (XS**0, XS, XS**2, (XS**2).sum(axis=1)))


@long
def test_other_kinds_of_function():
    def gathered(x, *others, scale=1.0, **options):
        return scale * x * sum(others) + options.get("shift", 0)

    def applied(f, x):
        return f(x)

    mapped = vmap(wave, (None, 0))

    def caller(w, xs):
        return mapped(w, xs).sum(axis=1)

    assert_same(vmap(gathered)(W, W, W, scale=W, shift=W), 2 * W**3 + W)
    assert_same(vmap(gathered, (0, None, 0))(W, 1.0, W, scale=2.0), 2 * W * (1 + W))
    assert_same(vmap(applied)(lambda x: x * YS[0], W), W * YS[0])
    assert_same(vmap(np.linalg.norm)(XS), np.linalg.norm(XS, axis=1))
    assert_same(adnb.jit(caller)(W, XS), looped(lambda x: wave(W, x).sum(), XS))


@long
def test_types_are_those_of_the_items():
    def product(a, b):
        return a * b

    narrow = XS.astype(np.float32)
    assert vmap(product)(YS, narrow).dtype == np.float64
    assert vmap(product, (None, 0))(2.0, narrow).dtype == np.float32
    assert vmap(product)(np.arange(3), np.arange(3)).tolist() == [0, 1, 4]
    assert vmap(grad(product))(np.arange(3), [1, 2, 3]).tolist() == [1, 2, 3]
    assert_same(vmap(product)(XS * 1j, YS), XS * 1j * YS[:, None])
    assert_same(vmap(product)(XS, XS[:, :1]), XS * XS[:, :1])


@long
def test_a_result_without_a_batch_axis():
    f = vmap(lambda w, x: (w * x, 2 * w), (None, 0), (0, None))
    assert_same(f(W, XS), (W * XS, 2 * W))
    assert adnb.gradcheck(f, W, XS[:3])
    with pytest.raises(ValueError, match="differs between items"):
        vmap(wave, (None, 0), None)(W, XS)


@long
def test_empty_batches_keep_the_shapes_of_results():
    def stepped(w, x):
        for _ in range(len(x)):
            w = np.tanh(np.outer(w, x) @ x)
        return w[1:], np.outer(w, x)

    none = np.zeros((0, 20))
    assert [x.shape for x in vmap(stepped, (None, 0), (0, -1))(YS, none)] == [(0, 36), (37, 20, 0)]
    assert vmap(vmap(wave))(none.reshape(0, 2, 10), none.reshape(0, 2, 10)).shape == (0, 2, 10)
    assert vmap(adnb.hessian(loss))(none, none).shape == (0, 20, 20)
    assert vmap(adnb.jacobian(wave))(none, none).shape == (0, 20, 20)
