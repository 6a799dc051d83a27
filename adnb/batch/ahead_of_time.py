"""`adnb build` and `adnb show`, which take the loma code of a file and run no Python."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from adnb.api import options
from adnb.api.cells import loma_cell
from adnb.api.handles import Function
from adnb.api.modules import define
from adnb.api.sources import definitions_of, read_text
from adnb.batch.notebooks import code_cells, read_notebook
from adnb.incremental.report import Record, Report
from adnb.incremental.workspace import Workspace, default_requests
from adnb.language.errors import CompileError
from adnb.language.recipes import written
from adnb.language.source import Definition, Source


def build(paths: Sequence[str], precision: int, constants: Mapping[str, object]) -> Report:
    _check_mentioned(paths, constants)
    records: dict[str, Record] = {}
    for path in paths:
        workspace = Workspace(scope=os.path.abspath(path))
        for definitions in _parts(path, precision, constants):
            # A notebook may call a function between its redefinitions, so each version is built.
            affected = define(workspace, definitions)
            names = [each.name for each in definitions]
            _build_ahead(workspace, names)
            for name in sorted(affected.intersection(workspace.revision.graph.definitions).difference(names)):
                if ":" in name:
                    continue
                # A user of what was redefined may be broken until a later cell, which is no error unless it is called.
                with suppress(CompileError):
                    _build_ahead(workspace, [name])
            for record in workspace.revision.report:
                records.setdefault(record.key, record)
    return Report(records.values())


def _build_ahead(workspace: Workspace, names: Sequence[str]) -> None:
    revision = workspace.revision
    requests = default_requests(revision.check(names))
    revision.build_ahead(requests)
    for request in requests:
        if any(request.strides):  # It takes an array, so a call may ask for this manifest.
            revision.scratch_axes(written(request.recipe))


def show(path: str, name: str, stage: str, precision: int, constants: Mapping[str, object]) -> str:
    _check_mentioned([path], constants)
    workspace = Workspace(scope=os.path.abspath(path))
    # Nothing is built, so that the C of a derivative can be seen even if it does not compile.
    workspace.adopt([each for part in _parts(path, precision, constants) for each in part])
    if name not in workspace.revision.graph.definitions:
        raise ValueError(f"{path} defines no `{name}`")
    return Function(workspace, name).show(stage)


def _check_mentioned(paths: Sequence[str], constants: Mapping[str, object]) -> None:
    """Refuses a constant that no source mentions. A misspelt one would silently build the source's default."""
    unseen = set(constants)
    for path in paths:
        texts = (
            [cell["source"] for cell in code_cells(read_notebook(path))] if _is_notebook(path) else [read_text(path)]
        )
        for text in texts:
            unseen.difference_update(re.findall(r"\w+", text))
    if unseen:
        raise ValueError(f"--const {min(unseen)}: there is no such name in {', '.join(paths)}")


def _is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def _parts(path: str, precision: int, constants: Mapping[str, object]) -> Iterator[list[Definition]]:
    """The definitions of a file, or of each `%%loma` cell of a notebook."""
    if not _is_notebook(path):
        yield definitions_of(Source(path, read_text(path), precision), constants)
        return
    for number, cell in enumerate(code_cells(read_notebook(path)), 1):
        # A cell that fails defines nothing.
        if (found := loma_cell(cell["source"])) and "raises-exception" not in cell["metadata"]["tags"]:
            chosen = options.cell_options(found.options)
            if missing := [name for name in chosen.const if name not in constants]:
                raise ValueError(f"{path} takes `{missing[0]}` from Python; give it with --const {missing[0]}=VALUE")
            source = found.source(f"{path}, cell {number}", chosen.precision)
            yield definitions_of(source, {name: constants[name] for name in chosen.const})
