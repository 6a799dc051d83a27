"""The price of an option on an average, over paths from given shocks, by spot, rate and each week's volatility."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

WEEKS = 52


def arguments(random: np.random.Generator, paths: int) -> Arguments:
    return np.array([100.0, 0.03]), random.uniform(0.15, 0.3, WEEKS), 100.0, random.normal(size=(paths, WEEKS))


def growths(market: Any, volatility: Any, shocks: Any) -> Any:
    return (market[1] - 0.5 * volatility**2) / WEEKS + volatility * WEEKS**-0.5 * shocks


def discounted(market: Any, strike: Any, average: Any) -> Any:
    import jax.numpy as jnp

    return jnp.exp(-market[1]) * jnp.maximum(average - strike, 0.0).mean()


def by_running_sums(market: Any, volatility: Any, strike: Any, shocks: Any) -> Any:
    import jax.numpy as jnp

    prices = market[0] * jnp.exp(growths(market, volatility, shocks).cumsum(axis=1))
    return discounted(market, strike, prices.mean(axis=1))


def by_scan(market: Any, volatility: Any, strike: Any, shocks: Any) -> Any:
    import jax
    import jax.numpy as jnp

    def step(state: tuple[Any, Any], week: tuple[Any, Any]) -> tuple[Any, None]:
        price = state[0] * jnp.exp(growths(market, *week))
        return (price, state[1] + price / WEEKS), None

    start = jnp.full(len(shocks), market[0]), jnp.zeros(len(shocks))
    (_, average), _ = jax.lax.scan(step, start, (volatility, shocks.T))
    return discounted(market, strike, average)


PROGRAM = Program(
    "asian_option", 20_000, f"paths of {WEEKS} steps", arguments, (by_running_sums, by_scan), wrt=(0, 1), small=48
)
