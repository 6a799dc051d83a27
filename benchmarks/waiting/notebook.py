"""A notebook in this process: `term`, its two callers, and any number of other functions, one to a cell."""

from time import perf_counter

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import adnb
from benchmarks.waiting.first_gradient import POINT

_TERM = """
def term(v: float) -> float:
    y = v * sin(v) if v > 0.0 else exp(v) - 1.0
    return {factor} * y * y
"""
_LOOP = """
def {name}(x: Array[float]) -> float:
    total = 0.0
    for i in range(len(x)):
        total += {summand}
    return total
"""


def start(functions: int, build_all: bool) -> None:
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.run_line_magic("load_ext", "adnb")
    _run(_TERM.format(factor=1.0))
    _run(_LOOP.format(name="first", summand="0.25 * term(x[i])"))
    _run(_LOOP.format(name="second", summand="0.75 * term(x[i])"))
    for number in range(functions - 3):
        _run(_LOOP.format(name=f"other_{number}", summand=f"sin(x[i] + {number})"))
        if build_all:
            shell.user_ns[f"other_{number}"](POINT)
    _gradient()


def edit(factor: float) -> tuple[float, np.ndarray]:
    """The seconds from running the cell of `term` to the gradients of both its callers, and their sum."""
    begin = perf_counter()
    _run(_TERM.format(factor=factor))
    gradient = _gradient()
    return perf_counter() - begin, gradient


def _run(cell: str) -> None:
    InteractiveShell.instance().run_cell(f"%%loma{cell}").raise_error()


def _gradient() -> np.ndarray:
    variables = InteractiveShell.instance().user_ns
    return adnb.grad(variables["first"])(POINT) + adnb.grad(variables["second"])(POINT)
