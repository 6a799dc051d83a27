"""`sparse=True` against the dense transforms, most of all where the pattern changes from one call to the next."""

import copy
import inspect
import pickle
import pickletools
import subprocess
import sys

import numpy as np
import pytest
from scipy import optimize, sparse, special

import adnb
from tests.sizes import size

N = 60
X = np.random.default_rng(0).uniform(0.5, 1.5, N)
LONG = pytest.mark.skipif(not size(0, 1), reason="only with ADNB_LONG_TESTS=1")
PARTNERS, COUPLING = np.arange(N), np.eye(N)


def assert_matches(found, dense, rtol=1e-12):
    """There is no absolute tolerance, so an entry counts however small it is."""
    assert type(found) is sparse.csr_array and found.has_canonical_format and found.data.all()
    assert found.dtype == dense.dtype
    np.testing.assert_allclose(found.toarray(), dense.reshape(found.shape), rtol=rtol, atol=0)


def with_entry(x, position, value):
    x = x.copy()
    x[position] = value
    return x


def product(x):
    return x[:-7] + x[7:] ** 3


def branch(x):
    y = 2 * x
    if x[0] > 2:
        y[5] += 1e-200 * x[40]
    return y


def lookup(x):
    y = np.empty(len(x))
    for i in range(len(x)):
        y[i] = x[i] + x[int(10 * x[i]) % len(x)] ** 2
    return y


def upwind(x):
    return np.maximum(x[:-2], x[2:]) * x[1:-1]


def swap(x):
    """The number of paths in each row stays the same."""
    return x[::-1].copy() if x[0] > 2 else x.copy()


def trips(x):
    y = x.copy()
    for _ in range(int(x[0])):
        y[1:] = y[1:] + 1e-30 * y[:-1]
    return y


def masked(x):
    return x[x > 1] ** 2


def many_paths(x):
    """There are 2 ** 2000 paths from the diagonal, beside one from elsewhere."""
    y = x.copy()
    for _ in range(2000):
        y = 0.5 * y + 0.5 * y
    y[3] += max(x[0] - 2, 0.0) * 1e-100 * x[30]
    return y


def root(x):
    return np.sqrt(x[1:]) + x[:-1]


def sorting(x):
    return np.sort(x) ** 2


def becomes_dense(x):
    y = x * x
    y[9] += (x[0] > 2) * np.sum(x**3)
    return y


def ruled(x):
    return special.erfcx(x[3:]) + x[:-3] ** 3


