"""Runs the README's example in an IPython kernel of this Python, and checks its answer."""

import doctest
import re
import sys
from pathlib import Path

from jupyter_client.manager import start_new_kernel

README = Path(__file__).parents[2] / "README.md"


def run(client, cell: str) -> str:
    shown = []
    reply = client.execute_interactive(cell, timeout=600, output_hook=lambda message: shown.append(message))["content"]
    if reply["status"] != "ok":
        sys.exit("\n".join(reply["traceback"]))
    return "".join(each["content"]["data"]["text/plain"] for each in shown if each["msg_type"] == "execute_result")


def main() -> None:
    *cells, session = re.findall(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[:3]
    manager, client = start_new_kernel()
    try:
        for cell in cells:
            run(client, cell)
        for example in doctest.DocTestParser().get_examples(session):
            if (shown := run(client, example.source)) != example.want.strip():
                sys.exit(f"{example.source.strip()} gave {shown}")
        if sys.prefix not in (place := run(client, "adnb.__file__")):
            sys.exit(f"the kernel ran the adnb in {place}, which is not this environment's")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


if __name__ == "__main__":
    main()
