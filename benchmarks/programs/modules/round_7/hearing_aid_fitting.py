"""Tune a hearing aid's peaking filters to a prescription and an audibility index."""
import numpy as np
from scipy import signal

FS = 22050
BANDS = np.array([250, 500, 1000, 2000, 3000, 4000, 6000])
NAL_K = np.array([-17, -8, 1, -1, -2, -2, -2])
SPEECH_HL = np.array([42.0, 48.0, 44.0, 39.0, 37.0, 34.0, 28.0])
IMPORTANCE = np.array([0.07, 0.16, 0.23, 0.24, 0.14, 0.10, 0.06])


def peaking(f0, gain_db, q):
    A = 10 ** (gain_db / 40)
    w0 = 2 * np.pi * f0 / FS
    alpha = np.sin(w0) / (2 * q)
    b = np.array([1 + alpha * A, -2 * np.cos(w0), 1 - alpha * A])
    a = np.array([1 + alpha / A, -2 * np.cos(w0), 1 - alpha / A])
    return b / a[0], a / a[0]


def nal_r(audiogram):
    return np.maximum(0.05 * audiogram[1:4].sum() + 0.31 * audiogram + NAL_K, 0)


def objective(x, audiogram):
    b, a = [1.0], [1.0]
    for khz, gain, q in x.reshape(-1, 3):
        bk, ak = peaking(1000 * khz, gain, q)
        b, a = np.convolve(b, bk), np.convolve(a, ak)
    _, h = signal.freqz(b, a, worN=BANDS, fs=FS)
    insertion = 20 * np.log10(abs(h))

    audibility = 0.5 * (1 + np.tanh((SPEECH_HL + insertion - audiogram) / 15))
    deviation = np.mean((insertion - nal_r(audiogram)) ** 2)
    return deviation - 20 * IMPORTANCE.dot(audibility)


def inputs():
    rng = np.random.default_rng(13)
    audiogram = 5 * np.round((np.linspace(20, 70, 7) + rng.normal(0, 4, 7)) / 5)
    return np.array([1.1, 10.0, 0.9, 2.8, 13.0, 0.8, 5.4, 15.0, 1.1]), audiogram
