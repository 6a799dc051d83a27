"""The energy of atoms on a shaken lattice, over all pairs within a cutoff, in classic loma."""

from math import ceil, isqrt
from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, pairs: int) -> Arguments:
    count = isqrt(2 * pairs) + 1
    sites = np.column_stack(np.unravel_index(np.arange(count), [ceil(count ** (1 / 3))] * 3))
    places = 1.1 * sites + random.uniform(-0.1, 0.1, sites.shape)
    return unstructured_to_structured(places, names=["x", "y", "z"]), count, 2.5


def in_jax(atoms: Any, n: int, cutoff: Any) -> Any:
    import jax.numpy as jnp

    r2 = sum((axis[:, None] - axis) ** 2 for axis in atoms.T)
    near = jnp.tri(n, k=-1, dtype=bool) & (r2 < cutoff**2)
    s = jnp.where(near, r2, 1.0) ** -3
    return jnp.where(near, 4.0 * (s * s - s), 0.0).sum()


PROGRAM = Program("lennard_jones", 1_500_000, "pairs", arguments, (in_jax,), small=2_000)
