"""The misfit of where balls land, each flown against drag and wind until it meets the ground, in classic loma."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from benchmarks.programs import Arguments, Program

MOST_STEPS = 45
"""What the longest flight needs."""


def arguments(random: np.random.Generator, count: int) -> Arguments:
    shots = unstructured_to_structured(
        random.uniform((12.0, 0.2), (30.0, 1.1), (count, 2)), names=["speed", "elevation"]
    )
    return np.array([0.01, -2.0]), shots, random.uniform(10.0, 50.0, count), count, 0.1


def flown(air: Any, shots: Any, landed: Any, dt: Any, wrap: Any) -> Any:
    import jax
    import jax.numpy as jnp

    def step(ball: tuple[Any, ...], _: None) -> tuple[Any, None]:
        x, height, vx, vy = ball
        h = jnp.where(height > 0.0, dt, 0.0)
        braking = air[0] * jnp.sqrt((vx - air[1]) ** 2 + vy**2)
        vx, vy = vx - h * braking * (vx - air[1]), vy - h * (9.81 + braking * vy)
        return (x + h * vx, height + h * vy, vx, vy), None

    speed, elevation = shots.T
    start = jnp.zeros_like(speed), jnp.full_like(speed, 1.5), speed * jnp.cos(elevation), speed * jnp.sin(elevation)
    (x, height, vx, vy), _ = jax.lax.scan(wrap(step), start, length=MOST_STEPS)
    return ((x - height * vx / vy - landed) ** 2).sum()


def by_storing(air: Any, shots: Any, landed: Any, n: int, dt: Any) -> Any:
    return flown(air, shots, landed, dt, lambda step: step)


def by_recomputing(air: Any, shots: Any, landed: Any, n: int, dt: Any) -> Any:
    import jax

    return flown(air, shots, landed, dt, jax.checkpoint)


PROGRAM = Program("ballistics", 10_000, "shots", arguments, (by_storing, by_recomputing), small=12)
