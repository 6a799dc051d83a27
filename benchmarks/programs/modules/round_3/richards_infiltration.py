"""Fit van Genuchten-Mualem parameters to water contents from a column infiltration test."""
from dataclasses import dataclass

import numpy as np


@dataclass
class Soil:
    theta_r: float
    theta_s: float
    alpha: float  # 1/cm
    n: float
    ks: float  # cm/h

    @property
    def m(self):
        return 1.0 - 1.0 / self.n

    def saturation(self, theta):
        return np.clip((theta - self.theta_r) / (self.theta_s - self.theta_r), 1e-6, 1 - 1e-6)

    def head(self, theta):
        return -((self.saturation(theta) ** (-1 / self.m) - 1) ** (1 / self.n)) / self.alpha

    def conductivity(self, theta):
        se = self.saturation(theta)
        return self.ks * np.sqrt(se) * (1 - (1 - se ** (1 / self.m)) ** self.m) ** 2


def infiltrate(soil, theta0, rain, dz=4.0, dt=0.1):
    theta = theta0.copy()
    flux = np.zeros(theta.size + 1)
    history = []
    for rate in rain:
        h, K = soil.head(theta), soil.conductivity(theta)
        flux[0] = rate
        flux[1:-1] = np.sqrt(K[1:] * K[:-1]) * (1 - np.diff(h) / dz)
        flux[-1] = K[-1]  # free drainage
        theta -= dt / dz * np.diff(flux)
        history.append(theta.copy())
    return np.array(history)


def objective(soil, theta0, rain, probes, measured):
    simulated = infiltrate(soil, theta0, rain)[4::5, probes]
    return 1e4 * np.nanmean((simulated - measured) ** 2)


def inputs():
    rng = np.random.default_rng(304)
    theta0 = np.linspace(0.24, 0.28, 8)
    rain = np.r_[np.full(20, 0.25), np.zeros(10)]
    probes = [0, 1, 3]
    measured = infiltrate(Soil(0.078, 0.43, 0.036, 1.56, 1.04), theta0, rain)[4::5, probes]
    measured += rng.normal(0, 0.002, measured.shape)
    measured[2, 1] = np.nan
    return Soil(0.07, 0.45, 0.03, 1.5, 1.3), theta0, rain, probes, measured
