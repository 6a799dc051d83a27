"""The energy of a network of springs, each of which joins two nodes that are near in their numbering."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, springs: int) -> Arguments:
    nodes = springs // 4
    first = np.sort(random.integers(nodes, size=springs))
    second = (first + random.integers(1, min(nodes, 200), springs)) % nodes
    return random.normal(size=(nodes, 3)), np.column_stack([first, second]), random.uniform(0.5, 1.5, springs)


def in_jax(places: Any, edges: Any, rest: Any) -> Any:
    import jax.numpy as jnp

    return 0.5 * ((jnp.linalg.norm(places[edges[:, 0]] - places[edges[:, 1]], axis=1) - rest) ** 2).sum()


PROGRAM = Program("springs", 300_000, "springs", arguments, (in_jax,), small=1_500)
