"""Reductions, statistics, scans, sorting and searching."""

import numpy as np

from tests.library.against_originals import array, case, complex_array, test_of
from tests.library.test_elementwise import numpy

V, M, T = array(21), array(4, 5), array(2, 3, 4)
GAPS = np.array([[1.0, np.nan, 3.0, -2.0], [np.nan] * 4, [0.5, 0.5, np.nan, 7.0]])
TIES = np.array([2.0, np.nan, -1.0, 2.0, np.inf, 0.0, np.nan, -1.0, -np.inf, 2.0, 0.0])
LONG = np.round(array(1000), 2)


def changed_in_place(a):
    b = a.copy()
    b[0].fill(2)
    b.sort(axis=0)
    return b, a[:1, :1].item(), a.item(3), a.item(1, 2), a[0, 0].item(), a[0].tolist(), a.tolist()


def partitioned(v, k):
    return np.partition(v, k)[k], np.sort(v[np.argpartition(v, k)[:k]])


CASES = {
    numpy("sum prod mean"): case(
        lambda a: (
            (np.sum(a, 0, None, None, True), np.sum(a, where=a > 0, initial=2), np.sum(a > 0, dtype=float)),
            (np.prod(a, axis=1, where=a > 0), np.mean(a, axis=0, where=a > 0), np.sum(a[0, 0]), np.mean(3)),
        ),
        M,
    ),
    numpy("sum prod mean cumsum cumprod var") + " of complex numbers": case(
        lambda z: (z.sum(), z.mean(axis=0), z.prod(axis=1, keepdims=True), z.cumsum(), z.cumprod(0), z.var()),
        complex_array(3, 4),
    ),
    numpy("min max any all ptp count_nonzero"): case(
        lambda a: (
            (np.min(a, initial=0), np.max(a, axis=1, where=a < 0, initial=-9), np.any(a > 0, where=a < 0)),
            (np.all(a.sum() > 0), np.max(2.0), np.ptp(a, axis=1), np.count_nonzero(a > 0, axis=0)),
        ),
        M,
        edges=[(GAPS,), (np.zeros((0, 3)),)],
    ),
    numpy("nansum nanprod nanmean nanmin nanmax nancumsum"): case(
        lambda a: (np.nansum(a), np.nanprod(a, 0), np.nanmean(a, 1), np.nanmin(a, 1), np.nanmax(a), np.nancumsum(a)),
        M,
        edges=[(GAPS,)],
    ),
    numpy("var std nanvar nanstd"): case(
        lambda a: (
            a.var(),
            a.std(axis=0, ddof=1),
            np.std(a, (0, 1), keepdims=True),
            np.nanvar(a),
            np.nanstd(a, 1, ddof=1),
        ),
        M,
        edges=[(GAPS,), (M[:1],), (np.zeros((0, 2)),)],
    ),
    "numpy.average": case(
        lambda a, w: (np.average(a), np.average(a, 1, w, returned=True), np.average(a, weights=a**2)),
        M,
        array(5, low=0),
        edges=[(M, np.zeros(5)), (M, np.ones(4))],
    ),
    numpy("cov corrcoef"): case(
        lambda a: (np.cov(a, rowvar=False), np.cov(a[0]), np.cov(a, aweights=a[0] ** 2), np.corrcoef(a[0], a[1])),
        M,
    ),
    numpy("cumsum cumprod"): case(
        lambda a: (a.cumsum(), np.cumsum(a, 1), np.cumprod(a, axis=-1), np.cumsum(a > 0, axis=0)),
        T,
        edges=[(np.zeros((2, 0, 3)),)],
    ),
    numpy("diff ediff1d"): case(
        lambda a: (
            (np.diff(a, 2), np.diff(a, axis=0, prepend=0), np.diff(a[0], append=a[1]), np.diff(a > 0)),
            np.ediff1d(a, to_begin=1, to_end=[2.0, 3.0]),
        ),
        M,
    ),
    "core.ufunc_outer core.ufunc_accumulate core.ufunc_reduce": case(
        lambda a: (
            (np.subtract.outer(a[0], a), np.maximum.accumulate(a), np.add.accumulate(a[0]), np.add.reduce(a)),
            (np.logaddexp.reduce(a, axis=1), np.logical_and.reduce([a > 0, a < 0.5]), np.subtract.reduce(a[0])),
        ),
        M,
    ),
    numpy("argmin argmax nanargmin nanargmax"): case(
        lambda a: (
            a.argmin(),
            np.argmax(a, 0),
            np.argmax(a > 0, 1, keepdims=True),
            np.nanargmin(a),
            np.nanargmax(a, 0),
        ),
        M,
        edges=[(GAPS,), (np.ones((2, 2)),), (np.zeros((0, 2)),)],
        smooth=False,
    ),
    numpy("sort argsort"): case(
        lambda v: (np.sort(v), np.argsort(v, kind="stable")), V, edges=[(TIES,), (LONG,), (V[:0],), (V[:1],)]
    ),
    numpy("sort argsort") + " by NumPy": case(lambda v: (np.sort(v)[::500], np.argsort(v)), array(5000)),
    "core.array_sort core.array_fill core.array_item core.array_tolist": case(changed_in_place, M),
    numpy("partition argpartition"): case(partitioned, V, 4, edges=[(TIES, 9), (LONG, -7), (V, 21)]),
    numpy("searchsorted digitize"): case(
        lambda a, v: (np.searchsorted(a, v), a.searchsorted(v[0], side="right"), np.digitize(v, [0.5, 0.0, -1.0])),
        np.sort(V),
        array(9),
        edges=[(np.sort(TIES), TIES), (V[:0], V), (np.sort(LONG), np.sort(LONG))],
        smooth=False,
    ),
    numpy("median nanmedian"): case(
        lambda a: (np.median(a), np.nanmedian(a, axis=1, keepdims=True)),
        M,
        edges=[(GAPS,), (LONG.reshape(8, -1),), (np.zeros((2, 0)),)],
    ),
    numpy("quantile percentile"): case(
        lambda a, q: (np.quantile(a, q, axis=0), np.percentile(a, [0, 37, 100], axis=1)),
        M,
        0.3,
        edges=[(GAPS, 1.0), (M, 1.5)],
    ),
    numpy("nanquantile nanpercentile"): case(
        lambda a: (np.nanquantile(a, [0.2, 0.5], method="nearest"), np.nanpercentile(a, 40, 1, method="midpoint")),
        M,
        edges=[(GAPS,)],
    ),
    "numpy.bincount": case(
        lambda w, n: (np.bincount(n), np.bincount(n, w, minlength=9)),
        array(5),
        np.array([3, 0, 3, 1, 6]),
        edges=[(array(2), np.array([1, -1])), (array(2), np.array([1]))],
    ),
    numpy("histogram histogram_bin_edges"): case(
        lambda v: (
            np.histogram(v),
            np.histogram(v, 20, (-1, 1), density=True),
            np.histogram(v, [-1, 0, 0.5], weights=v),
        ),
        V,
        edges=[(LONG,), (np.ones(3),), (V[:0],), (TIES,)],
    ),
    numpy("unique isin"): case(
        lambda v: (np.unique(v, return_index=True, return_inverse=True, return_counts=True), np.isin(v, v[:3])),
        V,
        edges=[(TIES,), (LONG,), (V[:0],)],
    ),
}
test_against_originals = test_of(CASES)
