"""Bundle adjustment: the squared errors of points seen through distorting cameras, and of their weights."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, observations: int) -> Arguments:
    cameras = random.normal(scale=0.1, size=(2 + observations // 1_000, 11))
    cameras[:, 6] += 2.0
    points = random.uniform(-1.0, 1.0, (observations // 4, 3)) + [0.0, 0.0, 5.0]
    order = np.arange(observations)
    pairs = np.column_stack([order % len(cameras), order % len(points)])
    return cameras, points, random.uniform(size=observations), pairs, random.normal(size=(observations, 2))


def rotated(turn: Any, point: Any) -> Any:
    """Rodrigues' formula, along the last axis."""
    import jax.numpy as jnp

    angle = jnp.linalg.norm(turn, axis=-1, keepdims=True)
    axis = turn / angle
    along = (axis * point).sum(axis=-1, keepdims=True) * axis
    return along + jnp.cos(angle) * (point - along) + jnp.sin(angle) * jnp.cross(axis, point)


def in_jax(cameras: Any, points: Any, weights: Any, pairs: Any, features: Any) -> Any:
    camera = cameras[pairs[:, 0]]
    seen = rotated(camera[:, :3], points[pairs[:, 1]] - camera[:, 3:6])
    plane = seen[:, :2] / seen[:, 2:]
    r2 = (plane**2).sum(axis=1)
    zoom = camera[:, 6] * (1.0 + camera[:, 9] * r2 + camera[:, 10] * r2**2)
    errors = weights[:, None] * (zoom[:, None] * plane + camera[:, 7:9] - features)
    return (errors**2).sum() + ((1.0 - weights**2) ** 2).sum()


PROGRAM = Program("ba", 40_000, "observations", arguments, (in_jax,), wrt=(0, 1, 2), small=128)
