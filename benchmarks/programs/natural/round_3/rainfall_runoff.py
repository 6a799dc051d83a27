import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "loops", "catchments"


def inputs(scale=1.0):
    g = np.random.default_rng(301)
    shape = max(1, round(60 * scale)), 1460
    temperature = 7 - 12 * np.cos(2 * np.pi * np.arange(1460) / 365) + 3 * g.standard_normal(shape)
    weather = np.stack(
        [g.gamma(0.8, 8, shape) * (g.random(shape) < 0.45), temperature, 0.15 * np.maximum(temperature, 0)], axis=-1
    )
    return (
        np.array([0.5, 3.0, 250.0, 2.0, 1.5, 0.2, 0.03]) * g.uniform(0.7, 1.3, (shape[0], 7)),
        weather,
        g.gamma(2, 0.8, shape),
        180,
    )


def in_jax(params, weather, gauged, warmup):
    threshold, melt_rate, capacity, shape, percolation, k_fast, k_slow = params.T

    @jax.checkpoint
    def day(state, today):
        (snow, soil, upper, lower), (rain, temperature, demand) = state, today
        water = jnp.where(temperature < threshold, 0.0, rain + jnp.minimum(snow, melt_rate * (temperature - threshold)))
        recharge = water * jnp.exp(shape * jnp.log(soil / capacity))
        soil = soil + water - recharge
        soil = soil - demand * jnp.minimum(soil / (0.7 * capacity), 1.0)
        seepage = jnp.minimum(upper + recharge, percolation)
        upper, lower = upper + recharge - seepage, lower + seepage
        return (snow + rain - water, soil, upper * (1 - k_fast), lower * (1 - k_slow)), k_fast * upper + k_slow * lower

    zero = jnp.zeros(len(params))
    flow = jax.lax.scan(day, (zero, 0.5 * capacity, zero, zero + 20.0), weather.transpose(1, 2, 0))[1][warmup:]
    observed = gauged.T[warmup:]
    return (((flow - observed) ** 2).mean(0) / observed.var(0)).mean()
