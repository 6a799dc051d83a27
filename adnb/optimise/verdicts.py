"""What became of each loop, in words for the user."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from adnb.language.source import Site


@dataclass
class Verdict:
    site: Site | None
    depth: int
    backward: bool
    text: str
    advice: str = ""
    """What to change, where neither the loop nor any within it is on lanes."""


def describe_loops(verdicts: list[Verdict], line: Callable[[Site | None], str]) -> str:
    rows, given = [], set()
    for verdict in verdicts:
        indent = "    " * verdict.depth
        rows.append(f"{indent}{'reverse of the ' * verdict.backward}loop at {line(verdict.site)}: {verdict.text}")
        if verdict.advice and (verdict.site, verdict.advice) not in given:
            given.add((verdict.site, verdict.advice))
            rows.append(f"{indent}  to change that: {verdict.advice}")
    return "\n".join(rows) or "no loops"
