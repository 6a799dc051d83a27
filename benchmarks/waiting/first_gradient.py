"""`python -m benchmarks.waiting.first_gradient TOOL CACHE`: times a tool from its import to a first gradient.

The last line printed is the seconds and then the gradient. Nothing but NumPy is imported before the clock starts.
"""

import sys
from importlib import import_module
from time import perf_counter

import numpy as np

POINT = np.linspace(-1.0, 1.0, 8)


def main(name: str, cache: str) -> None:
    start = perf_counter()
    tool = import_module(f"benchmarks.waiting.with_{name}")
    tool.start(cache)
    gradient, _ = tool.define(POINT)
    print(perf_counter() - start, *gradient)


if __name__ == "__main__":
    main(*sys.argv[1:])
