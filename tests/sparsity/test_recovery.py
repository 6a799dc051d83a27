"""Recovery from products alone, with SciPy's matrices in place of derivatives."""

import numpy as np
import pytest
from scipy import sparse

from adnb.sparsity.colouring import colour_columns
from adnb.sparsity.products import Products
from adnb.sparsity.recovery import Plan
from tests.sizes import size

TESTS = pytest.mark.parametrize("exact", [True, False], ids=["paths", "probes"])


def products(matrix, exact, seeds_seen=None):
    def by(factor):
        def multiply(seeds):
            (seeds_seen if seeds_seen is not None else []).append(len(seeds))
            return np.ascontiguousarray((factor @ seeds.T).T)

        return multiply

    matrix = sparse.csr_array(matrix)
    return Products(matrix.shape, by(matrix), by(matrix.T), by((matrix != 0) * 3.0) if exact else None, False)


def scattered(rows, columns, each, seed=0):
    random = np.random.default_rng(seed)
    at = np.repeat(np.arange(rows), each), random.integers(0, columns, rows * each)
    return sparse.csr_array((random.normal(size=rows * each), at), shape=(rows, columns))


def stencil(side):
    line = sparse.diags_array([1.0, -2.0, 1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.csr_array(sparse.kronsum(line, line))


def assert_same(found, matrix):
    assert found.shape == matrix.shape and found.has_canonical_format and found.data.all()
    assert not (found != sparse.csr_array(matrix)).nnz


def bordered(n):
    matrix = sparse.lil_array(scattered(n, n, 2))
    matrix[[0, 7, n - 1], :] = 2.0
    matrix[:, [3, 4]] = 5.0
    return matrix


MATRICES = {
    "scattered": (scattered(500, 700, 4), 20),
    "stencil": (stencil(30), 5),
    "bordered": (bordered(400), 14),
    "long disjoint rows": (sparse.kron(sparse.eye_array(90), np.ones((1, 40))), 1),
    "several batches": (sparse.block_diag([np.arange(1.0, 4901).reshape(70, 70)] * 2), 70),
    "one row": (np.ones((1, 300)), 2),
    "zero": (np.zeros((5, 9)), 1),
    "no rows": (np.zeros((0, 9)), 1),
    "no columns": (np.zeros((5, 0)), 0),
}


@TESTS
@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_is_recovered_in_few_products(name, exact):
    matrix, most = MATRICES[name]
    plan = Plan(products(matrix, exact))
    assert_same(plan.recover(products(matrix * 3, exact)), matrix * 3)
    assert plan.is_exact == exact and plan.colours + len(plan.dense) <= most


@TESTS
def test_detection_takes_hardly_more_products_for_a_larger_matrix(exact):
    small, large = [], []
    Plan(products(scattered(1000, 1000, 3), exact, small))
    Plan(products(scattered(16_000, 16_000, 3), exact, large))
    assert sum(large) < min(2 * sum(small), 500)


@pytest.mark.parametrize(("exact", "entry"), [(True, 1e-300), (True, np.inf), (False, 1e-8), (False, np.nan)])
def test_any_one_new_entry_is_seen(exact, entry):
    matrix = stencil(size(3, 7)).toarray()
    plan = Plan(products(matrix, exact))
    for row, column in np.argwhere(matrix == 0):
        changed, moved = matrix.copy(), matrix.copy()
        changed[row, column] = entry
        moved[row, [row, column]] = 0, matrix[row, row]
        assert plan.recover(products(changed, exact)) is None
        assert plan.recover(products(moved, exact)) is None


def test_steep_probes_see_entries_below_the_rounding_of_their_rows():
    plan = Plan(products(sparse.eye_array(50), exact=False))
    for row in range(49):
        changed = np.eye(50)
        changed[row, row + 1] = 1e-30
        assert plan.recover(products(changed, exact=False)) is None


@TESTS
def test_earlier_entries_are_kept_but_not_without_bound(exact):
    first, second = scattered(200, 200, 2, 1), scattered(200, 200, 2, 2)
    plan = Plan(products(second, exact), Plan(products(first, exact)))
    assert_same(plan.recover(products(first, exact)), first)
    for seed in range(30):
        plan = Plan(products(scattered(200, 200, 2, seed), exact), plan)
        assert plan.colours < 30


@pytest.mark.parametrize("each", [1, 5, 12, 40])
def test_no_row_has_two_columns_of_one_colour(each):
    pattern = scattered(150, 200, each)
    colours, count = colour_columns(pattern)
    assert set(colours) == set(range(count))
    for row in np.split(colours[pattern.indices], pattern.indptr[1:-1]):
        assert len(set(row)) == len(row)
