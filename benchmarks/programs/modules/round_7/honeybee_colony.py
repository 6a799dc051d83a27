"""Khoury-type colony model with food stores, fitted to hive inspections."""
import math
from collections import deque, namedtuple

import numpy as np

Colony = namedtuple("Colony", "laying mortality recruitment inhibition collection")
PUPATION_DAYS = 12


def run_season(c, days):
    food, brood, nurses, foragers = 2000.0, 6000.0, 12000.0, 5000.0
    capped = deque([600.0] * PUPATION_DAYS)
    record = {}
    for day in range(1, days + 1):
        bloom = 0.6 + 0.4 * math.sin(math.pi * day / 120)
        fed = food**2 / (food**2 + 500.0**2)
        survival = fed * nurses / (nurses + 5000.0)
        switch = (c.recruitment * (2 - fed)
                  - c.inhibition * foragers / (foragers + nurses))
        recruits = switch * nurses
        capped.append(brood / 9)
        food += c.collection * bloom * foragers - 0.007 * (nurses + foragers) - 0.018 * brood
        brood += c.laying * survival - brood / 9
        nurses += capped.popleft() - recruits
        foragers += recruits - c.mortality * foragers
        record[day] = (nurses + foragers, food)
    return record


def objective(colony, inspections):
    record = run_season(colony, max(day for day, _, _ in inspections))
    return sum(
        math.log(record[day][0] / adults) ** 2 + 0.5 * math.log(record[day][1] / stores) ** 2
        for day, adults, stores in inspections
    )


def inputs():
    rng = np.random.default_rng(5)
    truth = run_season(Colony(1800.0, 0.12, 0.25, 0.75, 0.1), 60)
    inspections = [(d, truth[d][0] * rng.lognormal(0, 0.08), truth[d][1] * rng.lognormal(0, 0.1))
                   for d in range(10, 61, 10)]
    return Colony(1650.0, 0.13, 0.24, 0.7, 0.105), inspections
