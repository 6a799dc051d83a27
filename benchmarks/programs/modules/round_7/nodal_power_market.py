"""Social cost of a day-ahead dispatch on a DC network with soft line limits."""
import numpy as np
from scipy import linalg

# from bus, to bus, reactance (p.u.), rating (MW)
LINES = [(0, 1, 0.06, 120), (0, 2, 0.24, 60), (1, 2, 0.18, 60),
         (1, 3, 0.18, 70), (2, 3, 0.03, 80), (3, 4, 0.24, 50), (1, 4, 0.12, 80)]
GEN_BUS = [0, 1, 3]
COST = np.array([[0.02, 18.0, 150.0], [0.05, 26.0, 90.0], [0.09, 41.0, 40.0]])


def ptdf(n_bus):
    A = np.zeros((len(LINES), n_bus))
    for row, (i, j, _, _) in enumerate(LINES):
        A[row, [i, j]] = 1, -1
    Bf = A / np.array([line[2] for line in LINES])[:, None]
    H = np.zeros_like(A)
    H[:, 1:] = linalg.solve((A.T @ Bf)[1:, 1:], Bf[:, 1:].T, assume_a="pos").T
    return H


def objective(dispatch, demand, ramp_cost=0.03):
    """dispatch is (generators, hours) and demand (buses, hours), in MW."""
    injection = -demand.copy()
    injection[GEN_BUS] += dispatch
    flows = ptdf(demand.shape[0]) @ injection
    ratings = np.array([line[3] for line in LINES])

    fuel = sum(np.polyval(c, g).sum() for c, g in zip(COST, dispatch))
    congestion = 50 * np.logaddexp(0, (np.abs(flows) - ratings[:, np.newaxis]) / 2).sum()
    imbalance = 2.0 * np.square(injection.sum(axis=0)).sum()
    ramping = ramp_cost * (np.diff(dispatch, axis=1) ** 2).sum()
    return (fuel + congestion + imbalance + ramping) / 1000


def inputs():
    rng = np.random.default_rng(7)
    profile = np.array([0.7, 0.8, 1.05, 1.0, 1.2, 0.9])
    demand = np.outer([10, 40, 70, 55, 75], profile) * rng.uniform(0.95, 1.05, (5, 6))
    dispatch = np.outer([0.58, 0.28, 0.14], demand.sum(0)) + rng.normal(0, 3, (3, 6))
    return dispatch, demand
