"""Quasi-static C-V of a MOS capacitor from a Newton solution of the 1-D Poisson equation."""
import numpy as np
from scipy import linalg

q = 1.602177e-19
EPS_SI, EPS_OX = 11.7 * 8.854e-14, 3.9 * 8.854e-14  # F/cm
NI, VT = 1.0e10, 0.025852


class MOSCap:
    def __init__(self, log_na, log_peak, straggle_nm, tox_nm, vfb, n=28):
        self.y = 4e-5 * np.linspace(0, 1, n) ** 2
        self.na = 10**log_na + 10**log_peak * np.exp(-0.5 * (self.y * 1e7 / straggle_nm) ** 2)
        self.cox = EPS_OX / (tox_nm * 1e-7)
        self.vfb = vfb
        h = np.diff(self.y)
        self.vol = 0.5 * (np.r_[0, h] + np.r_[h, 0])
        c = EPS_SI / h
        self.K = np.diag(np.r_[0, c] + np.r_[c, 0]) - np.diag(c, 1) - np.diag(c, -1)
        self.K[0, 0] += self.cox
        self.psi = -VT * np.arcsinh(self.na / (2 * NI))
        self.psi_bulk = self.psi[-1]

    def capacitance(self, vg):
        gate = np.zeros(len(self.y))
        gate[0] = self.cox
        for _ in range(100):
            u = self.psi / VT
            rho = -q * (2 * NI * np.sinh(u) + self.na)
            F = self.K @ self.psi - self.vol * rho - gate * (vg - self.vfb + self.psi_bulk)
            J = self.K + np.diag(self.vol * 2 * q * NI * np.cosh(u) / VT)
            factor = linalg.cho_factor(J)
            delta = linalg.cho_solve(factor, -F)
            self.psi = self.psi + np.sign(delta) * VT * np.log1p(np.abs(delta) / VT)
            if np.max(np.abs(delta)) < 1e-11:
                break
        return self.cox * (1 - linalg.cho_solve(factor, gate)[0])


def objective(x, bias, measured):
    device = MOSCap(*x)
    model = np.asarray([device.capacitance(v) for v in bias]) * 1e6
    return np.sum((model / measured - 1) ** 2)


def inputs():
    rng = np.random.default_rng(12)
    bias = np.linspace(-1.6, 0.8, 9)
    reference = MOSCap(17.0, 17.3, 30.0, 5.0, -0.85)
    measured = np.array([reference.capacitance(v) for v in bias]) * 1e6 * rng.normal(1, 0.01, 9)
    return np.array([16.9, 17.4, 26.0, 5.3, -0.8]), bias, measured
