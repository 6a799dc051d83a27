import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "7,300 days, 6 elevation bands"
EDITS = {
    "objective": [
        "misfit += (np.sqrt(flow) - np.sqrt(gauge[day])) ** 2",
        "misfit += (np.log(flow) - np.log(gauge[day])) ** 2",
    ],
    "helper": ["evap = pet * min(wetness / 0.7, 1.0)", "evap = pet * min(wetness / 0.6, 1.0)"],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(1)
    n = max(2, round(7300 * scale))
    season = np.sin(2 * np.pi * np.arange(n) / 365.25)
    return (
        np.array([3.1, 220.0, 2.2, 0.3, 0.02, 0.6]),
        rng.gamma(0.8, 4.0, n) + 0.01,
        6 + 10 * season + rng.normal(0, 3, n),
        1.6 + 1.2 * season,
        rng.lognormal(0.3, 0.5, n),
        np.linspace(100.0, 1600.0, 6),
        np.array([0.25, 0.25, 0.2, 0.15, 0.1, 0.05]),
    )


def in_jax(params, precip, temp, pet, gauge, height, area):
    melt_rate, capacity, shape, k_fast, k_slow, split = params

    def day(state, forcing):
        pack, soil, fast, slow = state
        p, t, e = forcing
        t = t - 0.0065 * height
        melt = jnp.minimum(pack, melt_rate * t)
        pack = jnp.where(t < 0, pack + p, pack - melt)
        water = jnp.where(t < 0, 0.0, p + melt)
        wet = soil / capacity
        recharge = water * wet**shape
        soil = soil + water - recharge - e * jnp.minimum(wet / 0.7, 1.0)
        inflow = area @ recharge
        fast = fast + split * inflow - k_fast * fast
        slow = slow + (1 - split) * inflow - k_slow * slow
        return (pack, soil, fast, slow), k_fast * fast + k_slow * slow

    start = (jnp.zeros_like(height), jnp.full(height.shape, 0.5 * capacity), 1.0, 20.0)
    _, flow = jax.lax.scan(day, start, (precip, temp, pet))
    return jnp.mean((jnp.sqrt(flow) - jnp.sqrt(gauge)) ** 2)
