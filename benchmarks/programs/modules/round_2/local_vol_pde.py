"""Calibrate a local volatility skew to call quotes with Crank-Nicolson on Dupire's PDE."""
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.stats import norm


def thomas(lower, diag, upper, rhs):
    n = len(rhs)
    b, d = diag.copy(), rhs.copy()
    for i in range(1, n):
        w = lower[i] / b[i - 1]
        b[i] -= w * upper[i - 1]
        d[i] -= w * d[i - 1]
    out = np.empty(n)
    out[-1] = d[-1] / b[-1]
    for i in reversed(range(n - 1)):
        out[i] = (d[i] - upper[i] * out[i + 1]) / b[i]
    return out


def black_scholes(spot, strike, expiry, rate, vol):
    sd = vol * np.sqrt(expiry)
    d1 = (np.log(spot / strike) + rate * expiry) / sd + sd / 2
    price = spot * norm.cdf(d1) - strike * np.exp(-rate * expiry) * norm.cdf(d1 - sd)
    return price, spot * norm.pdf(d1) * np.sqrt(expiry)


def call_prices(x, spot, rate, expiry, strikes, nk=41, nt=12):
    level, skew, smile, decay = x
    k, h = np.linspace(-0.9, 0.9, nk, retstep=True)
    dt = expiry / nt
    C = spot * np.maximum(1 - np.exp(k), 0.0)
    for n in range(nt):
        theta = 1.0 if n < 2 else 0.5  # Rannacher start
        m = np.tanh(k[1:-1])
        var = (level + np.exp(-decay * (n + 0.5) * dt) * (skew * m + smile * m**2)) ** 2
        diffusion, drift = 0.5 * var / h**2, -(rate + 0.5 * var) / (2 * h)
        lo, mid, up = diffusion - drift, -2 * diffusion, diffusion + drift
        rhs = C[1:-1] + (1 - theta) * dt * (lo * C[:-2] + mid * C[1:-1] + up * C[2:])
        C[0] = spot * (1 - np.exp(k[0] - rate * (n + 1) * dt))
        rhs[0] += theta * dt * lo[0] * C[0]
        C[1:-1] = thomas(-theta * dt * lo, 1 - theta * dt * mid, -theta * dt * up, rhs)
    return CubicSpline(k, C)(np.log(strikes / spot))


def objective(x, spot, rate, expiry, strikes, implied_vols):
    market, vega = black_scholes(spot, strikes, expiry, rate, implied_vols)
    errors = (call_prices(x, spot, rate, expiry, strikes) - market) / vega
    return 1e4 * np.average(errors**2, weights=vega)


def inputs():
    rng = np.random.default_rng(1973)
    strikes = np.arange(80.0, 125.0, 5.0)
    vols = 0.22 - 0.12 * np.log(strikes / 100) + rng.normal(0, 0.002, strikes.size)
    return np.array([0.21, -0.18, 0.25, 0.4]), 100.0, 0.03, 0.75, strikes, vols
