"""Robust cost of a planar pose graph with odometry, loop closures and range-bearing landmarks."""
from dataclasses import dataclass

import numpy as np


@dataclass
class Estimate:
    poses: np.ndarray  # (n, 3): x, y, heading
    landmarks: np.ndarray  # (m, 2)
    odometry_scale: float


def wrap(angle):
    return (angle + np.pi) % (2 * np.pi) - np.pi


def v2t(pose):
    c, s = np.cos(pose[2]), np.sin(pose[2])
    T = np.eye(3)
    T[:2, :2] = [[c, -s], [s, c]]
    T[:2, 2] = pose[:2]
    return T


def t2v(T):
    return np.array([T[0, 2], T[1, 2], np.arctan2(T[1, 0], T[0, 0])])


def huber(chi2, delta=1.5):
    return chi2 if chi2 <= delta**2 else 2 * delta * np.sqrt(chi2) - delta**2


def objective(est, edges, sightings):
    frames = list(map(v2t, est.poses))
    cost = 100 * np.sum(est.poses[0] ** 2)
    for i, j, measured, information in edges:
        z = np.array(measured)
        if j == i + 1:
            z[:2] *= est.odometry_scale
        e = t2v(np.linalg.multi_dot([np.linalg.inv(v2t(z)), np.linalg.inv(frames[i]), frames[j]]))
        cost += huber(e @ information @ e)

    pose_id, landmark_id, rng_obs, bearing_obs = sightings
    delta = est.landmarks[landmark_id] - est.poses[pose_id, :2]
    e_range = (np.linalg.norm(delta, axis=-1) - rng_obs) / 0.1
    e_bearing = wrap(np.arctan2(delta[:, 1], delta[:, 0]) - est.poses[pose_id, 2] - bearing_obs) / 0.03
    return cost + np.sum(4 * np.log1p((e_range**2 + e_bearing**2) / 4))


def inputs():
    rng = np.random.default_rng(2006)
    a = np.linspace(0, 2 * np.pi, 7, endpoint=False)
    poses = np.c_[3 * np.sin(a), 3 - 3 * np.cos(a), wrap(a)]
    marks = rng.uniform(-4, 6, (4, 2))
    edges = [(i, (i + 1) % 7, t2v(np.linalg.inv(v2t(poses[i])) @ v2t(poses[(i + 1) % 7])) + rng.normal(0, 0.02, 3),
              np.diag([100.0, 100.0, 400.0])) for i in range(7)]
    pi, li = rng.integers(0, 7, 16), np.arange(16) % 4
    d = marks[li] - poses[pi, :2]
    sightings = pi, li, np.hypot(*d.T) + rng.normal(0, 0.1, 16), wrap(np.arctan2(d[:, 1], d[:, 0]) - poses[pi, 2])
    return Estimate(poses + rng.normal(0, 0.05, (7, 3)), marks + rng.normal(0, 0.1, (4, 2)), 1.02), edges, sightings
