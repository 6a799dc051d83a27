"""How far from the origin a charged particle lands, squared: the function that GradBench's `particle` minimises.

The force is written out, because Numba could not take it from the potential. `benchmarks.gradbench` nests derivatives.
"""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

FLIGHT = 36
"""In seconds, rounded up."""


def arguments(_: np.random.Generator, rate: int) -> Arguments:
    return np.zeros(1), rate


def in_jax(control: Any, rate: int) -> Any:
    import jax
    import jax.numpy as jnp

    def step(state: tuple[Any, ...], _: None) -> tuple[Any, None]:
        x, y, speed_x, speed_y = state
        following = [x + speed_x / rate, y + speed_y / rate, speed_x, speed_y]
        for height in (10.0 - control[0], 0.0):
            squared = (x - 10.0) ** 2 + (y - height) ** 2
            strength = 1.0 / (rate * squared * jnp.sqrt(squared))
            following[2] += strength * (x - 10.0)
            following[3] += strength * (y - height)
        return tuple(jnp.where(following[1] > 0.0, new, old) for new, old in zip(following, state, strict=True)), None

    (x, y, speed_x, speed_y), _ = jax.lax.scan(step, (0.0, 8.0, 0.75, 0.0), length=FLIGHT * rate)
    return (x - y / speed_y * speed_x) ** 2


PROGRAM = Program("particle", 4_000, "steps a second", arguments, (in_jax,), small=10)
