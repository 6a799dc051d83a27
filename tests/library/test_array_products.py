"""Products, `einsum`, and linear algebra on stacks and on complex matrices."""

import numpy as np
import pytest
import scipy.linalg

import adnb
from tests.library.against_originals import array, case, complex_array, test_of

STACK, COMPLEX = array(4, 3, 3) + 2 * np.eye(3), complex_array(3, 3)
POSITIVE, HERMITIAN = STACK @ STACK.mT, COMPLEX @ COMPLEX.conj().T + np.eye(3)

CASES = {
    "numpy.matmul numpy.linalg.matmul": case(
        lambda a, b: (a @ b, a @ b[0], a[0] @ b, a @ b[0, :, 0], np.linalg.matmul(a[0, 0], b), a[:, None] @ b),
        array(4, 2, 3),
        array(4, 3, 5),
        edges=[(array(4, 2, 3), array(*shape)) for shape in [(1, 3, 5), (2, 3, 5), (4, 2, 5)]],
    ),
    "numpy.dot numpy.vdot numpy.vecdot numpy.outer numpy.linalg.outer": case(
        lambda z, a: (
            (z @ z, a[0] @ z[0], np.dot(z, 2), np.dot(a, a), np.vdot(z, z.T), np.vecdot(z, z[0])),
            (np.outer(z[0], a[0]), np.linalg.outer(z[0], z[1]), (a[0] > 0) @ (a[1] > 0)),
        ),
        COMPLEX,
        array(2, 3, 3),
    ),
    "numpy.tensordot numpy.inner numpy.kron": case(
        lambda a, b: (
            np.tensordot(a, b),
            np.tensordot(a, b, ([1], [0])),
            np.tensordot(b[0], b[1], 0),
            np.inner(a, b),
            np.kron(a[0], b),
            np.kron([1, 2], b),
        ),
        array(2, 3, 4),
        array(3, 4),
        edges=[(array(2, 4, 3), array(3, 4))],
    ),
    "numpy.cross numpy.linalg.cross": case(
        lambda a: (np.cross(a[0], a[1]), np.cross(a, [0, 0, 1]), np.linalg.cross(a.T, a.T[:, ::-1], axis=0)),
        array(4, 3),
        edges=[(array(4, 4),)],
    ),
    "numpy.einsum of one operand": case(
        lambda a: (
            np.einsum("ijj", a),
            np.einsum("...ii->...i", a),
            np.einsum("kji", a),
            np.einsum("ijk->j", a),
            np.einsum("ii", a[0]),
        ),
        STACK,
        edges=[(array(4, 3, 2),)],
    ),
    "numpy.einsum of two": case(
        lambda a, b: (
            (
                np.einsum("nij,nkj->nik", a, b),
                np.einsum("...ij,...j->...i", a, b[:, 0]),
                np.einsum("nij,nkj->ki", a, b),
            ),
            (np.einsum("i,j->ji", a[0, 0], b[0, 0]), np.einsum("ij, kj", a[0], b[0]), np.einsum(",nij->", 2.0, a)),
        ),
        array(4, 2, 3),
        array(4, 5, 3),
        edges=[(array(4, 2, 3), array(4, 5, 2))],
    ),
    "numpy.einsum of more": case(
        lambda a, z: (np.einsum("ni,ij,nj->n", a, z, a, optimize=True), np.einsum("ai,bi,bj,cj->ca", a, a, a, a)),
        array(4, 3),
        COMPLEX,
    ),
    "numpy.linalg.solve numpy.linalg.inv numpy.linalg.det numpy.linalg.slogdet numpy.linalg.cholesky": case(
        lambda a, b: (
            np.linalg.solve(a, b),
            np.linalg.solve(a, b[0, :, 0]),
            np.linalg.inv(a),
            np.linalg.det(a),
            np.linalg.slogdet(a),
            np.linalg.cholesky(a),
        ),
        POSITIVE,
        array(4, 3, 2),
        edges=[(POSITIVE, array(1, 3, 2)), (0 * POSITIVE, array(4, 3, 2)), (POSITIVE[:, :2], array(4, 3, 2))],
    ),
    "numpy.linalg.solve and others, complex": case(
        lambda z, h: (
            (
                np.linalg.solve(z, h[0]),
                np.linalg.solve(z.real, h),
                np.linalg.inv(z),
                np.linalg.det(z),
                np.linalg.slogdet(z),
            ),
            (np.linalg.cholesky(h, upper=True), np.linalg.det(z[:2, :2])),
        ),
        COMPLEX,
        HERMITIAN,
    ),
    "numpy.linalg.norm numpy.linalg.vector_norm numpy.linalg.matrix_norm scipy.linalg.norm": case(
        lambda z, p: (
            (
                np.linalg.norm(z),
                np.linalg.norm(z, p, axis=1, keepdims=True),
                np.linalg.norm(z.real, 1),
                np.linalg.norm(z, -np.inf),
            ),
            (
                np.linalg.vector_norm(z, ord=3),
                np.linalg.matrix_norm(z),
                scipy.linalg.norm(z[0], 1),
                np.linalg.norm(z.real, 2),
            ),
        ),
        COMPLEX,
        2.5,
        edges=[(COMPLEX, p) for p in (0.0, 1.0, 2.0, np.inf, -np.inf, -1.0)],
    ),
    "numpy.linalg.matrix_power numpy.linalg.multi_dot numpy.linalg.trace numpy.linalg.diagonal": case(
        lambda a, n: (
            (
                np.linalg.matrix_power(a[0], n),
                np.linalg.matrix_power(a, 3),
                np.linalg.multi_dot([a[0], a[1], a[2, :, :2]]),
            ),
            (np.linalg.trace(a), np.linalg.diagonal(a, offset=1)),
        ),
        STACK,
        5,
        edges=[(STACK, 0), (STACK, -2)],
    ),
    "scipy.linalg.solve scipy.linalg.cho_factor scipy.linalg.cholesky scipy.linalg.inv scipy.linalg.det": case(
        lambda a, b: (
            (scipy.linalg.solve(a, b, assume_a="pos"), scipy.linalg.solve(a, b, lower=True, assume_a="sym")),
            (scipy.linalg.solve(a, b, transposed=True), scipy.linalg.cho_solve(scipy.linalg.cho_factor(a), b)),
            (scipy.linalg.cholesky(a[None]), scipy.linalg.inv(a[None]), scipy.linalg.det(a[None])),
        ),
        STACK[0] + np.eye(3),
        array(3),
    ),
    "scipy.linalg.block_diag scipy.linalg.toeplitz scipy.linalg.circulant scipy.linalg.hankel": case(
        lambda x, z: (
            (scipy.linalg.block_diag(z, x, 2), scipy.linalg.toeplitz(z[0]), scipy.linalg.toeplitz(x, [1, 2])),
            (scipy.linalg.circulant(x), scipy.linalg.hankel(x)),
        ),
        array(4),
        COMPLEX,
    ),
}

test_against_originals = test_of(CASES)


def test_einsum_refuses_subscripts_that_do_not_fit():
    with pytest.raises(adnb.CompileError, match="do not fit an operand of dimension 1"):
        adnb.jit(lambda x: np.einsum("ij->i", x))(array(3))
