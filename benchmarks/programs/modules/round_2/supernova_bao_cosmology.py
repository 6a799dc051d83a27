"""Joint supernova and BAO chi-squared for a curved w0-wa cosmology."""
import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import interp1d
from scipy.linalg import cholesky, solve_triangular

C_KMS = 299792.458
ZGRID = np.linspace(0.0, 2.5, 120)
# z, D_V / r_d, error
BAO = np.array([[0.15, 4.47, 0.17], [0.38, 10.0, 0.12], [0.70, 16.2, 0.22], [1.48, 26.5, 0.42]])


def efunc(z, Om, Ok, w0, wa):
    zp1 = 1 + z
    dark = np.power(zp1, 3 * (1 + w0 + wa)) * np.exp(-3 * wa * z / zp1)
    return np.sqrt(Om * zp1**3 + Ok * zp1**2 + (1 - Om - Ok) * dark)


def transverse_distance(h, Om, Ok, w0, wa):
    chi = cumulative_trapezoid(1 / efunc(ZGRID, Om, Ok, w0, wa), ZGRID, initial=0)
    root = np.sqrt(abs(Ok))
    if Ok > 0:
        chi = np.sinh(root * chi) / root
    elif Ok < 0:
        chi = np.sin(root * chi) / root
    return interp1d(ZGRID, C_KMS / (100 * h) * chi, kind="cubic")


def objective(theta, sn, cov_sys):
    h, Om, Ok, w0, wa, alpha, beta, M, sigma_int = theta
    D_M = transverse_distance(h, Om, Ok, w0, wa)

    mu_model = 5 * np.log10((1 + sn["z"]) * D_M(sn["z"])) + 25
    mu_obs = sn["mb"] + alpha * sn["x1"] - beta * sn["c"] - M
    cov = cov_sys.copy()
    cov[np.diag_indices_from(cov)] += sn["err"] ** 2 + sigma_int**2 + (0.02 * beta) ** 2
    L = cholesky(cov, lower=True)
    white = solve_triangular(L, mu_obs - mu_model, lower=True)
    chi2 = white @ white + 2 * np.sum(np.log(L.diagonal()))

    z, ratio, err = BAO.T
    r_d = 147.05 * (Om * h * h / 0.1432) ** -0.23
    D_V = np.cbrt(z * D_M(z) ** 2 * C_KMS / (100 * h * efunc(z, Om, Ok, w0, wa)))
    return chi2 + np.sum(((D_V / r_d - ratio) / err) ** 2)


def inputs():
    rng = np.random.default_rng(1998)
    n = 25
    sn = np.zeros(n, dtype=[(name, float) for name in ("z", "mb", "x1", "c", "err")])
    sn["z"] = np.sort(rng.uniform(0.03, 1.3, n))
    sn["x1"], sn["c"], sn["err"] = rng.normal(0, 1, n), rng.normal(0, 0.08, n), 0.08
    mu = 5 * np.log10((1 + sn["z"]) * transverse_distance(0.68, 0.31, 0, -1, 0)(sn["z"])) + 25
    sn["mb"] = mu - 19.35 - 0.14 * sn["x1"] + 3.1 * sn["c"] + rng.normal(0, 0.13, n)
    cov_sys = 0.03**2 * np.exp(-np.abs(np.subtract.outer(sn["z"], sn["z"])) / 0.2)
    return np.array([0.69, 0.3, 0.02, -0.92, -0.25, 0.13, 3.0, -19.3, 0.11]), sn, cov_sys
