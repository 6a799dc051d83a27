"""Soft bounded-confidence opinion dynamics with stubborn agents, fitted to panel surveys."""
import numpy as np


def make_update(adjacency, radius, sharpness, stubbornness, anchor):
    def update(opinions):
        gap = np.subtract.outer(opinions, opinions)
        W = adjacency / (1 + np.exp(sharpness * (gap**2 - radius**2)))
        np.fill_diagonal(W, 1.0)
        W /= W.sum(axis=1, keepdims=True)
        return stubbornness * anchor + (1 - stubbornness) * (W @ opinions)

    return update


def wasserstein2(a, b):
    return np.mean((np.sort(a) - np.sort(b)) ** 2)


def bimodality(v):
    z = (v - v.mean()) / v.std()
    return (np.mean(z**3) ** 2 + 1) / np.mean(z**4)


def objective(x, adjacency, party, baseline, waves, rounds_per_wave=3):
    radius, sharpness = np.exp(x[:2])
    stubbornness = (1 / (1 + np.exp(-x[2:])))[party]
    update = make_update(adjacency, radius, sharpness, stubbornness, baseline)
    opinions, loss = baseline, 0
    for wave in waves:
        for _ in range(rounds_per_wave):
            opinions = update(opinions)
        loss += wasserstein2(opinions, wave)
    return loss + 0.1 * (bimodality(opinions) - bimodality(waves[-1])) ** 2


def inputs():
    rng = np.random.default_rng(42)
    n = 18
    upper = np.triu(rng.random((n, n)) < 0.35, 1)
    party = rng.integers(0, 3, n)
    baseline = 0.5 * (party - 1) + rng.normal(0, 0.25, n)
    waves = [baseline * s + rng.normal(0, 0.05, n) for s in (0.9, 0.8, 0.75)]
    return np.array([-0.7, 2.3, -0.8, -1.5, -0.3]), upper | upper.T, party, baseline, waves
