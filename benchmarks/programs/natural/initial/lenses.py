import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "20,000 rays"


def inputs(scale=1.0):
    rays = max(1, round(20_000 * scale))
    g = np.random.default_rng(24)
    curvature = 1 / np.array([55.0, 160.0, 38.0, 70.0, 400.0, 27.0, -29.0, -300.0, -40.0, 300.0, -70.0])
    thickness = np.array([7.0, 0.5, 8.0, 3.0, 4.0, 24.0, 4.0, 10.0, 0.5, 6.0, 70.0])
    index = np.array([1.62, 1.0, 1.62, 1.0, 1.6, 1.0, 1.6, 1.62, 1.0, 1.62, 1.0])
    radius, angle = 14 * np.sqrt(g.random(rays)), 2 * np.pi * g.random(rays)
    pupil = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    aperture = np.array([22.0, 22.0, 20.0, 18.0, 17.0, 14.0, 14.0, 17.0, 19.0, 20.0, 20.0])
    return curvature, thickness, index, aperture, pupil, g.uniform(-0.09, 0.09, (rays, 2)), 120.0


def in_jax(curvature, thickness, index, aperture, pupil, field, focal_length):
    def dot(a, b):  # a vector is a tuple of three arrays over the rays
        return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]

    @jax.checkpoint
    def surface(ray, lens):  # p is relative to the vertex of the surface
        (p, d, alive), (c, gap, ratio, radius) = ray, lens
        f, g = c * dot(p, p) - 2 * p[2], d[2] - c * dot(p, d)
        t = f / (g + jnp.sqrt(g * g - c * f))
        x, y, z = (a + t * b for a, b in zip(p, d))
        normal = -c * x, -c * y, 1 - c * z
        cos_in = dot(d, normal)
        bend = jnp.sqrt(1 - ratio**2 * (1 - cos_in**2)) - ratio * cos_in
        bent = tuple(ratio * a + bend * b for a, b in zip(d, normal))
        return ((x, y, z - gap), bent, alive & (x * x + y * y <= radius**2)), None

    u, v = field.T
    scale = jax.lax.rsqrt(u * u + v * v + 1)
    first = (*pupil.T, jnp.full_like(u, -2.0)), (u * scale, v * scale, scale), jnp.ones(len(u), bool)
    surfaces = curvature, thickness, jnp.append(1.0, index[:-1]) / index, aperture
    p, d, alive = jax.lax.scan(surface, first, surfaces)[0]
    t = -p[2] / d[2]
    miss = (p[0] + t * d[0] - focal_length * u) ** 2 + (p[1] + t * d[1] - focal_length * v) ** 2
    return jnp.where(alive, miss, 0.0).sum() / alive.sum()
