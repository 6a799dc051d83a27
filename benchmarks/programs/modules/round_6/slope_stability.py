"""Reliability index of an embankment slip circle by Bishop's simplified method of slices."""
import math
from collections import namedtuple

import numpy as np

Trial = namedtuple("Trial", "xc yc radius cohesion friction_deg ru")
HEIGHT, RUN, UNIT_WEIGHT = 8.0, 16.0, 19.0


def ground(x):
    if x < 0:
        return 0.0
    elif x > RUN:
        return HEIGHT
    return HEIGHT * x / RUN


def slices(trial, n):
    left = trial.xc - math.sqrt(trial.radius**2 - trial.yc**2)
    right = trial.xc + math.sqrt(trial.radius**2 - (trial.yc - HEIGHT) ** 2)
    width = (right - left) / n
    for i in range(n):
        x = left + (i + 0.5) * width
        alpha = math.asin((x - trial.xc) / trial.radius)
        base = trial.yc - trial.radius * math.cos(alpha)
        yield width, alpha, UNIT_WEIGHT * width * (ground(x) - base)


def factor_of_safety(trial, n=14):
    table = list(slices(trial, n))
    tan_phi = math.tan(math.radians(trial.friction_deg))
    driving = sum(w * math.sin(a) for _, a, w in table)
    fs, change = 1.3, math.inf
    while change > 1e-13:
        resisting = 0.0
        for b, a, w in table:
            m_alpha = math.cos(a) + math.sin(a) * tan_phi / fs
            resisting += (trial.cohesion * b + w * (1 - trial.ru) * tan_phi) / m_alpha
        change = abs(resisting / driving - fs)
        fs = resisting / driving
    return fs


def objective(trial, cov_c, sd_phi):
    # Rosenblueth point estimates
    values = [factor_of_safety(trial._replace(cohesion=trial.cohesion * (1 + i * cov_c),
                                              friction_deg=trial.friction_deg + j * sd_phi))
              for i in (-1, 1) for j in (-1, 1)]
    logs = np.log(values)
    return np.mean(logs) / np.std(logs)


def inputs():
    rng = np.random.default_rng(1955)
    c, phi = rng.normal(11, 2.5, 10), rng.normal(27, 2, 10)
    return Trial(4.6, 17.0, 18.7, float(c.mean()), float(phi.mean()), 0.18), c.std() / c.mean(), phi.std()
