"""Daily radiation-use-efficiency wheat model with a bucket soil water balance."""
import math
from dataclasses import dataclass

import numpy as np


@dataclass
class Cultivar:
    rue: float  # g/MJ
    k_ext: float
    sla: float  # m2/g
    t_base: float
    tt_anthesis: float
    senescence: float


def hargreaves(tmin, tmax, rad):
    return 0.0135 * (0.5 * (tmin + tmax) + 17.8) * rad / 2.45


def simulate(cv: Cultivar, weather, capacity: float = 120.0):
    state = {"tt": 0.0, "lai": 0.15, "biomass": 8.0, "grain": 0.0, "water": 0.8 * capacity}
    lai = []
    for tmin, tmax, rad, rain in weather:
        state["tt"] += max(0.0, 0.5 * (tmin + tmax) - cv.t_base)
        cover = 1.0 - math.exp(-cv.k_ext * state["lai"])
        stress = math.tanh(2.5 * state["water"] / capacity)
        growth = cv.rue * 0.5 * rad * cover * stress
        filling = 1.0 / (1.0 + math.exp(-(state["tt"] - cv.tt_anthesis) / 50.0))
        state["biomass"] += growth
        state["grain"] += 0.85 * filling * growth
        state["lai"] += 0.5 * (1 - filling) * growth * cv.sla - cv.senescence * filling * state["lai"]
        et = hargreaves(tmin, tmax, rad) * (0.2 + 0.9 * cover) * stress
        state["water"] = min(capacity, state["water"] + rain - et)
        lai.append(state["lai"])
    return state["grain"] / 100.0, lai


def objective(cv: Cultivar, weather, lai_obs: dict, yield_obs: float) -> float:
    grain, lai = simulate(cv, weather)
    sse = sum((lai[day] - value) ** 2 for day, value in lai_obs.items())
    return sse / 0.3**2 + ((grain - yield_obs) / 0.4) ** 2


def inputs():
    rng = np.random.default_rng(3)
    n = 80
    tmin = np.linspace(4, 13, n) + rng.normal(0, 1.5, n)
    rain = rng.exponential(6, n) * (rng.random(n) < 0.3)
    weather = np.column_stack([tmin, tmin + rng.uniform(7, 13, n), rng.uniform(12, 24, n), rain])
    return Cultivar(2.6, 0.55, 0.02, 2.0, 520.0, 0.04), weather, {15: 0.6, 35: 2.7, 55: 3.2, 75: 1.5}, 4.8
