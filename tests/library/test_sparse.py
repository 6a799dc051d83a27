"""`scipy.sparse` and its solvers, against SciPy. tests/test_sparse_matrices.py has what crosses to and from Python."""

import numpy as np
from scipy import sparse as sp
from scipy.sparse import linalg as sl

from .against_originals import array, case, complex_array, long_test_of

# A 5 x 5 pattern, out of order and with duplicates. The first entries are its diagonal.
ROW, COL = np.array([0, 1, 2, 3, 4, 3, 0, 2, 0, 4, 1, 3]), np.array([0, 1, 2, 3, 4, 1, 2, 4, 2, 0, 0, 1])
V = array(12) + 4 * (np.arange(12) < 5)
WITH_ZEROS = np.where(np.arange(12) < 7, V, 0)
Z = V + complex_array(12)
X, M, FREE = array(5), array(5, 3), np.array([4, 0, -2, 0])
INDICES, INDPTR = np.array([3, 0, 3, 1, 2, 0]), np.array([0, 3, 3, 6])


def csr(v):
    return sp.csr_array((v, (ROW, COL)), shape=(5, 5))


def csc(v):
    return sp.csc_array((v, (ROW, COL)), shape=(5, 5))


def coo(v):
    return sp.coo_array((v, (ROW, COL)))


def old(v):
    return sp.csr_matrix((v, (ROW, COL)))


def unsorted(v):
    return sp.csr_array((v[:6], INDICES, INDPTR), shape=(3, 5), copy=True)


def stored(a):
    return a.data, a.indices, a.indptr, a.shape, a.nnz, a.format == "csr"


def dense(*matrices):
    return tuple([a.toarray() for a in matrices])


def definite(v):
    return csr(v) + csr(v).conj().T


def scaled_in_place(v):
    a, d = csr(v), sp.diags_array(v[:5])
    alias = a
    a *= v[0]
    d /= v[1]
    a.data[0] = v[2]
    return dense(alias, d)


def summed_in_a_loop(v, n):
    total = sp.csr_array((5, 5))
    for k in range(n):
        total += csr(v**k)
    return total.toarray()


def stepped(v, n):
    """The matrix is written between solves, so a stale factor would show."""
    a, x = csc(v), X.copy()
    first = sl.splu(a)
    for _ in range(n):
        x = sl.spsolve(a, x) + first.solve(x)
        a.data[:] += 0.1 * x[0]
    return x


def in_sparse(names):
    return " ".join(f"scipy.sparse.{name}" for name in names.split())


