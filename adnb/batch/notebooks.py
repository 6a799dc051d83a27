"""Notebook files, as plain JSON: a mistake is found before a kernel starts or Jupyter's libraries load."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from adnb.cache.store import digest

Notebook = dict[str, Any]
Cell = dict[str, Any]


def read_notebook(path: str | Path) -> Notebook:
    """Reads a notebook as version 4.5, without its outputs. Like Jupyter, it tolerates minor schema violations."""
    try:
        found = json.loads(Path(path).read_bytes())
        cells = [_cell(cell, number) for number, cell in enumerate(found["cells"], 1)]
        metadata = {key: value for key, value in found.get("metadata", {}).items() if key != "widgets"}
    except ValueError as error:
        raise ValueError(f"{path} is not a valid notebook: {error}") from None
    except (AttributeError, KeyError, TypeError):
        raise ValueError(f"{path} is not a valid notebook: it needs cells, each with a type and a source") from None
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def _cell(found: Cell, number: int) -> Cell:
    metadata = {"tags": [], **found.get("metadata", {})}
    if found["cell_type"] not in ("code", "markdown", "raw") or not isinstance(metadata["tags"], list):
        raise ValueError(f"the type or the tags of cell {number} are wrong")
    cell = {"id": f"cell-{number}", **found, "metadata": metadata, "source": "".join(found["source"])}
    return cell | {"outputs": [], "execution_count": None} if cell["cell_type"] == "code" else cell


def code_cells(notebook: Notebook) -> list[Cell]:
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def fingerprint(notebook: Notebook) -> str:
    """A hash of the cells' types, sources and tags. Empty cells are left out, because JupyterLab may add one."""
    cells = [cell for cell in notebook["cells"] if cell["source"]]
    return digest(json.dumps([(cell["cell_type"], cell["source"], cell["metadata"]["tags"]) for cell in cells]))


def sign(notebook: Notebook) -> None:
    """Marks a notebook as an output of `adnb run`, which a later run may replace unless it has been edited."""
    notebook["metadata"]["adnb"] = {"fingerprint": fingerprint(notebook)}


def check_output(output: Path, source: Path) -> None:
    if not output.exists() or output.samefile(os.devnull):
        return
    if output.samefile(source):
        raise ValueError(f"the output {output} is the notebook itself; choose another with -o")
    if not output.is_file():
        raise ValueError(f"the output {output} is not a regular file; choose another with -o")
    if output.stat().st_size and not _is_signed(output):
        raise ValueError(f"{output} is not from `adnb run`, or has been edited; remove it, or change -o")


def _is_signed(path: Path) -> bool:
    try:
        notebook = read_notebook(path)
    except ValueError:
        return False
    return bool(notebook["metadata"].get("adnb") == {"fingerprint": fingerprint(notebook)})


def save(path: Path, text: str) -> None:
    """Writes a file atomically, so that neither a reader nor a kill can leave or see it half written."""
    target = Path(os.path.realpath(path))
    if target == Path(os.devnull):
        return
    draft = target.with_name(f".adnb-{os.urandom(8).hex()}")
    try:
        # A cell can print half of a surrogate pair, which this writes as JSON would.
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
