"""Classical lamination theory: Tsai-Wu failure and buckling of a symmetric carbon/epoxy panel."""
import numpy as np

E1, E2, G12, NU12 = 135e3, 10e3, 5e3, 0.3  # MPa
XT, XC, YT, YC, S12 = 1500.0, 1200.0, 50.0, 250.0, 70.0
Q = np.linalg.inv([[1 / E1, -NU12 / E1, 0], [-NU12 / E1, 1 / E2, 0], [0, 0, 1 / G12]])


def strain_rotation(theta):
    c, s = np.cos(theta), np.sin(theta)
    T = np.array([[c * c, s * s, c * s], [s * s, c * c, -c * s], [-2 * c * s, 2 * c * s, c * c - s * s]])
    return np.moveaxis(T, -1, 0)


def tsai_wu(stress):
    f = np.array([1 / XT - 1 / XC, 1 / YT - 1 / YC, 0])
    F = np.diag([1 / (XT * XC), 1 / (YT * YC), 1 / S12**2])
    F[0, 1] = F[1, 0] = -0.5 * np.sqrt(F[0, 0] * F[1, 1])
    a, b = np.einsum("...i,ij,...j", stress, F, stress), stress @ f
    return (b + np.sqrt(b**2 + 4 * a)) / 2


def buckling_load(D, a, b):
    m, n = np.ogrid[1:5, 1:3]
    p, r = (m / a) ** 2, (n / b) ** 2
    return np.min(np.pi**2 * (D[0, 0] * p**2 + 2 * (D[0, 1] + 2 * D[2, 2]) * p * r + D[1, 1] * r**2) / p)


def objective(design, loads, a=300.0, b=150.0, ks=25.0):
    angles, thickness = (np.concatenate([v, np.flip(v)]) for v in design)
    z = np.concatenate([[0], np.cumsum(thickness)]) - thickness.sum() / 2
    T = strain_rotation(np.deg2rad(angles))
    Qbar = T.transpose(0, 2, 1) @ Q @ T
    A, B, D = (np.tensordot(np.diff(z**k) / k, Qbar, 1) for k in (1, 2, 3))
    response = np.linalg.solve(np.block([[A, B], [B, D]]), loads.T).T
    mid = 0.5 * (z[1:] + z[:-1])
    strain = response[:, None, :3] + mid[:, None] * response[:, None, 3:]
    stress = np.squeeze(Q @ T @ strain[..., None], -1)
    margins = np.append(tsai_wu(stress).ravel(), -loads[:, 0].min() / buckling_load(D, a, b))
    worst = margins.max()
    return worst + np.log(np.exp(ks * (margins - worst)).sum()) / ks + 0.15 * thickness.sum()


def inputs():
    rng = np.random.default_rng(45)
    design = (np.array([45.0, -45.0, 0.0, 90.0]) + rng.normal(0, 4, 4), rng.uniform(0.22, 0.32, 4))
    return design, np.array([[-90.0, 20, 30, 8, 0, 2], [380, 150, -60, 0, 12, 0]])
