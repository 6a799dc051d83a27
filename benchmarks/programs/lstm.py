"""The loss of an LSTM with diagonal weights that predicts the bits of the next character."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

LAYERS, BITS = 2, 14


def arguments(random: np.random.Generator, characters: int) -> Arguments:
    shapes = (2 * LAYERS, 4 * BITS), (3, BITS), (2 * LAYERS, BITS)
    return *(random.uniform(size=shape) for shape in shapes), random.choice([0.0, 1.0], (characters, BITS))


def in_jax(main: Any, extra: Any, start: Any, sequence: Any) -> Any:
    import jax
    import jax.numpy as jnp

    def step(state: list[Any], signal: Any) -> tuple[list[Any], Any]:
        following = []
        for k in range(0, len(main), 2):
            gates = (jnp.concatenate([signal, state[k]] * 2) * main[k] + main[k + 1]).reshape(4, -1)
            forget, admit, emit = jax.nn.sigmoid(gates[:3])
            cell = forget * state[k + 1] + admit * jnp.tanh(gates[3])
            signal = emit * jnp.tanh(cell)
            following += [signal, cell]
        return following, signal

    _, signals = jax.lax.scan(step, list(start), sequence[:-1] * extra[0])
    scores = signals * extra[1] + extra[2]
    return -(sequence[1:] * (scores - jnp.log(2.0 + jnp.exp(scores).sum(axis=1, keepdims=True)))).mean()


PROGRAM = Program("lstm", 2_048, "characters", arguments, (in_jax,), wrt=(0, 1), small=12)
