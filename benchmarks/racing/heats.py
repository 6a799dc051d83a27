"""One program at one size: everyone compiles, the results are compared, and those that agree are timed in turns."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import median

from benchmarks.harness.agreement import Digest, difference
from benchmarks.harness.timing import rest
from benchmarks.harness.workers import Failure, Worker
from benchmarks.programs import Program
from benchmarks.racing import contenders
from benchmarks.racing.contenders import ADNB, CONTENDERS, ENZYME, FUNCTION, JAX, OURS, PEERS
from benchmarks.racing.results import Row

Entry = tuple[str, str]
"""A contender and one of its forms."""

_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 21
# The peers add millions of terms one after another, and that loses digits.
_TOLERANCE, _FLOAT32_TOLERANCE = 1e-5, 2e-3


class Heats:
    """The sizes of one program. The first to be run decides which forms go on."""

    def __init__(self, program: Program, workers: Mapping[str, Worker], budget_seconds: float) -> None:
        self._program, self._budget_seconds = program, budget_seconds
        self._workers = {name: worker for name, worker in workers.items() if CONTENDERS[name].enters(program)}
        self._forms: dict[str, list[str]] = {}

    def run(self, size: str, earlier: Row | None) -> Row:
        """The peers' figures come from `earlier`, if there is one."""
        program = self._program.sized(size)
        row = Row(program.name, size, program.describe(), program.style, program.group, list(self._workers))
        if earlier:
            row.take_peers(earlier)
        with ThreadPoolExecutor(len(self._workers)) as threads:
            prepared = threads.map(partial(self._prepare, program, row), self._workers)
            digests = {entry: digest for each in prepared for entry, digest in each.items()}
        digests |= {(name, row.forms[name]): digest for name, digest in row.digests.items()}
        entries = [entry for entry in self._agreeing(digests, row) if entry[0] in self._workers]
        self._record(self._time(entries, row), digests, row)
        if size == "large":
            self._weigh(program, row)
        return row

    def _prepare(self, program: Program, row: Row, name: str) -> dict[Entry, Digest]:
        load = partial(self._workers[name].ask, contenders.load, name, program, self._forms.get(name))
        digests, forms = {}, []
        with _noting(row, name):
            forms = load()
        for form in forms:
            with _noting(row, name, form):
                # A form that crashed took the others with it.
                if not self._workers[name].is_running:
                    load()
                digests[name, form] = self._workers[name].ask(contenders.first_result, form)
        if digests and not self._workers[name].is_running:
            load()
        return digests

    def _agreeing(self, digests: Mapping[Entry, Digest], row: Row) -> list[Entry]:
        """A peer that differs from adnb is dropped. If no peer agrees with adnb, or its own runs differ, adnb is."""
        tolerance = max(_FLOAT32_TOLERANCE if self._program.is_float32 else _TOLERANCE, self._program.tolerance)
        kept = dict.fromkeys(digests, True)
        for ours in (ADNB, FUNCTION):
            checkers = [entry for entry in digests if CONTENDERS[entry[0]].checks == ours]
            for entry in checkers if (ours, "") in digests else ():
                error = difference(digests[entry], digests[ours, ""])
                if not error <= tolerance:
                    row.note(*entry, f"differs from {ours} by {error:.1e}")
                    kept[entry] = False
            own = [entry for entry in checkers if entry[0] in OURS]
            peers = [kept[entry] for entry in checkers if entry[0] in PEERS]
            if not all(map(kept.get, own)) or (peers and not any(peers)):
                kept |= dict.fromkeys([(ours, ""), *own], False)
        return [entry for entry in kept if kept[entry]]

    def _time(self, entries: list[Entry], row: Row) -> dict[Entry, float]:
        samples: dict[Entry, list[float]] = {entry: [] for entry in entries}
        deadline = time.monotonic() + self._budget_seconds
        for finished in range(_MOST_ROUNDS):
            if finished >= _FEWEST_ROUNDS and time.monotonic() > deadline:
                break
            for name, form in list(samples):
                taken = samples.pop((name, form))
                with _noting(row, name, form):
                    rest()
                    samples[name, form] = [*taken, self._workers[name].ask(contenders.sample, form)]
        return {entry: median(taken) for entry, taken in samples.items()}

    def _record(self, seconds: Mapping[Entry, float], digests: Mapping[Entry, Digest], row: Row) -> None:
        for name in self._workers:
            if forms := {form: seconds[each, form] for each, form in seconds if each == name}:
                row.seconds[name], best = min((time, form) for form, time in forms.items())
                row.forms[name], row.digests[name] = best, digests[name, best]
                limit = CONTENDERS[name].margin * forms[best]
                self._forms.setdefault(name, [form for form in forms if forms[form] <= limit])

    def _weigh(self, program: Program, row: Row) -> None:
        if ADNB in row.seconds:
            _weigh_in_new_process(row, ADNB, partial(contenders.added_by_first_call, program))
        if JAX in row.seconds and JAX in self._workers and program.is_natural:
            _weigh_in_new_process(row, JAX, partial(contenders.added_by_jax, program, row.forms[JAX]))
        if ENZYME in row.seconds and ENZYME in self._workers:
            with _noting(row, ENZYME):
                row.added_bytes[ENZYME] = self._workers[ENZYME].ask(contenders.added_bytes, row.forms[ENZYME])


def _weigh_in_new_process(row: Row, name: str, added_bytes: Callable[[], int]) -> None:
    fresh = Worker()
    with _noting(row, name):
        row.added_bytes[name] = fresh.ask(added_bytes)
    fresh.stop()


@contextmanager
def _noting(row: Row, name: str, form: str = "") -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        row.note(name, form, f"failed: {failure}")
