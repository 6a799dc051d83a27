"""How `adnb run` learns what a notebook compiles, and forbids it to.

Both go by the environment, so they reach every process that the notebook starts. The ledger is a file, so a refusal
is known even if the notebook catches its exception.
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


def note(*events: Event) -> None:
    """`adnb run` passes on those of its notebook, since it may itself be a step of a notebook that is being run."""
    if path := os.environ.get(PATH_VARIABLE):
        # A process may outlive its run, and so the file. One write to its end keeps the lines of processes apart.
        with suppress(FileNotFoundError), open(os.open(path, os.O_WRONLY | os.O_APPEND), "wb", buffering=0) as file:
            file.write("".join(f"{json.dumps(event)}\n" for event in events).encode())


def read(path: str | os.PathLike[str]) -> list[Event]:
    with open(path, "rb") as file:
        return [Event(*json.loads(line)) for line in file if line.endswith(b"\n")]


def tally(events: Sequence[Event]) -> tuple[int, int]:
    """The number of compilations, and of other artefacts that were used, however many processes loaded each."""
    compiled = [each.key for each in events if each.status == "compiled"]
    return len(compiled), len({each.key for each in events if each.status == "cached"}.difference(compiled))
