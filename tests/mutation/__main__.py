"""Mutates real programs, and checks what adnb makes of them.

python -m tests.mutation --seeds 0:3000 --jobs 2
python -m tests.mutation --show 17      # the mutant
python -m tests.mutation --shrink 17    # a small program that fails as it does, the call, and the passes to blame
"""

import argparse
import collections
import dataclasses
import os
import re
import sys

import numpy

from adnb.compiler.driver import pipeline
from tests.passes import tally
from tests.reference.fuzz import names_from, seed_range
from tests.reference.shrinking import shrink
from tests.reference.worker import Workers, sweep

from .checks import CHECKS, checks_for, judge
from .mutants import draw


def _parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=seed_range, default=range(100), help="START:STOP; odd seeds force threads")
    parser.add_argument("--checks", type=names_from(CHECKS), help=f"of {','.join(CHECKS)}; else each has its share")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--show", type=int, metavar="SEED")
    parser.add_argument("--shrink", type=int, metavar="SEED")
    return parser.parse_args(arguments)


def _show(mutant):
    given = mutant.input(mutant.only or 0)
    print(f"# seed {mutant.seed}: {mutant.history}\n{mutant.source}")
    print(f"# precision {mutant.precision}, {mutant.transform} with wrt={mutant.wrt}")
    print(f"# layout {given.layout or 'plain'}, aliases {given.aliases}")
    with numpy.printoptions(threshold=60, linewidth=10**6, floatmode="unique"):
        print(f"# {mutant.entry}({' '.join(', '.join(map(repr, given.values)).split())})")


def _narrowed(mutant, failure):
    """The mutant with only the input that failed, and the check that found it."""
    if found := re.search(r"\((?:without (\w+), )?input (\d+)\)$", failure.detail):
        mutant = dataclasses.replace(mutant, off=found[1], only=int(found[2]))
    return mutant, (failure.check,) if failure.check in CHECKS else CHECKS


def _culprits(workers, mutant, checks):
    def passes_without(names):
        return workers.compare(mutant, (checks, names)).failure is None

    if not passes_without("all"):
        return "it fails with all passes off too"
    return "it passes without " + (" or ".join(filter(passes_without, pipeline.OPTIONAL)) or "all passes")


def _shrink(mutant, checks):
    with Workers(comparer=judge) as workers:
        if not (failure := workers.compare(mutant, (checks, "")).failure):
            print(f"seed {mutant.seed} does not fail")
            return 0
        mutant, checks = _narrowed(mutant, failure)
        mutant, failure = shrink(mutant, failure, lambda smaller: workers.compare(smaller, (checks, "")).failure)
        _show(mutant)
        print(f"# {failure}\n# {_culprits(workers, mutant, checks)}")
    return 1


def _sweep(options):
    def try_seed(workers, seed):
        mutant = draw(seed)
        return workers.compare(mutant, (options.checks or checks_for(mutant), ""))

    outcomes = sweep(options.seeds, options.jobs, lambda: Workers(comparer=judge), try_seed)
    tallies = [getattr(outcome, "events", collections.Counter()) for outcome in outcomes]
    runs, mutants = sum(tallies, collections.Counter()), collections.Counter(name for each in tallies for name in +each)
    failed = sum(outcome.failure is not None for outcome in outcomes)
    print(
        f"{failed} of {len(outcomes)} mutants failed; {mutants['refused']} were refused, {mutants['endless']} never "
        f"end, {mutants['returned']} returned what they should, and {mutants['scalings']} had their growth measured.\n"
        f"{runs['returned']} runs agreed on a result, {runs['raised']} on an error, and {runs['delicate']} were too "
        "delicate to compare."
    )
    print(tally(outcome.passes for outcome in outcomes))
    return int(failed > 0)


def main(arguments=None):
    options = _parse(arguments)
    # A miscompiled length must not take all the memory of the machine.
    os.environ.setdefault("ADNB_MEMORY_LIMIT", "2e9")
    if options.show is not None:
        _show(draw(options.show))
        return 0
    if options.shrink is not None:
        return _shrink(mutant := draw(options.shrink), options.checks or checks_for(mutant))
    return _sweep(options)


if __name__ == "__main__":
    sys.exit(main())
