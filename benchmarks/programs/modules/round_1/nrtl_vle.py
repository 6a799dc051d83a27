"""Regress NRTL interaction parameters on ethanol/water bubble pressures."""
import numpy as np

R = 8.314462  # J/mol/K
ANTOINE = {  # mmHg, degC
    "ethanol": (8.20417, 1642.89, 230.300),
    "water": (8.07131, 1730.63, 233.426),
}


def psat(name, T):
    A, B, C = ANTOINE[name]
    return 0.133322 * 10 ** (A - B / (T - 273.15 + C))


def activity_coefficients(z, tau, alpha):
    G = np.exp(-alpha * tau)
    S = z @ G
    C = z @ (tau * G) / S
    return np.exp(C + (G * (tau - C)) @ (z / S))


def objective(x, data, components=("ethanol", "water")):
    dg = np.array([[0.0, x[0]], [x[1], 0.0]]) * 1e3
    errors = []
    for T, x1, P_exp in data:
        z = np.array([x1, 1 - x1])
        gamma = activity_coefficients(z, dg / (R * T), alpha=x[2])
        P = sum(zi * gi * psat(c, T) for zi, gi, c in zip(z, gamma, components))
        errors.append((P - P_exp) / P_exp)
    return 100 * np.sqrt(np.mean(np.square(errors)))


def inputs():
    data = [(343.15, 0.062, 48.3), (343.15, 0.131, 56.5), (343.15, 0.252, 62.7),
            (343.15, 0.401, 66.3), (343.15, 0.593, 70.1), (343.15, 0.810, 72.3)]
    return np.array([-0.3, 5.2, 0.3]), data
