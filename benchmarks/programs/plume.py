"""The misfit of the mean of a pollutant that winds carry over a periodic map, by its emission, in float32."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

ROWS, COLUMNS = 36, 72
DT, DIFFUSIVITY, DECAY = 0.25, 0.1, 0.02


def arguments(random: np.random.Generator, steps: int) -> Arguments:
    y, x = 2 * np.pi * np.mgrid[:ROWS, :COLUMNS] / [[[ROWS]], [[COLUMNS]]]
    winds = 0.3 + 0.7 * np.sin(2 * y), 0.5 * np.cos(3 * x)
    fields = random.exponential(0.05, x.shape), *winds, random.uniform(1.0, 2.0, x.shape)
    return *(field.astype(np.float32) for field in fields), steps


def in_jax(emission: Any, u: Any, v: Any, observed: Any, steps: int) -> Any:
    import jax
    import jax.numpy as jnp

    def outflow(c: Any, wind: Any, axis: int) -> Any:
        ahead = jnp.roll(c, -1, axis)
        flux = wind * jnp.where(wind > 0.0, c, ahead) - DIFFUSIVITY * (ahead - c)
        return flux - jnp.roll(flux, 1, axis)

    def step(state: tuple[Any, Any], _: None) -> tuple[Any, None]:
        c, exposure = state
        c += DT * (emission - outflow(c, u, 1) - outflow(c, v, 0) - DECAY * c)
        return (c, exposure + c), None

    (_, exposure), _ = jax.lax.scan(step, (observed, jnp.zeros_like(observed)), length=steps)
    return ((exposure / steps - observed) ** 2).sum()


PROGRAM = Program("plume", 400, f"steps of {ROWS} × {COLUMNS} cells", arguments, (in_jax,), small=1)
