"""Optimisation remarks: what became of each loop, in words for the user."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from adnb.language.source import Site


@dataclass
class Remark:
    site: Site | None = None
    depth: int = 0
    backward: bool = False
    text: str = ""
    advice: str = ""
    """What to change, where neither the loop nor any within it is on lanes."""


def describe_loops(remarks: list[Remark], line: Callable[[Site | None], str]) -> str:
    rows, given = [], set()
    for remark in remarks:
        indent = "    " * remark.depth
        rows.append(f"{indent}{'reverse of the ' * remark.backward}loop at {line(remark.site)}: {remark.text}")
        if remark.advice and (remark.site, remark.advice) not in given:
            given.add((remark.site, remark.advice))
            rows.append(f"{indent}  to change that: {remark.advice}")
    return "\n".join(rows) or "no loops"
