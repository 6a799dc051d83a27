"""Calibrate the Intelligent Driver Model against the gaps measured in a platoon."""
import math

import numpy as np

CAR_LENGTH = 4.5
DT = 0.5


class Vehicle:
    def __init__(self, pos, speed):
        self.pos = pos
        self.speed = speed

    def advance(self, acc):
        self.pos += self.speed * DT + 0.5 * acc * DT * DT
        self.speed = max(0.0, self.speed + acc * DT)


def make_idm(v0, headway, s0, a, b, delta):
    def acceleration(gap, v, v_lead):
        s_star = s0 + max(0.0, v * headway + v * (v - v_lead) / (2 * math.sqrt(a * b)))
        return a * (1 - math.pow(v / v0, delta) - (s_star / gap) ** 2)

    return acceleration


def run_platoon(x, lead_speed, start_gaps):
    idm = make_idm(*x)
    cars = [Vehicle(0.0, lead_speed[0])]
    for gap in start_gaps:
        cars.append(Vehicle(cars[-1].pos - gap - CAR_LENGTH, lead_speed[0]))

    history = []
    for v_next in lead_speed[1:]:
        pairs = list(zip(cars, cars[1:]))
        gaps = [front.pos - back.pos - CAR_LENGTH for front, back in pairs]
        accs = [idm(g, back.speed, front.speed) for g, (front, back) in zip(gaps, pairs)]
        accs.insert(0, (v_next - cars[0].speed) / DT)
        for car, acc in zip(cars, accs):
            car.advance(acc)
        history.append(gaps)
    return np.asarray(history)


def objective(x, lead_speed, start_gaps, observed):
    # mixed error measure of Kesting and Treiber
    gaps = run_platoon(x, lead_speed, start_gaps)
    return math.sqrt(np.mean((gaps - observed) ** 2 / np.abs(observed)) / np.abs(observed).mean())


def inputs():
    rng = np.random.default_rng(101)
    t = np.arange(0, 20, DT)
    lead_speed = 18.0 - 6.0 * np.exp(-(((t - 8.0) / 3.5) ** 2))
    start_gaps = rng.uniform(26, 34, 3)
    observed = run_platoon([31.0, 1.4, 2.2, 1.1, 1.7, 4.0], lead_speed, start_gaps)
    observed += rng.normal(0, 0.3, observed.shape)
    return np.array([33.0, 1.2, 2.0, 1.3, 1.5, 3.8]), lead_speed, start_gaps, observed
