"""Tune the gains of a geometric quadrotor controller on a circular reference in gusty wind."""
import numpy as np
from scipy.spatial.transform import Rotation

MASS, GRAVITY = 0.9, 9.81
J = np.diag([6e-3, 6e-3, 1.1e-2])
E3 = np.array([0, 0, 1.0])


def unit(v):
    return v / np.linalg.norm(v)


def vee(S):
    return np.array([S[2, 1], S[0, 2], S[1, 0]])


def reference(t, w=1.2):
    c, s = np.cos(w * t), np.sin(w * t)
    return np.array([c, s, 1.0]), w * np.array([-s, c, 0]), -w**2 * np.array([c, s, 0])


def controller(gains, t, p, v, R, omega):
    kp, kv, kR, kw = gains
    pd, vd, ad = reference(t)
    force = MASS * (ad + GRAVITY * E3 - kp * (p - pd) - kv * (v - vd))
    b3 = unit(force)
    b2 = unit(np.cross(b3, [1, 0, 0]))
    Rd = np.column_stack([np.cross(b2, b3), b2, b3])
    e_R = 0.5 * vee(Rd.T @ R - R.T @ Rd)
    torque = J @ (-kR * e_R - kw * omega) + np.cross(omega, J @ omega)
    return force @ R[:, 2], 0.4 * np.tanh(torque / 0.4), p - pd


def objective(log_gains, wind, dt=0.025):
    gains = np.exp(log_gains)
    p, v = np.array([0.8, -0.1, 0.85]), np.array([0.0, 0.9, 0.0])
    R, omega = np.eye(3), np.zeros(3)
    cost = 0.0
    for k, gust in enumerate(wind):
        thrust, torque, error = controller(gains, k * dt, p, v, R, omega)
        air = v - gust
        v += dt * (thrust * R @ E3 / MASS - GRAVITY * E3 - 0.08 * np.linalg.norm(air) * air)
        p += dt * v
        omega += dt * np.linalg.solve(J, torque - np.cross(omega, J @ omega))
        R = R @ Rotation.from_rotvec(omega * dt).as_matrix()
        cost += dt * (10 * error @ error + 0.01 * (thrust - MASS * GRAVITY) ** 2 + 2 * torque @ torque)
    return cost


def inputs():
    rng = np.random.default_rng(250)
    gains = np.array([[6, 6, 9], [4, 4, 5], [120, 120, 40], [18, 18, 10]], dtype=float)
    return np.log(gains), [1.5, -0.5, 0] + rng.normal(0, 0.5, (40, 3))
