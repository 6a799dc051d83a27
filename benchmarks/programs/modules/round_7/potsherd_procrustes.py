"""Locate lost Bronze Age towns from pottery similarity and an old survey sketch."""
import numpy as np
from scipy.spatial.distance import pdist, squareform


def brainerd_robinson(counts):
    share = counts / counts.sum(axis=1, keepdims=True)
    return 1 - 0.5 * pdist(share, "cityblock")


def procrustes_disparity(a, b):
    a = a - a.mean(axis=0)
    b = b - b.mean(axis=0)
    a /= np.linalg.norm(a)
    b /= np.linalg.norm(b)
    s = np.linalg.svd(a.T @ b, compute_uv=False)
    return 1 - s.sum() ** 2


def objective(x, known, counts, sketch):
    sites = np.vstack([known, x.reshape(-1, 2)])
    distance = pdist(sites)
    similarity = np.log(brainerd_robinson(counts))

    # log-linear distance decay, with its coefficients profiled out
    slope, intercept = np.polyfit(distance, similarity, 1)
    residual = squareform(similarity - (intercept + slope * distance))
    weight = np.sqrt(counts.sum(axis=1))
    stress = np.average(residual**2, weights=np.outer(weight, weight))
    return stress + 0.5 * procrustes_disparity(sites, sketch)


def inputs():
    rng = np.random.default_rng(10)
    sites = rng.uniform(0, 100, (9, 2))
    kilns = rng.uniform(0, 100, (7, 2))
    supply = np.exp(-np.linalg.norm(sites[:, None] - kilns, axis=2) / 30)
    counts = rng.poisson(150 * supply) + 1
    sketch = sites @ np.array([[0.08, 0.03], [-0.03, 0.08]]) + rng.normal(0, 0.4, (9, 2))
    return (sites[6:] + rng.normal(0, 6, (3, 2))).ravel(), sites[:6], counts, sketch
