"""The misfit of one receiver's record of a damped wave on a membrane, by the speed at each cell."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

SIDE = 48


def arguments(random: np.random.Generator, steps: int) -> Arguments:
    return random.uniform(0.3, 0.5, (SIDE, SIDE)), random.normal(size=(SIDE, SIDE)), random.normal(size=steps)


def in_jax(speed: Any, start: Any, recorded: Any) -> Any:
    import jax
    import jax.numpy as jnp

    squared = speed[1:-1, 1:-1] ** 2

    def step(state: tuple[Any, Any], _: None) -> tuple[Any, Any]:
        u, v = state
        v = 0.999 * v + squared * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4.0 * u[1:-1, 1:-1])
        u += jnp.pad(v, 1)
        return (u, v), u[SIDE // 2, SIDE // 2]

    _, heard = jax.lax.scan(step, (start, jnp.zeros_like(squared)), length=len(recorded))
    return ((heard - recorded) ** 2).sum()


PROGRAM = Program("wave", 800, f"steps of {SIDE} × {SIDE} cells", arguments, (in_jax,), small=4)
