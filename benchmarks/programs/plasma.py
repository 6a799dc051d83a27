"""The screened energy of charges in a periodic square, faded out at a cutoff, in float32."""

from math import isqrt
from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

BOX, CUTOFF = 10.0, 2.0


def arguments(random: np.random.Generator, pairs: int) -> Arguments:
    count = isqrt(2 * pairs) + 1
    arrays = *random.uniform(0.0, BOX, (2, count)), random.uniform(0.5, 1.5, count)
    return *(array.astype(np.float32) for array in arrays), BOX, CUTOFF


def in_jax(x: Any, y: Any, charge: Any, box: Any, cutoff: Any) -> Any:
    import jax.numpy as jnp

    r2 = sum((d - box * jnp.round(d / box)) ** 2 for d in (x[:, None] - x, y[:, None] - y))
    r = jnp.sqrt(r2 + 0.01)
    near = jnp.tri(len(x), k=-1, dtype=bool) & (r2 < cutoff**2)
    return charge @ jnp.where(near, jnp.exp(-r) / r * (1.0 - r2 / cutoff**2) ** 2, 0.0) @ charge


PROGRAM = Program("plasma", 1_500_000, "pairs", arguments, (in_jax,), wrt=(0, 1, 2), small=2_000)
