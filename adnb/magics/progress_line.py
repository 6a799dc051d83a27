"""The progress line, as an output of the running cell.

A kernel cannot remove one output. It can only clear them all, so the cell's own are remembered and sent again.
Where that would not restore them exactly, the line is emptied instead.
"""

from __future__ import annotations

import os
import re
import threading
import uuid
from typing import Any

from adnb.build.progress import Line

Message = dict[str, Any]

_OUTPUTS = ("stream", "display_data", "update_display_data", "execute_result", "error", "clear_output")
# Showing these again would run or play them again.
_ACTIVE = re.compile(r"application/|<(script|iframe|audio|video)", re.IGNORECASE)
# In characters. Jupyter's server drops output that comes faster than 1 MB or 1,000 messages a second.
_MOST_REMEMBERED, _COST_OF_MESSAGE = 500_000, 1_000


class CellOutputs:
    """Listens to all that the kernel sends."""

    def __init__(self, shell: Any) -> None:
        self._shell, self._kernel = shell, shell.kernel
        self._outputs: list[Message] = []
        self._room = 0
        self._cell: str | None = None
        """The request that is being run, for as long as `_outputs` are all of its outputs."""
        self._make_lock()
        # What a forked child prints reaches the cell without passing here.
        os.register_at_fork(before=self._forget, after_in_child=self._make_lock)
        self._send, self._kernel.session.send = self._kernel.session.send, self._send_and_remember

    def open_line(self) -> Line:
        request = self._shell.get_parent()
        # As with a terminal, there is no line unless someone is watching. Tools that run notebooks take no input.
        if not request.get("content", {}).get("allow_stdin", True):
            return lambda text: None
        identity, kind = {"display_id": uuid.uuid4().hex}, "display_data"

        def show(text: str) -> None:
            nonlocal kind
            data = {"text/plain": text} if text else {}
            self._publish(kind, {"data": data, "metadata": {}, "transient": identity}, request)
            kind = "update_display_data"
            if not text:
                self._restore(request)

        return show

    def _restore(self, request: Message) -> None:
        with self._lock:
            # Only notebooks name the cell. A console cannot clear, and would show everything twice.
            if "cellId" in request.get("metadata", {}) and request["header"]["msg_id"] == self._cell:
                self._publish("clear_output", {"wait": False}, request)
                for output in self._outputs:
                    self._publish(output["msg_type"], output["content"], request)

    def _publish(self, kind: str, content: Message, request: Message) -> None:
        self._send(self._kernel.iopub_socket, kind, content, parent=request)

    def _send_and_remember(self, *arguments: Any, **keywords: Any) -> Any:
        with self._lock:
            if message := self._send(*arguments, **keywords):
                self._remember(message)
            return message

    def _remember(self, message: Message) -> None:
        kind, cell = message["header"]["msg_type"], message["parent_header"].get("msg_id")
        if kind == "execute_input":
            self._cell, self._outputs, self._room = cell, [], _MOST_REMEMBERED
        elif self._cell and cell == self._cell and kind != "status":
            text = str(message["content"])
            self._room -= len(text) + _COST_OF_MESSAGE
            if kind in _OUTPUTS and self._room >= 0 and (kind == "stream" or not _ACTIVE.search(text)):
                self._outputs.append(message)
            else:
                # Widgets and `input` come here, and so does the end of the cell.
                self._forget()

    def _forget(self) -> None:
        with self._lock:
            self._cell, self._outputs = None, []

    def _make_lock(self) -> None:
        self._lock = threading.RLock()
