"""Keplerian radial-velocity likelihood with jitter and per-instrument offsets."""
import numpy as np

TWOPI = 2 * np.pi


def solve_kepler(M, e, tol=1e-12, maxiter=50):
    E = M + e * np.sin(M)
    for _ in range(maxiter):
        dE = (E - e * np.sin(E) - M) / (1 - e * np.cos(E))
        E -= dE
        if np.all(np.abs(dE) < tol):
            break
    return E


def rv_model(t, p):
    e = p["secosw"] ** 2 + p["sesinw"] ** 2
    w = np.arctan2(p["sesinw"], p["secosw"])
    M = np.mod(TWOPI * (t - p["tp"]) / p["per"], TWOPI)
    E = solve_kepler(M, e)
    nu = 2 * np.arctan(np.sqrt((1 + e) / (1 - e)) * np.tan(E / 2))
    return p["k"] * (np.cos(nu + w) + e * np.cos(w))


def objective(p, t, rv, err, tel):
    model = rv_model(t, p)
    lnlike = 0.0
    for name in np.unique(tel):
        sel = tel == name
        s2 = err[sel] ** 2 + p["jit"] ** 2
        resid = rv[sel] - model[sel] - p[f"gamma_{name}"]
        lnlike += -0.5 * np.sum(resid**2 / s2 + np.log(TWOPI * s2))
    return -lnlike


def inputs():
    rng = np.random.default_rng(51)
    p = dict(per=18.3, tp=4.1, secosw=0.35, sesinw=0.3, k=22.0, jit=2.0, gamma_harps=1.5, gamma_hires=-3.0)
    t = np.sort(rng.uniform(0, 120, 36))
    rv = rv_model(t, {**p, "k": 25.0, "tp": 4.5}) + rng.normal(0, 3, 36)
    return p, t, rv, rng.uniform(1, 2.5, 36), rng.choice(["harps", "hires"], 36)
