"""Fisher's reaction and diffusion on a line, stepped in time."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

CELLS = 1_000


def arguments(random: np.random.Generator, steps: int) -> Arguments:
    return random.uniform(size=CELLS), steps


def in_jax(start: Any, steps: int) -> Any:
    import jax
    import jax.numpy as jnp

    def step(u: Any, _: None) -> tuple[Any, None]:
        inner = u[1:-1]
        inner += 0.1 * (u[:-2] - 2.0 * inner + u[2:]) + inner * (1.0 - inner) / steps
        return jnp.concatenate([u[:1], inner, u[-1:]]), None

    u, _ = jax.lax.scan(step, start, length=steps)
    return u @ u


PROGRAM = Program("stencil", 2_000, f"steps of {CELLS:,} cells", arguments, (in_jax,), small=10)
