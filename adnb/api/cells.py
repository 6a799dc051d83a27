"""Finds the loma code in the text of a notebook's cell."""

from __future__ import annotations

import re
from textwrap import dedent
from typing import NamedTuple

from adnb.language.diagnostics import clean
from adnb.language.source import Source

# IPython skips blank lines, and these magics run the rest of their cell as a cell. `%%writefile` does not.
_HEAD = re.compile(r"(?:[ \t]*(?:%%(?:time|timeit|capture|prun|debug)\b.*)?\n)*[ \t]*%%loma\b(.*)\n?")


class LomaCell(NamedTuple):
    options: str
    body: str
    line: int = 1
    """The number of the `%%loma` line."""

    def source(self, name: str, precision: int) -> Source:
        """The lines above the body are counted, so that line numbers match the editor's."""
        return Source(name, "\n" * self.line + self.body, precision)


def loma_cell(text: str) -> LomaCell | None:
    """None if the cell would not run `%%loma`. As in IPython, the whole of it may be indented."""
    text = dedent(clean(text))
    head = _HEAD.match(text)
    return head and LomaCell(head[1], text[head.end() :], text.count("\n", 0, head.start(1)) + 1)
