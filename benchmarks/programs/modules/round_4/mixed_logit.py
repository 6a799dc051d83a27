"""Simulated log-likelihood of a panel mixed logit for travel mode choice."""
import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp
from scipy.stats import norm, qmc

N_RANDOM = 2


def unpack(theta: NDArray, n_alt: int):
    asc, mean, chol = np.split(theta, [n_alt - 1, n_alt - 1 + N_RANDOM])
    L = np.zeros((N_RANDOM, N_RANDOM))
    L[np.tril_indices(N_RANDOM)] = chol
    return np.hstack([0.0, asc]), mean, L


def objective(theta: NDArray, X: NDArray, choice: NDArray, available: NDArray, draws: NDArray) -> float:
    """X is (person, task, alternative, attribute) and draws is (person, draw, attribute)."""
    asc, mean, L = unpack(theta, X.shape[2])
    beta = -np.exp(mean + draws @ L.T)  # time and cost are always disliked
    V = np.einsum("ntjk,nrk->nrtj", X, beta) + asc
    V = np.where(available[:, None], V, -np.inf)
    V -= V.max(axis=-1, keepdims=True)
    prob = np.exp(V)
    prob /= prob.sum(axis=-1, keepdims=True)
    chosen = np.take_along_axis(prob, choice[:, None, :, None], axis=-1).squeeze(-1)
    panel = np.log(chosen).sum(axis=2)
    return -np.sum(logsumexp(panel, axis=1) - np.log(draws.shape[1]))


def inputs():
    rng = np.random.default_rng(418)
    people, tasks, alts, n_draws = 10, 4, 3, 12
    X = rng.uniform(0.2, 2.0, (people, tasks, alts, N_RANDOM))
    available = np.ones((people, tasks, alts), dtype=bool)
    available[:3, :, 2] = False
    utility = X @ [-1.2, -0.8] + rng.gumbel(size=available.shape)
    choice = np.where(available, utility, -np.inf).argmax(axis=-1)
    draws = norm.ppf(qmc.Halton(N_RANDOM, seed=rng).random(people * n_draws)).reshape(people, n_draws, -1)
    return np.array([0.2, -0.1, 0.1, -0.3, 0.4, 0.1, 0.3]), X, choice, available, draws
