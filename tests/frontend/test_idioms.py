"""Ordinary Python gives what it gives in Python, or is refused."""

import numpy as np
import pytest

import adnb
from tests.frontend import aliasing_idioms, container_idioms, idioms
from tests.library.against_originals import assert_agrees, assert_derivatives
from tests.sizes import size

X = np.array([0.5, -1.5, 2.0, 3.0])
MODULES = idioms, aliasing_idioms, container_idioms
CASES = {name: case for module in MODULES for name, case in vars(module).items() if name.startswith("case_")}
SMOOTH = [
    "list_built_by_append",
    "classes",
    "objects_in_a_list_are_changed",
    "nonlocal",
    "sum_of_arrays_starts_from_zero",
] + [
    "comprehensions",
    "closures_bind_late",
    "none_until_the_first_iteration",
    "list_with_a_filter",
    "grids",
    "an_attribute_that_is_an_array_is_replaced",
    "a_nested_function_appends",
    "generators",
    "out",
] * size(0, 1)


@pytest.mark.parametrize("name", CASES)
def test_it_means_what_it_does_in_python(name):
    assert_agrees(CASES[name], X)


@pytest.mark.parametrize("name", SMOOTH)
def test_derivatives(name):
    assert_derivatives(CASES[f"case_{name}"], X)


REFUSED = {
    "may have another name": [
        "a = []\nb = a\na.append(x)\nreturn len(b)",
        "a = b = {}\na['k'] = x\nreturn len(b)",
        "rows = [[]] * 2\nrows[0].append(x)\nreturn len(rows[1])",
        "def same(items):\n    return items\na = []\nb = same(a)\nb.append(x)\nreturn len(a)",
        "def both():\n    a = []\n    return a, a\np, q = both()\np.append(x)\nreturn len(q)",
        "def grow(p, q):\n    p.append(1.0)\n    return len(q)\na = [x]\nb = (a,)\nreturn grow(a, b)",
        "a = []\ndef get():\n    return a\nb = get()\na.append(x)\nreturn len(b)",
    ],
    "is given it twice": [
        "def grow(p, q):\n    p.append(1.0)\n    return len(q)\na = []\nreturn grow(a, a)",
        "def grow(p, q):\n    p.append(1.0)\n    return q()\na = []\nreturn grow(a, lambda: len(a))",
    ],
    "which an earlier use has run through": ["g = zip(x, x)\nreturn len(list(g)), len(list(g))"],
    "may not change what it is given": ["def steps(u):\n    u *= 2\n    yield 1\nreturn sum(steps(x * 1))"],
    "would not see this loop change": ["y = x * 1\nfor v in (y[k] for k in range(3)):\n    y[2] += v\nreturn y"],
    "both reads `s` and changes it": ["s = [v for v in x]\ns[-1] += s.pop()\nreturn s"],
    "cannot keep its place": ["def two(g):\n    return next(g) + next(g)\nreturn two(v for v in x)"],
    "has no end": ["def ones():\n    while True:\n        yield 1\nreturn next(ones())"],
    "so their own dtype|are widened to": ["return ~x.astype(int)", "return np.iinfo(x.astype(int).dtype).max"],
    "changes the list that it runs over": ["a = [v for v in x]\nfor v in a:\n    a.append(v)\nreturn len(a)"],
    "after a function or a generator that refers to it has been stored": [
        "fs = []\nfor k in range(3):\n    fs.append(lambda: k)\nreturn fs[0]()",
        "k = 1.0\ng = (k * v for v in x)\nk = 2.0\nreturn sum(g)",
        "d = {'a': 1.0}\nv = d.values()\nd['a'] = 2.0\nreturn sum(v)",
        "return [f() for f in [lambda: k for k in range(3)]]",
    ],
    "on one path to here": [
        "s = x > 0\nif x[0] > 0:\n    s = x.astype(int)\nreturn x[s]",
        "s = [1.0]\nif x[0] > 0:\n    s = x\nreturn s * 2",
        "y = 0.0\nif x[0] > 0:\n    y = x\nreturn y",
    ],
    "one side of this choice": ["return x if x[0] > 0 else None"],
    "has no key 'rate'": ["return {'rat': 1.0}['rate']"],
    "exceptions cannot be caught": ["try:\n    return x[9]\nexcept IndexError:\n    return 0.0"],
}


@pytest.mark.parametrize(("message", "body"), [(message, body) for message in REFUSED for body in REFUSED[message]])
def test_what_cannot_mean_the_same_is_refused(message, body):
    f = adnb.compile("def f(x):\n    " + body.replace("\n", "\n    ")).f
    with pytest.raises(adnb.CompileError, match=message):
        f(X)


