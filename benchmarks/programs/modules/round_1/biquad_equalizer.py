"""Fit a cascade of peaking biquads so that it flattens a loudspeaker response."""
import math

import numpy as np

FS = 48000


def peaking(f0, gain_db, q):
    # RBJ cookbook
    A = 10 ** (gain_db / 40)
    w0 = 2 * math.pi * f0 / FS
    alpha = math.sin(w0) / (2 * q)
    b = [1 + alpha * A, -2 * math.cos(w0), 1 - alpha * A]
    a = [1 + alpha / A, -2 * math.cos(w0), 1 - alpha / A]
    return b, a


def objective(x, freqs, measured_db):
    z = np.exp(2j * np.pi * freqs / FS)
    H = np.ones_like(z)
    for log_f, gain, q in x.reshape(-1, 3):
        b, a = peaking(2**log_f, gain, q)
        H *= np.polyval(b, z) / np.polyval(a, z)
    residual = measured_db + 20 * np.log10(np.abs(H))
    residual -= residual.mean()
    return float(np.mean(residual**2))


def inputs():
    rng = np.random.default_rng(0)
    freqs = np.geomspace(40, 16000, 64)
    measured = 3 * np.sin(1.1 * np.log2(freqs)) + 0.3 * rng.standard_normal(64)
    return np.array([7.2, -2.5, 1.0, 10.0, 2.0, 0.8, 12.7, -3.0, 1.3]), freqs, measured
