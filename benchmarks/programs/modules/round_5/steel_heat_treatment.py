"""Hardness of a low-alloy steel along a Jominy bar from JMAK and Koistinen-Marburger kinetics."""
import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.special import erf

ELEMENTS = ("C", "Mn", "Si", "Ni", "Cr", "Mo")
PRICE = np.array([0.0, 1.8, 1.5, 16.0, 9.0, 45.0])
R_GAS = 1.986  # cal/mol/K


def cooling_curve(distance, t, T0=850.0, Tq=25.0, diffusivity=6.5):
    return Tq + (T0 - Tq) * erf(distance / (2 * np.sqrt(diffusivity * t))) * np.exp(-t / 400)


def hardness(wt, distance, t):
    C, Mn, Si, Ni, Cr, Mo = wt
    Bs = 637 - 58 * C - 35 * Mn - 15 * Ni - 34 * Cr - 41 * Mo
    Ms = 539 - 423 * C - 30.4 * Mn - 17.7 * Ni - 12.1 * Cr - 7.5 * Mo - 7.5 * Si
    FC = np.exp(-10.23 + 10.18 * C + 0.85 * Mn + 0.55 * Ni + 0.90 * Cr + 0.36 * Mo)
    T = cooling_curve(distance, t)

    rate = np.zeros_like(T)
    active = (T < Bs) & (T > Ms)
    rate[active] = 4.1 * (Bs - T[active]) * np.exp(-27500 / (R_GAS * (T[active] + 273.15))) / FC
    extent = cumulative_trapezoid(rate, t, initial=0)
    bainite = 1 - np.exp(-extent[-1] ** 2.2)
    martensite = (1 - bainite) * (1 - np.exp(-0.011 * (Ms - 25.0)))

    log_v = np.log10(3600 * np.interp(700.0, T[::-1], -np.gradient(T, t)[::-1]))
    hv_m = 127 + 949 * C + 27 * Si + 11 * Mn + 8 * Ni + 16 * Cr + 21 * log_v
    hv_b = (-323 + 185 * C + 330 * Si + 153 * Mn + 65 * Ni + 55 * Cr + 191 * Mo
            + log_v * (103 - 55 * C - 144 * Si - 33 * Mn - 20 * Ni - 10 * Cr - 26 * Mo))
    return martensite * hv_m + bainite * hv_b + (1 - martensite - bainite) * 220


def objective(wt, distances, target):
    assert len(wt) == len(ELEMENTS) and (wt > 0).all()
    t = np.geomspace(0.05, 900, 120)
    hv = np.fromiter((hardness(wt, d, t) for d in distances), dtype=float)
    return np.mean(((hv - target) / 20) ** 2) + 0.05 * PRICE @ wt


def inputs():
    rng = np.random.default_rng(4140)
    distances = np.array([3.0, 6.0, 10.0, 16.0, 25.0, 40.0])
    target = 330 + 290 * np.exp(-distances / 25) + rng.normal(0, 6, 6)
    return np.array([0.38, 0.8, 0.25, 0.2, 0.9, 0.2]), distances, target
