"""Negative log marginal likelihood of a Gaussian process with an ARD squared-exponential kernel."""
import numpy as np
from scipy.linalg import cho_solve, cholesky
from scipy.spatial.distance import cdist


class RBF:
    def __init__(self, variance, lengthscales):
        self.variance = variance
        self.lengthscales = np.atleast_1d(lengthscales)

    def __call__(self, X1, X2=None):
        if X2 is None:
            X2 = X1
        d2 = cdist(X1 / self.lengthscales, X2 / self.lengthscales, metric="sqeuclidean")
        return self.variance * np.exp(-0.5 * d2)


def objective(log_theta, X, y, jitter=1e-8):
    variance, noise, *lengthscales = np.exp(log_theta)
    K = RBF(variance, lengthscales)(X)
    K[np.diag_indices_from(K)] += noise + jitter
    L = cholesky(K, lower=True)
    alpha = cho_solve((L, True), y)
    return 0.5 * y @ alpha + np.log(np.diag(L)).sum() + 0.5 * len(y) * np.log(2 * np.pi)


def inputs():
    rng = np.random.default_rng(42)
    X = rng.uniform(-2, 2, size=(25, 3))
    y = np.sin(2 * X[:, 0]) + 0.3 * X[:, 1] ** 2 + 0.1 * rng.normal(size=25)
    return np.log([1.2, 0.05, 0.8, 1.5, 3.0]), X, y
