"""Fisher's reaction and diffusion on a line, stepped in time. The states of all steps come to 8 GB."""

import numpy as np

from benchmarks.programs import Arguments, Program

CELLS = 1_000


def arguments(random: np.random.Generator, steps: int) -> Arguments:
    return random.uniform(size=CELLS), steps


PROGRAM = Program("stencil", 1_000_000, f"steps of {CELLS:,} cells", arguments)
