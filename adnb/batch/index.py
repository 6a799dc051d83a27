"""A sweep's folder: a notebook for each run, and `index.json`, which lists them."""

from __future__ import annotations

import fcntl
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adnb.batch.notebooks import check_output, fingerprint, save
from adnb.batch.parameters import Parameters, for_json
from adnb.batch.runs import Outcome, Run
from adnb.incremental import ledger

_UNSAFE = re.compile(r"[^A-Za-z0-9.+-]")
_LONGEST_LABEL = 120


class Index:
    def __init__(self, folder: Path, source: Path, runs: Sequence[Run], resume: bool) -> None:
        self.folder, self.path = folder, folder / "index.json"
        self._source, self._fingerprint = source, fingerprint(runs[0].notebook)
        grid = [for_json(run.parameters) for run in runs]
        self.rows: list[dict[str, Any]] = [
            {"parameters": parameters, "status": "pending", "file": name}
            for parameters, name in zip(grid, _file_names(grid), strict=True)
        ]
        if self.path.exists():
            self._merge_existing(resume)
        for number in self.unfinished():
            check_output(folder / self.rows[number]["file"], source)
        self.save()

    def unfinished(self) -> list[int]:
        return [number for number, row in enumerate(self.rows) if row["status"] != "ok"]

    def record(self, number: int, outcome: Outcome, notebook: str) -> None:
        """Records a finished run. Its notebook is written first, so that the index never lists a missing file."""
        row = self.rows[number]
        if notebook:
            save(self.folder / row["file"], notebook)
        else:
            (self.folder / row["file"]).unlink(missing_ok=True)
        compiled, cached = ledger.tally(outcome.events)
        row.update(status=outcome.status, seconds=round(outcome.seconds, 3), compiled=compiled, cached=cached)
        if outcome.error:
            row["error"] = outcome.error

    def save(self) -> None:
        contents = {"notebook": str(self._source), "fingerprint": self._fingerprint, "runs": self.rows}
        save(self.path, json.dumps(contents, indent=1) + "\n")

    def _merge_existing(self, resume: bool) -> None:
        """Checks that the existing index is of the same notebook and parameters. With `resume`, keeps its successes."""
        try:
            earlier = json.loads(self.path.read_bytes())
            cells, rows = earlier["fingerprint"], earlier["runs"]
            statuses, grid = [row["status"] for row in rows], [row["parameters"] for row in rows]
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self.path} is not the index of a sweep; choose another folder with -o") from None
        advice = "choose another folder with -o, or remove that one"
        if cells != self._fingerprint:
            raise ValueError(f"{self._source} has changed since the sweep in {self.folder}; {advice}")
        # Compared as JSON text, because 1, 1.0 and True are equal in Python.
        if json.dumps(grid) != json.dumps([row["parameters"] for row in self.rows]):
            raise ValueError(f"the sweep in {self.folder} has other parameters; {advice}")
        if resume:
            for row, before in zip(self.rows, rows, strict=True):
                if before["status"] == "ok" and (self.folder / row["file"]).exists():
                    row.update(before, file=row["file"])
        elif "ok" in statuses and "pending" in statuses:
            raise ValueError(f"the sweep in {self.folder} is unfinished; add --resume, or {advice}")


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other sweeps out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"another sweep is writing to {folder}") from None
        except OSError:
            pass  # NFS cannot lock a folder.
        yield
    finally:
        os.close(descriptor)


def _file_names(grid: Sequence[Parameters]) -> Iterator[str]:
    """As in `07_rate=0.1_n=3.ipynb`, with the parameters that vary. The number alone keeps names apart."""
    varying = [name for name, first in grid[0].items() if any(repr(each[name]) != repr(first) for each in grid)]
    for number, parameters in enumerate(grid, 1):
        label = "".join(f"_{_safe(name)}={_safe(parameters[name])}" for name in varying)
        yield f"{number:0{len(str(len(grid)))}}{label[:_LONGEST_LABEL]}.ipynb"


def _safe(value: object) -> str:
    return _UNSAFE.sub("_", str(value))
