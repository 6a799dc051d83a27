from collections.abc import Callable

import numpy as np
import taichi as ti


def start(cache: str) -> None:
    ti.init(arch=ti.cpu, default_fp=ti.f64, offline_cache=True, offline_cache_file_path=cache)


def define(x: np.ndarray) -> tuple[np.ndarray, Callable[[], object]]:
    @ti.kernel
    def loss(x: ti.types.ndarray(), total: ti.types.ndarray()):  # Taichi refuses `-> None`.
        for i in x:
            v = x[i]
            y = 0.0
            if v > 0.0:  # noqa: SIM108 (the same statements as the other tools')
                y = v * ti.sin(v)
            else:
                y = ti.exp(v) - 1.0
            total[0] += 1.25 * y * y

    placed = ti.ndarray(ti.f64, len(x), needs_grad=True)
    placed.from_numpy(x)
    total = ti.ndarray(ti.f64, 1, needs_grad=True)
    total.grad.fill(1.0)

    def backward() -> None:
        """It neither runs the loop forward nor clears the gradient, which is in Taichi's favour."""
        loss.grad(placed, total)

    backward()
    return placed.grad.to_numpy(), backward
