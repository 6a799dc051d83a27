"""Races the value and gradient of ordinary NumPy modules, unchanged, against those of their rewrites for JAX.

A wait runs from the function to its first gradient, in a new process with an empty cache, after the imports.
"""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter
from typing import NamedTuple

import numpy as np

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import Call, Sampler, race, sampler
from benchmarks.harness.workers import Failure, Worker
from benchmarks.programs.modules import RACED

ADNB = "adnb"
HEADINGS = ["module", "size", "adnb", "JAX", "JAX's form", "JAX ÷ adnb", "adnb's wait", "JAX's wait"]

_sample: Sampler


class First(NamedTuple):
    result: tuple[float, np.ndarray]
    wait: float


class Row(NamedTuple):
    name: str
    seconds: float
    jax_seconds: float
    form: str
    wait: float
    jax_wait: float

    @property
    def ratio(self) -> float:
        return self.jax_seconds / self.seconds

    def cells(self) -> list[str]:
        speeds = duration(self.seconds), duration(self.jax_seconds), self.form, times(self.ratio)
        return [self.name, RACED[self.name].size, *speeds, duration(self.wait), duration(self.jax_wait)]


def start_adnb(name: str) -> First:
    objective, arguments, transform = RACED[name].module().objective, RACED[name].arguments(), adnb.value_and_grad
    started = perf_counter()
    return _hold(partial(transform(objective), *arguments), started)


def start_jax(name: str, form: str) -> First:
    """JAX is imported only here and below, so that adnb's process never loads it."""
    import jax

    from benchmarks.peers.jax_calls import jitted_call
    from benchmarks.peers.jax_modules import FORMS

    call = jitted_call(jax.value_and_grad(FORMS[name][form]), RACED[name].arguments())
    return _hold(call, perf_counter())


def forms_of(name: str) -> list[str]:
    from benchmarks.peers.jax_modules import FORMS

    return [*FORMS[name]]


def _hold(call: Call, started: float) -> First:
    global _sample
    value, gradient = call()
    first = First((float(value), np.array(gradient)), perf_counter() - started)
    _sample = sampler(call, warm=True)
    return first


def sample() -> float:
    return _sample()


def measure(name: str, folder: Path, rounds: int) -> Row:
    print(f"{name} ...", file=sys.stderr, flush=True)
    forms = forms_of(name)
    workers = {ADNB: Worker(ADNB_CACHE_DIR=str(folder / name))} | {form: Worker() for form in forms}
    with ExitStack() as stack:
        for worker in workers.values():
            stack.callback(worker.stop)
        firsts = {ADNB: workers[ADNB].ask(start_adnb, name)}
        firsts |= {form: workers[form].ask(start_jax, name, form) for form in forms}
        require_agreement(name, {key: first.result for key, first in firsts.items()})
        plain = RACED[name].module().objective(*RACED[name].arguments())
        require_agreement(f"the value of {name}", {"NumPy": plain, ADNB: firsts[ADNB].result[0]})
        seconds = race({key: partial(worker.ask, sample) for key, worker in workers.items()}, rounds)
    best = min(forms, key=seconds.get)
    return Row(name, seconds[ADNB], seconds[best], best, firsts[ADNB].wait, firsts[best].wait)


def means(rows: list[Row]) -> list[str]:
    ratio, *waits = map(geometric_mean, zip(*((row.ratio, row.wait, row.jax_wait) for row in rows), strict=True))
    return ["geometric mean", "", "", "", "", times(ratio), *map(duration, waits)]


def main() -> None:
    options = command.parser(__doc__, RACED).parse_args()
    rows, failures = [], []
    with command.fresh_cache() as folder:
        for name in dict.fromkeys(options.only or RACED):
            try:
                rows.append(measure(name, folder, 3 if options.quick else 21))
            except Failure as failure:
                failures.append(f"{name} failed: {failure}")
    if rows:
        print_table("Ordinary modules: value and gradient", HEADINGS, [*map(Row.cells, rows), means(rows)])
    if failures:
        raise SystemExit("\n".join(failures))


if __name__ == "__main__":
    main()
