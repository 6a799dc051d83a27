import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 2, "arrays"
UNIT = "8 energy layers of 12 by 12 spots on 100 slices of 32 by 32 voxels"


def inputs(scale=1.0):
    g = np.random.default_rng(67)
    n = round(100 * scale)
    grid, z = np.linspace(-48.0, 48.0, 32), (np.arange(n)[:, None, None] + 0.5) * 200.0 / n
    depth = z * (1 + 0.04 * g.standard_normal((32, 32))) + 0.3 * g.standard_normal((n, 32, 32))
    x, y = grid[:, None], grid[None, :]
    target = (x**2 + y**2 + (z - 110.0) ** 2 < 30.0**2).astype(float)
    organ = ((x - 36.0) ** 2 + y**2 + 0.1 * (z - 120.0) ** 2 < 14.0**2).astype(float)
    weights, ranges = g.uniform(0.4, 0.7, (8, 12, 12)), np.linspace(82.0, 138.0, 8)
    return weights, ranges, np.linspace(-33.0, 33.0, 12), grid, depth, target, organ, 0.06


def in_jax(weights, ranges, spots, grid, depth, target, organ, prescription):
    width = (4.0 + 0.02 * ranges)[:, None, None]
    spread = jnp.exp(-0.5 * ((grid[:, None] - spots) / width) ** 2) / width
    fluence = spread @ weights**2 @ spread.transpose(0, 2, 1)
    reach = ranges[:, None, None]
    sharpness, in_target, in_organ = 1 / (2.0 + 0.012 * reach), target.sum(), organ.sum()

    @jax.checkpoint
    def one_slice(arrays):
        depth, target, organ = arrays
        residual = (reach - depth) * sharpness
        dose = sum(fluence * (0.3 * jax.nn.sigmoid(residual) + (1.0 / (1.0 + residual**2)) ** 2))
        cold, hot = jnp.maximum(prescription - dose, 0.0), jnp.maximum(dose - 1.05 * prescription, 0.0)
        return (target * (4.0 * cold**2 + hot**2)).sum(), (organ * dose**4).sum(), ((1.0 - target) * dose).sum()

    coverage, moment, outside = (part.sum() for part in jax.lax.map(one_slice, (depth, target, organ)))
    return coverage / in_target + 0.5 * (moment / in_organ) ** 0.25 + 0.1 * outside / depth.size
