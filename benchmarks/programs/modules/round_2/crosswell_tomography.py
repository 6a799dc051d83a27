"""Straight-ray crosswell travel-time tomography with robust misfit and TV regularisation."""
import itertools

import numpy as np
from scipy import ndimage, special

CELL = 10.0  # m
NSAMPLE = 25


def bilinear(grid, zq, xq):
    nz, nx = grid.shape
    fz, fx = zq / CELL, xq / CELL
    i = np.clip(np.floor(fz).astype(int), 0, nz - 2)
    j = np.clip(np.floor(fx).astype(int), 0, nx - 2)
    a, b = fz - i, fx - j
    return ((1 - a) * (1 - b) * grid[i, j] + a * (1 - b) * grid[i + 1, j]
            + (1 - a) * b * grid[i, j + 1] + a * b * grid[i + 1, j + 1])


def travel_times(vel, sources, receivers):
    slowness = ndimage.gaussian_filter(1.0 / vel, sigma=0.7, mode="nearest")
    frac = np.linspace(0.0, 1.0, NSAMPLE)
    tt = np.empty((len(sources), len(receivers)))
    for (i, src), (j, rec) in itertools.product(enumerate(sources), enumerate(receivers)):
        path = src + np.outer(frac, rec - src)
        length = np.linalg.norm(rec - src)
        tt[i, j] = np.trapezoid(bilinear(slowness, *path.T), frac * length)
    return tt  # ms, for velocity in km/s


def objective(vel, sources, receivers, picks, sigma=0.3, lam=2.0):
    res = travel_times(vel, sources, receivers) - picks
    res -= res.mean(axis=1, keepdims=True)  # unknown trigger delays
    data_term = special.huber(1.345, res / sigma).sum()
    gz, gx = np.gradient(vel, CELL)
    tv = np.sum(np.sqrt(gz**2 + gx**2 + 1e-6))
    return data_term + lam * tv


def inputs():
    rng = np.random.default_rng(23)
    zz, xx = np.mgrid[0:8, 0:6] * CELL
    background = 2.0 + 0.01 * zz
    true = background - 0.4 * np.exp(-((zz - 35) ** 2 + (xx - 25) ** 2) / 300.0)
    sources = np.column_stack([np.linspace(4, 66, 5), np.zeros(5)])
    receivers = np.column_stack([np.linspace(2, 68, 6), np.full(6, 50.0)])
    picks = travel_times(true, sources, receivers) + rng.normal(0, 0.3, (5, 6))
    return background + rng.normal(0, 0.03, zz.shape), sources, receivers, picks
