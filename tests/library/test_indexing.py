"""Advanced indexing, and the conversions to arrays that the checker leaves to the library."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tests.library.against_originals import array, case, complex_array, test_of

POSITIONS, OTHERS, NONE = np.array([2, -1, 0, 2]), np.array([1, 0, -2, 1]), np.zeros(0, int)


def stores(a, i, j):
    a = a.copy()
    a[i] = a[j] * 2
    a[i, j] += 1.5
    a[:, [0, 2]] = a[:, :1]
    a[a > 1.0] = -3
    a[a < 0] = a[a < 0] ** 2
    return a


def overlapping_stores(p, x):
    x[p] = x
    p[p] = np.arange(len(p))


def updates(x, i, j):
    sums, peaks = np.zeros((3, 3)), np.zeros(3)
    np.add.at(sums, (i, j), x)
    np.add.at(sums, i, 1)
    np.maximum.at(peaks, i, x)
    return sums, peaks


def rows_of_a_loop(x, count):
    rows, pairs = [], []
    for k in range(count):
        rows.append(x[: 2 + k // 3] * k)
        pairs.append((x[k], k))
    return np.array(rows), np.array(pairs)


def leading_axes(a):
    out = np.zeros((2, 3), complex)
    out[0] = a
    return out


def put_along(a, i):
    a = a.copy()
    np.put_along_axis(a, i, 7.0, 1)
    return a


CASES = {
    "core.take_at": case(
        lambda a, i, j: (a[i], a[i, j], a[:, j], a[i[:, None], j], a[[0, -1], 1], a[[]]),
        array(3, 4),
        POSITIONS,
        OTHERS,
        edges=[
            (array(3, 4), *pair)
            for pair in [(NONE, NONE), (POSITIONS, OTHERS[:1]), (POSITIONS, OTHERS[:3]), (POSITIONS + 1, OTHERS)]
        ],
    ),
    "core.take_at placing of axes": case(
        lambda a, i: (
            a[i, :, i],
            a[0, :, i],
            a[:, i, 0],
            a[..., i],
            a[None, i, None, 1:],
            a[:, i, ..., i],
            a[:, i, None, i],
        ),
        array(3, 5, 3),
        POSITIONS,
    ),
    "core.take_at masks": case(
        lambda a, m: (a[m], a[a.real > 0], a[m, 1], a.T[:, m]),
        complex_array(3, 2),
        np.array([True, False, True]),
        edges=[(complex_array(3, 2), np.zeros(3, bool)), (complex_array(3, 2), np.ones(2, bool))],
    ),
    "core.put_at": case(stores, array(3, 3), POSITIONS, OTHERS, edges=[(array(3, 3), NONE, NONE)]),
    "core.put_at overlap": case(overlapping_stores, np.array([2, 0, 3, 1]), array(4)),
    "core.ufunc_at": case(updates, array(4), POSITIONS, OTHERS, edges=[(array(3), POSITIONS, OTHERS)]),
    "core.stack_of_list": case(rows_of_a_loop, array(4), 3, edges=[(array(4), 4)]),
    "core.without_leading_axes core.real_to_complex": case(leading_axes, array(1, 3), edges=[(array(2, 3),)]),
    "numpy.where numpy.nonzero numpy.flatnonzero numpy.argwhere numpy.compress": case(
        lambda a: (
            np.where(a > 0),
            a[0].nonzero(),
            np.flatnonzero(a < 0),
            np.argwhere(a > 0),
            np.compress(a[0] > 0, a, 1),
        ),
        array(3, 4),
        edges=[(np.zeros((3, 4)),), (np.full((3, 4), np.nan),)],
    ),
    "numpy.take numpy.take_along_axis numpy.put_along_axis numpy.ix_": case(
        lambda a, i: (
            (
                np.take(a, i),
                a.take(1, axis=1),
                np.take(a, 3 * i[0], 1, mode="wrap"),
                np.take(a, [-1, 9], 0, mode="clip"),
            ),
            (np.take_along_axis(a, i, 1), put_along(a, i), a[np.ix_([True, False], i[1])]),
        ),
        array(2, 3),
        POSITIONS.reshape(2, 2),
    ),
    "numpy.unravel_index numpy.ravel_multi_index": case(
        lambda k: (
            np.unravel_index(k, (2, 3, 4)),
            np.unravel_index(k[0], (6, 4), "F"),
            np.ravel_multi_index((k, 1), (24, 2)),
        ),
        np.array([17, 0, 23]),
        edges=[(np.array([17, 0, 24]),)],
    ),
    "numpy.lib.stride_tricks.sliding_window_view": case(
        lambda a, n: (sliding_window_view(a[0], n), sliding_window_view(a, (2, n)), sliding_window_view(a, 2, axis=0)),
        array(3, 5),
        3,
        edges=[(array(3, 5), 6)],
    ),
}

test_against_originals = test_of(CASES)
