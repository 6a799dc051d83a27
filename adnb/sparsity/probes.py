"""Tests whether a pattern that was found at one point holds at another.

A *probe* is a random direction. Its product is computed along with the colours, and has to agree with the entries
that were read (Freivalds' test). An *even* probe has weights of one size, and sees any missing entry that is not lost
in the rounding of its row. The weights of a *steep* probe span much of the range of floats, so that it sees a far
smaller entry in a column that outweighs the others of that row. Steep probes come in pairs, with opposite orders.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from adnb.runtime._native import lib
from adnb.sparsity.products import BATCH, Floats, Ints, Multiply, pointer, whole_lanes


class Probes:
    def __init__(self, columns: int, is_narrow: bool, random: np.random.Generator) -> None:
        """With `is_narrow` the products have the precision and the range of `float32`, so more probes are needed."""
        even, pairs, span, tolerance = (2, 3, 64, 2.0**-17) if is_narrow else (1, 1, 640, 2.0**-41)
        weights = random.uniform(1, 2, (columns, even)) * random.choice([-1, 1], (columns, even))
        exponents = random.integers(0, span + 1, (columns, pairs))
        # A power of two scales a product without changing how it rounds.
        self.directions = np.hstack([weights, np.ldexp(1.0, exponents), np.ldexp(1.0, span - exponents)])
        self.count = even + 2 * pairs
        self.even_bits = 2**even - 1
        self._tolerances = np.repeat([tolerance, tolerance**0.75], [even, 2 * pairs])

    def compare(self, starts: Ints, indices: Ints, entries: Floats, products: Floats, doubts: NDArray[np.uint8]) -> None:
        """Sets a probe's bit in `doubts` for each row where it disagrees. The probes' products come first."""
        matrix = map(pointer, (starts, indices, entries))
        probes = pointer(self.directions), self.count, pointer(self._tolerances)
        lib.adnb_compare_probes(len(doubts), *matrix, *probes, pointer(products), products.shape[1], pointer(doubts))


def are_complete(multiply: Multiply, starts: Ints, indices: Ints, rows: Ints, weights: Floats) -> bool:
    """Whether some rows have no entry outside the pattern. It takes a seed for each, and needs no tolerance."""
    for first in range(0, len(rows), BATCH):
        batch = rows[first : first + BATCH]
        seeds = np.repeat(weights[:, None], whole_lanes(len(batch)), axis=1)
        for k, row in enumerate(batch):
            seeds[indices[starts[row] : starts[row + 1]], k] = 0
        if multiply(seeds)[batch, np.arange(len(batch))].any():
            return False
    return True