def solved(x):
    y = np.empty((len(x) // 2, 2))
    for k in range(len(y)):
        y[k] = np.linalg.solve(np.array([[3.0, x[2 * k]], [0.0, 2.0]]), np.array([x[2 * k + 1], x[k] ** 2]))
    return y


def newton(x):
    y = x.copy()
    for k in range(1, len(x)):
        while abs(y[k] ** 2 - 9 - x[k] - x[k - 1] ** 2) > 1e-13:
            y[k] = (y[k] + 1 if y[k] < 1 else y[k]) / 2 + (9 + x[k] + x[k - 1] ** 2) / (2 * max(y[k], 1.0))
    return y


POINTS = [np.zeros(N), with_entry(np.zeros(N), 20, 1e-5), X, with_entry(X, 0, 3.5), X[::-1], X[:-10], X, 0 * X]
QUICK = [product, branch, lookup, upwind, many_paths, becomes_dense, ruled]
OTHERS = [swap, trips, masked, root, sorting, solved, newton]


@pytest.mark.parametrize("f", [*QUICK, *(pytest.param(f, marks=LONG) for f in OTHERS)])
def test_a_jacobian_loses_no_entry_when_its_pattern_changes(f):
    found, dense = adnb.jacobian(f, sparse=True), adnb.jacobian(f)
    for x in POINTS:
        assert_matches(found(x), dense(x))
        assert found.colouring.exact or f in (ruled, solved, newton, sorting)
        assert found.colouring.colours < 20


@pytest.mark.parametrize("f", [product, *(pytest.param(f, marks=LONG) for f in QUICK[1:] + OTHERS if f is not root)])
def test_nor_does_a_hessian(f):
    def energy(x):
        return np.sum(f(x) ** 2)

    found, dense = adnb.hessian(energy, sparse=True), adnb.hessian(energy)
    for x in POINTS:
        assert_matches(found(x), dense(x), 1e-9)


def test_an_entry_far_below_the_rounding_of_its_row_is_seen():
    found = adnb.jacobian(product, sparse=True)
    found(np.zeros(N))
    assert found(with_entry(np.zeros(N), 20, 1e-100))[13, 20] == pytest.approx(3e-200, rel=1e-12, abs=0)


def coupled(x, others, gain=0.0):
    return COUPLING @ x + x[PARTNERS] + gain * x[others]


def test_other_arguments_and_globals_may_change(monkeypatch):
    for name in ("PARTNERS", "COUPLING"):
        monkeypatch.setitem(globals(), name, globals()[name].copy())
    found, others, eye = adnb.jacobian(coupled, sparse=True), np.arange(N)[::-1].copy(), np.eye(N)

    def compare(*arguments, **keywords):
        expected = COUPLING + eye[PARTNERS] + keywords.get("gain", 0) * eye[others]
        assert_matches(found(X, *arguments, **keywords), expected)
        assert found.colouring.exact and found.colouring.colours < 8

    compare(others)
    compare(others, gain=1e-40)
    others[4] = 17
    compare(others=others, gain=1e-40)
    PARTNERS[8] = 9
    compare(others)
    COUPLING[2, 50] = 1e-99
    compare(others)


def arrow(x):
    return np.sum((x[1:] - x[:-1]) ** 4) + x[0] * np.sum(x**3)


def test_a_dense_row_and_column_cost_one_pass_each():
    x, found = np.random.default_rng(0).normal(size=500), adnb.hessian(arrow, sparse=True)
    assert_matches(found(x), adnb.hessian(arrow)(x), 1e-9)
    assert found.colouring == (4, 1, True)
    assert found(np.random.default_rng(0).normal(size=50_000)).nnz == 5 * 50_000 - 6


def test_a_hessian_is_right_at_a_kink():
    found = adnb.hessian(lambda x: np.sum(np.abs(x[1:] - x[:-1]) ** 2), sparse=True)
    steps = np.diff(np.eye(N), axis=0)
    for x in np.zeros(N), X:
        assert_matches(found(x), 2 * steps.T @ steps)


def warm_started(x, guess):
    y = guess.copy()
    for k in range(len(y)):
        while abs(y[k] ** 2 - x[k] * x[k + 2]) > 1e-13:
            y[k] = (y[k] + x[k] * x[k + 2] / y[k]) / 2
    return y


def test_a_loop_that_starts_converged_keeps_its_entries():
    found, solution = adnb.jacobian(warm_started, sparse=True), np.sqrt(X[2:] * X[:-2])
    expected = (np.eye(N - 2, N) + np.eye(N - 2, N, 2)) * solution[:, None] / (2 * X)
    for guess in solution, np.ones(N - 2):
        assert_matches(found(X, guess), expected, 1e-6)


def test_a_sparse_argument_may_change_its_own_pattern():
    found = adnb.jacobian(lambda x, matrix: matrix @ x**2, sparse=True)
    for offset in 1, -5:
        matrix = sparse.diags_array([1.0, 1e-50], offsets=[0, offset], shape=(N, N), format="csr")
        assert_matches(found(X, matrix), matrix.toarray() * 2 * X)
        assert found.colouring.exact


def test_a_batch_has_a_block_for_each_item():
    source = "def f(x, k=2.0):\n    return k * x * x[0]\ng = jacobian(vmap(f, in_axes=(1, None)), sparse=True)"
    module, x = adnb.compile(source), X.reshape(3, -1)
    batched = adnb.vmap(module.f, in_axes=1)
    for found in module.g(x, 2.0), adnb.jacobian(batched, sparse=True)(x):
        assert_matches(found, adnb.jacobian(batched)(x))
    assert module.g.colouring == (2, 0, True)


TYPED = """
class Point:
    x: float
    y: float

def links(points: Array[Point], scale: Array[Array[float]], out: Out[Array[float]], power: int = 2) -> float:
    print("once")
    for k in range(len(out)):
        out[k] += scale[k, 1] * points[k].x * points[k + 1].y ** power
    return scale[0, 0] ** 2

def cube(x: float) -> float:
    return x**3

@custom_rev(cube)
def cube_slope(x: In[float], dx: Out[float], dreturn: In[float]):
    dx += 3 * x * x * dreturn

def reverse_only(x: Array[float]) -> Array[float]:
    y = zeros(len(x) - 1)
    for k in range(len(y)):
        y[k] = cube(x[k]) + x[k + 1] + x[0]
    return y

def narrow(x: Array[float32]) -> Array[float32]:
    return x[1:] * x[:-1]

def pairs(a: Array[float], b: float) -> float:
    return b * sum(a[1:] * a[:-1] ** 2)
"""


@pytest.fixture(scope="module")
def typed():
    return adnb.compile(TYPED)


def test_blocks_and_effects_are_as_for_the_dense_transform(typed, capsys):
    arguments, ours, theirs = (X.reshape(-1, 2), X.reshape(-1, 3)), np.ones(20), np.ones(20)
    found = adnb.jacobian(typed.links, ("scale", "points"), sparse=True)(*arguments, out=ours)
    assert capsys.readouterr().out == "once\n"
    dense = adnb.jacobian(typed.links, ("scale", "points"))(*arguments, theirs)
    np.testing.assert_allclose(ours, theirs)
    for row, dense_row in zip(found, dense, strict=True):
        for block, dense_block in zip(row, dense_row, strict=True):
            assert_matches(block, dense_block)


@LONG
def test_the_blocks_of_a_hessian(typed):
    found, dense = adnb.hessian(typed.pairs, (0, 1), sparse=True)(X, 2), adnb.hessian(typed.pairs, (0, 1))(X, 2)
    for row, column in np.ndindex(2, 2):
        assert_matches(found[row][column], np.asarray(dense[row][column]))


@pytest.mark.parametrize(("name", "dtype"), [("reverse_only", float), ("narrow", np.float32)])
def test_functions_whose_paths_cannot_be_counted(typed, name, dtype):
    found, dense = adnb.jacobian(getattr(typed, name), sparse=True), adnb.jacobian(getattr(typed, name))
    for x in POINTS:
        assert_matches(found(x.astype(dtype)), dense(x.astype(dtype)))
    assert not found.colouring.exact


def test_scipy_takes_them():
    fit = optimize.least_squares(product, X, adnb.jacobian(product, sparse=True))
    assert fit.cost < 1e-12 and sparse.issparse(fit.jac)
    rosenbrock = lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)  # noqa: E731
    ties = optimize.NonlinearConstraint(
        product, 2, 2, adnb.jacobian(product, sparse=True), adnb.hessian(lambda x, v: v @ product(x), sparse=True)
    )
    derivatives = {"jac": adnb.grad(rosenbrock), "hess": adnb.hessian(rosenbrock, sparse=True)}
    best = optimize.minimize(rosenbrock, X, method="trust-constr", constraints=ties, **derivatives)
    np.testing.assert_allclose(best.x, 1, atol=1e-6)


def test_a_result_belongs_to_the_caller():
    found = adnb.jacobian(product, sparse=True)
    first = found(X)
    first.indices[:], first.indptr[:], first.data[:] = 0, 0, 0
    assert_matches(found(X), adnb.jacobian(product)(X))


def test_they_pickle(typed):
    for found, x in (adnb.jacobian(product, "x", sparse=True), X), (adnb.jacobian(typed.reverse_only, sparse=True), X):
        expected, data = found(x), pickle.dumps(found)
        assert not any(str(argument).startswith("adnb.") for _, argument, _ in pickletools.genops(data))
        assert_matches(pickle.loads(data)(x), expected.toarray())
        assert list(inspect.signature(found).parameters) == ["x"]


def test_they_follow_a_redefinition(shell):
    shell.run_cell("%%loma\ndef f(x, y):\n    return 2 * x\ng = jacobian(f, wrt='x', sparse=True)").raise_error()
    both = shell.user_ns["g"], copy.deepcopy(adnb.jacobian(shell.user_ns["f"], "x", sparse=True))
    for found in both:
        assert_matches(found(X, X), 2 * np.eye(N))
    shell.run_cell("%%loma\ndef f(y, x):\n    return 3 * x[::-1] + y").raise_error()
    for found in (*both, pickle.loads(pickle.dumps(both[0]))):
        assert_matches(found(X, X), 3 * np.eye(N)[::-1])


def test_mistakes_are_named(typed):
    with pytest.raises(adnb.CompileError, match="hessian needs a function that returns a float"):
        adnb.hessian(typed.narrow, sparse=True)
    with pytest.raises(TypeError, match="grad cannot take a sparse derivative"):
        adnb.grad(adnb.jacobian(product, sparse=True))
    with pytest.raises(TypeError, match="argument: 'others'"):
        adnb.jacobian(coupled, sparse=True)(X)
    with pytest.raises(IndexError, match="99"):
        adnb.jacobian(coupled, sparse=True)(X, np.full(N, 99))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def h(x: Array[float]) -> float:\n    return g(x)[0, 0]", "cannot use a sparse derivative"),
        ("h = jacobian(g)", "cannot use a sparse derivative"),
        ("def h(x: Array[float]) -> float:\n    return jacobian(f, sparse=True)(x)[0, 0]", "at the top level"),
        ("h = jacobian(lambda x: x, sparse=True)", "with a name"),
    ],
)
def test_compiled_code_cannot_use_one(source, message):
    with pytest.raises(adnb.CompileError, match=message):
        adnb.compile(f"def f(x):\n    return x\ng = jacobian(f, sparse=True)\n{source}")


def test_other_programs_do_not_load_it():
    code = "import sys, adnb; adnb.jacobian; assert not {'scipy', 'adnb.sparsity'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
