"""Two-state movement model (searching, travelling) for GPS tracks of a foraging seabird."""
import numpy as np
from scipy.stats import gamma, vonmises


def steps_and_turns(track):
    d = np.diff(track, axis=0)
    heading = np.unwrap(np.arctan2(d[:, 1], d[:, 0]))
    return np.hypot(*d.T)[1:], np.diff(heading)


def unpack(x):
    mean, sd, kappa = np.exp(x[:6]).reshape(3, 2)
    return mean, sd, kappa, x[6:8], x[8:].reshape(2, 2)


def transition(beta, prey):
    leave = 1 / (1 + np.exp(-(beta[0] + beta[1] * prey)))
    return np.array([[1 - leave[0], leave[0]], [leave[1], 1 - leave[1]]])


def track_loglik(x, track, prey):
    mean, sd, kappa, centre, beta = unpack(x)
    step, turn = steps_and_turns(track)
    dens = np.ones((len(step), 2))
    for s in (0, 1):
        dens[:, s] *= gamma.pdf(step, a=(mean[s] / sd[s]) ** 2, scale=sd[s] ** 2 / mean[s])
        dens[:, s] *= vonmises.pdf(turn, kappa[s], loc=centre[s])

    G = transition(beta, prey.mean())
    phi = np.linalg.solve((np.eye(2) - G + 1).T, np.ones(2))  # stationary distribution
    ll = 0
    for row, covariate in zip(dens, prey):
        phi = phi @ transition(beta, covariate) * row
        total = phi.sum()
        ll += np.log(total)
        phi /= total
    return ll


def objective(x, birds):
    return -sum(track_loglik(x, b["xy"], b["prey"]) for b in birds)


def inputs():
    rng = np.random.default_rng(27)
    birds = []
    for n in (22, 30):
        state = (np.arange(n) // 6) % 2
        length = rng.gamma(3, np.where(state, 0.9, 0.15))
        heading = np.cumsum(rng.vonmises(0, np.where(state, 6, 0.6)))
        xy = np.cumsum(length[:, None] * np.c_[np.cos(heading), np.sin(heading)], axis=0)
        birds.append({"xy": xy, "prey": rng.normal(0.5 - state[2:], 0.5)})
    return np.r_[np.log([0.5, 2.5, 0.3, 1.4, 0.8, 5.0]), 0.2, -0.05, -1.4, -1.6, -0.5, 0.6], birds
