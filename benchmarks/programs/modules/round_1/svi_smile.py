"""Calibrate a raw SVI volatility slice to call prices."""
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm


@dataclass(frozen=True)
class SVI:
    a: float
    b: float
    rho: float
    m: float
    sigma: float

    def total_variance(self, k):
        return self.a + self.b * (self.rho * (k - self.m) + np.hypot(k - self.m, self.sigma))


def black_call(forward, strike, w):
    sd = np.sqrt(w)
    d1 = np.log(forward / strike) / sd + sd / 2
    return forward * norm.cdf(d1) - strike * norm.cdf(d1 - sd)


def objective(svi: SVI, quotes: dict, forward: float, discount: float = 0.985) -> float:
    strikes = quotes["strike"]
    model = discount * black_call(forward, strikes, svi.total_variance(np.log(strikes / forward)))
    mid = 0.5 * (quotes["bid"] + quotes["ask"])
    spread = quotes["ask"] - quotes["bid"]
    wing_penalty = max(svi.b * (1 + abs(svi.rho)) - 2.0, 0.0) ** 2
    return np.average((model - mid) ** 2, weights=1 / spread) + 1e3 * wing_penalty


def inputs():
    K = np.arange(75.0, 130.0, 5.0)
    mid = black_call(101.0, K, 0.5 * (0.23 - 0.2 * np.log(K / 101)) ** 2)
    half = 0.02 + 0.005 * mid
    return SVI(0.012, 0.08, -0.45, 0.02, 0.18), {"strike": K, "bid": mid - half, "ask": mid + half}, 101.0
