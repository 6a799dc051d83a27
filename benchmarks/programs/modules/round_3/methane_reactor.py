"""Calibrate a two-step methane mechanism against flow-reactor temperature and CO histories."""
import numpy as np

R = 8.314462
SPECIES = ["CH4", "O2", "CO", "CO2", "H2O", "N2"]
IDX = {name: i for i, name in enumerate(SPECIES)}
NU = np.array([[-1, -1.5, 1, 0, 2, 0], [0, -0.5, -1, 1, 0, 0]])
H298 = np.array([-74.6, 0.0, -110.5, -393.5, -241.8, 0.0]) * 1e3
CP = np.array([[0.036, 37.0], [0.004, 30.5], [0.004, 29.0], [0.008, 46.0], [0.012, 29.5], [0.004, 28.6]])


def rhs(y, lnA, Ea, order, pressure):
    n, T = y[:-1], y[-1]
    conc = dict(zip(SPECIES, n / n.sum() * pressure / (R * T)))
    k = np.exp(lnA - 1e3 * Ea / (R * T))
    rates = np.array([
        k[0] * conc["CH4"] ** order * conc["O2"] ** 1.3,
        k[1] * conc["CO"] * conc["H2O"] ** 0.5 * conc["O2"] ** 0.25,
    ])
    dn = NU.T @ rates * (n.sum() * R * T / pressure)
    cp = np.array([np.polyval(c, T) for c in CP])
    h = H298 + CP[:, 1] * (T - 298.15) + 0.5 * CP[:, 0] * (T**2 - 298.15**2)
    return np.append(dn, -h.dot(dn) / cp.dot(n))


def burn(x, y0, dt, steps, pressure=101325.0):
    args = (x[0:2], x[2:4], x[4], pressure)
    out = np.empty((steps + 1, y0.size))
    out[0] = y0
    for i in range(steps):
        y = out[i]
        k1 = rhs(y, *args)
        k2 = rhs(y + 0.5 * dt * k1, *args)
        k3 = rhs(y + 0.5 * dt * k2, *args)
        k4 = rhs(y + dt * k3, *args)
        out[i + 1] = y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return out


def objective(x, y0, dt, T_obs, co_obs):
    sol = burn(x, y0, dt, len(T_obs) - 1)
    co = sol[:, IDX["CO"]] / sol[:, :-1].sum(axis=1)
    return np.mean(((sol[:, -1] - T_obs) / 5) ** 2) + np.mean(((co - co_obs) / 1e-4) ** 2)


def inputs():
    rng = np.random.default_rng(314)
    y0 = np.array([0.005, 0.1, 1e-5, 0.0, 0.01, 0.885, 1200.0])
    x = np.array([22.5, 21.0, 200.0, 167.0, 0.7])
    sol = burn(x, y0, 1e-3, 15)
    return x * (1 + rng.normal(0, 0.004, 5)), y0, 1e-3, sol[:, -1] + rng.normal(0, 2, 16), sol[:, 2]
