import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "arrays", "600 surface points and 12 coils"


def inputs(scale=1.0):
    g = np.random.default_rng(407)
    theta, phi = g.uniform(0, 2 * np.pi, (2, round(600 * scale)))
    normals = np.stack([np.cos(theta) * np.cos(phi), np.cos(theta) * np.sin(phi), np.sin(theta)])
    points = 3 * np.stack([np.cos(phi), np.sin(phi), 0 * phi]) + 0.5 * normals
    at = np.arange(12) * np.pi / 6
    radial = np.stack([np.cos(at), np.sin(at), 0 * at], axis=1)
    shapes = 0.02 * g.standard_normal((12, 3, 11))
    shapes[:, :, 0] += 3 * radial
    shapes[:, :, 1] += 1.2 * radial
    shapes[:, 2, 6] += 1.2
    return np.concatenate([g.uniform(0.9, 1.1, 12), shapes.ravel()]), points, normals, 12, 64


def in_jax(x, points, normals, n_coils, segments):
    modes = x[n_coils:].reshape(n_coils, 3, -1).transpose(1, 0, 2)
    k = np.arange(1, modes.shape[2] // 2 + 1)[:, None]
    angle = k * 2 * np.pi * np.arange(segments) / segments
    position = (modes @ np.vstack([np.ones(segments), np.cos(angle), np.sin(angle)])).reshape(3, -1)
    dl = modes @ np.vstack([np.zeros(segments), -k * np.sin(angle), k * np.cos(angle)]) * (2 * np.pi / segments)
    element = (dl * x[:n_coils, None]).reshape(3, -1)
    weight = jax.lax.rsqrt(sum((p - q[:, None]) ** 2 for p, q in zip(points, position))) ** 3
    sums = jnp.concatenate([element, jnp.cross(element, position, axis=0)]) @ weight
    B = jnp.cross(sums[:3], points, axis=0) - sums[3:]
    return jnp.mean((B * normals).sum(0) ** 2 / (B**2).sum(0)) + 1e-4 * jnp.linalg.norm(dl, axis=0).sum()
