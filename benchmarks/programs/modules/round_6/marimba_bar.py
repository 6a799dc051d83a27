"""Undercut a marimba bar so that its first three bending modes are tuned 1 : 4 : 10."""
import numpy as np
from scipy.interpolate import interp1d
from scipy.linalg import eigh

ROSEWOOD = {"E": 16e9, "rho": 900.0}
RATIOS = np.array([1, 4, 10])


def element_matrices(h, width, L):
    k = np.array([[12, 6 * L, -12, 6 * L], [6 * L, 4 * L**2, -6 * L, 2 * L**2],
                  [-12, -6 * L, 12, -6 * L], [6 * L, 2 * L**2, -6 * L, 4 * L**2]])
    m = np.array([[156, 22 * L, 54, -13 * L], [22 * L, 4 * L**2, 13 * L, -3 * L**2],
                  [54, 13 * L, 156, -22 * L], [-13 * L, -3 * L**2, -22 * L, 4 * L**2]])
    return ROSEWOOD["E"] * width * h**3 / 12 / L**3 * k, ROSEWOOD["rho"] * width * h * L / 420 * m


def modes(heights, length, width):
    n = len(heights)
    K = np.zeros((2 * n + 2, 2 * n + 2))
    M = np.zeros_like(K)
    for e, h in enumerate(heights):
        ke, me = element_matrices(h, width, length / n)
        dofs = np.ix_(range(2 * e, 2 * e + 4), range(2 * e, 2 * e + 4))
        K[dofs] += ke
        M[dofs] += me
    w2, shapes = eigh(K, M, subset_by_index=[2, 4])  # skip the two rigid-body modes
    return np.sqrt(w2) / (2 * np.pi), shapes[::2]


def objective(x, midi_note, width=0.055, n_elements=14):
    profile_mm, length = x[:-1], x[-1]
    position = np.abs(np.linspace(-1, 1, 2 * n_elements + 1)[1::2])
    heights = 1e-3 * interp1d(np.linspace(0, 1, len(profile_mm)), profile_mm, kind="cubic")(position)
    freqs, shapes = modes(heights, length, width)
    cents = 1200 * np.log2(freqs / (440 * 2 ** ((midi_note - 69) / 12) * RATIOS))
    strike = shapes[n_elements // 2 - 1] ** 2
    return np.sum([1, 0.5, 0.2] * (cents / 100) ** 2) - strike[0] / strike.sum() + 1e-3 * np.sum(np.diff(profile_mm, 2) ** 2)


def inputs():
    rng = np.random.default_rng(440)
    profile = np.array([8.0, 9.5, 14.0, 19.0, 20.0, 20.0]) + rng.normal(0, 0.2, 6)
    return np.append(profile, 0.38), 57
