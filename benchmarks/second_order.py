"""What a Hessian-vector product costs over a gradient, and the speed of a whole Hessian against JAX's."""

from dataclasses import replace
from functools import partial

import numpy as np

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import race_calls
from benchmarks.peers import jax_calls
from benchmarks.programs import Program, program_named

HESSIAN_NAMES = ("ode_fit", "logistic")
SIZES = {"gmm": 1_000, "llsq": 16_392, "kmeans": 10_000, "lse": 1_280_000, "ode_fit": 1_000, "logistic": 100_000}


def product_row(program: Program, rounds: int) -> list[str]:
    arguments, random = program.arguments(), np.random.default_rng(1)
    vectors = tuple(random.normal(size=arguments[position].shape) for position in program.wrt)
    product = partial(adnb.hvp(program.function(), program.wrt), *arguments, vectors)
    require_agreement(f"hvp of {program.name}", {"JAX": jax_calls.hessian_times(program, vectors), "adnb": product()})
    gradient_seconds, seconds = race_calls({"gradient": program.gradient_call(), "hvp": product}, rounds).values()
    figures = duration(gradient_seconds), duration(seconds), times(seconds / gradient_seconds)
    return [program.name, program.describe(), *figures]


def hessian_row(program: Program, rounds: int) -> list[str]:
    ours = partial(adnb.hessian(program.function()), *program.arguments())
    calls = {"adnb": ours, **jax_calls.hessian_calls(program)}
    require_agreement(f"hessian of {program.name}", {name: call() for name, call in calls.items()})
    seconds, *forms = race_calls(calls, rounds).values()
    return [program.name, program.describe(), duration(seconds), duration(min(forms)), times(min(forms) / seconds)]


def main() -> None:
    options = command.parser(__doc__, SIZES).parse_args()
    programs = [replace(program_named(name), size=SIZES[name]) for name in options.only or SIZES]
    rounds = 3 if options.quick else 21
    with command.fresh_cache():
        rows = [product_row(program, rounds) for program in programs]
        print_table("A Hessian-vector product", ["program", "size", "gradient", "hvp", "hvp ÷ gradient"], rows)
        if rows := [hessian_row(program, rounds) for program in programs if program.name in HESSIAN_NAMES]:
            print_table("A whole Hessian", ["program", "size", "adnb", "JAX", "JAX ÷ adnb"], rows)


if __name__ == "__main__":
    main()
