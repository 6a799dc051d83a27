"""`adnb run`: checks all that it is given, and then starts one run or a sweep."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from adnb.batch.notebooks import check_output, read_notebook, save
from adnb.batch.parameters import check_names, combinations
from adnb.batch.runs import Run, execute
from adnb.incremental import ledger
from adnb.incremental.report import summary
from adnb.incremental.workspace import NOTEBOOK_VARIABLE


def run_notebook(given: argparse.Namespace) -> int:
    """Returns the exit status."""
    _check_options(given)
    notebook = read_notebook(given.notebook)
    grid = combinations(given.parameter, given.grid)
    check_names(notebook, given.notebook, grid[0])
    folder = os.path.abspath(given.cwd or Path(given.notebook).parent)
    variables = {ledger.REQUIRE_CACHED_VARIABLE: "1"} if given.require_cached or ledger.requires_cached() else {}
    variables[NOTEBOOK_VARIABLE] = os.path.abspath(given.notebook)
    runs = [Run(notebook, parameters, folder, given.timeout, variables) for parameters in grid]
    with _interrupted_by(signal.SIGTERM):
        if not given.grid:
            return _run_once(runs[0], Path(given.notebook), given.output)
        from adnb.batch.sweep import sweep

        return sweep(runs, Path(given.notebook), Path(given.output), given.jobs, given.scheduler, given.resume)


def _check_options(given: argparse.Namespace) -> None:
    for package in ("papermill", "distributed") if given.grid else ("papermill",):
        if not find_spec(package):
            raise ValueError(
                f'`adnb run` needs {package}; in the folder of adnb\'s source, run: pip install ".[batch]"'
            )
    if given.grid and not given.output:
        raise ValueError("--grid needs a folder for its notebooks: add -o DIR")
    for option in ("jobs", "scheduler", "resume"):
        if getattr(given, option) and not given.grid:
            raise ValueError(f"--{option} is for a sweep: add --grid NAME=A,B,C")
    if given.cwd and not os.path.isdir(given.cwd):
        raise ValueError(f"--cwd {given.cwd}: there is no such folder")


def _run_once(run: Run, source: Path, chosen: str | None) -> int:
    output = Path(chosen or source.parent)
    if output.is_dir() or (chosen and chosen.endswith(os.sep)):
        output /= f"{source.stem}.out.ipynb"
    # Create the folder before the check, or a path such as `missing/../input.ipynb` would pass it.
    output.parent.mkdir(parents=True, exist_ok=True)
    check_output(output, source)
    outcome = execute(run, partial(save, output), bar=True)
    ledger.note(*outcome.events)
    if outcome.details:
        print(outcome.details, end="\n\n", file=sys.stderr)
    if outcome.error:
        print(f"adnb: {source} {outcome.error}", file=sys.stderr)
    print(f"wrote {output}\n{summary(*ledger.tally(outcome.events))}")
    if outcome.status == "interrupted":
        raise KeyboardInterrupt
    return int(outcome.status != "ok")


@contextmanager
def _interrupted_by(number: signal.Signals) -> Iterator[None]:
    """Batch systems end a job with SIGTERM, which should save as much as Ctrl-C does."""
    earlier = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(number, earlier)
