"""Which programs the race of gradients runs, and the shape of loop that each scalar one stands for."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from benchmarks.programs import Program, natural, program_named

NATURAL_SETS = ("initial", "round_1", "round_2", "round_3", "round_4", "round_5", "round_6", "round_7")
"""Folders of natural/, in the order in which they were written."""

GRADBENCH = ("gmm", "ba", "ht", "lstm", "kmeans", "llsq", "lse", "ode", "det", "particle", "saddle")
FIRST = {
    "logistic": "sum over data",
    "perceptron": "sum with a matrix product",
    "kepler": "`while` for each item",
    "lennard_jones": "pairs with a cutoff",
    "springs": "edge list",
    "stencil": "stencil in time",
    "deblur": "convolution",
    "garch": "recurrence",
    "asian_option": "Monte Carlo",
    "rosenbrock": "long reduction",
}
SECOND = ("peaks", "softmax", "marching", "plasma", "ratings", "wave", "filter_bank", "markov", "bond", "correlation")
THIRD = (
    "survival",
    "unmixing",
    "ballistics",
    "fluid",
    "power_grid",
    "plume",
    "runoff",
    "forecast",
    "fishery",
    "entropy",
)
"""Both are in the order of the shapes above."""
SHAPES = dict.fromkeys(GRADBENCH, "GradBench") | {
    name: shape for names in (FIRST, SECOND, THIRD) for name, shape in zip(names, FIRST.values(), strict=True)
}
SCALAR_SETS = {"gradbench": GRADBENCH, "first": tuple(FIRST), "second": SECOND, "third": THIRD}
_UNIONS = {"natural": NATURAL_SETS, "scalar": tuple(SCALAR_SETS), "all": ("natural", "scalar")}
SETS = (*NATURAL_SETS, *SCALAR_SETS, *_UNIONS)


def programs_of(name: str) -> list[Program]:
    """`name` is one of `SETS`."""
    if name in _UNIONS:
        return [program for part in _UNIONS[name] for program in programs_of(part)]
    if name in SCALAR_SETS:
        return [replace(program_named(each), group=name) for each in SCALAR_SETS[name]]
    return [*natural.programs_in(Path(natural.__file__).with_name(name))]


def add_options(parser: ArgumentParser) -> None:
    several = {"nargs": "+", "action": "extend", "default": []}
    parser.add_argument("--set", **several, choices=SETS, help="all, unless there is a --folder")
    parser.add_argument("--folder", **several, type=Path, metavar="DIR", help="natural programs from anywhere")


def chosen(parser: ArgumentParser, options: Namespace) -> list[Program]:
    """By `--set`, `--folder` and `--only`."""
    programs = [each for name in options.set or ([] if options.folder else ["all"]) for each in programs_of(name)]
    try:
        programs += [each for folder in options.folder for each in natural.programs_in(folder)]
    except ValueError as error:
        parser.error(str(error))
    names = dict.fromkeys(program.name for program in programs)
    if unknown := [name for name in options.only or () if name not in names]:
        parser.error(f"argument --only: there is no {', '.join(unknown)} (choose from {', '.join(names)})")
    distinct = {(program.group, program.name, program.source): program for program in programs}
    return [program for program in distinct.values() if program.name in (options.only or names)]
