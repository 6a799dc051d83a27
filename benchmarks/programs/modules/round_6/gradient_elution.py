"""Design of a multi-segment HPLC solvent gradient to resolve a mixture in a short run."""
import numpy as np
from scipy.integrate import cumulative_trapezoid, simpson
from scipy.interpolate import PchipInterpolator
from scipy.special import erfc

T_DEAD = 1.1  # min
PLATES = 2500


def emg(t, centre, sigma, tau):
    """Exponentially modified Gaussian of unit area."""
    z = (t - centre) / sigma
    return 0.5 / tau * np.exp(0.5 * (sigma / tau) ** 2 - z * sigma / tau) * erfc((sigma / tau - z) / np.sqrt(2))


def retention(phi, t, solute, temperature):
    ln_k = solute["ln_kw"] - solute["S"] * phi + solute["dH"] * (1 / temperature - 1 / 303.15)
    k = np.exp(ln_k)
    migrated = cumulative_trapezoid(1 / (T_DEAD * k), t, initial=0.0)
    t_elute = np.interp(1.0, migrated, t)
    return t_elute + T_DEAD, T_DEAD * (1 + np.interp(t_elute, t, k)) / np.sqrt(PLATES)


def objective(x, knots, solutes):
    t = np.linspace(0, knots[-1], 240)
    phi = PchipInterpolator(knots, x[:-1])(t)
    temperature = 273.15 + x[-1]
    peaks = sorted(retention(phi, t, s, temperature) for s in solutes)
    resolution = np.array([(b[0] - a[0]) / (2 * (a[1] + b[1])) for a, b in zip(peaks, peaks[1:])])
    traces = [emg(t, tr, width, 0.15) for tr, width in peaks]
    overlap = sum(simpson(u * v, x=t) for u, v in zip(traces[:-1], traces[1:]))
    return -np.log(np.tanh(resolution / 1.5)).sum() + overlap + 0.05 * peaks[-1][0]


def inputs():
    rng = np.random.default_rng(18)
    solutes = np.zeros(6, dtype=[("ln_kw", "f8"), ("S", "f8"), ("dH", "f8")])
    solutes["ln_kw"] = np.linspace(4.0, 6.5, 6) + rng.normal(0, 0.1, 6)
    solutes["S"] = rng.uniform(9, 11, 6)
    solutes["dH"] = rng.uniform(1000, 2000, 6)
    return np.array([0.12, 0.27, 0.46, 0.6, 0.9, 34.0]), np.linspace(0, 20, 5), solutes
