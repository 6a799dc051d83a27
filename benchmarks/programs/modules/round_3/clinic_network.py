"""Hourly cost of an open Jackson network of multi-server stations behind a finite waiting room."""
from math import factorial

import numpy as np


def erlang_c(servers, load):
    rho = load / servers
    if rho >= 1:
        raise ValueError("unstable station: utilisation %.3f" % rho)
    tail = load**servers / (factorial(servers) * (1 - rho))
    return tail / (sum(load**k / factorial(k) for k in range(servers)) + tail)


def reception(arrival, service, capacity):
    """Stationary distribution of an M/M/1/K queue whose customers may renege."""
    up = arrival * np.ones(capacity)
    down = service + 0.3 * np.arange(capacity)
    Q = np.diag(up, 1) + np.diag(down, -1)
    Q -= np.diag(Q.sum(axis=1))
    A = np.vstack([Q.T[:-1], np.ones(capacity + 1)])
    b = np.zeros(capacity + 1)
    b[-1] = 1
    return np.linalg.solve(A, b)


def objective(mu, arrival, routing, servers, wages):
    pi = reception(arrival, mu[0], 6)
    external = [mu[0] * (1 - pi[0])] + [0.0] * (len(servers) - 1)
    flow = np.linalg.solve(np.eye(len(servers)) - routing.T, external)

    cost = 40 * (arrival - external[0]) + 8 * sum(n * p for n, p in enumerate(pi))
    for lam, rate, c in zip(flow, mu[1:], servers):
        wait = erlang_c(c, lam / rate) / (c * rate - lam)
        cost += 8 * lam * (wait + 1 / rate)
    return cost + wages @ mu**1.3


def inputs():
    rng = np.random.default_rng(319)
    routing = np.array([[0, 0.6, 0.3], [0.05, 0, 0.5], [0, 0.15, 0]])
    return np.array([8.0, 4.0, 2.2, 3.1]), 6.0, routing, [2, 3, 2], rng.uniform(1, 4, 4)
