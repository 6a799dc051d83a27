"""Misfit of a Mogi chamber and a shallow sill to InSAR line-of-sight displacements."""
from dataclasses import dataclass, field

import numpy as np

POISSON = 0.25


@dataclass(frozen=True)
class Plumbing:
    centre: np.ndarray  # km
    depth: float
    dvol: float  # 1e6 m^3
    sill_depth: float
    sill_dvol: float
    sill_offset: np.ndarray = field(default_factory=lambda: np.zeros(2))


def mogi(xy, centre, depth, dvol):
    dx, dy = (xy - centre).T
    rho, azimuth = np.hypot(dx, dy), np.arctan2(dy, dx)
    c = (1 - POISSON) * dvol / np.pi / (rho**2 + depth**2) ** 1.5
    return np.stack([c * rho * np.cos(azimuth), c * rho * np.sin(azimuth), c * depth], axis=-1)


def sill(xy, centre, depth, dvol):
    r = np.column_stack([xy - centre, np.full(len(xy), depth)])
    return 3 * dvol * depth**2 / (2 * np.pi) * r / np.linalg.norm(r, axis=1)[:, None] ** 5


def line_of_sight(src, xy, heading=-12.0, incidence=39.0):
    h, i = np.radians([heading, incidence])
    look = np.array([-np.sin(i) * np.cos(h), np.sin(i) * np.sin(h), np.cos(i)])
    u = mogi(xy, src.centre, src.depth, src.dvol)
    u += sill(xy, src.centre + src.sill_offset, src.sill_depth, src.sill_dvol)
    return u @ look


def objective(src, xy, los, sigma):
    residual = los - line_of_sight(src, xy)
    ramp = np.c_[np.ones(len(xy)), xy]
    coef, *_ = np.linalg.lstsq(ramp, residual, rcond=None)
    z = (residual - ramp @ coef) / sigma
    return 2.5 * np.log1p(z**2 / 4).sum()


def inputs():
    rng = np.random.default_rng(402)
    xy = rng.uniform(-7, 7, (40, 2))
    truth = Plumbing(np.array([0.3, -0.5]), 4.0, 6.0, 1.8, 0.4, np.array([1.5, 1.0]))
    los = line_of_sight(truth, xy) + 0.001 * xy[:, 0] + rng.normal(0, 0.003, 40)
    return Plumbing(np.array([0.1, -0.2]), 3.6, 5.0, 2.0, 0.5, np.array([1.2, 1.1])), xy, los, 0.003
