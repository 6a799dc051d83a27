"""Hand tracking: the squared distances from measured points to places on a mesh that is skinned to 22 bones."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program
from benchmarks.programs.ba import rotated

PARENTS = (-1, *(0 if bone % 4 == 1 else bone - 1 for bone in range(1, 21)), 0)
"""The wrist, five fingers of four bones, and the forearm."""
KNUCKLES = np.arange(2, 21, 4)


def arguments(random: np.random.Generator, vertices: int) -> Arguments:
    rest, unrest = np.tile(np.eye(4), (2, len(PARENTS), 1, 1))
    for matrices in (rest, unrest):
        matrices[:, :3] += random.normal(scale=0.1, size=(len(PARENTS), 3, 4))
    base = np.column_stack([random.normal(size=(vertices, 3)), np.ones(vertices)])
    model = np.array(PARENTS), rest, unrest, base, random.dirichlet(np.ones(len(PARENTS)), vertices), -1.0
    triangles = (np.arange(2 * vertices)[:, None] // 2 + random.integers(16, size=(2 * vertices, 3))) % vertices
    measured = random.integers(len(triangles), size=vertices), random.normal(size=(vertices, 3))
    return random.normal(scale=0.5, size=26), random.uniform(0.0, 0.5, (vertices, 2)), *model, triangles, *measured


def bone_moves(theta: Any, rest: Any, unrest: Any) -> Any:
    import jax.numpy as jnp

    fingers, zero = theta[6:].reshape(5, 4), jnp.zeros(len(PARENTS))
    bend = zero.at[KNUCKLES[:, None] + np.arange(3)].set(fingers[:, np.array([0, 2, 3])])
    spread = zero.at[KNUCKLES].set(fingers[:, 1])
    (cos_bend, cos_spread), (sin_bend, sin_spread) = (wave(jnp.stack([bend, spread])) for wave in (jnp.cos, jnp.sin))
    turns = [
        [cos_spread, -sin_spread * cos_bend, sin_spread * sin_bend, zero],
        [sin_spread, cos_spread * cos_bend, -cos_spread * sin_bend, zero],
        [zero, sin_bend, cos_bend, zero],
        [zero, zero, zero, zero + 1],
    ]
    absolute: list[Any] = []
    for parent, relative in zip(PARENTS, rest @ jnp.array(turns).transpose(2, 0, 1), strict=True):
        absolute.append(relative if parent < 0 else absolute[parent] @ relative)
    return jnp.stack(absolute) @ unrest


def in_jax(theta: Any, us: Any, *data: Any) -> Any:
    import jax.numpy as jnp

    _, rest, unrest, base, weights, mirror, triangles, matches, points = data
    moves = (weights @ bone_moves(theta, rest, unrest)[:, :3].reshape(-1, 12)).reshape(-1, 3, 4)
    blended = (moves * base[:, None]).sum(axis=2) * jnp.array([mirror, 1.0, 1.0])
    vertices = blended @ rotated(theta[:3], jnp.eye(3)) + theta[3:6]
    shares = jnp.column_stack([us, 1.0 - us.sum(axis=1)])
    return ((points - (shares[:, :, None] * vertices[triangles[matches]]).sum(axis=1)) ** 2).sum()


PROGRAM = Program("ht", 20_000, "vertices and points", arguments, (in_jax,), wrt=(0, 1), small=32)
