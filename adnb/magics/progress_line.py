"""The progress line, as an output of the cell. A kernel cannot remove one output, so it ends as an empty one."""

from __future__ import annotations

import uuid
from typing import Any

from adnb.incremental.progress import Line


def is_watched(shell: Any) -> bool:
    """Tools that run notebooks headless can be recognised by not allowing input."""
    return bool(shell.get_parent().get("content", {}).get("allow_stdin", True))


def cell_line(shell: Any) -> Line:
    if not is_watched(shell):
        return lambda text: None
    request = shell.get_parent()
    identity, kind = {"display_id": uuid.uuid4().hex}, "display_data"

    def show(text: str) -> None:
        nonlocal kind
        content = {"data": {"text/plain": text} if text else {}, "metadata": {}, "transient": identity}
        # `display` would leave the line in what `%%capture` collects.
        shell.kernel.session.send(shell.kernel.iopub_socket, kind, content, parent=request)
        kind = "update_display_data"

    return show
