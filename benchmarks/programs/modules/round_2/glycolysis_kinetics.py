"""Fit enzyme parameters of a reduced glycolysis model to a glucose-pulse time course."""
from collections import defaultdict
from functools import partial

import numpy as np

SPECIES = ["Glc", "G6P", "F6P", "FBP", "ATP"]
ADENYLATE_POOL = 4.0  # mM
REACTIONS = {
    "HK": {"Glc": -1, "ATP": -1, "G6P": 1},
    "PGI": {"G6P": -1, "F6P": 1},
    "PFK": {"F6P": -1, "ATP": -1, "FBP": 1},
    "lower": {"FBP": -1, "ATP": 4},
    "ATPase": {"ATP": -1},
}


def saturation(s, K, n=1):
    return s**n / (K**n + s**n)


def rates(c, p):
    adp = ADENYLATE_POOL - c["ATP"]
    vmax, km = p["vmax"], p["km"]
    return {
        "HK": vmax["HK"] * saturation(c["Glc"], km["Glc"]) * saturation(c["ATP"], 0.15),
        "PGI": vmax["PGI"] * (c["G6P"] - c["F6P"] / 0.31) / (1.4 + c["G6P"] + 4.7 * c["F6P"]),
        "PFK": vmax["PFK"] * saturation(c["F6P"], km["F6P"], p["hill"]) / (1 + (c["ATP"] / 3) ** 2),
        "lower": vmax["lower"] * saturation(c["FBP"], km["FBP"]) * saturation(adp, 0.5),
        "ATPase": p["k_atpase"] * c["ATP"],
    }


def rhs(y, p):
    change = defaultdict(float)
    for name, v in rates(dict(zip(SPECIES, y)), p).items():
        for metabolite, coeff in REACTIONS[name].items():
            change[metabolite] += coeff * v
    return np.array([change[s] for s in SPECIES])


def rk4(f, y, h, n):
    for _ in range(n):
        k1 = f(y)
        k2 = f(y + h / 2 * k1)
        k3 = f(y + h / 2 * k2)
        k4 = f(y + h * k3)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        yield y


def objective(p, y0, measured, h=0.1, every=4):
    trajectory = np.vstack(list(rk4(partial(rhs, p=p), y0, h, every * len(measured))))
    log_ratio = np.log(trajectory[every - 1::every] / measured)
    return 0.5 * np.sum((log_ratio / 0.1) ** 2)


def inputs():
    rng = np.random.default_rng(1913)
    p = {"vmax": {"HK": 1.0, "PGI": 4.0, "PFK": 2.0, "lower": 1.5},
         "km": {"Glc": 0.4, "F6P": 0.2, "FBP": 0.6}, "hill": 1.9, "k_atpase": 0.55}
    y0 = np.array([5.0, 0.8, 0.2, 0.5, 2.4])
    clean = np.array(list(rk4(partial(rhs, p=p), y0, 0.1, 24)))[3::4]
    return p, y0, clean * rng.lognormal(0, 0.1, clean.shape)
