import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "waypoints"


def inputs(scale=1.0):
    g = np.random.default_rng(101)
    n = max(2, round(3000 * scale))
    s = np.linspace(0, 6, n)[:, None]
    q = np.sin(s * g.uniform(0.5, 2, 7) + g.uniform(0, 6, 7))
    links = np.column_stack(
        [
            [0.02, 0.03, 0.08, -0.08, 0.01, 0.09, 0.02],
            [0.33, 0.01, 0.32, 0.02, 0.38, 0.01, 0.11],
            np.pi / 2 * np.array([-1, 1, 1, -1, 1, 1, 0.02]),
        ]
    )
    path = 0.4 * np.hstack([np.cos(s), np.sin(s), 1.2 + 0.3 * np.sin(3 * s)])
    approach = np.hstack([0.6 * np.cos(s), 0.6 * np.sin(s), -0.8 + 0 * s])
    obstacles = np.hstack([g.uniform(-0.5, 0.5, (5, 2)), g.uniform(0.3, 0.9, (5, 1)), g.uniform(0.1, 0.2, (5, 1))])
    return q, links, path, approach, obstacles, 0.15


def in_jax(q, links, path, approach, obstacles, margin):
    def joint(frame, row):
        (x, y, z, p), (ct, st, (a, d, alpha)) = frame, row  # the frame's columns, with waypoints along the last axis
        ca, sa = jnp.cos(alpha), jnp.sin(alpha)
        x, u = ct * x + st * y, ct * y - st * x
        p = p + a * x + d * z
        clearance = jnp.sqrt(sum((p[i] - obstacles[:, i, None]) ** 2 for i in range(3))) - obstacles[:, 3:]
        return (x, ca * u + sa * z, ca * z - sa * u, p), (jnp.maximum(margin - clearance, 0.0) ** 2).sum()

    frame = tuple(jnp.broadcast_to(c[:, None], (3, len(q))) for c in jnp.eye(4)[:, :3])
    (_, _, z, p), collisions = jax.lax.scan(joint, frame, (jnp.cos(q.T), jnp.sin(q.T), links))
    tracking = ((p - path.T) ** 2).sum() + 0.1 * (len(q) - (z * approach.T).sum())
    return 10.0 * collisions.sum() + tracking + 5.0 * (jnp.diff(q, axis=0) ** 2).sum()
