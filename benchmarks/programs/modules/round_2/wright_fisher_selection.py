"""Likelihood of selection and dominance from replicated allele-count time series."""
import numpy as np
from scipy import stats
from scipy.special import betaln, gammaln

TWO_N = 30
COUNTS = np.arange(TWO_N + 1)
FREQS = COUNTS / TWO_N


def next_frequency(p, s, h, mu):
    q = 1 - p
    w_AA, w_Aa = 1 + s, 1 + h * s
    w_bar = p * p * w_AA + 2 * p * q * w_Aa + q * q
    p = (p * p * w_AA + p * q * w_Aa) / w_bar
    return p * (1 - mu) + (1 - p) * mu


def read_likelihood(k, depth, error, conc):
    """Beta-binomial pool-seq read counts, for every population state."""
    f = error + (1 - 2 * error) * FREQS
    a, b = conc * f, conc * (1 - f)
    log_choose = gammaln(depth + 1) - gammaln(k + 1) - gammaln(depth - k + 1)
    return np.exp(log_choose + betaln(k + a, depth - k + b) - betaln(a, b))


def objective(x, generations, derived, depth, error=0.005):
    s, h = x[0], x[1]
    mu, conc = np.exp(x[2:4])
    p0 = 1 / (1 + np.exp(-x[4]))
    P = stats.binom.pmf(COUNTS[None, :], TWO_N, next_frequency(FREQS, s, h, mu)[:, None])
    steps = np.diff(generations, prepend=0)
    jumps = {g: np.linalg.matrix_power(P, g) for g in set(steps.tolist())}

    loglik = 0
    for ks, ns in zip(derived, depth):
        dist = stats.binom.pmf(COUNTS, TWO_N, p0)
        for g, k, n in zip(steps, ks, ns):
            dist = dist.dot(jumps[g]) * read_likelihood(k, n, error, conc)
            mass = dist.sum()
            dist /= mass
            loglik += np.log(mass)
    return -loglik


def inputs():
    rng = np.random.default_rng(1931)
    generations = np.array([0, 3, 6, 10, 15])
    paths = [rng.binomial(TWO_N, 0.3, 4) / TWO_N]
    for _ in range(generations[-1]):
        paths.append(rng.binomial(TWO_N, next_frequency(paths[-1], 0.15, 0.5, 1e-3)) / TWO_N)
    depth = rng.poisson(45, (4, generations.size))
    derived = rng.binomial(depth, np.array(paths)[generations].T)
    return np.array([0.1, 0.4, -6.5, 4.2, -0.7]), generations, derived, depth
