"""How `adnb run` learns what a notebook compiles, and forbids it to.

Both use environment variables, which every process that the notebook starts inherits. The ledger is a log file, so a
refusal to compile is recorded even if the notebook catches the exception.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

PATH_VARIABLE = "ADNB_LEDGER"
REQUIRE_CACHED_VARIABLE = "ADNB_REQUIRE_CACHED"


class Event(NamedTuple):
    status: Literal["compiled", "cached", "refused"]
    key: str
    message: str = ""


def requires_cached() -> bool:
    return os.environ.get(REQUIRE_CACHED_VARIABLE, "") not in ("", "0")


def is_kept() -> bool:
    """Whether this process runs under `adnb run`."""
    return bool(os.environ.get(PATH_VARIABLE))


def note(*events: Event) -> None:
    """Appends events to the ledger, if any. `adnb run` forwards its notebook's, in case another run started it."""
    if path := os.environ.get(PATH_VARIABLE):
        # The file is gone if this process has outlived its run. A single append keeps the lines of different processes
        # from interleaving.
        with suppress(FileNotFoundError), open(os.open(path, os.O_WRONLY | os.O_APPEND), "wb", buffering=0) as file:
            file.write("".join(f"{json.dumps(event)}\n" for event in events).encode())


def read(path: str | os.PathLike[str]) -> list[Event]:
    with open(path, "rb") as file:
        return [Event(*json.loads(line)) for line in file if line.endswith(b"\n")]


def tally(events: Sequence[Event]) -> tuple[int, int]:
    """The number of compilations, and of other artefacts that were used, however many processes loaded each."""
    compiled = [each.key for each in events if each.status == "compiled"]
    return len(compiled), len({each.key for each in events if each.status == "cached"}.difference(compiled))
