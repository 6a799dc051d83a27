"""Heat conduction with freeze-thaw in a soil column, compared with borehole temperatures."""
import math

import numpy as np
from scipy.linalg import solve_banded
from scipy.special import expit

LATENT = 3.34e8  # J per m3 of water
DAY = 86400.0


def surface_temperature(day, p):
    return p["maat"] + p["n_factor"] * 16.0 * math.sin(2 * math.pi * day / 365.0)


def soil_properties(T, p):
    liquid = expit((T + 0.5) / p["width"])
    k = p["k_thawed"] ** liquid * p["k_frozen"] ** (1 - liquid)
    C = 1.9e6 + 0.8e6 * liquid
    C += LATENT * p["porosity"] * liquid * (1 - liquid) / p["width"]
    return k, C


def objective(p, z, sensors, observed, step_days=10):
    dz = z[1] - z[0]
    T = np.full(z.size, p["maat"]) + 0.03 * z
    record = []
    for it in range(len(observed)):
        k, C = soil_properties(T, p)
        kf = 2 * k[1:] * k[:-1] / (k[1:] + k[:-1])
        r = step_days * DAY / (C * dz**2)
        ab = np.zeros((3, z.size))
        ab[0, 2:] = -r[1:-1] * kf[1:]
        ab[2, :-2] = -r[1:-1] * kf[:-1]
        ab[1] = 1.0
        ab[1, 1:-1] += r[1:-1] * (kf[1:] + kf[:-1])
        ab[2, -2] = -1.0
        rhs = T.copy()
        rhs[0] = surface_temperature((it + 1) * step_days, p)
        rhs[-1] = 0.055 * dz / k[-1]  # geothermal flux
        T = solve_banded((1, 1), ab, rhs)
        record.append(np.interp(sensors, z, T))
    return float(np.sqrt(np.mean((np.array(record) - observed) ** 2)))


def inputs():
    rng = np.random.default_rng(5)
    sensors = np.array([0.3, 0.9, 1.7, 3.1])
    phase = 2 * np.pi * np.arange(1, 25)[:, None] * 10 / 365
    obs = -4 + 11 * np.exp(-sensors / 1.4) * np.sin(phase - sensors / 1.4)
    p = dict(maat=-4.5, n_factor=0.75, width=0.9, k_thawed=1.2, k_frozen=2.1, porosity=0.35)
    return p, np.linspace(0, 5, 21), sensors, obs + rng.normal(0, 0.2, obs.shape)
