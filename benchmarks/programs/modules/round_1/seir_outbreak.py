"""SEIR model with a lockdown, fitted to daily cases under negative binomial reporting."""
import numpy as np
from scipy import stats

INCUBATION_DAYS = 5.2
INFECTIOUS_DAYS = 4.0


def rk4_step(f, t, y, h):
    k1 = f(t, y)
    k2 = f(t + h / 2, y + h / 2 * k1)
    k3 = f(t + h / 2, y + h / 2 * k2)
    k4 = f(t + h, y + h * k3)
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def objective(x, cases, population, lockdown_day=18, reporting=0.4):
    r_before, r_after, seed, size = np.exp(x)

    def rhs(t, y):
        S, E, I, _ = y
        rt = r_after + (r_before - r_after) * 0.5 * (1 - np.tanh((t - lockdown_day) / 3))
        infections = rt / INFECTIOUS_DAYS * S * I / population
        onsets = E / INCUBATION_DAYS
        return np.array([-infections, infections - onsets, onsets - I / INFECTIOUS_DAYS, onsets])

    states = [np.array([population - 2 * seed, seed, seed, 0.0])]
    for day in range(len(cases)):
        states.append(rk4_step(rhs, day, states[-1], 1.0))
    expected = reporting * np.diff(np.array(states)[:, -1])
    return -stats.nbinom.logpmf(cases, size, size / (size + expected)).sum()


def inputs():
    rng = np.random.default_rng(2020)
    days = np.arange(35)
    cases = rng.poisson(3 + 35 * np.exp(-((days - 21) / 10) ** 2))
    return np.log([2.7, 0.7, 30.0, 9.0]), cases, 250_000
