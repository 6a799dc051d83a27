"""Huber's loss of a spectrum against a few Gaussian peaks, in classic loma."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from benchmarks.programs import Arguments, Program

PEAKS = 4


def arguments(random: np.random.Generator, samples: int) -> Arguments:
    model = unstructured_to_structured(random.uniform(0.5, 2.0, (PEAKS, 3)), names=["height", "centre", "width"])
    return model, PEAKS, random.uniform(-2.0, 4.0, samples), random.uniform(0.0, 3.0, samples), samples


def in_jax(model: Any, count: int, x: Any, y: Any, n: int) -> Any:
    import jax.numpy as jnp

    height, centre, width = model.T[:, :, None]
    r = abs((height * jnp.exp(-0.5 * ((x - centre) / width) ** 2)).sum(axis=0) - y)
    return jnp.where(r < 1.0, 0.5 * r * r, r - 0.5).sum()


PROGRAM = Program("peaks", 200_000, "samples", arguments, (in_jax,), small=600)
