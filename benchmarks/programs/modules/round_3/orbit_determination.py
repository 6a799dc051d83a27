"""Range residuals of a Keplerian orbit with secular J2 drift, seen from one ground station."""
import math

import numpy as np

MU = 398600.4418
RE = 6378.137
J2 = 1.08263e-3
OMEGA_EARTH = 7.2921159e-5


def rot_z(a):
    c, s = math.cos(a), math.sin(a)
    return np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]])


def rot_x(a):
    c, s = math.cos(a), math.sin(a)
    return np.array([[1, 0, 0], [0, c, -s], [0, s, c]])


def solve_kepler(M, ecc, tol=1e-13):
    E = M if ecc < 0.8 else math.pi
    for _ in range(30):
        step = (E - ecc * math.sin(E) - M) / (1 - ecc * math.cos(E))
        E -= step
        if abs(step) < tol:
            return E
    raise RuntimeError("Kepler's equation did not converge")


def position(elements, t):
    a, ecc, inc, raan, argp, M0 = elements
    n = math.sqrt(MU / a**3)
    rate = 1.5 * n * J2 * (RE / (a * (1 - ecc**2))) ** 2
    raan -= rate * math.cos(inc) * t
    argp += rate * (2 - 2.5 * math.sin(inc) ** 2) * t
    E = solve_kepler((M0 + n * t) % (2 * math.pi), ecc)
    nu = 2 * math.atan2(math.sqrt(1 + ecc) * math.sin(E / 2), math.sqrt(1 - ecc) * math.cos(E / 2))
    r = a * (1 - ecc * math.cos(E))
    return rot_z(raan) @ rot_x(inc) @ rot_z(argp) @ [r * math.cos(nu), r * math.sin(nu), 0.0]


def slant_range(elements, t, station):
    return np.linalg.norm(position(elements, t) - rot_z(OMEGA_EARTH * t) @ station)


def objective(elements, times, ranges, station):
    res = [slant_range(elements, t, station) - rho for t, rho in zip(times, ranges)]
    return math.sqrt(np.mean(np.square(res)))


def inputs():
    rng = np.random.default_rng(303)
    truth = np.array([7800.0, 0.08, 0.9, 0.4, 1.1, 0.3])
    station = RE * np.array([0.6, 0.0, 0.8])
    times = np.arange(0.0, 3600.0, 400.0)
    ranges = np.array([slant_range(truth, t, station) for t in times]) + rng.normal(0, 0.02, times.size)
    return truth * (1 + 2e-3 * rng.standard_normal(6)), times, ranges, station
