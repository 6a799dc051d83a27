"""Annual energy of a wind farm layout under Gaussian wakes, with a spacing penalty."""
import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial import distance
from scipy.stats import weibull_min

DIAMETER = 130.0
CT, K_WAKE = 0.75, 0.035
POWER_CURVE = PchipInterpolator([0, 3, 5, 7, 9, 11, 13, 25], [0, 0, 0.45, 1.25, 2.6, 3.3, 3.35, 3.35])


def wake_deficits(layout, direction):
    a = np.deg2rad(270.0 - direction)
    down, cross = (layout @ np.array([[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]])).T
    order = np.argsort(down)
    loss = np.zeros(len(layout))
    for rank, i in enumerate(order[1:], start=1):
        upstream = order[:rank]
        sigma = K_WAKE * (down[i] - down[upstream]) + DIAMETER / np.sqrt(8)
        centre = 1 - np.sqrt(1 - CT * DIAMETER**2 / (8 * sigma**2))
        deficit = centre * np.exp(-0.5 * ((cross[i] - cross[upstream]) / sigma) ** 2)
        loss[i] = 1 - np.prod(1 - deficit)
    return loss


def objective(layout, rose):
    edges = np.arange(3.0, 20.0, 2.0)
    speeds = edges[:-1] + 1.0
    aep = 0.0
    for direction, frequency, scale in rose:
        prob = np.diff(weibull_min.cdf(edges, 2.1, scale=scale))
        local = np.outer(speeds, 1 - wake_deficits(layout, direction))
        aep += 8.76 * frequency * prob @ POWER_CURVE(local).sum(axis=1)
    crowding = np.logaddexp(0, 4 * (3 - distance.pdist(layout) / DIAMETER)).sum()
    return crowding - aep


def inputs():
    rng = np.random.default_rng(410)
    grid = np.array([(i, j) for i in range(3) for j in range(2)]) * 520.0
    rose = np.column_stack([np.arange(10, 360, 45), rng.dirichlet(np.full(8, 4.0)), rng.uniform(7, 11, 8)])
    return grid + rng.normal(0, 45, grid.shape), rose
