"""Gradients through linear algebra against JAX's, and what a convolution's gradient costs over the convolution."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import numpy as np

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import Call, race_calls
from benchmarks.programs import Program, program_named

SIZES = {"gaussian_process": (10, 50, 200, 1_000, 2_000), "kalman": (4, 40), "convolution": (3, 5, 11)}
LARGEST_QUICK_SIZE = {"gaussian_process": 200, "kalman": 4, "convolution": 3}


def agreeing_calls(program: Program) -> dict[str, Call]:
    """adnb's gradient, and then JAX's in each form."""
    # JAX loads BLAS, which must wait until `fresh_cache` has cleared the environment.
    from benchmarks.peers import jax_calls

    calls = {"adnb": program.gradient_call(), **jax_calls.gradient_calls(program)}
    require_agreement(f"{program.name}, {program.describe()}", {name: call() for name, call in calls.items()})
    return calls


def print_races(programs: Sequence[Program], rounds: int) -> None:
    rows, ratios = [], []
    for program in programs:
        seconds, *forms = race_calls(agreeing_calls(program), rounds).values()
        ratios.append(min(forms) / seconds)
        rows.append([program.name, program.describe(), duration(seconds), duration(min(forms)), times(ratios[-1])])
    rows.append(["geometric mean", "", "", "", times(geometric_mean(ratios))])
    print_table("One float64 gradient", ["program", "size", "adnb", "JAX", "JAX ÷ adnb"], rows)


def convolution_row(program: Program, rounds: int) -> list[str]:
    """The pullback is the convolution's derivative alone. The misfit's gradient has to run the convolution too."""
    image, weights, target = program.arguments()
    convolve = adnb.compile(program.source).convolve
    pullback = partial(adnb.rev_diff(convolve), image, np.zeros_like(image), weights, np.zeros_like(weights))
    calls = {
        "convolution": partial(convolve, image, weights, out := np.zeros_like(target)),
        "gradient": agreeing_calls(program)["adnb"],
    }
    calls["convolution"]()
    calls["pullback"] = partial(pullback, 2 * (out - target))
    calls["pullback"]()
    require_agreement("the pullback", {"gradient": calls["gradient"](), "pullback": pullback.args[1::2]})
    plain, *others = race_calls(calls, rounds).values()
    return [program.describe(), *map(duration, [plain, *others]), *(times(seconds / plain) for seconds in others)]


def main() -> None:
    options = command.parser(__doc__, SIZES).parse_args()
    rounds = 3 if options.quick else 21
    programs = [
        replace(program_named(name), size=size)
        for name in options.only or SIZES
        for size in SIZES[name]
        if not options.quick or size <= LARGEST_QUICK_SIZE[name]
    ]
    with command.fresh_cache():
        if races := [program for program in programs if program.name != "convolution"]:
            print_races(races, rounds)
        if rows := [convolution_row(program, rounds) for program in programs if program.name == "convolution"]:
            headings = ["size", "convolution", "gradient of a misfit", "pullback", "gradient ÷ it", "pullback ÷ it"]
            print_table("A 2-D convolution, by image and filter", headings, rows)


if __name__ == "__main__":
    main()
