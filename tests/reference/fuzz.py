"""Compares adnb with the interpreter on many random programs.

python -m tests.reference.fuzz --seeds 0:500 --features core --checks value,grad --jobs 2
python -m tests.reference.fuzz --features core --show 17
python -m tests.reference.fuzz --features core --checks value,grad --shrink 17
"""

import argparse
import dataclasses
import sys

from tests.passes import noting_passes, tally

from .comparison import CHECKS, compare
from .generator.programs import FEATURES, NATURAL, NESTS, WINDOWS, generate
from .shrinking import shrink
from .worker import Workers, sweep


def names_from(allowed):
    def names(text):
        if unknown := set(text.split(",")) - set(allowed):
            raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))}: choose from {', '.join(allowed)}")
        return tuple(text.split(","))

    return names


def seed_range(text):
    start, _, stop = text.partition(":")
    return range(int(start), int(stop or int(start) + 1))


def _parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=seed_range, default=range(100), help="START:STOP; odd seeds force threads")
    features = (*FEATURES, NESTS, WINDOWS, NATURAL)
    parser.add_argument("--features", type=names_from(features), default=FEATURES, help=",".join(features))
    parser.add_argument("--checks", type=names_from(CHECKS), default=CHECKS, help=",".join(CHECKS))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=60.0, help="seconds for one check at one length")
    parser.add_argument("--show", type=int, metavar="SEED", help="print that program")
    parser.add_argument("--shrink", type=int, metavar="SEED", help="print a small program that fails as that one does")
    parser.add_argument("--implementation", default="adnb", help="the module to test")
    return parser.parse_args(arguments)


def _show(program):
    print(f"# seed {program.seed}, wrt={program.wrt}, lengths {program.lengths}\n{program.source}")


def _shrink(options):
    program = generate(options.shrink, options.features)
    with Workers(options.implementation, options.timeout) as workers:
        if not (failure := workers.compare(program, options.checks).failure):
            print(f"seed {program.seed} does not fail")
            return 0
        checks = [failure.check] if failure.check in CHECKS else options.checks
        program, failure = shrink(program, failure, lambda candidate: workers.compare(candidate, checks).failure)
    _show(program)
    print(failure)
    return 1


def _compare_noting_passes(*arguments):
    with noting_passes() as passes:
        return dataclasses.replace(compare(*arguments), passes=frozenset(passes))


def _sweep(options):
    outcomes = sweep(
        options.seeds,
        options.jobs,
        lambda: Workers(options.implementation, options.timeout, _compare_noting_passes),
        lambda workers, seed: workers.compare(generate(seed, options.features), options.checks),
    )
    failed = sum(outcome.failure is not None for outcome in outcomes)
    compared, doubted = sum(o.compared for o in outcomes), sum(o.doubted for o in outcomes)
    print(
        f"{failed} of {len(outcomes)} programs failed; {compared} runs agreed, {doubted} were too delicate to compare"
    )
    print(tally(outcome.passes for outcome in outcomes))
    return int(failed > 0)


def main(arguments=None):
    options = _parse(arguments)
    if options.show is not None:
        _show(generate(options.show, options.features))
        return 0
    return _sweep(options) if options.shrink is None else _shrink(options)


if __name__ == "__main__":
    sys.exit(main())
