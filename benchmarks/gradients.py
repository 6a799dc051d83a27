"""Races adnb's gradients against Enzyme's and JAX's, and the functions themselves against Numba's.

Natural programs, which are written as a NumPy user would, are reported apart from scalar ones, which are plain loops.
A whole race is kept in out/gradients.json and drawn in out/gradients.svg. Any other run leaves those two alone.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import command
from benchmarks.harness.busy import one_busy_core
from benchmarks.harness.workers import Worker
from benchmarks.programs import SIZES, Program, sets
from benchmarks.racing import results
from benchmarks.racing.chart import chart
from benchmarks.racing.contenders import ADNB, CONTENDERS, JAX, ONE_THREAD, OURS
from benchmarks.racing.heats import Heats
from benchmarks.racing.report import print_busy_report, print_report
from benchmarks.racing.results import Row

OUT = Path("out")


def make_parser() -> ArgumentParser:
    parser = command.parser(__doc__, None)
    sets.add_options(parser)
    parser.add_argument("--size", nargs="+", action="extend", choices=SIZES, help="all; small with --quick")
    parser.add_argument("--seconds", type=float, default=1.0, help="for timing each row, beyond three rounds")
    parser.add_argument("--output", type=Path, metavar="FILE.json", help="the chart goes beside it")
    mode = parser.add_mutually_exclusive_group()
    files = {"nargs": "+", "action": "extend", "type": Path, "metavar": "FILE.json"}
    mode.add_argument("--no-peers", action="store_true", help="time adnb alone")
    mode.add_argument("--against", **files, help="time adnb alone, and take the peers from these")
    mode.add_argument("--busy", action="store_true", help="two threads against one, while a process keeps a core busy")
    mode.add_argument("--show", **files, help="time nothing: print and draw earlier runs")
    return parser


def output_path(options: Namespace) -> Path:
    endings = {"busy": options.busy, "retimed": options.against, "alone": options.no_peers}
    endings["part"] = options.only or options.set or options.folder or options.size or options.quick
    ending = next((f"-{ending}" for ending in endings if endings[ending]), "")
    return options.output or (options.show[0] if options.show else OUT / f"gradients{ending}.json")


def workers_for(options: Namespace) -> dict[str, Worker]:
    if options.busy:
        return {ADNB: Worker(ADNB_NUM_THREADS="2"), ONE_THREAD: Worker(ADNB_NUM_THREADS="1")}
    # Not for Enzyme, whose executables refer to code that lives only as long as their process.
    jax_cache = {"JAX_COMPILATION_CACHE_DIR": str(OUT / "jax-cache"), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    environments = {ONE_THREAD: {"ADNB_NUM_THREADS": "1"}, JAX: jax_cache}
    names = OURS if options.no_peers or options.against else CONTENDERS
    return {name: Worker(**environments.get(name, {})) for name in names}


def same_work(program: Program, earlier: list[Row]) -> Row | None:
    """Preferably from the program's own set, but a folder may have been raced before it became one."""
    rows = [row for row in earlier if (row.program, row.description) == (program.name, program.describe())]
    return max(reversed(rows), key=lambda row: row.group == program.group, default=None)


def race(programs: list[Program], options: Namespace, workers: dict[str, Worker]) -> Iterator[list[Row]]:
    """The rows of one program after another."""
    earlier = results.load(options.against or [])
    sizes = [size for size in SIZES if size in (options.size or (["small"] if options.quick else SIZES))]
    for program in programs:
        print(f"{program.name} ...", file=sys.stderr, flush=True)
        heats = Heats(program, workers, 0.0 if options.quick else options.seconds)
        # The medium size goes first and the small one last, because the first picks the peers' forms.
        order = sorted(sizes, key="small".__eq__)
        rows = {size: heats.run(size, same_work(program.sized(size), earlier)) for size in order}
        yield [rows[size] for size in sizes]


def measure(programs: list[Program], options: Namespace) -> list[Row]:
    workers = workers_for(options)
    rows: list[Row] = []
    with command.fresh_cache(), ExitStack() as stack:
        if options.busy:
            stack.enter_context(one_busy_core())
        for worker in workers.values():
            stack.callback(worker.stop)
        for more in race(programs, options, workers):
            rows += more
            results.save(rows, output_path(options))
    return rows


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    rows = results.load(options.show) if options.show else measure(sets.chosen(parser, options), options)
    if options.busy:
        print_busy_report(rows)
    else:
        print_report(rows)
    if results.FASTER_PEER.over(results.judged(rows)):
        output_path(options).with_suffix(".svg").write_text(chart(rows))
    if not options.show:
        print(f"The figures are in {output_path(options)}.", file=sys.stderr)
    failed = {row.program for row in rows if row.has_failed}
    if failed and not options.show:
        raise SystemExit(f"adnb failed or was not confirmed on {', '.join(sorted(failed))}; see the notes.")


if __name__ == "__main__":
    main()
