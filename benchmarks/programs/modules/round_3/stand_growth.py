"""Distance-dependent tree growth model scored against remeasured diameters and stand volume."""
import numpy as np
from scipy.spatial.distance import pdist, squareform

FORM_FACTOR = {"spruce": 0.48, "pine": 0.45, "birch": 0.41}


def hegyi(dbh, dist, reach):
    w = np.exp(-dist / reach) / (dist + 1.0)
    np.fill_diagonal(w, 0.0)
    return w.dot(dbh) / dbh


def height(dbh, a, b):
    # Naslund curve
    return 1.3 + (dbh / (a + b * dbh)) ** 2


def project(par, plot, years):
    dist = squareform(pdist(plot["xy"]))
    rate = np.array([par["rate"][s] for s in plot["species"]])
    dbh = plot["dbh"]
    for _ in range(years):
        potential = rate * dbh * ((par["dmax"] / dbh) ** (1 - par["shape"]) - 1)
        dbh = dbh + potential * np.exp(-par["crowding"] * hegyi(dbh, dist, par["reach"]))
    return dbh


def objective(par, plot, dbh_later, volume_later):
    dbh = project(par, plot, 10)
    form = np.array([FORM_FACTOR[s] for s in plot["species"]])
    volume = np.sum(form * np.pi * (dbh / 200) ** 2 * height(dbh, *par["naslund"]))
    return np.mean((dbh - dbh_later) ** 2) + 20 * np.log(volume / volume_later) ** 2


def inputs():
    rng = np.random.default_rng(305)
    n = 14
    plot = {
        "xy": rng.uniform(0, 20, (n, 2)),
        "dbh": 10 + 15 * rng.weibull(2.5, n),
        "species": [str(s) for s in rng.choice(list(FORM_FACTOR), n)],
    }
    par = {"rate": {"spruce": 0.05, "pine": 0.04, "birch": 0.06}, "dmax": 70.0, "shape": 0.6,
           "crowding": 0.5, "reach": 6.0, "naslund": np.array([1.4, 0.17])}
    return par, plot, plot["dbh"] + rng.gamma(8, 0.5, n), 6.5
