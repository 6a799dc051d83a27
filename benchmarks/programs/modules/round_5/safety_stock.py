"""Expected cost of (R, Q) policies in a one-warehouse, many-retailer supply chain."""
import numpy as np
from scipy.stats import norm


def first_order_loss(z):
    return norm.pdf(z) - z * norm.sf(z)


def second_order_loss(z):
    return 0.5 * ((z**2 + 1) * norm.sf(z) - z * norm.pdf(z))


def stock_point(R, Q, mu, sigma):
    """Backorders, stock on hand and fill rate under normal lead-time demand."""
    lo, hi = (R - mu) / sigma, (R + Q - mu) / sigma
    backorders = sigma**2 / Q * (second_order_loss(lo) - second_order_loss(hi))
    fill = 1 - sigma / Q * (first_order_loss(lo) - first_order_loss(hi))
    return backorders, R + Q / 2 - mu + backorders, fill


def objective(x, sales, lead_time, costs, target=0.95):
    R, Q = np.split(x, 2)
    rate = sales.mean(axis=0)
    cov = np.cov(sales, rowvar=False)

    var0 = lead_time[0] * cov.sum() + np.sum(Q[1:] ** 2) / 12
    b0, stock0, _ = stock_point(R[0], Q[0], lead_time[0] * rate.sum(), np.sqrt(var0))
    L = lead_time[1:] + b0 / rate.sum()  # Little's law delay
    b, stock, fill = stock_point(R[1:], Q[1:], L * rate, np.sqrt(L * np.diag(cov)))

    holding = costs["holding"] @ np.r_[stock0, stock]
    ordering = costs["order"] * np.sum(np.append(rate.sum(), rate) / Q)
    service = np.average(fill, weights=rate)
    return holding + ordering + costs["backorder"] * b.sum() + 5e3 * (service - target) ** 2


def inputs():
    rng = np.random.default_rng(2)
    sales = rng.poisson([12, 20, 8, 15], (40, 4))
    lead_time = np.array([6, 2, 3, 2, 1])
    x = np.array([340.0, 28.0, 66.0, 19.0, 18.0, 220.0, 45.0, 60.0, 35.0, 50.0])
    costs = {"holding": np.array([0.1, 0.3, 0.3, 0.35, 0.25]), "order": 25.0, "backorder": 4.0}
    return x, sales, lead_time, costs
