"""Calibrate a moving Gaussian weld heat source against thermocouple traces."""
import numpy as np
from scipy.integrate import simpson

STEEL = {"rho": 7850.0, "cp": 620.0, "T0": 22.0}


def temperature(points, times, power, speed, sigma, k, plate):
    """Eagar-Tsai solution, with image sources for an adiabatic back face."""
    rho_c = STEEL["rho"] * STEEL["cp"]
    a = k / rho_c
    # tau = u**2 removes the singularity at zero delay
    u = np.sqrt(times)[:, None] * np.linspace(1e-3, 1, 41)
    tau = u**2
    spread = 2 * a * tau + sigma**2
    traces = []
    for px, py, pz in points:
        r2 = (px - speed * (times[:, None] - tau)) ** 2 + py**2
        images = sum(np.exp(-(pz - 2 * n * plate) ** 2 / (4 * a * tau)) for n in range(-2, 3))
        kernel = np.exp(-r2 / (2 * spread)) / spread * images
        traces.append(simpson(kernel, x=u, axis=-1))
    return STEEL["T0"] + power / (rho_c * np.pi * np.sqrt(np.pi * a)) * np.stack(traces)


def objective(x, weld, points, times, measured):
    efficiency, sigma_mm, k = x[0], x[1], x[2]
    power = efficiency * weld["volts"] * weld["amps"]
    T = temperature(points, times, power, weld["speed"], sigma_mm * 1e-3, k, weld["plate"])
    peak_error = T.max(axis=1) - measured.max(axis=1)
    return np.sqrt(((T - measured) ** 2).mean()) + 0.01 * np.mean(peak_error**2)


def inputs():
    rng = np.random.default_rng(16)
    weld = dict(volts=14.0, amps=160.0, speed=3e-3, plate=8e-3)
    points = 1e-3 * np.array([[20, 6, 0], [25, 9, 0], [22, 2, 8]])
    times = np.linspace(2, 24, 12)
    T = temperature(points, times, 0.7 * 14 * 160, 3e-3, 2.2e-3, 32.0, 8e-3)
    return np.array([0.65, 2.6, 35.0]), weld, points, times, T + rng.normal(0, 5, T.shape)
