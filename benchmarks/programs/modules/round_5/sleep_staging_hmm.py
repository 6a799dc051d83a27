"""Hidden Markov sleep stages with homeostatic and circadian modulation of the transitions."""
import numpy as np
from scipy.special import log_softmax, logsumexp
from scipy.stats import multivariate_normal

WAKE, NREM, REM = range(3)


def two_process(t, tau, acrophase):
    S = 0.85 * np.exp(-t / tau)
    C = sum(a * np.sin(2 * np.pi * k * (t - acrophase) / 24)
            for k, a in enumerate((0.97, 0.22, 0.07), start=1))
    return S, C


def objective(model, hours, features):
    S, C = two_process(hours, model["tau"], model["acrophase"])
    logits = np.tile(model["transition"], (len(hours), 1, 1))
    logits[:, :, NREM] += model["gain"][0] * S[:, None]
    logits[:, :, REM] += model["gain"][1] * C[:, None]
    log_A = log_softmax(logits, axis=-1)

    L = np.tril(model["chol"])
    cov = L @ L.T
    log_B = np.stack([multivariate_normal.logpdf(features, mean=m, cov=cov) for m in model["means"]], axis=1)

    alpha = np.log([0.9, 0.08, 0.02]) + log_B[0]
    for t in range(1, len(hours)):
        alpha = logsumexp(alpha[:, None] + log_A[t], axis=0) + log_B[t]
    return -logsumexp(alpha) / len(hours)


def inputs():
    rng = np.random.default_rng(19)
    stages = np.repeat([WAKE, NREM, REM, NREM, REM, WAKE], [3, 14, 4, 10, 6, 3])
    means = np.array([[-0.8, 1.2], [1.1, -0.1], [-0.5, -1.1]])  # log delta power, log EMG
    features = means[stages] + rng.normal(0, 0.45, (stages.size, 2))
    model = {
        "tau": 4.2,
        "acrophase": 1.3,
        "gain": np.array([1.1, 0.6]),
        "transition": 2.5 * np.eye(3) + rng.normal(0, 0.2, (3, 3)),
        "means": means + rng.normal(0, 0.1, (3, 2)),
        "chol": np.array([[0.5, 0.0], [0.08, 0.55]]),
    }
    return model, np.linspace(0, 8, stages.size), features
