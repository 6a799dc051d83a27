"""Biomass misfit of a bioenergetic food web with allometric rates and a Shannon diversity term."""
import numpy as np
from scipy.stats import entropy

LINKS = [(2, 0), (2, 1), (3, 1), (4, 2), (4, 3), (5, 2), (5, 4)]  # (consumer, resource)
CONSUMER, RESOURCE = np.array(LINKS).T


class FoodWeb:
    def __init__(self, masses, attack, hill, interference, capacity):
        self.n = len(masses)
        self.basal = ~np.isin(np.arange(self.n), CONSUMER)
        self.metabolism = np.where(self.basal, 0.0, 0.314 * masses**-0.25)
        self.efficiency = np.where(self.basal[RESOURCE], 0.45, 0.85)
        self.attack = attack
        self.hill = hill
        self.interference = interference
        self.capacity = capacity

    def per_capita_growth(self, B):
        encounter = self.attack * B[RESOURCE] ** self.hill
        saturation = 1 + self.interference * B + np.bincount(CONSUMER, weights=encounter, minlength=self.n)
        flux = 8 * (self.metabolism * B / saturation)[CONSUMER] * encounter
        dB = self.basal * B * (1 - B[self.basal].sum() / self.capacity) - self.metabolism * B
        np.add.at(dB, CONSUMER, self.efficiency * flux)
        np.subtract.at(dB, RESOURCE, flux)
        return dB / B

    def run(self, B, dt, steps):
        for _ in range(steps):
            half = B * np.exp(0.5 * dt * self.per_capita_growth(B))
            B = B * np.exp(dt * self.per_capita_growth(half))
            yield B


def objective(x, masses, B0, survey):
    web = FoodWeb(masses, np.exp(x[:len(LINKS)]), *x[len(LINKS):])
    trajectory = np.stack(list(web.run(B0, 0.25, 24)))
    mean_biomass = trajectory[8:].mean(axis=0)
    return np.sum(np.log(mean_biomass / survey) ** 2) + (entropy(mean_biomass) - entropy(survey)) ** 2


def inputs():
    rng = np.random.default_rng(416)
    masses = np.array([1.0, 1.0, 20.0, 50.0, 800.0, 2e4])
    B0 = np.array([0.9, 0.8, 0.3, 0.25, 0.12, 0.05])
    return np.r_[rng.normal(0, 0.3, len(LINKS)), 1.3, 0.6, 2.5], masses, B0, B0 * rng.lognormal(0, 0.3, 6)
