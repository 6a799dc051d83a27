"""SVD++ rating loss with an auxiliary pairwise ranking term."""
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import log_expit


@dataclass(frozen=True)
class Factors:
    user: np.ndarray
    item: np.ndarray
    implicit: np.ndarray
    user_bias: np.ndarray
    item_bias: np.ndarray


def user_vectors(model, users, items):
    pooled = np.zeros_like(model.user)
    np.add.at(pooled, users, model.implicit[items])
    n_rated = np.bincount(users, minlength=model.user.shape[0])
    return model.user + pooled / np.sqrt(n_rated.clip(min=1))[:, None]


def objective(model, users, items, ratings, negatives, reg=0.05, rank_weight=0.3):
    P = user_vectors(model, users, items)[users]

    def score(which):
        return np.einsum("nk,nk->n", P, model.item[which]) + model.item_bias.take(which)

    positive = score(items)
    predicted = ratings.mean() + model.user_bias[users] + positive
    per_user = np.bincount(users, weights=(ratings - predicted) ** 2)
    loss = np.mean(per_user / np.maximum(np.bincount(users), 1))

    liked = ratings >= 4
    loss -= rank_weight * log_expit(positive - score(negatives))[liked].mean()
    penalty = sum(np.linalg.norm(getattr(model, f.name)) ** 2 for f in fields(model))
    return loss + reg * penalty


def inputs():
    rng = np.random.default_rng(2009)
    n_users, n_items, rank = 8, 12, 3
    seen = rng.random((n_users, n_items)) < 0.4
    users, items = np.nonzero(seen)
    ratings = rng.integers(1, 6, users.size).astype(float)
    negatives = np.array([rng.choice(np.flatnonzero(~seen[u])) for u in users])
    shapes = [(n_users, rank), (n_items, rank), (n_items, rank), n_users, n_items]
    model = Factors(*(rng.normal(0, 0.2, shape) for shape in shapes))
    return model, users, items, ratings, negatives
