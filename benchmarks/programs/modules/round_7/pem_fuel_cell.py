"""Fit a PEM fuel cell model to a polarisation curve and an impedance spectrum."""
import numpy as np
from scipy.constants import R, physical_constants, zero_Celsius

F = physical_constants["Faraday constant"][0]


class Cell:
    names = ("log_i0", "alpha", "water", "i_lim", "c_dl", "cpe")

    def __init__(self, x, celsius, thickness=0.005):
        for name, value in zip(self.names, x):
            setattr(self, name, value)
        self.T = celsius + zero_Celsius
        self.i0 = np.power(10, self.log_i0)
        self.tafel = R * self.T / (self.alpha * F)
        sigma = (0.005139 * self.water - 0.00326) * np.exp(1268 * (1 / 303 - 1 / self.T))
        self.r_ohm = thickness / sigma

    def voltage(self, i, p_h2=1.5, p_o2=0.3):
        nernst = 1.229 - 8.5e-4 * (self.T - 298.15) + R * self.T / (2 * F) * np.log(p_h2 * p_o2**0.5)
        activation = self.tafel * np.arcsinh(i / (2 * self.i0))
        return nernst - activation - i * self.r_ohm + 0.05 * np.log1p(-i / self.i_lim)

    def impedance(self, freq, i):
        s = 2j * np.pi * freq
        r_ct = self.tafel / np.sqrt(i**2 + 4 * self.i0**2)
        root = (0.08 * s) ** 0.5
        warburg = 0.05 / (self.i_lim - i) * np.tanh(root) / root
        return self.r_ohm + 1 / (1 / (r_ct + warburg) + self.c_dl * s**self.cpe)


def objective(x, current, volts, freq, z_measured):
    cell = Cell(x, celsius=75)
    dv = (cell.voltage(current) - volts) / 0.005
    dz = (cell.impedance(freq, 0.5) - z_measured) / (0.02 * np.abs(z_measured))
    return np.sum(dv**2) + np.vdot(dz, dz).real


def inputs():
    rng = np.random.default_rng(14)
    true = np.array([-5.0, 0.85, 12.0, 1.9, 0.03, 0.9])
    cell = Cell(true, 75)
    current, freq = np.linspace(0.05, 1.5, 14), np.logspace(-1, 4, 16)
    volts = cell.voltage(current) + rng.normal(0, 0.004, 14)
    z = cell.impedance(freq, 0.5) * (1 + 0.01 * (rng.normal(size=16) + 1j * rng.normal(size=16)))
    return true * rng.uniform(0.96, 1.04, 6), current, volts, freq, z
