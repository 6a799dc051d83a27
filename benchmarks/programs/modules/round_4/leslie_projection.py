"""Fit Siler mortality and gamma fertility to two censuses and an intrinsic growth rate."""
import numpy as np
from scipy import stats
from scipy.linalg import leslie

STEP = 5
AGE = np.arange(0, 85, STEP)
FEMALE_SHARE = 0.4886


def survivorship(age, a1, b1, a2, a3, b3):
    H = a1 / b1 * (1 - np.exp(-b1 * age)) + a2 * age + a3 / b3 * (np.exp(b3 * age) - 1)
    return np.exp(-H)


def projection_matrix(rates):
    lx = survivorship(AGE, *np.exp(rates["siler"]))
    Lx = STEP * (lx[:-1] + lx[1:]) / 2
    Sx = Lx[1:] / Lx[:-1]

    mid = AGE[:-1] + STEP / 2
    fertile = (mid > 15) & (mid < 50)
    mean, sd = rates["mean_age"] - 14, rates["sd_age"]
    asfr = np.zeros(mid.shape)
    asfr[fertile] = stats.gamma.pdf(mid[fertile] - 14, (mean / sd) ** 2, scale=sd**2 / mean)
    asfr *= rates["tfr"] / (STEP * asfr.sum())
    births = FEMALE_SHARE * Lx[0] / 2 * (asfr + np.pad(Sx * asfr[1:], (0, 1)))
    return leslie(births, Sx)


def objective(rates, census0, census1, growth):
    A = projection_matrix(rates)
    expected = np.linalg.multi_dot([A, A, census0])
    deviance = 2 * np.sum(census1 * np.log(census1 / expected) - (census1 - expected))
    r = np.log(np.max(np.linalg.eigvals(A).real)) / STEP
    return deviance + ((r - growth) / 0.002) ** 2


def inputs():
    rng = np.random.default_rng(417)
    rates = {"siler": np.log([0.04, 1.1, 0.001, 5e-5, 0.09]), "tfr": 2.8, "mean_age": 28.0, "sd_age": 6.0}
    census0 = rng.poisson(2000 * np.exp(-0.025 * AGE[:-1])).astype(float)
    A = projection_matrix({**rates, "tfr": 3.0, "mean_age": 27.0})
    return rates, census0, rng.poisson(A @ A @ census0), 0.011
