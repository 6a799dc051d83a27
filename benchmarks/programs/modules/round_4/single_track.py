"""Identify Pacejka tyre coefficients of a single-track vehicle model from a sine-steer test."""
from math import atan, atan2, cos, sin
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

CAR = SimpleNamespace(m=1480.0, lf=1.18, lr=1.52, g=9.81)


class Tyre(NamedTuple):
    B: float
    C: float
    mu: float
    E: float

    def force(self, slip: float, load: float) -> float:
        b = self.B * slip
        return self.mu * load * sin(self.C * atan(b - self.E * (b - atan(b))))


class Params(NamedTuple):
    front: Tyre
    rear: Tyre
    gyration: float


def simulate(p: Params, steer, vx: float, dt: float) -> np.ndarray:
    wheelbase = CAR.lf + CAR.lr
    load_f = CAR.m * CAR.g * CAR.lr / wheelbase
    load_r = CAR.m * CAR.g - load_f
    vy = r = 0.0
    log = []
    for delta in steer:
        fyf = p.front.force(delta - atan2(vy + CAR.lf * r, vx), load_f) * cos(delta)
        fyr = p.rear.force(-atan2(vy - CAR.lr * r, vx), load_r)
        ay = (fyf + fyr) / CAR.m
        vy += dt * (ay - vx * r)
        r += dt * (CAR.lf * fyf - CAR.lr * fyr) / (CAR.m * p.gyration**2)
        log.append((r, ay))
    return np.asarray(log)


def objective(p: Params, steer, vx: float, dt: float, measured) -> float:
    error = (simulate(p, steer, vx, dt) - measured) / measured.std(axis=0)
    return float((error**2).mean())


def inputs():
    rng = np.random.default_rng(412)
    steer = 0.06 * np.sin(2 * np.pi * 0.7 * 0.025 * np.arange(60))
    truth = Params(Tyre(9.0, 1.4, 0.95, -0.3), Tyre(11.0, 1.4, 1.0, -0.2), 1.3)
    measured = simulate(truth, steer, 22.0, 0.025) + rng.normal(0, [0.004, 0.08], (60, 2))
    return Params(Tyre(8.0, 1.3, 1.0, -0.1), Tyre(10.0, 1.5, 0.9, -0.4), 1.25), steer, 22.0, 0.025, measured
