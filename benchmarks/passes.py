"""What each pass of the compiler is worth: the gradients' time with that pass off, over their time with it on."""

import os
from collections import defaultdict
from statistics import geometric_mean

from adnb.compiler.driver.pipeline import OPTIONAL
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import print_table, times
from benchmarks.harness.timing import race_calls
from benchmarks.programs import Program, sets


def slowdowns(program: Program, names: list[str], rounds: int) -> dict[str, float]:
    """For each pass that changes the program's C."""
    calls, texts, results = {}, {}, {}
    for name in ["", *names]:
        os.environ["ADNB_DISABLE_PASSES"] = name
        call = program.gradient_call()
        texts[name] = call.func.show("c")
        if not name or texts[name] != texts[""]:
            calls[name], results[name or "adnb"] = call, call()
    require_agreement(program.name, results, 2e-3 if program.is_float32 else 1e-6)
    seconds = race_calls(calls, rounds)
    return {name: seconds[name] / seconds[""] for name in calls if name}


def main() -> None:
    parser = command.parser(__doc__, None)
    sets.add_options(parser)
    parser.add_argument("--passes", nargs="+", choices=OPTIONAL, default=list(OPTIONAL))
    options = parser.parse_args()
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    with command.fresh_cache():
        for program in sets.chosen(parser, options):
            for name, ratio in slowdowns(program, options.passes, 1 if options.quick else 5).items():
                ratios[name][f"{program.group}/{program.name}"] = ratio
    rows = []
    for name in options.passes:
        own = ratios[name] or {"none": 1.0}
        most = max(own, key=own.__getitem__)
        rows.append([name, str(len(ratios[name])), times(geometric_mean(own.values())), f"{times(own[most])} ({most})"])
    print_table("Each pass off", ["pass", "programs that it changes", "geometric mean", "the most"], rows)


if __name__ == "__main__":
    main()
