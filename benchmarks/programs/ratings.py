"""The penalised loss of Bradley and Terry's model, over games between players drawn at random."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, games: int) -> Arguments:
    players = games // 20
    return random.normal(size=players), *random.integers(players, size=(2, games)), random.uniform(size=games)


def in_jax(skill: Any, winners: Any, losers: Any, weight: Any) -> Any:
    import jax.numpy as jnp

    return weight @ jnp.log1p(jnp.exp(skill[losers] - skill[winners])) + 0.05 * skill @ skill


PROGRAM = Program("ratings", 400_000, "games", arguments, (in_jax,), small=1_500)
