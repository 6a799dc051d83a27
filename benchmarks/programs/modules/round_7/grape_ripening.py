"""Calibrate berry sugar and malic acid curves against vineyard samples."""
import numpy as np
from scipy.special import expit

ERRORS = {"brix": 0.6, "malate": 0.4}


def wang_engel(temp, t_opt, t_min=0.0, t_max=40.0):
    alpha = np.log(2) / np.log((t_max - t_min) / (t_opt - t_min))
    rate = np.zeros_like(temp)
    active = (temp > t_min) & (temp < t_max)
    u = ((temp[active] - t_min) / (t_opt - t_min)) ** alpha
    rate[active] = 2 * u - u**2
    return rate


def simulate(p, temp):
    forcing = np.cumsum(wang_engel(temp, p["t_opt"]))
    ripeness = expit((forcing - p["f_veraison"]) / p["width"])
    respiration = p["k_malate"] * p["q10"] ** ((temp - 20) / 10) * ripeness
    return {
        "brix": 4.0 + (p["brix_max"] - 4.0) * ripeness,
        "malate": 1.0 + 17.0 * np.exp(-respiration.cumsum()),
    }


def objective(params, seasons):
    chi2 = 0.0
    for season in seasons.values():
        model = simulate(params, season["temp"])
        for name, sd in ERRORS.items():
            chi2 += np.sum(((model[name][season["days"]] - season[name]) / sd) ** 2)
    return chi2 / len(seasons)


def inputs():
    rng = np.random.default_rng(4)
    true = dict(t_opt=26.0, f_veraison=30.0, width=8.0, brix_max=24.5, k_malate=0.05, q10=2.1)
    seasons = {}
    for year in (2019, 2020, 2021):
        temp = np.linspace(24, 16, 80) + rng.normal(0, 3, 80)
        days = np.arange(20, 80, 7)
        obs = {k: v[days] + rng.normal(0, ERRORS[k], days.size)
               for k, v in simulate(true, temp).items()}
        seasons[year] = dict(temp=temp, days=days, **obs)
    return {k: v * rng.uniform(0.93, 1.07) for k, v in true.items()}, seasons
