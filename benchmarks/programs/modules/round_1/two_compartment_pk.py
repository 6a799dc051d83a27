"""MAP estimate of individual two-compartment PK parameters after repeated IV boluses."""
import math

import numpy as np

POPULATION = {"CL": 4.5, "V1": 22.0, "Q": 6.0, "V2": 40.0}
OMEGA = {"CL": 0.30, "V1": 0.25, "Q": 0.45, "V2": 0.35}


def concentration(t, doses, CL, V1, Q, V2):
    k10, k12, k21 = CL / V1, Q / V1, Q / V2
    total = k10 + k12 + k21
    alpha = (total + math.sqrt(total**2 - 4 * k10 * k21)) / 2
    beta = total - alpha
    frac = (alpha - k21) / (alpha - beta)
    return sum(
        amt / V1 * (frac * math.exp(-alpha * (t - td)) + (1 - frac) * math.exp(-beta * (t - td)))
        for td, amt in doses
        if td < t
    )


def objective(eta, doses, samples, weight_kg, prop=0.15, add=0.5):
    indiv = {name: tv * math.exp(e) for (name, tv), e in zip(POPULATION.items(), eta)}
    indiv["CL"] *= (weight_kg / 70) ** 0.75
    indiv["V1"] *= weight_kg / 70
    ofv = sum((e / om) ** 2 for e, om in zip(eta, OMEGA.values()))
    for t, dv in samples:
        ipred = concentration(t, doses, **indiv)
        var = add**2 + (prop * ipred) ** 2
        ofv += math.log(var) + (dv - ipred) ** 2 / var
    return ofv


def inputs():
    doses = [(0, 1000), (12, 1000), (24, 750)]
    samples = [(1, 27.4), (4, 12.9), (11.5, 6.1), (14, 26.0), (23.5, 9.8), (30, 14.2)]
    return np.array([0.1, -0.05, 0.08, -0.12]), doses, samples, 82.0
