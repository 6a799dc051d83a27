"""Duration-weighted bond pricing error of a cubic-spline zero curve with a roughness penalty."""
from typing import NamedTuple, Sequence

import numpy as np
from scipy.integrate import trapezoid
from scipy.interpolate import CubicSpline

PILLARS = np.array([0.25, 1.0, 2.0, 5.0, 10.0, 20.0, 30.0])


class Bond(NamedTuple):
    maturity: float
    coupon: float
    price: float


def cashflows(bond: Bond) -> tuple[np.ndarray, np.ndarray]:
    times = np.arange(bond.maturity, 0, -0.5)[::-1]
    amounts = np.full_like(times, bond.coupon / 2)
    amounts[-1] += 100.0
    return times, amounts


def objective(zeros: np.ndarray, bonds: Sequence[Bond], smoothing: float = 50.0) -> float:
    curve = CubicSpline(PILLARS, zeros / 100, bc_type="natural")
    loss = 0.0
    for bond in bonds:
        t, cf = cashflows(bond)
        pv = cf * np.exp(-curve(t) * t)
        duration = (t * pv).sum() / pv.sum()
        loss += ((pv.sum() - bond.price) / duration) ** 2
    grid = np.linspace(PILLARS[0], PILLARS[-1], 60)
    forward_curvature = 3 * curve(grid, 2) + grid * curve(grid, 3)
    return float(loss + smoothing * trapezoid(forward_curvature**2, grid))


def inputs():
    rng = np.random.default_rng(308)
    bonds = []
    for maturity in (0.75, 1.5, 3.0, 4.25, 7.0, 9.5, 15.0, 22.0, 29.5):
        bond = Bond(maturity, float(rng.uniform(2, 5)), 0.0)
        t, cf = cashflows(bond)
        rate = 0.042 - 0.02 * (1 - np.exp(-t / 2)) / (t / 2)
        bonds.append(bond._replace(price=float(cf @ np.exp(-rate * t))))
    return np.array([2.4, 2.6, 3.0, 3.4, 3.9, 4.0, 4.1]), bonds