def test_a_local_that_has_no_value_raises():
    with pytest.raises(UnboundLocalError, match="`last`"):
        adnb.jit(idioms.case_assigned_only_in_a_loop)(np.zeros(0))
    with pytest.raises(ValueError, match="at least once"):
        adnb.jit(idioms.case_sum_of_arrays_starts_from_zero)(np.zeros(0))


def test_an_error_shows_the_chain_of_calls_and_their_types():
    m = adnb.compile("def inner(v):\n    return v[0, 1]\ndef outer(x, n):\n    return inner(x * n)")
    with pytest.raises(adnb.CompileError) as error:
        m.outer(X, 2.0)
    notes = [line.partition("note: ")[2] for line in str(error.value).splitlines() if "note: " in line]
    assert notes == [
        "`inner` is called here, with v: Array[float]",
        "`outer` is called from Python, with x: Array[float], n: float",
    ]
    assert error.value.lineno == 2


def test_an_error_in_the_library_points_at_the_call():
    m = adnb.compile("def f(x, k):\n    y = x * 2\n    return y[k]\ndef g(x):\n    return np.cumsum(x, axis=3)")
    with pytest.raises(IndexError) as error:
        m.f(X, np.array([0, 7]))
    assert error.traceback[-1].lineno + 1 == 3
    with pytest.raises(adnb.CompileError, match="in `np.cumsum`") as refusal:
        m.g(X)
    assert refusal.value.lineno == 5


def test_a_misspelt_name_is_found_before_any_call():
    with pytest.raises(adnb.CompileError, match="did you mean `rate`"):
        adnb.compile("def f(x, rate):\n    return x * rtae")


def test_an_int_is_a_constant_only_where_it_has_to_be(cache):
    m = adnb.compile("def f(a, axis, steps):\n    return a.sum(axis=axis) * steps")
    a = np.arange(6.0).reshape(2, 3)
    for axis, steps in [(0, 2), (1, 2), (0, 3), (1, 4)] * 2:
        np.testing.assert_array_equal(m.f(a, axis, steps), a.sum(axis=axis) * steps)
    assert len({record.request.recipe.arguments for record in m.report}) == 2


def test_each_kind_of_argument_gets_its_own_code_on_the_fast_path():
    f = adnb.compile("def f(x, scale=2):\n    return x * scale").f
    for x in [3, 1.5, np.float32(1.5), 1j, X, X.astype(np.float32), X.astype(int), X * 1j, [1.0, 2.0], True] * 3:
        found, expected = f(x), x * 2
        np.testing.assert_array_equal(found, expected)
        assert np.asarray(found).dtype.kind == np.asarray(expected).dtype.kind
    assert f(X.astype(np.float32), 0.5).dtype == np.float32


def test_transforms_inline():
    m = adnb.compile("""
def energy(x, k=3.0):
    return k * np.sum(x**3)

def f(x):
    scale = x[0]
    slope = grad(lambda y: scale * y**2)(x[1])
    return slope + grad(energy)(x)[2] + grad(np.sin)(x[3]) + jvp(energy)(x, np.ones(4))[1]
""")
    assert m.f(X) == pytest.approx(2 * X[0] * X[1] + 9 * X[2] ** 2 + np.cos(X[3]) + 9 * np.sum(X**2))
    assert adnb.gradcheck(m.f, X)


def test_constants_of_the_library():
    m = adnb.compile("""
GRID = np.linspace(0, 1, 5) ** 2
X, Y = np.meshgrid(GRID[:2], GRID)
PAULI = np.array([[0, -1j], [1j, 0]])
OPTIONS = {"order": 2, "weights": GRID / GRID.sum()}
square = lambda x: x ** OPTIONS["order"]

def f(t: float):
    return square(t) * OPTIONS["weights"][-1] + X.shape[0] + Y[4, 0] + (PAULI @ PAULI)[0, 0].real
""")
    assert m.GRID == [0, 1 / 16, 1 / 4, 9 / 16, 1]
    assert m.f(3.0) == pytest.approx(9 / 1.875 + 5 + 1 + 1)


def test_classes_in_loma_source():
    m = adnb.compile("""
from dataclasses import dataclass

@dataclass
class Spring:
    k: float
    rest: float = 1.0

    def energy(self, x):
        return self.k * (x - self.rest) ** 2

def f(spring: Spring, x: np.ndarray):
    return spring.energy(x).sum() + Spring(2.0).energy(3.0)
""")
    assert adnb.value_and_grad(m.f)(m.Spring(2.0), np.array([2.0, 3.0])) == (18.0, m.Spring(5.0, -12.0))
