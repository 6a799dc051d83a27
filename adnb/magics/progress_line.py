"""The progress line, as an output of the cell. A kernel cannot remove one output, so it ends as an empty one."""

from __future__ import annotations

import uuid
from typing import Any

from adnb.incremental.progress import Line


def cell_line(shell: Any) -> Line:
    request = shell.get_parent()
    # Show no line in headless runs. Tools that run notebooks can be recognised by not allowing input.
    if not request.get("content", {}).get("allow_stdin", True):
        return lambda text: None
    identity, kind = {"display_id": uuid.uuid4().hex}, "display_data"

    def show(text: str) -> None:
        nonlocal kind
        content = {"data": {"text/plain": text} if text else {}, "metadata": {}, "transient": identity}
        # `display` would leave the line in what `%%capture` collects.
        shell.kernel.session.send(shell.kernel.iopub_socket, kind, content, parent=request)
        kind = "update_display_data"

    return show
