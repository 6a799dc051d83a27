"""SciPy's sparse matrices as arguments, globals and results, and what their solvers reuse and refuse."""

import gc
import weakref

import numpy as np
import pytest
from scipy import sparse as sp
from scipy.sparse.linalg import cg, spsolve

import adnb
from adnb.runtime import sparse_factors
from tests.sizes import size

B = np.array([1.0, -2.0, 0.5, 3.0])
FORMATS = ["csr_array", "dia_matrix", "csc_matrix", "coo_array", "bsr_array", "lil_array", "dok_matrix", "csr_matrix"]


def example(kind="csr_array"):
    return getattr(sp, kind)(np.array([[4.0, 1, 0, 0], [2, 5, 1, 0], [0, -1, 3, 1], [0.5, 0, 2, 6]]))


def compliance(a, b):
    return b @ spsolve(a, b)


def by_iteration(a, b, guess, maxiter=None):
    return np.sum(cg(a + a.T, b, guess, rtol=1e-13, maxiter=maxiter)[0] ** 3)


def exact_gradient(a, b):
    return -np.outer(np.linalg.solve(a.toarray().T, b), np.linalg.solve(a.toarray(), b))


slope = adnb.grad(compliance)


@pytest.fixture
def factorisations(monkeypatch):
    """A weak reference to each that is made, with the number of solves that it has served."""
    made, splu = [], sparse_factors.splu

    class Counted:
        def __init__(self, *arguments, **options):
            self.lu, self.nnz, self.record = splu(*arguments, **options), 0, [weakref.ref(self), 0]
            made.append(self.record)

        def solve(self, *arguments):
            self.record[1] += 1
            Counted.most_alive = max(Counted.most_alive, sum(x() is not None for x, _ in made))
            return self.lu.solve(*arguments)

    Counted.most_alive = 0
    monkeypatch.setattr(sparse_factors, "splu", Counted)
    return made


@pytest.mark.parametrize("kind", FORMATS[: size(2, None)])
def test_the_gradient_by_a_matrix_has_its_pattern(kind):
    a = example(kind)
    found = slope(a, B)
    assert sp.isspmatrix(found) == sp.isspmatrix(a)
    assert found.format == (a.format if a.format in ("csc", "coo") else "csr")
    pattern = found.tocoo()
    assert pattern.nnz == a.nnz
    np.testing.assert_allclose(pattern.data, exact_gradient(a, B)[pattern.row, pattern.col])
    assert not a.toarray()[found.toarray() == 0].any()


@pytest.mark.parametrize("kind", FORMATS[: size(1, 4)])
def test_gradcheck_accepts_both_orders(kind):
    assert adnb.gradcheck(compliance, example(kind), B, wrt=size(0, (0, 1)))
    assert adnb.gradcheck(slope, example(kind), B)


def test_a_hessian_is_by_the_stored_entries():
    a = example()
    on_diagonal = a.tocoo().row == a.indices
    np.testing.assert_allclose(adnb.hessian(lambda a: a.trace() ** 2)(a), 2 * np.outer(on_diagonal, on_diagonal))


def test_stored_zeros_duplicates_and_ints_have_derivatives():
    a = sp.csr_array(([1, 0, 2, 5, 1], [0, 1, 0, 1, 0], [0, 3, 5]))
    found = slope(a, B[:2])
    assert (found.indices.tolist(), a.indices.tolist()) == ([0, 1, 0, 1, 0],) * 2
    np.testing.assert_allclose(found.data, exact_gradient(a, B[:2])[[0, 0, 0, 1, 1], a.indices])
    assert not np.shares_memory(found.indices, a.indices)


def test_a_direction_needs_the_pattern_but_not_the_format():
    a, along = example(), adnb.jvp(compliance)
    expected = np.sum(exact_gradient(a, B) * a.toarray() ** 2)
    for direction in a.power(2), a.power(2).tocsc():
        assert along(a, B, direction)[1] == pytest.approx(expected)
    for direction in a.T.tocsr(), sp.eye_array(4):
        with pytest.raises(ValueError, match="the pattern of its sparse matrix"):
            along(a, B, direction)


def test_a_later_call_sees_another_format_shape_and_unused_room():
    totals = adnb.jit(lambda a: (a.sum(), a.sum(axis=0)))
    roomy = example()
    roomy.data, roomy.indices = np.append(roomy.data, 9.0), np.append(roomy.indices, np.int32(0))
    for a in example(), example()[:3], roomy, example("csc_array"), example():
        total, columns = totals(a)
        assert (total, columns.tolist()) == (a.toarray().sum(), a.toarray().sum(axis=0).tolist())
    totals(example())
    with pytest.raises(adnb.CompileError, match="two axes"):
        totals(sp.csr_array(B))


def test_a_matrix_is_a_result_and_a_member():
    def scaled(x, model):
        return model["stiffness"].T * x, sp.diags(B * x)

    a = example()
    values, slopes = adnb.jvp(scaled)(2.0, {"stiffness": a}, 1.0)
    assert [type(each) for each in slopes] == [sp.csc_array, sp.csr_matrix]
    np.testing.assert_array_equal(values[0].toarray(), 2 * a.T.toarray())
    np.testing.assert_array_equal(slopes[0].toarray(), a.T.toarray())
    np.testing.assert_array_equal(slopes[1].toarray(), np.diag(B))


