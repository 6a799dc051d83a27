"""Extended unbinned likelihood for a Crystal Ball peak over a Chebyshev background."""
import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erf

LO, HI = 2.8, 3.4  # GeV
NAMES = ("n_sig", "n_bkg", "mass", "sigma", "alpha", "n", "c1", "c2")
CONSTRAINTS = {"alpha": (1.4, 0.2), "n": (3.0, 0.5)}


def crystal_ball(m, mass, sigma, alpha, n):
    t = (m - mass) / sigma
    A = (n / alpha) ** n * np.exp(-alpha**2 / 2)
    B = n / alpha - alpha
    core = t > -alpha
    pdf = np.empty_like(t)
    pdf[core] = np.exp(-0.5 * t[core] ** 2)
    pdf[~core] = A * (B - t[~core]) ** -n

    t_lo, t_hi = (LO - mass) / sigma, (HI - mass) / sigma
    norm = A / (n - 1) * ((B + alpha) ** (1 - n) - (B - t_lo) ** (1 - n))
    norm += np.sqrt(np.pi / 2) * (erf(t_hi / np.sqrt(2)) + erf(alpha / np.sqrt(2)))
    return pdf / (sigma * norm)


def background(m, c1, c2):
    u = 2 * (m - LO) / (HI - LO) - 1
    return chebyshev.chebval(u, [1.0, c1, c2]) / ((HI - LO) * (1 - c2 / 3))


def objective(values, masses):
    p = {name: values[i] for i, name in enumerate(NAMES)}
    density = p["n_sig"] * crystal_ball(masses, *(p[k] for k in ("mass", "sigma", "alpha", "n")))
    density += p["n_bkg"] * background(masses, p["c1"], p["c2"])
    nll = p["n_sig"] + p["n_bkg"] - np.log(np.maximum(density, 1e-300)).sum()
    for name, (centre, width) in CONSTRAINTS.items():
        nll += 0.5 * ((p[name] - centre) / width) ** 2
    return 2 * nll


def inputs():
    rng = np.random.default_rng(405)
    masses = np.concatenate([rng.normal(3.097, 0.03, 70), rng.uniform(LO, HI, 50)])
    return np.array([65.0, 55.0, 3.09, 0.034, 1.5, 3.3, -0.1, 0.05]), masses
