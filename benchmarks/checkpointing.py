"""The memory and time of the gradient of a long simulation, whose tape is forty times the budget."""

from dataclasses import replace
from functools import partial

import numpy as np

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.memory import peak_memory
from benchmarks.harness.tables import duration, megabytes, print_table, times
from benchmarks.harness.timing import once, race
from benchmarks.programs import Program, program_named

STEPS = {"stencil": 1_000_000, "falling": 1_000_000_000}
"""The states of all steps come to 8 GB."""
BUDGET = 200_000_000
SHORTENING = 40
"""A run this many times shorter has a plain tape that any machine can hold."""
UNLIMITED = 2**60


def shortened(program: Program) -> Program:
    return replace(program, size=program.size // SHORTENING)


def check(program: Program, budget: int) -> None:
    """Against forward mode, which has no tape."""
    [gradient] = program.gradient_call(budget)()
    direction = np.random.default_rng(1).uniform(size=np.shape(gradient) or None)
    _, slope = adnb.jvp(program.function())(*program.arguments(), direction)
    require_agreement(program.name, {"forward mode": slope, "the gradient": np.sum(gradient * direction)})


def plain_tape_bytes(program: Program) -> int:
    prepare = partial(shortened(program).gradient_call, UNLIMITED)
    prepare()()
    return SHORTENING * peak_memory(prepare).added


def row(program: Program, budget: int, rounds: int) -> list[str]:
    check(program, budget)
    function = partial(program.function(), *program.arguments())
    gradient = program.gradient_call(budget)
    # The first call of the function compiles it. That of the gradient only loads what `check` built.
    function()
    own_seconds, seconds = race({"function": once(function), "gradient": once(gradient)}, rounds).values()
    memory = plain_tape_bytes(program), budget, peak_memory(partial(program.gradient_call, budget)).total
    timings = duration(own_seconds), duration(seconds), times(seconds / own_seconds)
    return [program.name, program.describe(), *map(megabytes, memory), *timings]


def main() -> None:
    options = command.parser(__doc__, STEPS).parse_args()
    programs = [replace(program_named(name), size=STEPS[name]) for name in options.only or STEPS]
    with command.fresh_cache():
        if options.quick:
            rows = [row(shortened(program), BUDGET // SHORTENING, rounds=1) for program in programs]
        else:
            rows = [row(program, BUDGET, rounds=3) for program in programs]
    memory = ["plain tape, extrapolated", "`memory=`", "peak of the process"]
    headings = ["program", "size", *memory, "function", "gradient", "gradient ÷ function"]
    print_table("A gradient under a memory budget", headings, rows)


if __name__ == "__main__":
    main()
