"""Pipe sizing in a looped water network, with heads from the Todini global gradient algorithm."""
import numpy as np

# (from, to, length in m); node 0 is the reservoir
PIPES = [(0, 1, 900), (1, 2, 700), (1, 3, 800), (3, 4, 650), (3, 5, 750), (5, 6, 600), (2, 4, 850), (4, 6, 700)]
START, END, LENGTH = (np.array(col) for col in zip(*PIPES))
NU, ROUGHNESS, G = 1.0e-6, 2.5e-4, 9.81


def swamee_jain(flow, diameter):
    reynolds = 4 * np.abs(flow) / (np.pi * diameter * NU)
    return 0.25 / np.log10(ROUGHNESS / (3.7 * diameter) + 5.74 / reynolds**0.9) ** 2


def solve_network(diameter, demand, source_head, tol=1e-12):
    n = len(demand)
    flow = np.pi / 4 * diameter**2
    for _ in range(50):
        r = 8 * swamee_jain(flow, diameter) * LENGTH / (G * np.pi**2 * diameter**5)
        p = 1 / (2 * r * np.abs(flow))
        A = np.zeros((n, n))
        np.add.at(A, (START, START), p)
        np.add.at(A, (END, END), p)
        A[START, END] -= p
        A[END, START] -= p
        b = np.bincount(END, flow / 2, n) - np.bincount(START, flow / 2, n) - demand
        head = np.concatenate(([source_head], np.linalg.solve(A[1:, 1:], b[1:] - A[1:, 0] * source_head)))
        previous, flow = flow, flow / 2 + p * (head[START] - head[END])
        if np.allclose(flow, previous, rtol=0, atol=tol):
            break
    return head, flow


def objective(x, demand, elevation, min_pressure=28.0):
    diameter, source_head = x[:-1], x[-1]
    head, flow = solve_network(diameter, demand, source_head)
    pressure = (head - elevation)[1:]
    capital = np.sum(1100 * diameter**1.5 * LENGTH) / 1e5
    pumping = 0.6 * flow[0] * (source_head - elevation[0])
    return capital + pumping + np.sum(np.logaddexp(0, min_pressure - pressure) ** 2)


def inputs():
    rng = np.random.default_rng(1988)
    demand = np.r_[0, rng.uniform(0.015, 0.04, 6)]
    x = np.array([0.4, 0.25, 0.3, 0.15, 0.22, 0.15, 0.17, 0.12, 52.0])
    return x, demand, rng.uniform(8, 18, 7)
