"""Calibrate friction and depth of a linear tidal channel against gauge harmonic constants."""
import cmath
import math

import numpy as np

G = 9.81
PERIOD_HOURS = {"M2": 12.4206, "S2": 12.0, "K1": 23.9345, "O1": 25.8193}


def elevation(depth, drag, width, dx, omega):
    """Complex elevation at reach boundaries, mouth first, relative to the mouth."""
    state = np.array([1.0 + 0j, 0.0])  # closed head: no discharge
    eta = [state[0]]
    for h, cd, b in zip(depth[::-1], drag[::-1], width[::-1]):
        r = 8 / (3 * math.pi) * cd * 0.8 / h  # Lorentz linearisation
        gamma = cmath.sqrt(1j * omega * (1j * omega + r) / (G * h))
        Y = 1j * omega * b / gamma
        ch, sh = cmath.cosh(gamma * dx), cmath.sinh(gamma * dx)
        state = np.array([[ch, sh / Y], [Y * sh, ch]]) @ state
        eta.append(state[0])
    return np.flip(eta) / eta[-1]


def objective(x, width, dx, gauges, constants):
    depth, manning = x[:len(width)], x[-1]
    drag = G * manning**2 / np.cbrt(depth)
    cost = 0.0
    for name, (ratio, lag) in constants.items():
        omega = 2 * math.pi / (3600 * PERIOD_HOURS[name])
        eta = elevation(depth, drag, width, dx, omega)
        model_lag = -np.degrees(np.unwrap(np.angle(eta)))
        cost += np.sum(((np.abs(eta[gauges]) - ratio) / 0.02) ** 2)
        cost += np.sum(((model_lag[gauges] - lag) / 2.0) ** 2)
    return cost


def inputs():
    rng = np.random.default_rng(401)
    width = 3000 * np.exp(-np.arange(5) / 2.5)
    depth = np.linspace(14, 6, 5)
    gauges = np.array([1, 3, 5])
    constants = {}
    for name, hours in PERIOD_HOURS.items():
        eta = elevation(depth, np.full(5, 0.003), width, 12e3, 2 * np.pi / (3600 * hours))[gauges]
        constants[name] = (abs(eta) + rng.normal(0, 0.02, 3), -np.angle(eta, deg=True))
    return np.append(depth + rng.normal(0, 0.5, 5), 0.027), width, 12e3, gauges, constants