CASES = {
    in_sparse("csr_array"): case(lambda v, x: (stored(csr(v)), csr(v) @ x), V, X, edges=[(V[:3], X), (V, X[:4])]),
    in_sparse("csc_array"): case(lambda v: (stored(csc(v)), csc(v) @ X, csc(v) @ M, X @ csc(v)), V),
    in_sparse("coo_array"): case(lambda v: (coo(v).row, coo(v).data, coo(v).dot(X), M.T @ coo(v), coo(v).T @ M), V),
    in_sparse("csr_matrix"): case(lambda v: (old(v) * X, M.T * old(v), dense(old(v) * csr(v), old(v) ** 2)), V),
    in_sparse("csc_matrix coo_matrix"): case(
        lambda v: (sp.csc_matrix(coo(v)) * M, dense(2 * sp.coo_matrix(csr(v)), sp.csc_matrix(csc(v)).multiply(X))), V
    ),
    in_sparse("issparse isspmatrix sparray spmatrix"): case(
        lambda v: [
            *(sp.issparse(csr(v)), sp.issparse(v), sp.isspmatrix(old(v) + csr(v)), sp.isspmatrix(csr(v) @ old(v))),
            *(isinstance(coo(v).T, sp.sparray), isinstance(sp.eye(2), sp.spmatrix), isinstance(old(v), sp.csr_array)),
        ],
        V,
        smooth=False,
    ),
    "from lines": case(
        lambda v, indptr: dense(sp.csr_array((v, INDICES, indptr)), sp.csc_array((v, INDICES, indptr), (6, 3))),
        V[:6],
        INDPTR,
        edges=[(V[:6], INDPTR[:3]), (V[:5], INDPTR), (V[:6], INDPTR + 1)],
    ),
    "triplets out of range": case(
        lambda v, row: sp.csr_array((v, (row, COL)), shape=(5, 6)).toarray(), V, ROW, edges=[(V, ROW + 1), (V, ROW - 1)]
    ),
    "from lists": case(lambda x: sp.csr_array(([x, 2, x * x], ([0, 1, 0], [1, 1, 1]))).toarray(), 0.0),
    "from a dense matrix": case(lambda m: stored(sp.csr_array(m)), M, edges=[(np.tril(M),), (0 * M,)]),
    "conversions": case(lambda v: (stored(unsorted(v).tocsc()), stored(coo(v).tocsc()), csc(v).tocoo().col), V),
    "other formats": case(lambda v: dense(csr(v).tolil().T, csc(v).todia().tocoo(), coo(v).asformat("dok")), V),
    "sums": case(lambda v: dense(csr(v) + csc(v * v).T, csc(v) - coo(v), -coo(v) / v[0] + 0), WITH_ZEROS),
    "sums out of order": case(lambda v: (stored(csr(v) + csr(v).T), dense(unsorted(v) + csr(v)[:3])), V),
    "sums with dense": case(lambda v: (csr(v) + M @ M.T, X * v[0] - coo(v)), V),
    "sums in a loop": case(summed_in_a_loop, V, 3),
    "scaling in place": case(scaled_in_place, V),
    "products": case(lambda v: dense(unsorted(v) @ coo(v), csc(v) @ unsorted(v).T), WITH_ZEROS),
    "elementwise": case(lambda v: dense(csr(v) * coo(v).T, unsorted(v) * X, M.T * unsorted(v), coo(v) / M[:, :1]), V),
    "powers": case(lambda v: dense(csr(v) ** 2, abs(unsorted(v)), coo(v).power(3)), V),
    "reductions": case(
        lambda v: (coo(v).sum(), csr(v).sum(0), unsorted(v).sum(axis=-1), unsorted(v).mean(0), csc(v).trace()), V
    ),
    "diagonals": case(lambda v, k: unsorted(v).diagonal(k), V, 0, edges=[(V, 3), (V, -2), (V, 9)]),
    "ints": case(lambda v: (csr(v) @ v[:5], csr(v) @ X, dense(csr(v) / 2, coo(v / 2).astype(float))), ROW + 1),
    "complex": case(lambda z: (csr(z) @ X, csc(z.real).conj() @ z[:5], dense(csr(z).conj().T @ coo(z))), Z),
    "free rows and columns": case(
        lambda v, free: dense(csr(v)[free][:, free], csc(v)[np.ix_(free, free)], old(v)[free, :]),
        V,
        FREE,
        edges=[(V, FREE[:0]), (V, FREE + 1)],
    ),
    "masks and slices": case(
        lambda v: dense(csr(v)[X > 0][:, X < 0.5], csc(v)[1:-1, ::-2], old(v)[2], unsorted(v)[:, [3]]), V
    ),
    "entries": case(lambda v, i: (unsorted(v)[i, 3], csc(v)[-2, i], csr(v)[ROW, COL]), V, 0, edges=[(V, 1), (V, 3)]),
    in_sparse("diags"): case(
        lambda v: dense(
            sp.diags([v[:4], v[4:9], v[9:]], [-1, 0, 2]), sp.diags(v), sp.diags([1.0, v[0]], [1, -1], (3, 4))
        ),
        WITH_ZEROS,
    ),
    in_sparse("diags_array"): case(
        lambda v, k: stored(sp.diags_array([v[:4], 2.0], offsets=[k, 0], shape=(4, 5), format="csr")),
        V,
        1,
        edges=[(V, -1), (V, 0), (V, 7)],
    ),
    in_sparse("eye eye_array identity"): case(
        lambda x, n: dense(x * sp.eye(n, k=1), sp.eye_array(n, 2) * x, sp.identity(n, format="csc") * sp.eye(n)), 2.0, 4
    ),
    in_sparse("kron"): case(lambda v: dense(sp.kron(unsorted(v), coo(v)), sp.kron(np.eye(2), old(v), "csr")), V),
    in_sparse("bmat block_array"): case(
        lambda v: dense(
            sp.bmat([[csr(v), unsorted(v).T], [unsorted(v), None]]), sp.block_array([[None, M], [old(v), M]])
        ),
        V,
    ),
    in_sparse("hstack vstack"): case(
        lambda v, n: dense(sp.hstack([csr(v), sp.eye(n)]), sp.vstack((old(v), unsorted(v)), format="csc")),
        V,
        5,
        edges=[(V, 4)],
    ),
    "np.matrix": case(
        lambda v: (
            np.asarray(old(v).sum(axis=1)),
            old(v).mean(0).A1,
            np.array(old(v) + X),
            old(v)[ROW, COL].A,
            old(v).todense().A,
        ),
        V,
    ),
    in_sparse("kronsum"): case(lambda v: dense(sp.kronsum(csr(v), sp.diags_array(v[:2]))), V),
    in_sparse("linalg.spsolve"): case(
        lambda v, b: sl.spsolve(csr(v), b * v[0]), WITH_ZEROS, X, edges=[(V, X[:3]), (V, 0 * X)]
    ),
    "spsolve by columns": case(lambda v: (sl.spsolve(csc(v), M * v[1]), sl.spsolve(csr(v), M[:, :1])), V),
    "spsolve of complex numbers": case(lambda z: (sl.spsolve(csr(z), X), sl.spsolve(csc(z.real), z[:5])), Z),
    in_sparse("linalg.splu"): case(lambda z: [sl.splu(csc(z)).solve(z[:5], trans) for trans in ("N", "T", "H")], Z),
    "solves in a loop": case(stepped, V, 3),
    in_sparse("linalg.factorized"): case(lambda v: sl.factorized(csc(v))(v[:5]), V),
    in_sparse("linalg.cg"): case(lambda v: sl.cg(definite(v), v[:5], rtol=1e-13), WITH_ZEROS, rtol=1e-9),
    "cg with a preconditioner": case(
        lambda v: sl.cg(definite(v), X, v[:5], rtol=1e-13, M=sp.diags_array(1 / csr(v).diagonal())), V, rtol=1e-9
    ),
    "cg of complex numbers": case(lambda z: sl.cg(definite(z).toarray(), z[:5], rtol=1e-13), Z, rtol=1e-9),
    "cg cut short": case(lambda v, n: sl.cg(definite(v), X, maxiter=n), V, 2, edges=[(V, 9)], smooth=False),
}
test_against_originals = long_test_of(CASES)
