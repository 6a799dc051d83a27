"""Making, joining, splitting and rearranging arrays."""

import numpy as np
import pytest

import adnb
from tests.library.against_originals import array, case, complex_array, test_of


def joined_in_a_loop(a, count):
    rows = []
    for k in range(count):
        rows.append(a[k] * k)
    return np.concatenate(rows), np.stack(rows, axis=1), np.vstack(rows), np.hstack(rows)


def through_views(a):
    np.swapaxes(a, 0, 1)[0] = 1
    np.flip(a)[0, 0] = 2
    np.split(a, 2)[1][0, 1] = 3
    np.squeeze(np.expand_dims(a, 0), 0)[1, 1] = 4


def with_diagonal(a, values):
    a = a.copy()
    np.fill_diagonal(a, values)
    return a


CASES = {
    "numpy.concatenate numpy.concat numpy.append": case(
        lambda a, b: (
            np.concatenate([a, b]),
            np.concat((a, a), -1),
            np.concatenate(([0], a[0], [1j])),
            np.append(a, 2),
            np.concatenate(a),
        ),
        array(2, 3),
        array(1, 3),
        edges=[(array(2, 3), array(0, 3)), (array(2, 3), array(2, 1))],
    ),
    "numpy.stack numpy.vstack numpy.hstack numpy.dstack numpy.column_stack": case(
        lambda x, y: (
            (np.stack([x, y], axis=-1), np.stack([x[0], 1]), np.vstack([x, y]), np.hstack([x, 1, y])),
            (np.dstack((x, y)), np.column_stack([np.arange(3), np.stack((x, y), 1)])),
        ),
        array(3),
        array(3, seed=1),
        edges=[(array(3), array(1))],
    ),
    "numpy.concatenate of a list that grows": case(joined_in_a_loop, array(3, 2), 3, edges=[(array(3, 2), 0)]),
    "numpy.block numpy.r_ numpy.c_": case(
        lambda a: (
            np.block([[a, np.eye(2)], [np.ones(3), 5]]),
            np.block([[1, 2], [3, 4]]),
            np.r_[0, a[0], 1:3, 0:1:3j],
            np.c_[a, a[0]],
        ),
        array(2, 2),
    ),
    "numpy.split numpy.array_split numpy.hsplit numpy.vsplit numpy.dsplit numpy.unstack": case(
        lambda a, n: (
            np.split(a, n),
            np.array_split(a, 3),
            np.hsplit(a, [1, -1]),
            np.vsplit(a, 2),
            np.dsplit(a[None], 3),
            np.unstack(a, axis=1),
        ),
        array(4, 3),
        2,
        edges=[(array(4, 3), 3)],
    ),
    "numpy.delete": case(
        lambda a, k: (np.delete(a, k), np.delete(a, [0, k], 1), np.delete(a, slice(1, None), 0)),
        array(2, 3),
        -1,
        edges=[(array(2, 3), 6)],
    ),
    "numpy.insert": case(
        lambda a, k: (np.insert(a, k, 7), np.insert(a, k, [1, 2], axis=1), np.insert(a[0], [3, k, 0, 2], [1, 2, 3, 4])),
        array(2, 3),
        -1,
        edges=[(array(2, 3), 3), (array(2, 3), 7)],
    ),
    "numpy.roll": case(
        lambda a, k: (np.roll(a, 1, axis=0), np.roll(a, -5, 1), np.roll(a, k), np.roll(a, (k, -1), (0, 1))),
        array(3, 4),
        2,
        edges=[(array(3, 4), -14), (array(0, 4), 1)],
    ),
    "numpy.pad": case(
        lambda a, n: (
            np.pad(a, 1),
            np.pad(a, ((n, 0), (1, 2)), constant_values=((1, 2), (3, 4))),
            np.pad(a, (1, n), "edge"),
        ),
        array(2, 3),
        2,
        edges=[(array(2, 3), -1), (array(0, 3), 1)],
    ),
    "numpy.pad by repetition": case(
        lambda x, n: (np.pad(x, n, "reflect"), np.pad(x, [n, 1], "symmetric"), np.pad(x, n, mode="wrap")),
        array(3),
        2,
        edges=[(array(3), 11), (array(1), 2)],
    ),
    "numpy.tile numpy.repeat": case(
        lambda a, n: (
            np.tile(a, n),
            np.tile(a[0], (n, 1)),
            np.repeat(a, n),
            a.repeat([n, 0, 1], axis=1),
            np.repeat(1.5, n),
        ),
        array(2, 3),
        2,
        edges=[(array(2, 3), 0), (array(2, 3), -1)],
    ),
    "numpy.flip numpy.fliplr numpy.flipud numpy.rot90 numpy.swapaxes numpy.moveaxis "
    "numpy.matrix_transpose numpy.transpose": case(
        lambda a, k: (
            (np.flip(a, (0, -1)), np.fliplr(a), np.flipud(a), np.rot90(a), np.rot90(a, k, (2, 1)), a.swapaxes(0, -1)),
            (np.moveaxis(a, (0, 1), (-1, 0)), np.matrix_transpose(a), np.transpose(a, axes=(1, 0, 2))),
        ),
        array(2, 3, 4),
        3,
        edges=[(array(2, 3, 4), k) for k in (0, 1, -2)],
    ),
    "numpy.expand_dims numpy.squeeze numpy.atleast_1d numpy.atleast_2d numpy.atleast_3d numpy.ascontiguousarray": case(
        lambda a: (
            (np.expand_dims(a, (0, -1)), a[:, None].squeeze(), np.atleast_1d(a[0, 0]), np.atleast_2d(a[0], 1)),
            (np.atleast_3d(a[0]), np.ascontiguousarray(a.T)),
        ),
        array(2, 3),
    ),
    "numpy.swapaxes and others are views": case(through_views, array(4, 3), smooth=False),
    "numpy.broadcast_to numpy.broadcast_arrays numpy.broadcast_shapes": case(
        lambda a, x: (
            np.broadcast_to(x, (2, 3)),
            np.broadcast_arrays(a, x, 1),
            np.broadcast_shapes(a.shape, x.shape, 1),
        ),
        array(2, 1),
        array(3),
        edges=[(array(2, 1), array(1)), (array(2, 2), array(3))],
    ),
    "numpy.reshape numpy.ravel numpy.flatten": case(
        lambda a: (
            a.reshape(3, -1, order="F"),
            np.reshape(a, 6, "F"),
            np.ravel(a[0, 0]),
            a.ravel("F"),
            a.flatten(order="F"),
            a[0, :1].reshape(()),
        ),
        array(2, 3),
    ),
    "numpy.array numpy.asarray numpy.asanyarray numpy.fromiter numpy.result_type": case(
        lambda x: (
            (np.array(x, ndmin=2), np.array(x, copy=True), np.asarray(x, order="C"), np.asanyarray([1, 2])),
            (
                np.fromiter((v * v for v in x), float),
                np.zeros(2, np.result_type(x, 1j)),
                np.zeros(2, np.result_type(int, bool)),
            ),
        ),
        array(3),
    ),
    "numpy.zeros numpy.empty numpy.ones numpy.full numpy.zeros_like numpy.empty_like numpy.ones_like "
    "numpy.full_like numpy.eye numpy.identity": case(
        lambda z: (
            (
                np.zeros(shape=2),
                np.empty(()).shape,
                np.ones(2, complex),
                np.full((2, 3), z),
                np.full(2, fill_value=z[0]),
            ),
            (
                np.zeros_like(z[0]),
                np.empty_like(z, shape=2).shape,
                np.ones_like(z),
                np.full_like(z, 2j),
                np.ones_like(2.5),
            ),
            (np.eye(3, k=1), np.eye(2, 4, -1, int), np.identity(2, complex)),
        ),
        complex_array(3),
    ),
    "numpy.arange": case(
        lambda step, stop: (np.arange(0, stop, step), np.arange(stop), np.arange(1, 7, step=2)),
        0.13,
        1.3001,
        edges=[(0.1, 1.3), (-0.1, -0.35), (0.1, -1.0), (0.0, 1.0), (0.1, np.nan)],
    ),
    "numpy.linspace numpy.logspace numpy.geomspace": case(
        lambda x, n: (
            (np.linspace(x, 2, n, axis=1), np.linspace(0, x[0], n, False, retstep=True), np.linspace(0, 1j, n)),
            (np.logspace(x[0], 2, n), np.geomspace(-x[0], -100, n)),
        ),
        array(2, low=0.5),
        4,
        edges=[(array(2, low=0.5), n) for n in (0, 1, -1)],
    ),
    "numpy.meshgrid numpy.mgrid numpy.ogrid numpy.indices": case(
        lambda x, n: (
            (np.meshgrid(x, np.arange(n)), np.meshgrid(x, x[:2], x, indexing="ij", sparse=True)),
            (np.mgrid[0:n, -1:1:3j], np.ogrid[:n, 1:5:2], np.mgrid[0:1:0.25], np.indices((n, 3))),
        ),
        array(3),
        2,
    ),
    "numpy.diag numpy.diagflat numpy.diagonal numpy.trace numpy.fill_diagonal": case(
        lambda a, k: (
            (np.diag(a[0], k), np.diag(a[0, 0], k=k), np.diagflat(a[0, 0, :2] * 1j), np.diagonal(a, k, 2, 1)),
            (
                np.trace(a, axis1=1, axis2=2),
                np.trace(a[0] * 1j),
                with_diagonal(a[0], 0),
                with_diagonal(a[0], a[1, 0, :2]),
            ),
        ),
        array(2, 3, 4),
        1,
        edges=[(array(2, 3, 4), -1), (array(2, 3, 4), 5)],
    ),
    "numpy.tri numpy.tril numpy.triu": case(
        lambda a, k: (np.tri(3, 4, k), np.tril(a), np.triu(a, k), np.tril(a[0, 0], k)),
        array(2, 3, 4),
        1,
        edges=[(np.full((2, 3, 4), np.inf), -1)],
    ),
    "numpy.tril_indices numpy.triu_indices numpy.tril_indices_from numpy.triu_indices_from "
    "numpy.diag_indices numpy.diag_indices_from": case(
        lambda a, k: (
            (
                np.tril_indices(3, k, 5),
                np.triu_indices(4, k),
                a[np.tril_indices_from(a)],
                np.triu_indices_from(a[1:], k=1),
            ),
            (np.diag_indices(2, 3), a[np.diag_indices_from(a)]),
        ),
        array(3, 3),
        1,
        edges=[(array(3, 3), k) for k in (-9, -1, 9)],
    ),
}

test_against_originals = test_of(CASES)


def test_squeeze_finds_a_length_of_one_in_the_arguments():
    assert adnb.jit(lambda a, w: (a @ w).squeeze())(array(50, 3), array(3, 1)).shape == (50,)


def test_squeeze_asks_for_the_axis_whose_length_is_one_only_at_run_time():
    with pytest.raises(ValueError, match="axis=0"):
        adnb.jit(lambda x: np.squeeze(x))(array(1))
