"""Banded and Toeplitz problems, Riccati equations, and functions of matrices."""

import numpy as np
from scipy import linalg

from .against_originals import array, case, complex_array, long_test_of, paths_in

paths = paths_in("scipy.linalg")
SQUARE = array(4, 4)
BANDS = array(3, 9) + [[5], [0], [0]]

CASES = {
    paths("khatri_rao companion leslie hilbert"): case(
        lambda a: (
            linalg.khatri_rao(a, a[:2]),
            linalg.companion(a[0]),
            linalg.leslie(a[0], a[1, 1:]),
            linalg.hilbert(3),
        ),
        SQUARE,
    ),
    paths("lu"): case(lambda a: (linalg.lu(a), linalg.lu(a, True), linalg.lu(a, p_indices=True)), SQUARE),
    paths("cholesky_banded cho_solve_banded solveh_banded"): case(
        lambda ab, b: (
            linalg.cholesky_banded(ab, lower=True),
            linalg.cho_solve_banded((linalg.cholesky_banded(ab[::-1]), False), b),
            linalg.solveh_banded(ab, b[:, 0], lower=True),
        ),
        *(BANDS, array(9, 2)),
        edges=[(-BANDS, array(9, 2))],
    ),
    paths("eigh_tridiagonal eigvalsh_tridiagonal"): case(
        lambda a: (
            [(w, v * v[0]) for w, v in [linalg.eigh_tridiagonal(a[0], a[1, 1:] + 2)]],
            [(w, v * v) for w, v in [linalg.eigh_tridiagonal(a[0], a[1, 1:], select="i", select_range=(1, 2))]],
            linalg.eigvalsh_tridiagonal(a[0], a[2, 1:], "i", (0, 1)),
        ),
        SQUARE,
    ),
    paths("solve_toeplitz"): case(
        lambda a, first: (
            linalg.solve_toeplitz((a[0] + first, a[1]), a),
            linalg.solve_toeplitz(a[0].real + first, a[2].real),
        ),
        complex_array(4, 4),
        np.array([5.0, 0, 0, 0]),
    ),
    paths("solve_continuous_are solve_discrete_are"): case(
        lambda a: (
            linalg.solve_continuous_are(a, a[:, :2] + 1, a @ a.T, np.diag(2 + a[0, :2])),
            linalg.solve_discrete_are(a, a[:, :1] + 1, np.eye(4) + a.T @ a, 2 + a[0, 0]),
        ),
        SQUARE,
        rtol=1e-9,
    ),
    paths("logm"): case(lambda a: linalg.logm(a + 3 * np.eye(4)), SQUARE),
    paths("logm") + " of a complex matrix": case(lambda a: linalg.logm(a), complex_array(3, 3)),
    paths("polar orthogonal_procrustes"): case(
        lambda a: (
            linalg.polar(a[:, :2]),
            linalg.polar(a[:3], "left"),
            linalg.orthogonal_procrustes(a[:, 1:], a[::-1, :3]),
        ),
        SQUARE,
    ),
    paths("polar") + " of a rotation": case(lambda a: linalg.polar(a), np.eye(3)),
    paths_in("numpy.linalg")("matrix_transpose tensordot vecdot tensorinv tensorsolve"): case(
        lambda a: (
            (np.linalg.matrix_transpose(a), np.linalg.tensordot(a, a, axes=1), np.linalg.vecdot(a, a[0])),
            (np.linalg.tensorinv(a.reshape(2, 2, 4)), np.linalg.tensorsolve(a.reshape(4, 2, 2), a[0])),
        ),
        SQUARE,
    ),
}
test_against_originals = long_test_of(CASES)
