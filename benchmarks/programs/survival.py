"""The negative log-likelihood of Weibull's proportional hazards, for patients of whom some outlive the study."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, patients: int) -> Arguments:
    death, last_seen = 6.0 * random.weibull(1.5, patients), random.uniform(2.0, 12.0, patients)
    covariates = random.uniform(40.0, 80.0, patients), random.uniform(0.0, 2.0, patients)
    return np.array([1.3, 5.0, 0.03, -0.4]), np.minimum(death, last_seen), (death < last_seen).astype(int), *covariates


def in_jax(theta: Any, times: Any, died: Any, ages: Any, doses: Any) -> Any:
    import jax.numpy as jnp

    shape, scale, by_age, by_dose = theta
    cumulative = jnp.exp(by_age * (ages - 60.0) + by_dose * doses) * (times / scale) ** shape
    return (cumulative - jnp.where(died == 1, jnp.log(shape * cumulative / times), 0.0)).sum()


PROGRAM = Program("survival", 150_000, "patients", arguments, (in_jax,), small=200)
