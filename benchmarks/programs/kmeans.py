"""The sum of squared distances from each point to its nearest centre."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

DIMENSIONS, CENTRES = 16, 100


def arguments(random: np.random.Generator, points: int) -> Arguments:
    return random.uniform(size=(CENTRES, DIMENSIONS)), random.uniform(size=(points, DIMENSIONS))


def by_differences(centres: Any, points: Any) -> Any:
    return ((points[:, None] - centres) ** 2).sum(axis=2).min(axis=1).sum()


def by_matrix_product(centres: Any, points: Any) -> Any:
    distances = (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
    return distances.min(axis=1).sum()


PROGRAM = Program("kmeans", 20_000, "points", arguments, (by_differences, by_matrix_product), small=32)
