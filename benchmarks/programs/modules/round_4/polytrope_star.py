"""Match a polytropic stellar model to a mass, a radius and a nuclear luminosity."""
import numpy as np
from scipy.constants import G, k as k_B, m_p, pi
from scipy.integrate import simpson

M_SUN, R_SUN, L_SUN = 1.989e30, 6.957e8, 3.828e26


def lane_emden(n, steps=40, xi0=0.5):
    """Integrate with theta as the independent variable, so the surface is the last grid point."""
    theta0 = 1 - xi0**2 / 6 + n * xi0**4 / 120
    theta = np.linspace(theta0, 1e-3, steps + 1)
    h = theta[1] - theta[0]

    def deriv(t, y):
        xi, m = y
        return np.array([-xi**2 / m, -xi**4 * t**n / m])

    ys = [np.array([xi0, xi0**3 / 3 - n * xi0**5 / 30])]
    for t in theta[:-1]:
        y = ys[-1]
        ys.append(y + h * deriv(t + h / 2, y + h / 2 * deriv(t, y)))
    xi, m = np.transpose(ys)
    return np.r_[0.0, xi], np.r_[1.0, theta], m[-1]


def pp_chain(rho, T, X):
    T6 = T / 1e6
    return 0.241 * rho * X**2 * T6 ** (-2 / 3) * np.exp(-33.8 / np.cbrt(T6))


def objective(x, observed, errors, Z=0.014):
    n, log_rho, log_T, X = x
    rho_c, T_c = 10**log_rho, 10**log_T
    mu = 4 / (3 + 5 * X - Z)
    alpha = np.sqrt((n + 1) * k_B * T_c / (4 * pi * G * rho_c * mu * m_p))
    xi, theta, m = lane_emden(n)
    r, rho = alpha * xi, rho_c * theta**n
    lum = simpson(4 * pi * r**2 * rho * pp_chain(rho, T_c * theta, X), x=r)
    model = np.array([4 * pi * alpha**3 * rho_c * m / M_SUN, r[-1] / R_SUN, lum / L_SUN])
    return np.sum((np.log(model / observed) / errors) ** 2)


def inputs():
    rng = np.random.default_rng(404)
    errors = np.array([0.03, 0.02, 0.1])
    return np.array([2.9, 4.9, 7.1, 0.68]), rng.lognormal(0, errors), errors