def test_a_cotangent_needs_the_pattern():
    a, back = example(), adnb.vjp(lambda x, a: a * x)
    assert back(2.0, a, a)[1] == pytest.approx(np.sum(a.data**2))
    with pytest.raises(ValueError, match="the cotangent must have the pattern"):
        back(2.0, a, a.T.tocsr())


@pytest.mark.parametrize("kind", ["dia_matrix", "csr_array", "lil_array"][: size(2, None)])
def test_a_global_does_not_go_stale(kind, monkeypatch):
    monkeypatch.setitem(globals(), "MATRIX", a := example(kind))
    product = adnb.jit(lambda x: MATRIX @ x)  # noqa: F821
    np.testing.assert_allclose(product(B), a @ B)
    if kind == "lil_array":
        a[0, 3] = 7.0
    else:
        a.data *= 2
    np.testing.assert_allclose(product(B), a @ B)
    a.resize(3, 4)
    np.testing.assert_allclose(product(B), a @ B)


def test_a_write_reaches_the_argument_or_is_refused():
    @adnb.jit
    def doubled(a):
        a *= 2

    doubled(a := example())
    np.testing.assert_array_equal(a.toarray(), 2 * example().toarray())
    with pytest.raises((TypeError, ValueError), match="read-only"):
        doubled(example("dia_array"))


def test_the_reverse_sweep_reuses_the_factor_and_none_outlives_the_call(factorisations):
    a = example()
    for _ in range(2):
        a.data[0] += 1
        assert slope(a, B)[0, 0] == pytest.approx(exact_gradient(a, B)[0, 0])
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        slope(a * 0, B)
    gc.collect()
    assert [(alive(), solves) for alive, solves in factorisations] == [(None, 2)] * 2


def test_values_with_one_checksum_have_their_own_factors():
    def both(values):
        return spsolve(sp.diags(values), B), spsolve(sp.diags(values[::-1]), B)

    np.testing.assert_allclose(adnb.jit(both)(B), [B / B, B / B[::-1]])


def test_factors_beyond_the_budget_are_made_again(factorisations, monkeypatch):
    def stepped(x, a, steps):
        for k in range(steps):
            x = spsolve(a * (1 + 0.1 * k), x)
        return x.sum()

    gradient = adnb.value_and_grad(stepped)
    expected = gradient(B, example(), 8)[1]
    assert len(factorisations) == 8
    monkeypatch.setattr(sparse_factors, "MOST_BYTES", 0)
    sparse_factors.splu.most_alive = 0
    np.testing.assert_array_equal(gradient(B, example(), 8)[1], expected)
    assert (len(factorisations), sparse_factors.splu.most_alive) == (8 + 14, 2)


def test_cg_has_the_derivative_of_its_solution_wherever_it_starts():
    a, gradient = example(), adnb.grad(by_iteration, wrt="b")
    dense = (a + a.T).toarray()
    for b in B, 0 * B:
        solution = np.linalg.solve(dense, b)
        for guess in solution, np.zeros(4):
            np.testing.assert_allclose(gradient(a, b, guess, 50), np.linalg.solve(dense, 3 * solution**2), atol=1e-12)
    with pytest.raises(np.linalg.LinAlgError, match="`cg` has not converged"):
        gradient(a, B, np.zeros(4), 2)


@pytest.mark.skipif(not size(False, True), reason="it takes long to compile")
def test_cg_has_derivatives_of_every_order():
    def solved(x):
        a = example_matrix + sp.diags_array(np.exp(x))
        return np.sum(cg(a, B * x, x, rtol=1e-14, M=sp.diags_array(1 / a.diagonal()))[0] ** 2)

    example_matrix = (example() + example().T).tocsr()
    assert adnb.gradcheck(adnb.jvp(solved), B / 3, B)
    assert adnb.gradcheck(adnb.hessian(solved), B / 3)


def test_the_zeros_of_a_dense_matrix_do_not_lose_their_derivatives_silently():
    gradient = adnb.grad(lambda m: sp.csr_array(m).sum())
    np.testing.assert_array_equal(gradient(np.ones((2, 2))), np.ones((2, 2)))
    with pytest.raises(ValueError, match="derivatives of its zeros"):
        gradient(np.eye(2))


@pytest.mark.parametrize(
    ("function", "kind", "message"),
    [
        (lambda a: a.data, "dia_array", "convert it with `.tocsr"),
        (lambda a: a.sum(axis=0).T, "csr_matrix", "np.matrix"),
        (lambda a: a.todense() * B, "csr_matrix", "cannot use `\\*`"),
        (lambda a: a[0], "csr_array", "one axis"),
        (lambda a: spsolve(a, a), "csc_array", "is dense here"),
    ],
)
def test_what_would_differ_from_scipy_is_refused(function, kind, message):
    with pytest.raises(adnb.CompileError, match=message):
        adnb.jit(function)(example(kind))


def test_bad_indices_raise():
    a = example()
    a.indices[1] = 9
    with pytest.raises(ValueError, match="must be <"):
        adnb.jit(compliance)(a, B)
    with pytest.raises(IndexError):
        adnb.jit(lambda a, x: a @ x)(a, B)
