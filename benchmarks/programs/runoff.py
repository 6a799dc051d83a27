"""The misfit of a river's flow, which is the rain that the soil sheds, convolved with a unit hydrograph."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

LAGS = 60


def arguments(random: np.random.Generator, hours: int) -> Arguments:
    lag = np.arange(1.0, LAGS + 1)
    response = lag**2 * np.exp(-lag / 6.0)
    rain = random.exponential(4.0, hours) * (random.uniform(size=hours) < 0.3)
    return response / response.sum(), np.array([5.0, 0.2]), rain, random.gamma(4.0, 0.25, hours)


def misfit(convolve: Any, response: Any, soil: Any, rain: Any, gauged: Any) -> Any:
    import jax.numpy as jnp

    discharge = soil[1] + convolve(rain**2 / (rain + soil[0]), response)[: len(rain)]
    return ((jnp.sqrt(discharge) - jnp.sqrt(gauged)) ** 2).mean()


def by_convolution(*given: Any) -> Any:
    import jax.numpy as jnp

    return misfit(jnp.convolve, *given)


def by_fourier(*given: Any) -> Any:
    from jax.numpy import fft

    def convolve(excess: Any, response: Any) -> Any:
        length = 1 << (len(excess) + LAGS).bit_length()
        return fft.irfft(fft.rfft(excess, length) * fft.rfft(response, length))

    return misfit(convolve, *given)


def by_shifts(*given: Any) -> Any:
    import jax.numpy as jnp

    def convolve(excess: Any, response: Any) -> Any:
        padded = jnp.pad(excess, (LAGS, 0))
        return sum(response[lag] * padded[LAGS - lag :][: len(excess)] for lag in range(LAGS))

    return misfit(convolve, *given)


PROGRAM = Program("runoff", 120_000, "hours", arguments, (by_convolution, by_fourier, by_shifts), wrt=(0, 1), small=240)
