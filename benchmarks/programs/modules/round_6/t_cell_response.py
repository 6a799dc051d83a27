"""Within-host virus and CD8 T-cell kinetics fitted to titres with a detection limit."""
from collections import namedtuple

import numpy as np
from scipy import stats

Rates = namedtuple("Rates", ["beta", "delta", "p", "c", "kill", "expand", "half", "decay"])
LOD = 1.0  # log10 titre


def rhs(y, r):
    target, infected, virus, effector = y
    infection = r.beta * target * virus
    return np.array([
        -infection,
        infection - r.delta * infected - r.kill * effector * infected,
        r.p * infected - r.c * virus,
        r.expand * effector * infected / (infected + r.half) - r.decay * (effector - 0.01),
    ])


def rk4(f, y0, dt, nsteps, *args):
    out = np.empty((nsteps + 1, len(y0)))
    out[0] = y0
    for n in range(nsteps):
        y = out[n]
        k1 = f(y, *args)
        k2 = f(y + 0.5 * dt * k1, *args)
        k3 = f(y + 0.5 * dt * k2, *args)
        k4 = f(y + dt * k3, *args)
        out[n + 1] = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return out


def objective(log_theta, days, titres, tetramer, dt=0.125):
    rates = Rates(*np.exp(log_theta[:-1]))
    sigma = np.exp(log_theta[-1])
    path = rk4(rhs, [1.0, 0.0, 0.01, 0.01], dt, int(days.max() / dt), rates)
    rows = path[np.round(days / dt).astype(int)]
    pred = np.log10(rows[:, 2]) + 4
    ll = np.where(titres > LOD, stats.norm.logpdf(titres, pred, sigma), stats.norm.logcdf(LOD, pred, sigma))
    ll_cells = stats.lognorm.logpdf(tetramer, s=0.4, scale=rows[:, 3])
    return -(ll.sum() + ll_cells.sum())


def inputs():
    rng = np.random.default_rng(88)
    days = np.arange(1.0, 10.0)
    titres = np.maximum(np.array([2.7, 3.7, 4.2, 4.0, 3.6, 2.9, 2.1, 1.1, 0.2]) + rng.normal(0, 0.25, (3, 9)), LOD)
    tetramer = 1.5 / (1 + np.exp(-(days - 5.5) * 1.1)) * rng.lognormal(0, 0.3, 9)
    return np.log([2.0, 0.8, 10.0, 3.0, 1.5, 1.3, 0.02, 0.1, 0.4]), days, titres, tetramer
