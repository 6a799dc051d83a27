"""The squared mismatch of the power at each bus of an AC network, by voltages and angles, in classic loma."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, count: int) -> Arguments:
    n = 2 * count // 3

    def structs(length: int, **ranges: tuple[float, float]) -> np.ndarray:
        columns = [random.uniform(low, high, length) for low, high in ranges.values()]
        return unstructured_to_structured(np.column_stack(columns), names=list(ranges))

    buses = structs(n, voltage=(0.95, 1.05), angle=(-0.2, 0.2))
    lines = structs(count, conductance=(1.0, 4.0), susceptance=(-15.0, -5.0))
    # Listed by the sending bus, as a grid's tables are. The other end is in the same region.
    sending = np.sort(random.integers(n, size=count))
    receiving = (sending + random.integers(1, min(n, 500), count)) % n
    return buses, lines, sending, receiving, structs(n, active=(-1.0, 1.0), reactive=(-0.3, 0.3))


def in_jax(buses: Any, lines: Any, sending: Any, receiving: Any, injected: Any) -> Any:
    import jax.numpy as jnp

    (voltage, angle), (g, b), (p, q) = buses.T, lines.T, -injected.T
    here, there, delta = voltage[sending], voltage[receiving], angle[sending] - angle[receiving]
    cosine, sine = here * there * jnp.cos(delta), here * there * jnp.sin(delta)
    for end, own, across in (sending, here**2 - cosine, sine), (receiving, there**2 - cosine, -sine):
        p, q = p.at[end].add(g * own - b * across), q.at[end].add(-b * own - g * across)
    return p @ p + q @ q


PROGRAM = Program("power_grid", 80_000, "lines", arguments, (in_jax,), small=150)
