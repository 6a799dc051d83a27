"""Mel-cepstral distortion between a cascade formant synthesiser and a recorded vowel."""
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct
from scipy.signal import get_window, lfilter

SR = 8000
N_FFT, HOP, N_MELS = 128, 64, 14


def mel_filterbank():
    mel_max = 2595 * np.log10(1 + SR / 2 / 700)
    edges = 700 * (10 ** (np.linspace(0, mel_max, N_MELS + 2) / 2595) - 1)
    freqs = np.fft.rfftfreq(N_FFT, 1 / SR)
    return np.array([np.interp(freqs, edges[i:i + 3], [0, 1, 0]) for i in range(N_MELS)])


MEL = mel_filterbank()


def synthesise(formants, excitation):
    a = np.array([1.0])
    for freq, bandwidth in formants:
        r = np.exp(-np.pi * bandwidth / SR)
        a = np.convolve(a, [1.0, -2 * r * np.cos(2 * np.pi * freq / SR), r * r])
    return lfilter([a.sum()], a, excitation)


def mfcc(y, n_coef=9):
    y = np.append(y[0], y[1:] - 0.97 * y[:-1])
    frames = sliding_window_view(y, N_FFT)[::HOP] * get_window("hamming", N_FFT)
    power = np.abs(np.fft.rfft(frames, axis=1)) ** 2
    return dct(np.log(power @ MEL.T + 1e-8), type=2, norm="ortho", axis=1)[:, 1:n_coef]


def objective(formants, excitation, recording):
    diff = mfcc(synthesise(formants, excitation)) - mfcc(recording)
    return 10 / np.log(10) * np.sqrt(2 * (diff**2).sum(axis=1)).mean()


def inputs():
    rng = np.random.default_rng(420)
    excitation = rng.normal(0, 0.01, 320)
    excitation[::67] += 1.0
    recording = synthesise([(730, 80), (1090, 100), (2440, 140)], excitation) + rng.normal(0, 0.005, 320)
    return np.array([[680.0, 95.0], [1180.0, 110.0], [2350.0, 160.0]]), excitation, recording
