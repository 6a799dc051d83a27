"""The speed of a body that falls against drag, by Euler's method. The states of all steps come to 8 GB."""

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, steps: int) -> Arguments:
    return random.uniform(), steps


PROGRAM = Program("falling", 1_000_000_000, "steps of one float", arguments)
