from collections.abc import Callable

import numpy as np
import warp as wp


def start(cache: str) -> None:
    wp.config.kernel_cache_dir = cache
    wp.init()


def define(x: np.ndarray) -> tuple[np.ndarray, Callable[[], object]]:
    # A module of its own, so that an edit does not compile the earlier versions again.
    @wp.kernel(module="unique")
    def loss(x: wp.array(dtype=wp.float64), total: wp.array(dtype=wp.float64)) -> None:
        v = x[wp.tid()]
        if v > wp.float64(0.0):  # noqa: SIM108 (the same statements as the other tools')
            y = v * wp.sin(v)
        else:
            y = wp.exp(v) - wp.float64(1.0)
        wp.atomic_add(total, 0, wp.float64(1.25) * y * y)

    placed = wp.array(x, dtype=wp.float64, device="cpu", requires_grad=True)
    total = wp.zeros(1, dtype=wp.float64, device="cpu", requires_grad=True)
    total.grad.fill_(1.0)

    def backward() -> None:
        """It neither runs the loop forward nor clears the gradient, which is in Warp's favour."""
        wp.launch(loss, len(x), [placed, total], adj_inputs=[placed.grad, total.grad], adjoint=True, device="cpu")

    backward()
    return placed.grad.numpy().copy(), backward
