"""A determinant by recursive expansion in minors. The sizes are matrices of side 6, 9 and 10."""

from itertools import count
from math import factorial
from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, permutations: int) -> Arguments:
    side = next(side for side in count(1) if factorial(side) >= permutations)
    return (random.uniform(-1.0, 1.0, (side, side)),)


def in_jax(a: Any) -> Any:
    """All minors of one depth at once, along the last axis. `jnp.linalg.det` would be another algorithm."""
    import jax.numpy as jnp

    def determinants(batch: Any) -> Any:
        side = len(batch)
        if side == 1:
            return batch[0, 0]
        minors = jnp.concatenate([jnp.delete(batch[1:], column, axis=1) for column in range(side)], axis=2)
        signs = (-1.0) ** np.arange(side)[:, None]
        return (signs * batch[0] * determinants(minors).reshape(side, -1)).sum(axis=0)

    return determinants(a[:, :, None])[0]


PROGRAM = Program("det", factorial(9), "permutations", arguments, (in_jax,), small=factorial(6))
