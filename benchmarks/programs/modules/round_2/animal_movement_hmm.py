"""Hidden Markov model of animal tracks with gamma steps and von Mises turning angles."""
import numpy as np
from scipy import special, stats


class MovementHMM:
    def __init__(self, mean, sd, kappa, coef):
        self.shape = (mean / sd) ** 2
        self.scale = sd**2 / mean
        self.kappa = kappa
        self.coef = coef
        self.n = len(mean)

    @classmethod
    def from_working(cls, x, n):
        positive, coef = np.split(x, [3 * n])
        return cls(*np.exp(positive).reshape(3, n), coef.reshape(3, n * (n - 1)))

    def transition(self, hour):
        phase = 2 * np.pi * hour / 24
        eta = np.zeros((self.n, self.n))
        eta[~np.eye(self.n, dtype=bool)] = np.array([1, np.cos(phase), np.sin(phase)]) @ self.coef
        return special.softmax(eta, axis=1)

    def stationary(self, hour):
        return np.linalg.solve((np.eye(self.n) - self.transition(hour) + 1).T, np.ones(self.n))

    def log_emissions(self, step, angle):
        logp = stats.gamma.logpdf(step[:, None], a=self.shape, scale=self.scale)
        ok = ~np.isnan(angle)
        logp[ok] += self.kappa * np.cos(angle[ok, None]) - np.log(2 * np.pi * special.i0(self.kappa))
        return logp

    def loglik(self, step, angle, hour):
        logp = self.log_emissions(step, angle)
        alpha = np.log(self.stationary(hour[0])) + logp[0]
        for t in range(1, len(step)):
            alpha = special.logsumexp(alpha[:, None] + np.log(self.transition(hour[t])), axis=0)
            alpha += logp[t]
        return np.logaddexp.reduce(alpha)


def objective(x, tracks, n_states=2):
    model = MovementHMM.from_working(x, n_states)
    return -sum(model.loglik(**track) for track in tracks)


def inputs():
    rng = np.random.default_rng(77)
    tracks = []
    for length in (22, 30):
        state = np.cumsum(rng.random(length) < 0.2) % 2
        step = rng.gamma(2.0, np.array([0.1, 0.8])[state])
        angle = rng.vonmises(0.0, np.array([0.4, 3.0])[state])
        angle[0] = np.nan
        tracks.append({"step": step, "angle": angle, "hour": np.arange(length) % 24})
    positive = np.log([0.25, 1.4, 0.2, 1.0, 0.5, 2.5])
    return np.concatenate([positive, [-1.5, -1.3], rng.normal(0, 0.3, 4)]), tracks
