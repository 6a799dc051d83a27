"""Huygens marker propagation of a wind-driven fire front, scored against a mapped perimeter."""
import numpy as np
from scipy.interpolate import RegularGridInterpolator


class FireFront:
    def __init__(self, centre, radius=25.0, n=24):
        theta = np.linspace(0, 2 * np.pi, n, endpoint=False)
        self.xy = centre + radius * np.c_[np.cos(theta), np.sin(theta)]

    @property
    def normals(self):
        t = np.roll(self.xy, -1, axis=0) - np.roll(self.xy, 1, axis=0)
        n = np.column_stack((t[:, 1], -t[:, 0]))
        return n / np.linalg.norm(n, axis=1, keepdims=True)

    @property
    def area(self):
        x, y = self.xy.T
        return 0.5 * abs(np.dot(x, np.roll(y, -1)) - np.dot(y, np.roll(x, -1)))

    def advance(self, ros, wind, dt):
        n = self.normals
        along = np.logaddexp(0.0, n @ wind)
        self.xy += dt * (ros * (1 + 0.45 * along**1.3))[:, None] * n


def moisture_damping(m, m_ext=0.25):
    return np.polyval([-3.52, 5.11, -2.59, 1.0], m / m_ext)


def objective(x, axis, fuel, mapped, mapped_area):
    r0, moisture, speed, bearing = x[2:]
    load = RegularGridInterpolator((axis, axis), fuel, bounds_error=False, fill_value=None)
    wind = speed * np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
    front = FireFront(x[:2])
    for _ in range(10):
        front.advance(r0 * moisture_damping(moisture) * load(front.xy), wind, dt=3.0)
    dist2 = ((front.xy[:, None, :] - mapped[None, :, :]) ** 2).sum(-1)
    return dist2.min(axis=1).mean() / 100 + np.log(front.area / mapped_area) ** 2


def inputs():
    rng = np.random.default_rng(8)
    axis = np.linspace(-400, 400, 9)
    a = np.linspace(0, 2 * np.pi, 18, endpoint=False)
    mapped = np.c_[45 + 115 * np.cos(a), 25 + 90 * np.sin(a)] + rng.normal(0, 4, (18, 2))
    x = np.array([6.3, -4.1, 2.8, 0.08, 3.5, 62.0])
    return x, axis, rng.uniform(0.8, 1.2, (9, 9)), mapped, np.pi * 115 * 90
