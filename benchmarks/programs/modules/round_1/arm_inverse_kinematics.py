"""Pose error of a UR5 arm, for numerical inverse kinematics."""
from functools import reduce
from math import cos, pi, sin

import numpy as np

# d, a, alpha
DH_TABLE = [
    (0.0892, 0.0, pi / 2),
    (0.0, -0.425, 0.0),
    (0.0, -0.3922, 0.0),
    (0.1092, 0.0, pi / 2),
    (0.0947, 0.0, -pi / 2),
    (0.0823, 0.0, 0.0),
]


def dh_transform(theta: float, d: float, a: float, alpha: float) -> np.ndarray:
    ct, st, ca, sa = cos(theta), sin(theta), cos(alpha), sin(alpha)
    return np.array([
        [ct, -st * ca, st * sa, a * ct],
        [st, ct * ca, -ct * sa, a * st],
        [0, sa, ca, d],
        [0, 0, 0, 1],
    ])


def forward_kinematics(q: np.ndarray) -> np.ndarray:
    return reduce(np.matmul, (dh_transform(qi, *row) for qi, row in zip(q, DH_TABLE)))


def objective(q: np.ndarray, target: np.ndarray, q_rest: np.ndarray, w_rot: float = 0.2) -> float:
    T = forward_kinematics(q)
    pos_err = np.linalg.norm(T[:3, 3] - target[:3, 3])
    R_err = target[:3, :3].T @ T[:3, :3]
    angle = np.arccos(np.clip((np.trace(R_err) - 1) / 2, -1.0, 1.0))
    return pos_err**2 + w_rot * angle**2 + 1e-3 * np.sum((q - q_rest) ** 2)


def inputs():
    target = forward_kinematics(np.array([0.5, -1.0, 1.2, -0.6, 0.9, 0.3]))
    rest = np.array([0, -pi / 2, pi / 2, 0, pi / 2, 0])
    return np.array([0.2, -1.3, 1.0, -0.2, 1.2, 0.1]), target, rest
