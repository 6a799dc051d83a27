"""Operating cost of a benzene-toluene-xylene column by the bubble point method."""
import numpy as np
from scipy.linalg import solve_banded

# log10(P / mmHg) = A - B / (C + T / degC)
A, B, C = np.array([[6.90565, 1211.033, 220.790],
                    [6.95464, 1344.800, 219.482],
                    [6.99052, 1453.430, 215.307]]).T
STAGES, FEED_STAGE = 10, 5


def k_values(T, P):
    return 10 ** (A - B / (C + T[:, None])) / P


def column(reflux, D, P, feed):
    """Stage 0 is a total condenser and the last stage is the reboiler."""
    V = (reflux + 1) * D
    L = np.full(STAGES, reflux * D)
    L[FEED_STAGE:] += feed.sum()
    L[-1] = feed.sum() - D
    T = np.linspace(85, 120, STAGES)
    x = np.zeros((STAGES, len(feed)))
    for sweep in range(25):
        K = k_values(T, P)
        for c in range(len(feed)):
            ab = np.zeros((3, STAGES))
            ab[0, 1:] = V * K[1:, c]
            ab[1] = -(L + V * K[:, c])
            ab[1, 0] = -(L[0] + D)
            ab[2, :-1] = L[:-1]
            rhs = np.zeros(STAGES)
            rhs[FEED_STAGE] = -feed[c]
            x[:, c] = solve_banded((1, 1), ab, rhs)
        x /= x.sum(axis=1, keepdims=True)
        y = K * x
        slope = np.einsum("jc,jc->j", y, np.log(10) * B / (C + T[:, None]) ** 2)
        T -= np.log(y.sum(1)) * y.sum(1) / slope
    return x, T, V


def objective(u, feed):
    reflux, cut, atm = u
    D = cut * feed.sum()
    x, T, V = column(reflux, D, 760 * atm, feed)
    steam = 0.25 * V * (1 + 0.004 * (T[-1] - 100))
    return steam - 8.0 * D * x[0, 0] ** 4


def inputs():
    rng = np.random.default_rng(15)
    return np.array([2.5, 0.38, 1.1]), np.array([40.0, 35.0, 25.0]) + rng.normal(0, 1, 3)
