"""Structure-based C-alpha energy of a short peptide with an RMSD umbrella restraint."""
import numpy as np
from scipy.spatial.distance import cdist

K_BOND, K_ANGLE, K_DIHEDRAL = 100.0, 20.0, 1.0
CUTOFF = 6.5


def internal_coordinates(xyz):
    b = xyz[1:] - xyz[:-1]
    length = np.linalg.norm(b, axis=-1)
    u = b / length[:, None]
    theta = np.arccos(np.clip(-(u[:-1] * u[1:]).sum(-1), -1.0, 1.0))
    n = np.cross(u[:-1], u[1:])
    phi = np.arctan2((np.cross(n[:-1], n[1:]) * u[1:-1]).sum(-1), (n[:-1] * n[1:]).sum(-1))
    return length, theta, phi


def kabsch_msd(P, Q):
    P = P - P.mean(axis=0)
    Q = Q - Q.mean(axis=0)
    U, _, Vt = np.linalg.svd(P.T @ Q)
    d = np.sign(np.linalg.det(U @ Vt))
    R = U @ np.diag([1.0, 1.0, d]) @ Vt
    return ((P @ R - Q) ** 2).sum() / len(P)


def objective(xyz, native, k_umbrella=5.0, target=1.0):
    r, theta, phi = internal_coordinates(xyz)
    r0, theta0, phi0 = internal_coordinates(native)
    energy = K_BOND * np.sum((r - r0) ** 2) + K_ANGLE * np.sum((theta - theta0) ** 2)
    energy += K_DIHEDRAL * np.sum(1 - np.cos(phi - phi0) + 0.5 * (1 - np.cos(3 * (phi - phi0))))

    pairs = np.triu_indices(len(xyz), k=4)
    d, d0 = cdist(xyz, xyz)[pairs], cdist(native, native)[pairs]
    contact = d0 < CUTOFF
    s = d0[contact] / d[contact]
    energy += np.sum(5 * s**12 - 6 * s**10) + np.sum((4.0 / d[~contact]) ** 12)
    return energy + 0.5 * k_umbrella * (np.sqrt(kabsch_msd(xyz, native)) - target) ** 2


def inputs():
    rng = np.random.default_rng(313)
    i = np.arange(10)
    turn = np.deg2rad(100) * i
    native = np.column_stack([2.3 * np.cos(turn), 2.3 * np.sin(turn), 1.5 * i])
    return native + rng.normal(0, 0.2, native.shape), native
