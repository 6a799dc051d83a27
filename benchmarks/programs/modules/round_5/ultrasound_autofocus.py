"""Delay-and-sum image sharpness as a function of sound speed and per-element aberration."""
import numpy as np
from scipy import signal

FS = 40e6
F0 = 5e6
PITCH = 0.3e-3


def element_positions(n):
    return (np.arange(n) - (n - 1) / 2) * PITCH


def delay_channels(rf, delays):
    freqs = np.fft.rfftfreq(rf.shape[1], 1 / FS)
    spectrum = np.fft.rfft(rf, axis=1) * np.exp(2j * np.pi * np.outer(delays, freqs))
    return np.fft.irfft(spectrum, n=rf.shape[1], axis=1)


def beamform_line(rf, c, aberration, lateral, focus):
    xe = element_positions(len(rf))
    geometric = (np.hypot(xe - lateral, focus) - focus) / c
    aligned = delay_channels(rf, geometric + aberration)
    return signal.windows.tukey(len(rf) + 2, 0.5)[1:-1] @ aligned


def objective(x, rf, lines, focus):
    c = 1e3 * x[0]
    aberration = signal.detrend(x[1:]) * 1e-8
    image = np.array([beamform_line(rf, c, aberration, pos, focus) for pos in lines])
    b, a = signal.butter(2, [0.5 * F0, 1.5 * F0], btype="band", fs=FS)
    envelope = np.abs(signal.hilbert(signal.filtfilt(b, a, image, axis=1), axis=1))
    sharpness = np.sum(envelope**4) / np.sum(envelope**2) ** 2
    return -10 * np.log10(sharpness) + 0.005 * np.sum(x[1:] ** 2)


def inputs():
    rng = np.random.default_rng(4)
    n, focus = 12, 8e-3
    t = np.arange(96) / FS
    arrival = 1.1e-6 + (np.hypot(element_positions(n), focus) - focus) / 1540 + rng.normal(0, 1.5e-8, n)
    rf = signal.gausspulse(t - arrival[:, None], fc=F0, bw=0.6) + rng.normal(0, 0.02, (n, t.size))
    return np.r_[1.5, rng.normal(0, 0.5, n)], rf, np.linspace(-1e-3, 1e-3, 5), focus
