"""Times the gradient of a fit of 100 subjects, each with an ODE of its own, against Diffrax's.

Both have the same tolerances. Diffrax is given the solver that suits each problem, and the faster of its two modes
counts. The errors are those of the gradient, against a solve with far tighter tolerances.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import odeint

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import race_calls

SUBJECTS, RTOL, ATOL = 100, 1e-6, 1e-9


def saturable_elimination(y, t, p):
    gut, plasma, tissue = y
    exchange = p[2] * plasma - p[3] * tissue
    return -p[0] * gut, p[0] * gut - p[1] * plasma / (1 + plasma) - exchange, exchange


def predators(y, t, p):
    return y[0] * (p[0] - p[1] * y[1]), y[1] * (p[3] * y[0] - p[2])


def robertson(y, t, p):
    slow, fast, back = p[0] * y[0], p[1] * y[1] ** 2, p[2] * y[1] * y[2]
    return back - slow, slow - back - fast, fast


class Problem(NamedTuple):
    rates: Callable[..., Any]
    start: list[float]
    typical: list[float]
    times: np.ndarray
    is_stiff: bool


PROBLEMS = {
    "elimination": Problem(saturable_elimination, [5.0, 0.0, 0.0], [1.0, 0.8, 0.5, 0.3], np.linspace(0, 24, 13), False),
    "predators": Problem(predators, [3.0, 1.0], [1.0, 0.5, 1.2, 0.4], np.linspace(0, 20, 21), False),
    "robertson": Problem(robertson, [1.0, 0.0, 0.0], [0.04, 3e7, 1e4], np.append(0, np.logspace(-1, 4, 11)), True),
}


def misfit(logs, rates, start, when, observed, rtol, atol):
    total = 0.0
    for i in range(len(logs)):
        path = odeint(rates, start, when, args=(np.exp(logs[i]),), rtol=rtol, atol=atol)
        total += np.sum((path[:, 0] + path[:, 1] - observed[i]) ** 2)
    return total


def diffrax_gradients(problem: Problem, logs: np.ndarray, observed: np.ndarray) -> dict[str, Callable[[], Any]]:
    import diffrax
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def subject(adjoint, own, data):
        path = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda t, y, p: jnp.stack(problem.rates(y, t, p))),
            diffrax.Kvaerno5() if problem.is_stiff else diffrax.Tsit5(),
            problem.times[0],
            problem.times[-1],
            None,
            jnp.array(problem.start),
            jnp.exp(own),
            saveat=diffrax.SaveAt(ts=problem.times),
            stepsize_controller=diffrax.PIDController(RTOL, ATOL),
            adjoint=adjoint,
            max_steps=2**14,
        ).ys
        return jnp.sum((path[:, 0] + path[:, 1] - data) ** 2)

    # With a checkpoint for each step, reverse mode recomputes the least.
    modes = {
        "reverse": jax.grad(partial(subject, diffrax.RecursiveCheckpointAdjoint(checkpoints=256))),
        "forward": jax.jacfwd(partial(subject, diffrax.ForwardMode())),
    }
    arguments = jnp.array(logs), jnp.array(observed)
    compiled = {mode: jax.jit(jax.vmap(gradient)) for mode, gradient in modes.items()}
    return {mode: lambda each=each: np.asarray(each(*arguments)) for mode, each in compiled.items()}


def main() -> None:
    options = command.parser(__doc__, PROBLEMS).parse_args()
    rows, random = [], np.random.default_rng(0)
    with command.fresh_cache():
        for name in options.only or PROBLEMS:
            problem = PROBLEMS[name]
            logs = np.log(problem.typical) + 0.3 * random.normal(size=(SUBJECTS, len(problem.typical)))
            observed = random.uniform(size=(SUBJECTS, len(problem.times)))
            gradient = partial(adnb.grad(misfit), logs, problem.rates, np.array(problem.start), problem.times, observed)
            calls = {"adnb": partial(gradient, RTOL, ATOL), **diffrax_gradients(problem, logs, observed)}
            found, exact = {key: call() for key, call in calls.items()}, gradient(1e-11, 1e-14)
            require_agreement(name, found, 1e-2)
            seconds = race_calls(calls, 3 if options.quick else 7)
            best = min(["reverse", "forward"], key=seconds.__getitem__)
            errors = [f"{np.abs(found[key] - exact).max() / np.abs(exact).max():.0e}" for key in ("adnb", best)]
            timings = duration(seconds["adnb"]), f"{duration(seconds[best])} ({best})"
            rows.append(
                [name + ", stiff" * problem.is_stiff, *timings, times(seconds[best] / seconds["adnb"]), *errors]
            )
    headings = ["problem", "adnb", "Diffrax", "Diffrax ÷ adnb", "adnb's error", "Diffrax's error"]
    print_table(f"The gradient of a fit of {SUBJECTS} subjects", headings, rows)


if __name__ == "__main__":
    main()
