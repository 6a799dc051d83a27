"""What a race measured, the ratios that follow from it, and its file."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from benchmarks.harness.agreement import Digest
from benchmarks.programs import SCALAR
from benchmarks.racing.contenders import ADNB, BY_HAND, ENZYME, FUNCTION, JAX, NUMBA, ONE_THREAD, OURS, PEERS


@dataclass
class Row:
    """One program at one size. Each dictionary is by contender, and one that failed has no seconds."""

    program: str
    size: str
    description: str
    style: str = SCALAR
    group: str = ""
    entrants: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    forms: dict[str, str] = field(default_factory=dict)
    added_bytes: dict[str, int] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    digests: dict[str, Digest] = field(default_factory=dict)

    @property
    def is_natural(self) -> bool:
        return self.style != SCALAR

    @property
    def key(self) -> tuple[str, str, str]:
        """The same for all sizes of a program."""
        return self.style, self.group, self.program

    @property
    def has_failed(self) -> bool:
        """On adnb's side. A peer's failure is only noted."""
        return any(name in OURS and name not in self.seconds for name in self.entrants)

    def note(self, name: str, form: str, text: str) -> None:
        self.notes.setdefault(name, []).append(f"({form}) {text}" if form else text)

    def take_peers(self, earlier: "Row") -> None:
        for key, table in vars(earlier).items():
            if isinstance(table, dict):
                getattr(self, key).update({name: table[name] for name in table if name in PEERS})


@dataclass(frozen=True)
class Ratio:
    """How many times faster `ours` is than the fastest of `theirs` that ran."""

    title: str
    ours: str
    theirs: tuple[str, ...]

    def of(self, row: Row) -> float | None:
        theirs = [row.seconds[name] for name in self.theirs if name in row.seconds]
        return min(theirs) / row.seconds[self.ours] if theirs and self.ours in row.seconds else None

    def over(self, rows: Iterable[Row]) -> list[tuple[float, Row]]:
        return [(ratio, row) for row in rows if (ratio := self.of(row))]


FASTER_PEER = Ratio("faster peer ÷ adnb", ADNB, (ENZYME, JAX))
SINGLE = Ratio("Enzyme ÷ one thread", ONE_THREAD, (ENZYME,))
PLAIN = Ratio("Numba ÷ function", FUNCTION, (NUMBA,))
RESPELLED = Ratio("adnb ÷ by hand", BY_HAND, (ADNB,))
THREADS = Ratio("one thread ÷ adnb", ADNB, (ONE_THREAD,))


def judged(rows: Iterable[Row]) -> list[Row]:
    """Those that count towards the means. At the small size, most of the time is the call's."""
    return [row for row in rows if row.size != "small"]


def natural_and_scalar(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The two are never averaged together. A kind that has no rows is left out."""
    kinds = {
        "natural programs": [row for row in rows if row.is_natural],
        "scalar programs": [row for row in rows if not row.is_natural],
    }
    return {title: kind for title, kind in kinds.items() if kind}


def grouped(rows: Iterable[Row], label: Callable[[Row], str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(label(row), []).append(row)
    return groups


def save(rows: Sequence[Row], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"machine": _machine(), "rows": list(map(asdict, rows))}, ensure_ascii=False))


def load(paths: Iterable[Path]) -> list[Row]:
    return [Row(**row) for path in paths for row in json.loads(path.read_text())["rows"]]


def _machine() -> dict[str, Any]:
    processors = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    versions = {each.name: each.version for name in ("enzyme-ad", "jax", "numba") for each in distributions(name=name)}
    return {"processor": next(iter(processors), None), "cores": len(os.sched_getaffinity(0)), "versions": versions}
