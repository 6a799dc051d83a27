import os
from collections.abc import Callable

import numpy as np

import adnb

SOURCE = """
def loss(x: Array[float]) -> float:
    total = 0.0
    for i in range(len(x)):
        v = x[i]
        if v > 0.0:
            y = v * sin(v)
        else:
            y = exp(v) - 1.0
        total += 1.25 * y * y
    return total
"""


def start(cache: str) -> None:
    os.environ["ADNB_CACHE_DIR"] = cache


def define(x: np.ndarray) -> tuple[np.ndarray, Callable[[], object]]:
    gradient = adnb.grad(adnb.compile(SOURCE).loss)
    return gradient(x), lambda: gradient(x)
