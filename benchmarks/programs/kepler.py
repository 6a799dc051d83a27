"""The misfit of orbital radii, each found by Newton's method on Kepler's equation."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

MOST_STEPS = 5
"""What the slowest orbit needs."""


def arguments(random: np.random.Generator, orbits: int) -> Arguments:
    return random.uniform(0.0, 0.8, orbits), random.uniform(0.0, 2 * np.pi, orbits), random.uniform(0.5, 1.5, orbits)


def in_jax(eccentricity: Any, mean: Any, radius: Any) -> Any:
    import jax
    import jax.numpy as jnp

    def step(anomaly: Any, _: None) -> tuple[Any, None]:
        error = anomaly - eccentricity * jnp.sin(anomaly) - mean
        return jnp.where(abs(error) > 1e-10, anomaly - error / (1.0 - eccentricity * jnp.cos(anomaly)), anomaly), None

    anomaly, _ = jax.lax.scan(step, mean, length=MOST_STEPS, unroll=True)
    return ((1.0 - eccentricity * jnp.cos(anomaly) - radius) ** 2).sum()


PROGRAM = Program("kepler", 50_000, "orbits", arguments, (in_jax,), wrt=(0, 1), small=200)
