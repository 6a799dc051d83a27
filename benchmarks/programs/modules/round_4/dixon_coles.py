"""Time-weighted Dixon-Coles likelihood for football team ratings."""
import datetime as dt
import itertools
import math
from collections import namedtuple

import numpy as np
from scipy.stats import poisson

Match = namedtuple("Match", ["date", "home", "away", "home_goals", "away_goals"])
TEAMS = ["Ashford", "Brayton", "Colwick", "Denholm", "Eastry"]


def tau(x, y, lam, mu, rho):
    if x == 0 and y == 0:
        return 1 - lam * mu * rho
    if x == 0 and y == 1:
        return 1 + lam * rho
    if x == 1 and y == 0:
        return 1 + mu * rho
    if x == 1 and y == 1:
        return 1 - rho
    return 1.0


def objective(params, matches, xi=0.003):
    n = len(TEAMS)
    attack = dict(zip(TEAMS, params[:n] - np.mean(params[:n])))
    defence = dict(zip(TEAMS, params[n:2 * n]))
    home_advantage, rho = params[-2:].tolist()
    today = max(m.date for m in matches)

    def loglik(m):
        lam = math.exp(attack[m.home] + defence[m.away] + home_advantage)
        mu = math.exp(attack[m.away] + defence[m.home])
        return (math.log(tau(m.home_goals, m.away_goals, lam, mu, rho))
                + poisson.logpmf(m.home_goals, lam) + poisson.logpmf(m.away_goals, mu))

    return -sum(math.exp(-xi * (today - m.date).days) * loglik(m) for m in matches)


def inputs():
    rng = np.random.default_rng(419)
    start = dt.date(2022, 8, 6)
    matches = [Match(start + dt.timedelta(weeks=i), home, away, int(rng.poisson(1.5)), int(rng.poisson(1.1)))
               for i, (home, away) in enumerate(itertools.permutations(TEAMS, 2))]
    return np.concatenate([rng.normal(0, 0.2, 2 * len(TEAMS)), [0.25, -0.08]]), matches
