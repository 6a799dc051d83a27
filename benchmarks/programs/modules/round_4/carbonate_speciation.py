"""Mixing proportions of three groundwaters from pH, calcite saturation and strontium isotopes."""
import math

import numpy as np

COLUMNS = ("Ca", "Na", "Cl", "DIC", "Alk", "Sr")


def equilibrium_constants(T):
    logK1 = -356.3094 - 0.06091964 * T + 21834.37 / T + 126.8339 * math.log10(T) - 1684915 / T**2
    logK2 = -107.8871 - 0.03252849 * T + 5151.79 / T + 38.92561 * math.log10(T) - 563713.9 / T**2
    logKsp = -171.9065 - 0.077993 * T + 2839.319 / T + 71.595 * math.log10(T)
    return 10**logK1, 10**logK2, 10**logKsp


def davies(charge, ionic):
    s = math.sqrt(ionic)
    return math.pow(10, -0.509 * charge**2 * (s / (1 + s) - 0.3 * ionic))


def speciate(water, T):
    K1, K2, Ksp = equilibrium_constants(T)
    ionic = 0.5 * (4 * water["Ca"] + water["Na"] + water["Cl"] + water["Alk"])
    g1, g2 = davies(1, ionic), davies(2, ionic)
    K1, K2 = K1 / g1, K2 * g1 / g2
    pH, change = 7.0, 1.0
    while abs(change) > 1e-12:
        h = 10**-pH
        denom = h * h + K1 * h + K1 * K2
        a1, a2 = K1 * h / denom, K1 * K2 / denom
        f = water["DIC"] * (a1 + 2 * a2) + 1e-14 / h - h - water["Alk"]
        buffer = math.log(10) * (water["DIC"] * (a1 + 4 * a2 - (a1 + 2 * a2) ** 2) + 1e-14 / h + h)
        change = max(-0.5, min(0.5, f / buffer))
        pH -= change
    return pH, math.log10(g2**2 * water["Ca"] * water["DIC"] * a2 / Ksp)


def objective(x, endmembers, sr_ratio, sample):
    frac = np.exp(np.r_[0.0, x[:2]])
    frac /= frac.sum()
    water = dict(zip(COLUMNS, 1e-3 * frac @ endmembers))
    water["DIC"] -= 1e-3 * x[2]  # CO2 lost by degassing
    pH, si = speciate(water, x[3] + 273.15)
    model = {"pH": pH, "SI": si, "Cl": 1e3 * water["Cl"],
             "Sr87": np.average(sr_ratio, weights=frac * endmembers[:, -1])}
    return math.fsum(((model[key] - value) / err) ** 2 for key, (value, err) in sample.items())


def inputs():
    rng = np.random.default_rng(403)
    endmembers = np.array([[2.1, 0.3, 0.3, 4.9, 4.2, 0.002], [0.4, 0.9, 0.5, 1.6, 1.2, 0.001],
                           [3.0, 12.0, 13.0, 5.6, 5.0, 0.02]])
    sample = {"pH": (7.3, 0.05), "SI": (-0.1, 0.1), "Cl": (2.4, 0.2), "Sr87": (0.7098, 2e-4)}
    x = np.array([-0.4, -1.2, 0.1, 14.0]) + rng.normal(0, 0.03, 4)
    return x, endmembers, np.array([0.7080, 0.7160, 0.7095]), sample
