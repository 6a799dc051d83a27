import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "vertices"


def inputs(scale=1.0):
    g = np.random.default_rng(304)
    n, count = g.standard_normal, max(2, round(25000 * scale))
    parent = np.array([0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19, 20, 21])
    joints = 0.15 * n((24, 3))
    for j in range(1, 24):
        joints[j] += joints[parent[j]]
    rest = joints[np.sort(g.integers(0, 24, count))] + 0.05 * n((count, 3))
    bones = np.ascontiguousarray(np.argsort(((rest[:, None] - joints) ** 2).sum(-1), axis=1)[:, :4])
    normals = n((count, 3))
    return (
        0.2 * n((24, 3)),
        g.dirichlet([6.0, 3, 2, 1], count),
        rest,
        joints,
        parent,
        bones,
        rest + 0.03 * n((count, 3)),
        normals / np.linalg.norm(normals, axis=1, keepdims=True),
    )


def in_jax(pose, weights, rest, joints, parent, bones, scan, normals):
    angle = jnp.linalg.norm(pose, axis=1)[:, None, None]
    K = jnp.cross(jnp.eye(3), pose[:, None]) / angle
    R = jnp.eye(3) + jnp.sin(angle) * K + (1 - jnp.cos(angle)) * (K @ K)
    local = jnp.concatenate([R, joints[:, :, None] - R @ joints[:, :, None]], axis=2)

    def chain(j, world):
        above = world[parent[j]]
        return world.at[j].set((above[:, :3] @ local[j]).at[:, 3].add(above[:, 3]))

    world = jax.lax.fori_loop(1, len(pose), chain, local)
    dense = jnp.zeros((len(rest), len(pose))).at[jnp.arange(len(rest))[:, None], bones].add(weights)
    blend = (dense @ world.reshape(-1, 12)).reshape(-1, 3, 4)
    gap = (sum(blend[:, :, i] * rest[:, i, None] for i in range(3)) + blend[:, :, 3]) / weights.sum(
        1, keepdims=True
    ) - scan
    return (((gap * normals).sum(1) ** 2).sum() + 0.1 * (gap**2).sum()) / len(rest) + 1e-3 * (pose**2).sum()
