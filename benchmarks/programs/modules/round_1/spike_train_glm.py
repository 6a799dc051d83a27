"""Poisson GLM for a spike train, with stimulus and post-spike filters."""
import numpy as np


def softplus(u):
    return np.logaddexp(0, u)


def objective(w, stim, spikes, basis, dt=0.01, ridge=0.5):
    nT = spikes.size
    nh = basis.shape[1]
    bias, k, h = np.split(w, [1, w.size - nh])

    drive = np.convolve(stim, k)[:nT]
    hist_filter = np.concatenate(([0.], basis @ h))  # strictly causal
    drive += np.convolve(spikes, hist_filter)[:nT]

    rate = 20 * softplus(bias + drive)
    loglik = spikes @ np.log(rate * dt) - dt * rate.sum()
    return -loglik + ridge * np.sum(np.diff(k, 2) ** 2)


def inputs():
    rng = np.random.default_rng(3)
    stim = rng.choice([-1., 1.], 200)
    spikes = rng.poisson(0.3 * np.exp(0.5 * np.roll(stim, 2)))
    basis = np.exp(-np.arange(10)[:, None] / np.array([1., 3., 8.]))
    return np.hstack([0.8, 0.2 * rng.normal(size=8), [-0.7, 0.1, 0.05]]), stim, spikes, basis
