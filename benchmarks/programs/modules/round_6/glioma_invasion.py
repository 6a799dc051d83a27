"""Fisher-KPP glioma growth through grey and white matter with radiotherapy, matched to MRI."""
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Tumour:
    seed: np.ndarray
    d_white: float = 0.35  # mm2/day
    d_ratio: float = 0.2
    rho: float = 0.07  # 1/day
    alpha: float = 0.06  # 1/Gy


def divergence(u, D, h):
    up, Dp = np.pad(u, 1, mode="edge"), np.pad(D, 1, mode="edge")
    fx = 0.5 * (Dp[1:, 1:-1] + Dp[:-1, 1:-1]) * np.diff(up[:, 1:-1], axis=0)
    fy = 0.5 * (Dp[1:-1, 1:] + Dp[1:-1, :-1]) * np.diff(up[1:-1, :], axis=1)
    return (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1]) / h**2


def grow(tumour: Tumour, white: np.ndarray, schedule: dict, h=2.5, dt=2.0, steps=30) -> np.ndarray:
    X, Y = np.meshgrid(*(h * np.arange(n) for n in white.shape), indexing="ij")
    u = 0.4 * np.exp(-((X - tumour.seed[0]) ** 2 + (Y - tumour.seed[1]) ** 2) / 18.0)
    D = np.where(white, tumour.d_white, tumour.d_white * tumour.d_ratio)
    if D.max() * dt / h**2 > 0.25:
        raise ValueError("time step violates the stability limit")
    for step in range(steps):
        u += dt * (divergence(u, D, h) + tumour.rho * u * (1 - u))
        if step in schedule:
            dose = schedule[step]
            u *= np.exp(-tumour.alpha * dose * (1 + dose / 10))
    return u


def objective(tumour: Tumour, white: np.ndarray, schedule: dict, flair: np.ndarray) -> float:
    u = grow(tumour, white, schedule)
    visible = 1 / (1 + np.exp(-(u - 0.16) / 0.04))
    dice = 2 * (visible * flair).sum() / (visible.sum() + np.count_nonzero(flair))
    return float(1 - dice + 0.02 * np.log(tumour.d_white / tumour.rho / 5) ** 2)


def inputs():
    rng = np.random.default_rng(10)
    white = rng.random((14, 14)) < 0.6
    schedule = {s: 2.0 for s in range(20, 25)}
    truth = Tumour(np.array([16.0, 17.5]))
    guess = replace(truth, seed=np.array([14.8, 18.3]), rho=0.06, d_white=0.42)
    return guess, white, schedule, grow(truth, white, schedule) > 0.16
