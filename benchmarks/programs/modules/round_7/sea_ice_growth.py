"""Semtner zero-layer sea ice model fitted to mass balance buoy thickness."""
import numpy as np

SIGMA = 5.67e-8
RHO_ICE = 917.0
LATENT = 3.34e5
K_ICE = 2.03
T_FREEZE = 271.35
DT = 2 * 86400.0


def surface_temperature(resistance, t_air, lw_down, wind, c_h):
    """Solve the surface energy balance by Newton's method."""
    exchange = 1.3 * 1004.0 * c_h * wind
    ts = t_air
    for _ in range(20):
        net = (0.97 * (lw_down - SIGMA * ts**4) + exchange * (t_air - ts)
               + (T_FREEZE - ts) / resistance)
        slope = -4 * 0.97 * SIGMA * ts**3 - exchange - 1 / resistance
        step = net / slope
        ts -= step
        if abs(step) < 1e-10:
            break
    return min(ts, 273.15)


def objective(x, forcing, observed):
    h, k_snow, ocean_flux, c_h = x
    history = []
    for t_air, lw, wind, snow in forcing:
        resistance = h / K_ICE + snow / k_snow
        ts = surface_temperature(resistance, t_air, lw, wind, c_h * 1e-3)
        conduction = (T_FREEZE - ts) / resistance
        h = max(h + DT * (conduction - ocean_flux) / (RHO_ICE * LATENT), 0.01)
        history.append(h)
    return np.sqrt(np.mean((np.array(history) - observed) ** 2))


def inputs():
    rng = np.random.default_rng(1)
    n = 25
    t_air = 250 + rng.normal(0, 4, n)
    forcing = np.column_stack([t_air, 0.78 * SIGMA * t_air**4,
                               rng.uniform(2, 9, n), np.linspace(0.05, 0.2, n)])
    observed = np.linspace(0.62, 1.0, n) + rng.normal(0, 0.01, n)
    return np.array([0.6, 0.31, 3.0, 1.4]), forcing, observed
