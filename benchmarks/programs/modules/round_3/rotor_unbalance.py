"""Unbalance response and modal stability of a rigid gyroscopic rotor on two bearings."""
import numpy as np
import scipy.linalg as la

MASS, I_D, I_P = 120.0, 2.8, 0.6
STATIONS = (-0.22, 0.31)


def assemble(stiffness, damping, cross):
    """Degrees of freedom are x, its slope, y, its slope."""
    M = la.block_diag(*[np.diag([MASS, I_D])] * 2)
    K = np.zeros((4, 4))
    C = np.zeros_like(K)
    for z, (kx, ky), c in zip(STATIONS, stiffness, damping):
        lever = np.array([[1, z], [z, z * z]])
        K += np.kron(np.array([[kx, cross], [-cross, ky]]), lever)
        C += np.kron(c * np.eye(2), lever)
    G = np.zeros((4, 4))
    G[1, 3], G[3, 1] = I_P, -I_P
    return M, C, G, K


def log_decrements(M, C, G, K, speed):
    A = np.block([[np.zeros((4, 4)), np.eye(4)],
                  [-la.solve(M, K), -la.solve(M, C + speed * G)]])
    s = la.eigvals(A)
    s = s[s.imag > 0]
    return -2 * np.pi * s.real / s.imag


def objective(x, speeds, unbalance):
    M, C, G, K = assemble(1e6 * x[:4].reshape(2, 2), 1e3 * x[4:6], 1e5 * x[6])
    force = unbalance * np.array([1, 0.05, -1j, -0.05j])
    orbit = []
    for w in speeds:
        q = la.solve(K - w**2 * M + 1j * w * (C + w * G), w**2 * force)
        orbit.append(1e6 * np.sqrt(abs(q[0]) ** 2 + abs(q[2]) ** 2))
    delta = log_decrements(M, C, G, K, speeds[-1])
    return np.linalg.norm(orbit, 4) + 10 * np.sum(np.exp(-3 * delta))


def inputs():
    rng = np.random.default_rng(318)
    x = np.array([1.0, 1.4, 1.2, 1.7, 1.5, 1.1, 0.6]) * rng.uniform(0.95, 1.05, 7)
    return x, np.linspace(60, 400, 10), 4e-4
