"""Single-diode model of a PV module fitted to I-V curves at several operating conditions."""
import numpy as np
import scipy.constants
from scipy.special import lambertw

KB = scipy.constants.value("Boltzmann constant in eV/K")
T_STC = 298.15
CELLS = 60


def desoto(ref, irradiance, temp_cell, alpha_sc=0.004):
    """Translate reference parameters to the given irradiance and cell temperature."""
    T = temp_cell + 273.15
    Eg = 1.121 * (1 - 0.0002677 * (T - T_STC))
    return dict(
        IL=irradiance / 1000 * (ref["IL"] + alpha_sc * (T - T_STC)),
        I0=np.exp(ref["lnI0"]) * (T / T_STC) ** 3 * np.exp(1.121 / (KB * T_STC) - Eg / (KB * T)),
        Rs=ref["Rs"],
        Rsh=ref["Rsh"] * 1000 / irradiance,
        a=ref["n"] * CELLS * KB * T,
    )


def i_from_v(V, IL, I0, Rs, Rsh, a):
    V = np.atleast_1d(np.asarray(V, dtype=float))
    scale = a * (1 + Rs / Rsh)
    arg = Rs * I0 / scale * np.exp((Rs * (IL + I0) + V) / scale)
    return (IL + I0 - V / Rsh) / (1 + Rs / Rsh) - a / Rs * lambertw(arg).real


def objective(ref, curves):
    errors = []
    for curve in curves:
        current = i_from_v(curve["V"], **desoto(ref, curve["G"], curve["T"]))
        errors.append(np.sqrt(np.mean((current - curve["I"]) ** 2)) / curve["I"].max())
    return 100 * sum(errors) / len(errors)


def inputs():
    rng = np.random.default_rng(316)
    truth = {"IL": 8.9, "lnI0": -22.5, "Rs": 0.32, "Rsh": 350.0, "n": 1.0}
    V = np.linspace(0, 34, 15)
    curves = [{"G": G, "T": T, "V": V, "I": i_from_v(V, **desoto(truth, G, T)) + rng.normal(0, 0.01, 15)}
              for G, T in [(1000, 25), (800, 45), (300, 20)]]
    return {"IL": 8.8, "lnI0": -22.2, "Rs": 0.36, "Rsh": 300.0, "n": 1.02}, curves
