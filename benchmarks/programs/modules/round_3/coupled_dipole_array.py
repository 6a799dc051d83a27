"""Integrated sidelobe ratio of a nonuniform dipole array including mutual coupling."""
import itertools

import numpy as np
from scipy.special import sici

K = 2 * np.pi  # lengths in wavelengths
Z_SELF = 73.13 + 42.54j


def mutual_impedance(d, length=0.5):
    root = np.hypot(d, length)
    si0, ci0 = sici(K * d)
    si1, ci1 = sici(K * (root + length))
    si2, ci2 = sici(K * (root - length))
    return 30 * (2 * ci0 - ci1 - ci2) - 30j * (2 * si0 - si1 - si2)


def impedance_matrix(pos):
    Z = Z_SELF * np.eye(len(pos), dtype=complex)
    for i, j in itertools.combinations(range(len(pos)), 2):
        Z[i, j] = Z[j, i] = mutual_impedance(abs(pos[i] - pos[j]))
    return Z


def objective(x, scan_deg, beamwidth_deg, z_source=50.0):
    n = (len(x) + 1) // 3
    amplitude, phase, gaps = x[:n], x[n:2 * n], x[2 * n:]
    pos = np.insert(np.cumsum(gaps), 0, 0.0)
    drive = amplitude * np.exp(1j * (phase - K * pos * np.sin(np.deg2rad(scan_deg))))
    currents = np.linalg.solve(impedance_matrix(pos) + z_source * np.identity(n), drive)

    theta = np.linspace(-90, 90, 91)
    steering = np.exp(1j * K * np.outer(np.sin(np.deg2rad(theta)), pos))
    power = np.abs(steering @ currents) ** 2
    main = np.abs(theta - scan_deg) <= beamwidth_deg
    return 10 * np.log10(power[~main].sum() / power[main].sum())


def inputs():
    rng = np.random.default_rng(317)
    n = 6
    x = np.concatenate([np.hamming(n + 2)[1:-1], rng.normal(0, 0.1, n), rng.uniform(0.45, 0.6, n - 1)])
    return x, 15.0, 22.0
