"""X-gate infidelity of a piecewise-constant drive on a three-level transmon."""
import numpy as np
from scipy.linalg import expm

DIM = 3
a = np.diag(np.sqrt(np.arange(1, DIM)), k=1)
adag = a.conj().T
Hx = (a + adag) / 2
Hy = 1j * (adag - a) / 2
X_GATE = np.array([[0, 1], [1, 0]], dtype=complex)


def propagator(controls, dt, anharm):
    H0 = np.pi * anharm * adag @ adag @ a @ a
    U = np.identity(DIM, dtype=np.complex128)
    for ux, uy in controls.T:
        U = expm(-1j * dt * (H0 + ux * Hx + uy * Hy)) @ U
    return U


def objective(x, duration, anharm=-0.22, smoothness=1e-2):
    controls = x.reshape(2, -1)
    U = propagator(controls, duration / controls.shape[1], anharm)
    overlap = np.trace(X_GATE.conj().T @ U[:2, :2]) / 2
    return 1 - np.abs(overlap) ** 2 + smoothness * np.sum(np.diff(controls, axis=1) ** 2)


def inputs():
    s = (np.arange(8) + 0.5) / 8
    return np.r_[0.35 * np.sin(np.pi * s) ** 2, 0.03 * np.sin(2 * np.pi * s)], 16.0
