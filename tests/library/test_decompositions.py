"""The parts of `numpy.linalg` and `scipy.linalg` that stand on LAPACK, and the exponential of a matrix."""

import numpy as np
import scipy.linalg as sl
from numpy import linalg as la

import adnb

from .against_originals import array, case, complex_array, test_of

# An axis longer than 8 needs no code of its own, which keeps these tests quick.
SQUARE, TALL = array(9, 9), array(12, 9)
STABLE = 0.2 * SQUARE
DEFINITE = SQUARE @ SQUARE.T + np.eye(9)
DEFICIENT = np.outer(np.arange(12.0), np.arange(9))


def rebuilt(u, s, vh):
    """Complex vectors have a derivative only up to their phases."""
    return (u * np.exp(s)[..., None, :]) @ vh


def exponential(a, UPLO):
    w, v = la.eigh(a, UPLO)
    return rebuilt(v, w, np.conj(np.swapaxes(v, -1, -2)))


def solved_thrice(a, b):
    factors = sl.lu_factor(a)
    return factors, sl.lu_solve(factors, b), sl.lu_solve(factors, b[:, 0], trans=1)


CASES = {
    "numpy.linalg.eigh numpy.linalg.eigvalsh": case(
        lambda a: (la.eigh(a), la.eigvalsh(a, UPLO="U")),
        SQUARE,
        edges=[(np.eye(9),), (array(0, 0),), (TALL,), (np.array([[2, 1], [1, 2]]),)],
    ),
    "numpy.linalg.eigh of a complex stack": case(
        lambda a: (exponential(a, "U"), la.eigvalsh(a)), complex_array(9, 9, 9)
    ),
    "numpy.linalg.eig numpy.linalg.eigvals": case(lambda a: (la.eig(a), la.eigvals(a)), SQUARE - SQUARE.T + STABLE),
    "scipy.linalg.eig scipy.linalg.eigvals": case(lambda a: (sl.eig(a), sl.eigvals(a)), complex_array(9, 9)),
    "scipy.linalg.eigh scipy.linalg.eigvalsh": case(
        lambda a: (sl.eigh(a), sl.eigh(a, DEFINITE + 0.1 * a, lower=False), sl.eigvalsh(a, subset_by_index=[1, 2])),
        SQUARE,
        edges=[(-100 * np.eye(9),)],
    ),
    "numpy.linalg.svd numpy.linalg.svdvals numpy.linalg.cond numpy.linalg.matrix_rank": case(
        lambda a: (la.svd(a[:10]), la.svd(a.T, full_matrices=False), la.svdvals(a), la.cond(a), la.matrix_rank(a)),
        TALL,
        edges=[(TALL * np.nan,)],
    ),
    "scipy.linalg.svd scipy.linalg.svdvals of a complex stack": case(
        lambda a: (rebuilt(*sl.svd(a, full_matrices=False)), sl.svdvals(a)), complex_array(9, 10, 9)
    ),
    "numpy.linalg.qr scipy.linalg.qr": case(
        lambda a: (la.qr(a), la.qr(a.T, "r"), sl.qr(a[:10]), sl.qr(a, mode="economic")), TALL, edges=[(DEFICIENT,)]
    ),
    "numpy.linalg.qr of a complex stack": case(lambda a: la.qr(a), complex_array(9, 10, 9)),
    "numpy.linalg.pinv scipy.linalg.pinv": case(lambda a: (la.pinv(a), sl.pinv(a.T)), TALL, edges=[(DEFICIENT,)]),
    "numpy.linalg.lstsq scipy.linalg.lstsq": case(
        lambda a, b: (la.lstsq(a, b * a[0, 0], rcond=None), sl.lstsq(a.T, a[: a.shape[1]] ** 2)),
        TALL,
        array(12),
        edges=[(TALL, array(4))],
    ),
    "scipy.linalg.lu_factor scipy.linalg.lu_solve": case(
        solved_thrice, SQUARE, array(9, 2), edges=[(SQUARE, array(2, 2))]
    ),
    "scipy.linalg.solve_banded": case(
        lambda ab, b: (sl.solve_banded((2, 1), ab, b * ab[0]), sl.solve_banded((1, 1), ab[:3], ab.T)),
        array(4, 5) + [[0], [3], [0], [0]],
        array(5),
        edges=[(np.zeros((4, 5)), array(5))],
    ),
    "scipy.linalg.solve_sylvester scipy.linalg.solve_continuous_lyapunov scipy.linalg.solve_discrete_lyapunov": case(
        lambda a: (
            sl.solve_sylvester(a, DEFINITE, a.T),
            sl.solve_continuous_lyapunov(a - DEFINITE, a),
            sl.solve_discrete_lyapunov(a, a @ a.T),
        ),
        STABLE,
    ),
    "scipy.linalg.sqrtm": case(lambda a: sl.sqrtm(a), DEFINITE, edges=[(np.eye(9),)]),
    "scipy.linalg.expm": case(
        lambda a: sl.expm(a),
        8 * SQUARE,
        edges=[(np.zeros((3, 3)),), (np.array([[1, 1e8], [0, -1]]),), (-300 * DEFINITE,), (array(2, 3),)],
    ),
    "scipy.linalg.expm of a complex stack": case(lambda a: sl.expm(a), 3 * complex_array(9, 9, 9)),
}
test_against_originals = test_of(CASES)


def test_equal_eigenvalues_have_a_slope_while_their_vectors_go_unused():
    slope = adnb.grad(lambda a: np.sum(np.exp(la.eigh(a)[0])))(np.zeros((3, 3)))
    np.testing.assert_allclose(slope, np.eye(3))


def test_a_simple_eigenvalue_of_a_defective_matrix_has_its_slope():
    def growth(a):
        return np.max(la.eigvals(a).real)

    leslie = sl.leslie([0.5, 1.0, 0, 0, 0], [0.9, 0.8, 0.7, 0.6])
    values, left, right = sl.eig(leslie, left=True)
    u, v = left[:, values.real.argmax()].real, right[:, values.real.argmax()].real
    np.testing.assert_allclose(adnb.grad(growth)(leslie), np.outer(u, v) / (u @ v), atol=1e-12)
