"""`vmap(grad(f))` against JAX's: the gradient for each sample of a model, and for each of a batch of recurrences."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import race_calls

jax.config.update("jax_enable_x64", True)
STEP = 0.01


def logistic(w, x, y):
    return np.logaddexp(0, -y * (x @ w))


def jax_logistic(w, x, y):
    return jnp.logaddexp(0, -y * (x @ w))


def mlp(layers, x, y):
    for w, b in layers[:-1]:
        x = np.tanh(w @ x + b)
    w, b = layers[-1]
    return np.sum((w @ x + b - y) ** 2)


def jax_mlp(layers, x, y):
    for w, b in layers[:-1]:
        x = jnp.tanh(w @ x + b)
    w, b = layers[-1]
    return jnp.sum((w @ x + b - y) ** 2)


def predators(p, observed):
    prey, hunters, misfit = 1.0, 0.5, 0.0
    for seen in observed:
        prey, hunters = prey + STEP * prey * (p[0] - p[1] * hunters), hunters + STEP * hunters * (p[2] * prey - p[3])
        misfit += (prey - seen) ** 2
    return misfit


def jax_predators(p, observed):
    def step(state, seen):
        prey, hunters, misfit = state
        prey, hunters = prey + STEP * prey * (p[0] - p[1] * hunters), hunters + STEP * hunters * (p[2] * prey - p[3])
        return (prey, hunters, misfit + (prey - seen) ** 2), None

    return jax.lax.scan(step, (1.0, 0.5, 0.0), observed)[0][2]


def garch(p, returns):
    variance, loss = 1.0, 0.0
    for r in returns:
        loss += np.log(variance) + r * r / variance
        variance = p[0] + p[1] * r * r + p[2] * variance
    return loss


def jax_garch(p, returns):
    def step(state, r):
        variance, loss = state
        return (p[0] + p[1] * r * r + p[2] * variance, loss + jnp.log(variance) + r * r / variance), None

    return jax.lax.scan(step, (1.0, 0.0), returns)[0][1]


class Case(NamedTuple):
    size: str
    ours: Callable[..., Any]
    theirs: Callable[..., Any]
    in_axes: tuple[int | None, ...]
    arguments: tuple[Any, ...]


def cases() -> dict[str, Case]:
    random = np.random.default_rng(0)
    normal = random.normal

    def logistic_case(count: int, width: int) -> Case:
        data = normal(size=width), normal(size=(count, width)), np.sign(normal(size=count))
        return Case(f"{count:,} samples of {width}", logistic, jax_logistic, (None, 0, 0), data)

    def mlp_case(count: int, *widths: int) -> Case:
        layers = [(normal(size=(m, n)) / n**0.5, normal(size=m)) for n, m in zip(widths, widths[1:], strict=False)]
        data = layers, normal(size=(count, widths[0])), normal(size=(count, widths[-1]))
        return Case(f"{count:,} samples, layers {widths}", mlp, jax_mlp, (None, 0, 0), data)

    subjects = random.uniform(0.5, 1.5, (1000, 4)), normal(size=(1000, 1000))
    series = random.uniform(0.1, 0.4, (1000, 3)), normal(size=(1000, 1000))
    return {
        "logistic": logistic_case(10_000, 50),
        "logistic_narrow": logistic_case(100_000, 5),
        "mlp": mlp_case(512, 16, 32, 32, 4),
        "mlp_narrow": mlp_case(10_000, 4, 8, 1),
        "predators": Case("1,000 subjects, 1,000 steps", predators, jax_predators, (0, 0), subjects),
        "garch": Case("1,000 series, 1,000 steps", garch, jax_garch, (0, 0), series),
    }


def row(name: str, case: Case, rounds: int) -> list[str]:
    ours = partial(adnb.vmap(adnb.grad(case.ours), case.in_axes), *case.arguments)
    compiled, on_device = jax.jit(jax.vmap(jax.grad(case.theirs), case.in_axes)), jax.device_put(case.arguments)
    calls = {"adnb": ours, "JAX": lambda: jax.block_until_ready(compiled(*on_device))}
    require_agreement(name, {contender: call() for contender, call in calls.items()})
    seconds, jax_seconds = race_calls(calls, rounds).values()
    return [name, case.size, duration(seconds), duration(jax_seconds), times(jax_seconds / seconds)]


def main() -> None:
    every = cases()
    options = command.parser(__doc__, every).parse_args()
    with command.fresh_cache():
        rows = [row(name, every[name], 3 if options.quick else 21) for name in options.only or every]
    print_table("A gradient for each item of a batch", ["program", "size", "adnb", "JAX", "JAX ÷ adnb"], rows)


if __name__ == "__main__":
    main()
