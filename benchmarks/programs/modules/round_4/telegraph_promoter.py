"""Finite state projection likelihood of smFISH counts from an induced, self-repressing gene."""
import numpy as np
from scipy.linalg import expm
from scipy.stats import binom

N_MAX = 11
OFF, ON = 0, 1


def index(state, m):
    return state * (N_MAX + 1) + m


def generator(k_on, k_off, k_tx, decay, K, hill):
    size = 2 * (N_MAX + 1)
    A = np.zeros((size, size))

    def add(src, dst, rate):
        A[dst, src] += rate
        A[src, src] -= rate

    for m in range(N_MAX + 1):
        repression = 1.0 if m == 0 else 1 / (1 + (m / K) ** hill)
        add(index(OFF, m), index(ON, m), k_on * repression)
        add(index(ON, m), index(OFF, m), k_off)
        if m < N_MAX:
            add(index(ON, m), index(ON, m + 1), k_tx)
        if m > 0:
            for state in (OFF, ON):
                add(index(state, m), index(state, m - 1), decay * m)
    return A


def objective(x, counts, dt):
    step = expm(generator(*np.exp(x[:-1])) * dt)
    efficiency = 1 / (1 + np.exp(-x[-1]))
    m = np.arange(N_MAX + 1)
    detection = binom.pmf(m[:, None], m[None, :], efficiency)
    p = np.zeros(len(step))
    p[index(OFF, 0)] = 1.0
    nll = 0.0
    for cells in counts:
        p = step @ p
        observed = detection @ p.reshape(2, -1).sum(axis=0)
        nll -= np.bincount(cells, minlength=N_MAX + 1) @ np.log(observed + 1e-12)
    return nll


def inputs():
    rng = np.random.default_rng(415)
    counts = [np.minimum(rng.negative_binomial(2, 2 / (2 + mean), 40), N_MAX) for mean in (0.6, 1.4, 1.9, 2.1)]
    return np.append(np.log([1.2, 0.8, 5.0, 0.9, 4.5, 1.8]), 1.3), counts, 0.6
