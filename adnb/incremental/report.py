"""What was built, what was reused, and why."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from adnb.cache.store import Store, digest
from adnb.incremental.keys import Parts, explain
from adnb.incremental.labels import recomputes
from adnb.language.pickling import Reduction, reduction
from adnb.language.recipes import Request, artefact_name, written


class Effort(NamedTuple):
    """What went into compiling one artefact."""

    pieces: int
    reused: int
    """The pieces whose machine code came from the cache."""
    only_numbers: bool
    """Only numbers had changed since an earlier build, so nothing was differentiated or optimised again."""
    passes: float
    """In seconds, like the rest: adnb's own work."""
    compiler: float
    """The wait for the C compiler, after that."""
    linker: float


@dataclass(frozen=True)
class Record:
    """One artefact in a report."""

    name: str
    key: str
    status: Literal["compiled", "cached", "outdated"]
    reason: str
    seconds: float
    label: str = field(repr=False)
    """What it is for, which tells apart artefacts of one name."""
    effort: Effort | None = field(default=None, repr=False, compare=False)
    """None unless it was compiled, and after unpickling."""
    request: Request | None = field(default=None, repr=False, compare=False)
    """None after unpickling, since a request is internal to one version of adnb."""

    def __reduce__(self) -> Reduction:
        return reduction("record", self.name, self.key, self.status, self.reason, self.seconds, self.label)


class Report(list[Record]):
    HEADINGS = ("artefact", "status", "time", "key", "for", "pieces reused", "reason")

    outdated: Sequence[Record] = ()
    """What an edit has put out of date. Each is built again when it is next called."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        records = list(records)
        super().__init__(each for each in records if each.status != "outdated")
        self.outdated = [each for each in records if each.status == "outdated"]

    def rows(self) -> list[tuple[str, ...]]:
        return [_row(each) for each in (*self, *self.outdated)]

    def summary(self) -> str:
        compiled = sum(record.status == "compiled" for record in self)
        return summary(compiled, len(self) - compiled)

    def totals(self) -> list[str]:
        """The lines below the table."""
        lines = []
        if efforts := [each.effort for each in self if each.effort]:
            spent = [_milliseconds(sum(getattr(each, x) for each in efforts)) for x in ("passes", "compiler", "linker")]
            lines.append("{} in adnb, {} waiting for the C compiler, {} linking".format(*spent))
        return [*lines, self.summary() + f", {len(self.outdated)} outdated" * bool(self.outdated)]

    def __reduce__(self) -> Reduction:
        return reduction("report", (*self, *self.outdated))

    def __repr__(self) -> str:
        table = [text_table([self.HEADINGS, *rows])] if (rows := self.rows()) else []
        return "\n".join([*table, *self.totals()])


def _row(record: Record) -> tuple[str, ...]:
    effort = record.effort
    reused = f"{effort.reused} of {effort.pieces}" if effort else ""
    reason = record.reason + "; only its numbers are new" * bool(effort and effort.only_numbers)
    return record.name, record.status, _milliseconds(record.seconds), record.key[:8], record.label, reused, reason


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f} ms"


def summary(compiled: int, cached: int) -> str:
    return f"{compiled} compiled, {cached} cached"


def text_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


class History:
    """The key that each artefact had last, to compare a miss with. The cache keeps it across restarts."""

    def __init__(self, scope: str) -> None:
        self._scope = scope
        """A file or a notebook. It separates the histories of unrelated functions of one name."""
        self._last: dict[Request, Parts] = {}

    def note_hit(self, request: Request, parts: Parts) -> None:
        self._last[request] = parts

    def note_build(self, store: Store, request: Request, parts: Parts) -> str:
        """Records a build, and returns the reason for it."""
        reason = self.reason(store, request, parts)
        self._last[request] = parts
        store.write(self._key(request), f"history of {artefact_name(request.recipe)}", json.dumps(parts).encode())
        return reason

    def reason(self, store: Store, request: Request, parts: Parts) -> str:
        """Why an artefact has to be built."""
        before = self._last.get(request)
        if before is None and (entry := store.read(self._key(request))):
            before = json.loads(entry.data)
        if before is None:
            return self._first_reason(request)
        return explain(before, parts) or "it was no longer in the cache, or was damaged"

    def _key(self, request: Request) -> str:
        return digest(repr(("history", self._scope, request)))

    def _first_reason(self, request: Request) -> str:
        if any(other.recipe == request.recipe and other.guarded < request.guarded for other in self._last):
            return "first build with guards against NaN"
        if any(other.recipe == request.recipe and other.stretched < request.stretched for other in self._last):
            return "first build for broadcasting a length of 1"
        if recomputes(request.recipe):
            return "first build for tapes that outgrow the memory budget"
        if written(request.recipe).lengths:
            return "first build for these lengths"
        if written(request.recipe).ragged or any(other.recipe == request.recipe for other in self._last):
            return "first use with this layout of arguments"
        return "first build"
