"""Kling-Gupta score of a GR4J-type soil store routed through a gamma unit hydrograph."""
import numpy as np
from scipy.signal import lfilter
from scipy.special import gammainc

WARMUP = 10  # days
UH_LENGTH = 10


def production(rain, pet, capacity):
    store = 0.5 * capacity
    effective = np.zeros(len(rain))
    for t, (p, e) in enumerate(zip(rain, pet)):
        fill = store / capacity
        if p >= e:
            w = np.tanh((p - e) / capacity)
            infiltration = capacity * (1 - fill**2) * w / (1 + fill * w)
            store += infiltration
            effective[t] = p - e - infiltration
        else:
            w = np.tanh((e - p) / capacity)
            store -= store * (2 - fill) * w / (1 + (1 - fill) * w)
        percolation = store * (1 - (1 + (4 / 9 * store / capacity) ** 4) ** -0.25)
        store -= percolation
        effective[t] += percolation
    return effective


def simulate(x, rain, pet):
    capacity, shape, lag, split, recession, catch = x
    effective = production(catch * rain, pet, capacity)
    s_curve = gammainc(shape, np.arange(1, UH_LENGTH + 1) / lag)
    uh = np.ediff1d(s_curve, to_begin=s_curve[0]) / s_curve[-1]
    quick = np.convolve(split * effective, uh)[: len(rain)]
    a = np.exp(-1 / recession)
    slow = lfilter([1 - a], [1, -a], (1 - split) * effective)
    return quick + slow


def kge(sim, obs):
    r = np.corrcoef(sim, obs)[0, 1]
    return 1 - np.sqrt((r - 1) ** 2 + (sim.std() / obs.std() - 1) ** 2
                       + (sim.mean() / obs.mean() - 1) ** 2)


def objective(x, rain, pet, gauged):
    sim, obs = simulate(x, rain, pet)[WARMUP:], gauged[WARMUP:]
    valid = np.isfinite(obs)
    sim, obs = sim[valid], obs[valid]
    return 1 - 0.5 * (kge(sim, obs) + kge(np.sqrt(sim), np.sqrt(obs)))


def inputs():
    rng = np.random.default_rng(2003)
    n = 70
    rain = rng.gamma(0.9, 11.0, n) * (rng.random(n) < 0.45)
    pet = 2.2 + 0.8 * np.sin(np.arange(n) / 20)
    gauged = simulate([260, 2.4, 0.9, 0.6, 18, 1.0], rain, pet) * rng.lognormal(0, 0.1, n)
    gauged[33:36] = np.nan
    return np.array([310.0, 2.0, 1.2, 0.52, 14.0, 1.05]), rain, pet, gauged
