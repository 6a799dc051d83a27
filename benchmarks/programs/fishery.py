"""The mean profit of a plan of fishing, less half its spread, over futures of Ricker's model in which some collapse."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

YEARS = 40
DISCOUNT, COLLAPSE = 0.96, 0.08


def arguments(random: np.random.Generator, futures: int) -> Arguments:
    return random.uniform(0.3, 0.6, YEARS), np.array([0.6, 10.0, 0.35]), random.normal(size=(futures, YEARS))


def worth(effort: Any, biology: Any, weather: Any, wrap: Any) -> Any:
    import jax
    import jax.numpy as jnp

    growth, capacity, variability = biology

    def step(state: tuple[Any, ...], year: tuple[Any, ...]) -> tuple[Any, None]:
        (stock, alive, earned), (fishing, discount, shock) = state, year
        harvest = stock * (fishing / (1.0 + fishing))
        earned += jnp.where(alive, discount * (jnp.sqrt(harvest) - 0.3 * fishing), 0.0)
        left = stock - harvest
        stock = left * jnp.exp(growth * (1.0 - left / capacity) + variability * shock)
        return (stock, alive & (stock >= COLLAPSE * capacity), earned), None

    futures = len(weather)
    start = jnp.full(futures, 0.6 * capacity), jnp.ones(futures, bool), jnp.zeros(futures)
    (_, _, earned), _ = jax.lax.scan(wrap(step), start, (effort, DISCOUNT ** np.arange(YEARS), weather.T))
    return earned.mean() - 0.5 * earned.std()


def by_storing(effort: Any, biology: Any, weather: Any) -> Any:
    return worth(effort, biology, weather, lambda step: step)


def by_recomputing(effort: Any, biology: Any, weather: Any) -> Any:
    import jax

    return worth(effort, biology, weather, jax.checkpoint)


PROGRAM = Program(
    "fishery", 8_000, f"futures of {YEARS} years", arguments, (by_storing, by_recomputing), wrt=(0, 1), small=6
)
