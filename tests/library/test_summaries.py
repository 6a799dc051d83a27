"""Statistics of samples, and NumPy's rarer functions."""

import statistics

import numpy as np
from scipy import constants, stats

from .against_originals import array, case, complex_array, long_test_of, paths_in

paths, in_numpy = paths_in("scipy.stats"), paths_in("numpy")
SAMPLE, TABLE = array(10, low=0.1, high=2), array(9, 10, low=0.1, high=2)
TIES = np.array([3.0, 1, 3, 0, 1, 3, 7, 2, 2, 9])


def written(a, at):
    b = a.copy()
    np.put(b, at, a[0, :2])
    np.put(b, at + 200, 5.0, mode="wrap")
    np.putmask(b, a > 1.5, -a[1, :3])
    np.place(b, a < 0.3, a[2])
    np.copyto(b[3:], a[4] * 2, where=a[3:] < 0.6)
    return b


CASES = {
    paths("entropy zscore sem gmean"): case(
        lambda a: (
            stats.entropy(a),
            stats.entropy(a, a[0], 2, 1),
            stats.zscore(a, 1, 1),
            stats.sem(a),
            stats.gmean(a, None),
        ),
        TABLE,
    ),
    paths("skew kurtosis"): case(
        lambda a: (
            stats.skew(a),
            stats.skew(a, None, False),
            stats.kurtosis(a, 1),
            stats.kurtosis(a[0], 0, False, False),
        ),
        TABLE,
        edges=[(np.ones((9, 10)),), (TABLE[:3, :3],)],
    ),
    paths("rankdata"): case(
        lambda x: (
            [stats.rankdata(x, way) for way in ("min", "max", "dense", "ordinal")]
            + [stats.rankdata(x.reshape(2, 5), axis=1)]
        ),
        TIES,
        smooth=False,
    ),
    paths("pearsonr spearmanr linregress"): case(
        lambda x, y: (
            (stats.pearsonr(x, y)[0], stats.pearsonr(x, y).pvalue, stats.spearmanr(x, y).statistic),
            [(fit.slope, fit.intercept, fit.rvalue, fit.pvalue, fit.stderr) for fit in [stats.linregress(x, y)]],
        ),
        *(SAMPLE, TIES),
        edges=[(SAMPLE[:2], TIES[:2]), (SAMPLE, TIES[:9]), (np.ones(10), TIES)],
    ),
    paths_in("statistics")("mean fmean geometric_mean harmonic_mean median variance pvariance stdev pstdev"): case(
        lambda x: (
            (
                statistics.mean(x),
                statistics.fmean([x[0], 2]),
                statistics.geometric_mean(x),
                statistics.harmonic_mean(x),
            ),
            (statistics.median(x), statistics.variance(x), statistics.pvariance(x), statistics.stdev(x)),
            statistics.pstdev(x),
        ),
        SAMPLE,
        edges=[(SAMPLE[:1],), (-SAMPLE,)],
    ),
    "scipy.constants.physical_constants scipy.constants.value": case(
        lambda x: (x * constants.physical_constants["Bohr radius"][0], x / constants.value("Faraday constant")), 2.0
    ),
    in_numpy("put putmask place copyto"): case(
        written, TABLE, np.array([4, -1, 17]), edges=[(TABLE, np.array([4, 90, 1]))]
    ),
    in_numpy("extract choose resize trim_zeros fromfunction rollaxis permute_dims"): case(
        lambda a, k: (
            (np.extract(a > 1, a), np.choose(k % 3, [a, 0.0, a[0]]), np.choose(k, a[:3], mode="clip")),
            (np.resize(a[0], (3, 7)), np.trim_zeros(a[0] * (k % 9)), np.trim_zeros(k % 9, "b")),
            (
                np.fromfunction(lambda i, j: i * a[0, 0] + j, (2, 3)),
                np.rollaxis(a[None], 2),
                np.permute_dims(a, (1, 0)),
            ),
        ),
        *(TABLE, np.arange(10)),
    ),
    in_numpy("lexsort sort_complex setxor1d unique"): case(
        lambda x, y: (
            (np.lexsort((y, x)), np.sort_complex(x + 1j * y), np.setxor1d(x[:5], x[5:])),
            (np.unique(x.reshape(5, 2) > 2, True, True, True, 0), np.unique(x.reshape(2, 5) // 4, axis=1)),
        ),
        *(TIES, SAMPLE),
        smooth=False,
    ),
    in_numpy("histogram2d"): case(
        lambda w, x, y: (
            np.histogram2d(x, y, 3, weights=w),
            np.histogram2d(x, y, [2, np.array([0, 1, 3])], [[0.5, 2], [0, 3]], True),
        ),
        *(SAMPLE, SAMPLE, TIES),
    ),
    in_numpy("ldexp frexp nextafter spacing gcd lcm left_shift right_shift"): case(
        lambda x, k: (
            (np.ldexp(x, k), np.frexp(x), np.nextafter(x, 0), np.spacing(x[0])),
            (np.gcd(k, 6), np.lcm(k, -4), np.left_shift(k, 2), np.right_shift(k, 1)),
        ),
        *(SAMPLE, np.arange(-5, 5)),
        edges=[(np.tile([0, 1e-310, 1e300, np.inf, -1], 2), np.tile([3000, 1030, -1100, -3000, 0], 2))],
        rtol=0,
    ),
    in_numpy("i0 kaiser real_if_close polydiv nancumprod cumulative_sum cumulative_prod"): case(
        lambda x: (
            (np.i0(x), np.kaiser(9, x[0]), np.real_if_close(x + 1e-20j), np.polydiv(x[:6], x[6:9]), np.nancumprod(x)),
            (
                np.cumulative_sum(x, include_initial=True),
                np.cumulative_prod(x.reshape(2, 5), axis=1, include_initial=True),
            ),
        ),
        SAMPLE,
    ),
    in_numpy("matvec vecmat fft.hfft fft.ihfft"): case(
        lambda z: (np.matvec(z, z), np.vecmat(z[0], z), np.fft.hfft(z), np.fft.ihfft(z.real, norm="ortho")),
        complex_array(3, 3),
    ),
}
test_against_originals = long_test_of(CASES)
