import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 5, "loops", "surface points"


def inputs(scale=1.0):
    g = np.random.default_rng(205)
    n = max(2, round(10000 * scale))
    points = g.standard_normal((n, 3)) + [0, 0, 1.5]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    lights = g.uniform([-4, -4, 2], [4, 4, 5], (8, 3))
    return (
        points + 0.1 * g.standard_normal((n, 3)),
        g.uniform(0.1, 0.9, (n, 3)),
        g.uniform(0.4, 0.9, n),
        lights,
        g.uniform(5, 20, (8, 3)),
        points,
        np.array([0.0, 0.5, 6.0]),
        g.uniform(0, 0.7, (n, 3)),
    )


def in_jax(normals, albedo, roughness, lights, colours, points, eye, photo):
    def dot(a, b):
        return sum(x * y for x, y in zip(a, b))

    def normalize(a):
        k = jax.lax.rsqrt(dot(a, a))
        return [k * x for x in a]

    n, v, alpha = normalize(normals.T), normalize((eye - points).T), roughness**2
    to_light = [lights[:, i, None] - points[:, i] for i in range(3)]  # lights x points
    l = normalize(to_light)
    h = normalize([a + b for a, b in zip(l, v)])
    nl, nv, k = jnp.maximum(dot(n, l), 0.0), jnp.maximum(dot(n, v), 1e-3), alpha / 2
    distribution = alpha**2 / (jnp.pi * (dot(n, h) ** 2 * (alpha**2 - 1) + 1) ** 2)
    specular = distribution * 0.25 / ((nl * (1 - k) + k) * (nv * (1 - k) + k)) * (0.04 + 0.96 * (1 - dot(h, v)) ** 5)
    falloff = nl / dot(to_light, to_light)
    radiance = albedo.T * (0.03 + colours.T @ falloff / jnp.pi) + colours.T @ (specular * falloff)
    return ((radiance / (1 + radiance) - photo.T) ** 2).sum() / len(points)
