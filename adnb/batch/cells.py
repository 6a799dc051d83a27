"""Injects a notebook's parameters and runs its cells, with papermill."""

from __future__ import annotations

import time
from asyncio import TimerHandle
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import DeadKernelError
from papermill.clientwrap import PapermillNotebookClient
from papermill.engines import NotebookExecutionManager
from papermill.exceptions import strip_color
from papermill.parameterize import parameterize_notebook

from adnb.batch.notebooks import Notebook, code_cells, sign
from adnb.batch.parameters import Parameters, for_json

_KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}
_LEAST_SAVE_SECONDS = 1.0
_SHARE_OF_TIME_FOR_SAVING = 0.02


class Failure(NamedTuple):
    place: str
    error: str
    details: str = ""


class _Halted(Exception):
    pass


class CellExecutor(NotebookExecutionManager):  # type: ignore[misc]
    """Runs a notebook with papermill's lower-level classes.

    `papermill.execute_notebook` would interpret braces and URLs in a path, write its output non-atomically, and fail on
    an error in a cell that has the tag `raises-exception`.
    """

    def __init__(self, notebook: Notebook, parameters: Parameters, save: Callable[[str], None], bar: bool) -> None:
        node = nbformat.from_dict(notebook)
        node.metadata.setdefault("kernelspec", nbformat.from_dict(_KERNELSPEC))
        earlier = node.metadata.get("papermill", {}).get("parameters", {})
        node.metadata["papermill"] = {"version": papermill.__version__}
        if parameters:
            node = parameterize_notebook(node, parameters, kernel_name="python3", language="python")
        node.metadata.papermill["parameters"] = for_json(parameters) or earlier
        sign(node)
        super().__init__(node, progress_bar=bar and {"desc": "running", "leave": False, "disable": None})
        self._save = save
        self._save_delay = _LEAST_SAVE_SECONDS
        self._next_save: TimerHandle | None = None
        self._current: Any = None
        self.halted = False
        """Once another thread sets this, no more cells start."""

    def run(self, manager: AsyncKernelManager) -> Failure | None:
        """Runs the cells, in a thread of its own. It then shuts the kernel down cleanly, so that files are flushed."""
        client = PapermillNotebookClient(self, km=manager)
        with closing(ensure_event_loop()):
            self.notebook_start()
            self._save_now()
            try:
                client.execute(cleanup_kc=True)
                return self._error()
            except _Halted:
                return Failure(self._place(), "stopped")
            except (DeadKernelError, ChildProcessError):
                self._mark_failed()
                return Failure(self._place(), "the kernel died")
            finally:
                if client.kc:
                    client.kc.stop_channels()
                self.notebook_complete()
                self._save_now()

    def cell_start(self, cell: Any, cell_index: int | None = None, **options: object) -> None:
        if self.halted:
            raise _Halted
        self._current = cell
        super().cell_start(cell, cell_index, **options)

    def cell_complete(self, cell: Any, cell_index: int | None = None, **options: object) -> None:
        # A cell that catches the interrupt and returns has still been cut short.
        if self.halted:
            self.cell_exception(cell)
        super().cell_complete(cell, cell_index, **options)

    def save(self, **options: object) -> None:
        """Schedules a save. papermill calls this twice for each cell, so saving at once would take quadratic time."""
        self._next_save = self._next_save or ensure_event_loop().call_later(self._save_delay, self._save_from_timer)

    autosave_cell = save

    def _save_from_timer(self) -> None:
        self._next_save = None
        # Only the final save reports a failure, since the disk may have room again by then.
        with suppress(OSError):
            self._save_now()

    def _save_now(self) -> None:
        start = time.monotonic()
        self._save(nbformat.v4.writes(self.nb) + "\n")
        self._save_delay = max(_LEAST_SAVE_SECONDS, (time.monotonic() - start) / _SHARE_OF_TIME_FOR_SAVING)

    def _mark_failed(self) -> None:
        if self.nb.cells:
            self.cell_exception(self._current or self.nb.cells[0])

    def _error(self) -> Failure | None:
        if not self.nb.metadata.papermill.exception:
            return None
        if self.halted:
            raise _Halted
        errors = [output for output in self._current.outputs if output.output_type == "error"]
        if not errors:
            return Failure(self._place(), "the cell failed, and showed no error")
        name, value = errors[-1].ename, errors[-1].evalue
        if name == "SystemExit" and value in ("", "0"):
            return None
        headline = value.removeprefix("error: ").strip().partition("\n")[0]
        traceback = strip_color("\n".join(errors[-1].traceback))
        return Failure(self._place(), f"{name}: {headline}" if headline else name, traceback)

    def _place(self) -> str:
        """Names the current cell by its prompt number.

        The number is counted here, since the kernel may die before it reports one. Empty cells have none.
        """
        if self._current is None:
            return "before the first cell"
        earlier = (cell["execution_count"] or 0 for cell in code_cells(self.nb) if cell is not self._current)
        return f"in cell [{max(earlier, default=0) + 1}]"
