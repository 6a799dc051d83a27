"""Fuel and separation cost of speed, heading and level changes for aircraft in one sector."""
from collections import namedtuple
from itertools import combinations

import numpy as np

Flight = namedtuple("Flight", "callsign lat lon level track tas")
EARTH_NM = 3440.065


def haversine(lat1, lon1, lat2, lon2):
    a = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * EARTH_NM * np.arcsin(np.sqrt(a))


def project(flight, dv, dpsi, dfl, hours):
    lat0, lon0, psi = np.deg2rad([flight.lat, flight.lon, flight.track + dpsi])
    arc = (flight.tas + dv) * hours / EARTH_NM
    lat = np.arcsin(np.sin(lat0) * np.cos(arc) + np.cos(lat0) * np.sin(arc) * np.cos(psi))
    lon = lon0 + np.arctan2(np.sin(psi) * np.sin(arc) * np.cos(lat0), np.cos(arc) - np.sin(lat0) * np.sin(lat))
    return lat, lon, flight.level + dfl * -np.expm1(-hours / 0.04)


def objective(manoeuvres, flights, horizon=0.3):
    hours = np.linspace(0, horizon, 25)
    paths = {f.callsign: project(f, *m, hours) for f, m in zip(flights, manoeuvres)}
    risk = 0.0
    for a, b in combinations(paths.values(), 2):
        horizontal = haversine(a[0], a[1], b[0], b[1]) / 5.0
        vertical = (a[2] - b[2]) / 10.0
        risk += np.sum(np.exp(-0.5 * (horizontal**2 + vertical**2)))
    ratio = 1 + manoeuvres[:, 0] / np.array([f.tas for f in flights])
    fuel = (0.75 * ratio**2 + 0.25 / ratio**2) / np.cos(np.deg2rad(manoeuvres[:, 1]))
    return fuel.sum() + 1e-3 * np.square(manoeuvres[:, 2]).sum() + 2.0 * risk


def inputs():
    rng = np.random.default_rng(14)
    flights = []
    for i, track in enumerate([15.0, 95.0, 170.0, 240.0, 305.0]):
        t = np.radians(track)
        flights.append(Flight(f"TST{i}", 48 - np.cos(t), 8 - 1.5 * np.sin(t), 350.0, track, rng.uniform(430, 470)))
    return rng.normal(0, [8, 3, 4], (5, 3)), flights
