"""Annualised cost of a counterflow double-pipe water heat exchanger."""
from math import exp, log, pi, sqrt
from typing import NamedTuple

import numpy as np

K_WALL = 16.0  # stainless steel, W/m/K
FOULING = 2e-4


class Stream(NamedTuple):
    flow: float  # kg/s
    t_in: float  # deg C


def water(t):
    return dict(rho=1000.6 - 0.0128 * t**1.76, cp=4208.0 - 1.35 * t + 0.0146 * t * t,
                mu=2.414e-5 * 10 ** (247.8 / (t + 133.15)), k=0.565 + 1.9e-3 * t - 7.7e-6 * t * t)


def channel(flow, area, dh, length, rho, cp, mu, k):
    """Film coefficient (Gnielinski) and pumping power."""
    u = flow / (rho * area)
    re, pr = rho * u * dh / mu, cp * mu / k
    if re < 2300:
        f, nu = 64 / re, 3.66
    else:
        f = (0.79 * log(re) - 1.64) ** -2
        nu = f / 8 * (re - 1000) * pr / (1 + 12.7 * sqrt(f / 8) * (pr ** (2 / 3) - 1))
    return nu * k / dh, f * length / dh * flow * u**2 / 2


def effectiveness(ntu, cr):
    if abs(1 - cr) < 1e-9:
        return ntu / (1 + ntu)
    e = exp(-ntu * (1 - cr))
    return (1 - e) / (1 - cr * e)


def rate_exchanger(di, gap, length, hot, cold):
    do = di + 0.004  # 2 mm wall
    annulus = pi / 4 * ((do + 2 * gap) ** 2 - do**2)
    duty, previous = 0.0, float("inf")
    th, tc = hot.t_in, cold.t_in
    while abs(duty - previous) > 1e-7:
        ph, pc = water(th), water(tc)
        hi, pump_h = channel(hot.flow, pi * di**2 / 4, di, length, **ph)
        ho, pump_c = channel(cold.flow, annulus, 2 * gap, length, **pc)
        resistance = (1 / hi + FOULING) / di + log(do / di) / (2 * K_WALL) + 1 / (ho * do)
        ch, cc = hot.flow * ph["cp"], cold.flow * pc["cp"]
        cmin, cmax = min(ch, cc), max(ch, cc)
        eps = effectiveness(pi * length / resistance / cmin, cmin / cmax)
        previous, duty = duty, eps * cmin * (hot.t_in - cold.t_in)
        th, tc = hot.t_in - duty / (2 * ch), cold.t_in + duty / (2 * cc)
    return duty, pump_h + pump_c


def objective(x, cases, hours):
    di, gap, length, coolant = x
    cost = 0.2 * (1500 + 900 * (pi * di * length) ** 0.8)
    for hot, h in zip(cases, hours):
        duty, pumping = rate_exchanger(di, gap, length, hot, Stream(coolant, 15.0))
        cost += h / 1000 * (0.15 * pumping / 0.7 - 0.02 * duty)
    return cost


def inputs():
    rng = np.random.default_rng(8)
    cases = [Stream(rng.uniform(0.4, 0.7), rng.uniform(70, 90)) for _ in range(3)]
    return np.array([0.028, 0.008, 18.0, 0.9]), cases, [3000, 2500, 1500]
