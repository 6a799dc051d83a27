"""Allocate running time supplements to trade expected delay against journey time."""
import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Section:
    name: str
    km: float
    min_run: float
    delay_mean: float
    delay_sd: float
    alighting: int


def clark_max(m1: float, v1: float, m2: float, v2: float) -> tuple[float, float]:
    """Mean and variance of the larger of two independent normals."""
    a = math.sqrt(v1 + v2)
    z = (m1 - m2) / a
    cdf = 0.5 * (1 + math.erf(z / math.sqrt(2)))
    pdf = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    mean = m1 * cdf + m2 * (1 - cdf) + a * pdf
    second = (m1**2 + v1) * cdf + (m2**2 + v2) * (1 - cdf) + (m1 + m2) * a * pdf
    return mean, second - mean**2


def objective(x: np.ndarray, line: list[Section], n_trains: int = 4) -> float:
    supplements, buffer = x[:-1], x[-1]
    ahead = [(0.0, 0.01)] * len(line)
    costs = [40.0 * buffer]
    for _ in range(n_trains):
        mean, var, elapsed = 0.3, 0.1, 0.0
        for i, (sec, extra) in enumerate(zip(line, supplements)):
            mean, var = clark_max(mean + sec.delay_mean - extra, var + sec.delay_sd**2, 0.0, 0.0)
            mean, var = clark_max(mean, var, ahead[i][0] - buffer, ahead[i][1])
            ahead[i] = (mean, var)
            elapsed += sec.min_run + extra
            speed = 60 * sec.km / (sec.min_run + extra)
            costs.append(sec.alighting * (elapsed + 3 * mean) + 1e-3 * sec.km * speed**2)
    return math.fsum(costs) / 60


def inputs():
    rng = np.random.default_rng(8)
    line = []
    for name in ["Ut-Db", "Db-Ed", "Ed-Ah", "Ah-Est", "Est-Nm"]:
        km = rng.uniform(8, 25)
        line.append(Section(name, km, km / 2 + 1, rng.uniform(0.3, 1), rng.uniform(0.5, 1.2),
                            int(rng.integers(30, 150))))
    return np.append(rng.uniform(0.5, 1.5, 5), 1.5), line
