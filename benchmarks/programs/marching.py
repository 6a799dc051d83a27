"""The misfit of a depth image of a torus, each ray marched until it hits or escapes."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from benchmarks.programs import Arguments, Program

MOST_STEPS = 24


def arguments(random: np.random.Generator, pixels: int) -> Arguments:
    across = np.linspace(-0.45, 0.45, isqrt(pixels))
    rays = np.stack(np.meshgrid(across, across, 1.0), axis=-1).reshape(-1, 3)
    rays = unstructured_to_structured(rays / np.linalg.norm(rays, axis=1, keepdims=True), names=["x", "y", "z"])
    return np.array([0.1, -0.05, 4.0, 1.0, 0.4]), rays, random.uniform(3.0, 5.0, len(rays)), MOST_STEPS


def in_jax(shape: Any, rays: Any, measured: Any, most_steps: int) -> Any:
    import jax
    import jax.numpy as jnp

    x, y, z = rays.T

    def step(t: Any, _: None) -> tuple[Any, None]:
        ring = jnp.sqrt((t * x - shape[0]) ** 2 + (t * y - shape[1]) ** 2) - shape[3]
        gap = jnp.sqrt(ring**2 + (t * z - shape[2]) ** 2) - shape[4]
        return jnp.where((gap < 1e-3) | (t > 8.0), t, t + gap), None

    t, _ = jax.lax.scan(jax.checkpoint(step), jnp.zeros(len(rays)), length=most_steps)
    return ((jnp.minimum(t, 8.0) - measured) ** 2).sum()


PROGRAM = Program("marching", 40_000, "rays", arguments, (in_jax,), small=144)
