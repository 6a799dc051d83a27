"""The mean squared error of Holt and Winters's forecasts of hourly demand, with a damped trend and a daily cycle."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

HOURS = 24


def arguments(random: np.random.Generator, days: int) -> Arguments:
    cycle = 1.0 + 0.3 * np.sin(2 * np.pi * np.arange(HOURS) / HOURS)
    level = 10.0 + 2.0 * np.sin(2 * np.pi * np.arange(days) / 365)
    demand = np.outer(level, cycle).ravel() * random.lognormal(sigma=0.03, size=days * HOURS)
    return np.array([0.3, 0.05, 0.1, 0.9]), cycle * random.uniform(0.9, 1.1, HOURS), demand


def update(rates: Any, state: tuple[Any, Any], season: Any, demand: Any) -> tuple[Any, Any]:
    (alpha, beta, gamma, damping), (previous, trend) = rates, state
    expected = previous + damping * trend
    level = alpha * demand / season + (1 - alpha) * expected
    trend = beta * (level - previous) + (1 - beta) * damping * trend
    return (level, trend), (gamma * demand / expected + (1 - gamma) * season, demand - expected * season)


def by_hours(rates: Any, first_day: Any, demand: Any) -> Any:
    import jax
    import jax.numpy as jnp

    def step(carried: tuple[Any, Any], given: tuple[Any, Any]) -> tuple[Any, Any]:
        (state, season), (hour, seen) = carried, given
        state, (factor, error) = update(rates, state, season[hour], seen)
        return (state, season.at[hour].set(factor)), error

    start = (demand[0] / first_day[0], 0.0), first_day
    _, errors = jax.lax.scan(step, start, (jnp.arange(len(demand)) % HOURS, demand))
    return (errors**2).mean()


def by_days(rates: Any, first_day: Any, demand: Any) -> Any:
    import jax

    def day(carried: tuple[Any, Any], seen: Any) -> tuple[Any, Any]:
        state, season = carried
        state, (season, errors) = jax.lax.scan(lambda now, given: update(rates, now, *given), state, (season, seen))
        return (state, season), errors

    _, errors = jax.lax.scan(day, ((demand[0] / first_day[0], 0.0), first_day), demand.reshape(-1, HOURS))
    return (errors**2).mean()


PROGRAM = Program("forecast", 12_000, f"days of {HOURS} hours", arguments, (by_hours, by_days), wrt=(0, 1), small=24)
