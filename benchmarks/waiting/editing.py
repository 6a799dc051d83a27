"""One tool, kept running in this process while its loop is edited and called."""

import os
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter
from types import ModuleType

import numpy as np

from benchmarks.harness.timing import Call
from benchmarks.waiting.first_gradient import POINT

FACTOR = 1.25
"""The number in each tool's loop that an edit changes."""


def start(name: str, cache: str) -> Call:
    """Returns a call of the gradient."""
    # The tools greet on standard output, where the tables go.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    tool = _tool(name)
    tool.start(cache)
    return tool.define(POINT)[1]


def edit(name: str, folder: Path, factor: float) -> tuple[float, np.ndarray]:
    """The seconds to the new gradient, and that gradient."""
    # Warp and Taichi read a kernel's source from its file, so each version gets one, as a cell does in IPython.
    path = folder / f"{name}-{factor}.py"
    path.write_text(Path(str(_tool(name).__file__)).read_text().replace(str(FACTOR), str(factor)))
    edited = sys.modules["edited"] = ModuleType("edited")
    edited.__file__ = str(path)
    exec(compile(path.read_text(), path, "exec"), vars(edited))
    begin = perf_counter()
    gradient, _ = edited.define(POINT)
    return perf_counter() - begin, gradient


def _tool(name: str) -> ModuleType:
    return import_module(f"benchmarks.waiting.with_{name}")
