"""Filters, spectra and resampled images."""

import numpy as np
from scipy import ndimage, signal
from scipy.signal import windows

from adnb import library

from .against_originals import array, case, complex_array, long_test_of, paths_in

paths = paths_in("scipy.signal")
WAVE, WAVES, IMAGE = array(40), array(40, 2), array(9, 11)
SOS = signal.butter(3, 0.3, output="sos")

CASES = {
    paths("freqz freqs freqz_sos sosfreqz"): case(
        lambda b, sos: (
            (signal.freqz(b, b[:3] + 2, 10), signal.freqz(b, worN=b, fs=8), signal.freqz(b, worN=9, whole=True)),
            (signal.freqs(b[:2], b, b), signal.freqz_sos(sos, b), signal.sosfreqz(sos, 9, fs=3)),
        ),
        *(array(9), SOS),
    ),
    paths("butter"): case(
        lambda w, n: (
            (signal.butter(n, w[0]), signal.butter(n, w[1], "high", fs=3), signal.butter(n, w, "bandpass")),
            (signal.butter(n, w, "bandstop"), signal.butter(2, w[0], analog=True)),
            (signal.butter(n, 0.2, output="sos"), signal.butter(n, [1, 2], "band", output="sos", fs=9)),
        ),
        *(np.array([0.2, 0.45]), 3),
        edges=[(np.array([0.1, 0.9]), 4), (np.array([0.3, 1.1]), 2)],
        rtol=1e-9,
    ),
    paths("sosfilt sosfilt_zi sosfiltfilt"): case(
        lambda x, sos: (
            (signal.sosfilt(sos, x, 0), signal.sosfilt(sos, x[:, 0], zi=signal.sosfilt_zi(sos) * x[0, 0])),
            signal.sosfiltfilt(sos, x, 0),
        ),
        *(WAVES, SOS),
        edges=[(WAVES[:12], SOS), (WAVES, 2 * SOS)],
    ),
    paths("filtfilt lfilter_zi"): case(
        lambda x: (
            signal.filtfilt(x[:3], [2, x[3], 0.1], x),
            signal.filtfilt(x[:2], 1, x.reshape(-1, 2), 0, "even", 4),
            signal.filtfilt([1, 2], [1, 0.5], x, padtype=None),
            signal.lfilter_zi(x[:2], x[:4] + 2),
        ),
        WAVE,
        edges=[(WAVE[:8],)],
    ),
    paths("hilbert detrend"): case(
        lambda x: (
            signal.hilbert(x, axis=0),
            signal.hilbert(x[:, 0], 45),
            signal.detrend(x, 0),
            signal.detrend(x, type="c"),
        ),
        WAVES,
    ),
    paths("savgol_filter"): case(
        lambda x, n, d: (
            signal.savgol_filter(x, n, 3, d, 0.5, 0),
            signal.savgol_filter(x[:, 0], n, 2, d, mode="mirror"),
        ),
        *(WAVES, 7, 1),
        edges=[(WAVES, 8, 0), (WAVES, 6, 1), (WAVES, 5, 3), (WAVES, 3, 0), (WAVES, 41, 0)],
        rtol=1e-9,
    ),
    paths("get_window"): case(
        lambda p, n: (
            [signal.get_window(name, n) for name in ("hann", "boxcar", "flattop", ("tukey", 0.3), ("kaiser", p))],
            signal.get_window(("gaussian", p), n, False),
        ),
        *(2.5, 10),
        edges=[(2.5, 1), (2.5, 9)],
    ),
    " ".join(f"scipy.signal.windows.{name}" for name in library.public_names("scipy.signal.windows")): case(
        lambda n: (
            [
                f(n)
                for f in (windows.bartlett, windows.blackman, windows.blackmanharris, windows.boxcar, windows.flattop)
            ],
            [f(n, False) for f in (windows.hamming, windows.hann, windows.triang)],
            [f(n, 0.7) for f in (windows.gaussian, windows.kaiser, windows.tukey)],
            (windows.chebwin(n, 60), windows.get_window("hann", n)),
        ),
        9,
    ),
    paths("welch csd periodogram"): case(
        lambda x: (
            signal.welch(x, 3.0, nperseg=16, axis=0),
            signal.csd(
                x[:, 0], x[:, 1], window=np.hamming(9), noverlap=2, nfft=11, detrend="linear", scaling="spectrum"
            ),
            signal.periodogram(x[:, 0], detrend=False),
        ),
        WAVES,
        edges=[(WAVES[:11],)],
    ),
    paths("welch") + " of a complex signal": case(lambda z: signal.welch(z, nperseg=10), complex_array(30)),
    paths_in("scipy.ndimage")("shift zoom affine_transform"): case(
        lambda a: (
            ndimage.shift(a, (a[0, 0], 1.3), order=1),
            ndimage.shift(a, 0.6, order=0, mode="nearest"),
            ndimage.zoom(a, (1.5, 0.7), order=1),
            ndimage.zoom(a, 2, order=1, mode="reflect", grid_mode=True),
            ndimage.affine_transform(a, np.eye(2) + a[:2, :2] / 3, a[2, :2], (5, 6), order=1),
            ndimage.affine_transform(a, a[:2, :3], order=1, mode="grid-wrap"),
        ),
        IMAGE,
    ),
    "scipy.ndimage.rotate": case(
        lambda angle, a: (ndimage.rotate(a, angle, order=1), ndimage.rotate(a[None], angle, (1, 2), False, order=1)),
        *(23.0, IMAGE),
        edges=[(angle, IMAGE) for angle in (0.0, 90.0, -180.0, 250.0)],
    ),
}
test_against_originals = long_test_of(CASES)
