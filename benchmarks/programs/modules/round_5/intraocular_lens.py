"""Retinal spot size of a pseudophakic model eye by exact ray tracing through conic surfaces."""
import numpy as np

N_CORNEA, N_AQUEOUS, N_IOL, N_VITREOUS = 1.376, 1.336, 1.47, 1.336


class Surface:
    def __init__(self, z, radius, conic, index):
        self.z, self.c, self.k, self.index = z, 1.0 / radius, conic, index

    def sag(self, r2):
        root = np.sqrt(1 - (1 + self.k) * self.c**2 * r2)
        return self.c * r2 / (1 + root), self.c / root

    def intersect(self, p, d):
        t = (self.z - p[:, 2]) / d[:, 2]
        for _ in range(20):
            q = p + t[:, None] * d
            sag, e = self.sag(q[:, 0] ** 2 + q[:, 1] ** 2)
            normal = np.stack([-e * q[:, 0], -e * q[:, 1], np.ones_like(e)], axis=-1)
            step = (q[:, 2] - self.z - sag) / np.einsum("ij,ij->i", normal, d)
            t -= step
            if np.abs(step).max() < 1e-13:
                break
        return p + t[:, None] * d, normal / np.linalg.norm(normal, axis=1)[:, None]


def refract(d, normal, mu):
    cos_i = np.sum(d * normal, axis=1, keepdims=True)
    cos_t = np.sqrt(1 - mu**2 * (1 - cos_i**2))
    return mu * d + (cos_t - mu * cos_i) * normal


def objective(x, pupil, axial_length=23.6, field_deg=(0.0, 3.0)):
    r_front, r_back, q_front, depth, thickness = x
    eye = [Surface(0.0, 7.77, -0.18, N_CORNEA), Surface(0.55, 6.4, -0.6, N_AQUEOUS),
           Surface(depth, r_front, q_front, N_IOL), Surface(depth + thickness, r_back, 0.0, N_VITREOUS)]
    spots = []
    for angle in np.radians(field_deg):
        p = np.pad(pupil, ((0, 0), (0, 1)), constant_values=-1.0)
        d = np.broadcast_to([0.0, np.sin(angle), np.cos(angle)], p.shape)
        n = 1.0
        for surface in eye:
            p, normal = surface.intersect(p, d)
            d, n = refract(d, normal, n / surface.index), surface.index
        hit = p[:, :2] + (axial_length - p[:, 2:]) * d[:, :2] / d[:, 2:]
        spots.append(np.sqrt(hit.var(axis=0).sum()))
    return 1e3 * np.mean(spots)


def inputs():
    rng = np.random.default_rng(20)
    r, phi = 2.2 * np.sqrt(rng.random(20)), rng.uniform(0, 2 * np.pi, 20)
    return np.array([12.0, -14.0, -2.5, 4.9, 0.8]), np.c_[r * np.cos(phi), r * np.sin(phi)]
