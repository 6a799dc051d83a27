"""Optimisation remarks: what became of each loop, in words for the user."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from adnb.compiler.analysis.proofs import Test
from adnb.compiler.ir.names import in_words
from adnb.language.source import Site

INNER_IS_BETTER = "an inner loop suits them better"


@dataclass
class Remark:
    site: Site | None = None
    depth: int = 0
    backward: bool = False
    text: str = ""
    advice: str = ""
    """What to change, where neither the loop nor any within it is on lanes."""

    @property
    def is_off_lanes(self) -> bool:
        """Whether it says why a loop is not on lanes, other than to leave them to a loop within."""
        return (self.text.startswith("serial") or "not on lanes" in self.text) and INNER_IS_BETTER not in self.text


def why_skipped(failed: Test | None) -> str:
    """Why a loop has gone without its fast version, given the test that failed. None stands for an inequality."""
    match failed:
        case Test("apart"):
            return "an array that it writes lies in the same stretch of memory as another that it uses"
        case Test("different"):
            return "a row that it writes is one that other iterations use"
        case Test("fits", (buffer, *_)):
            return (
                f"{in_words(buffer.name)} is too large to copy for so few iterations, as it must be in case one raises"
            )
    return "the test before it could not rule out an index out of range, an int that wraps, or iterations that meet"


@dataclass
class _Row:
    """The loops that are described in the same words, within loops that are."""

    count: int = 0
    advice: tuple[str, str] = ("", "")
    """A line of source, and what to change there."""
    inner: dict[str, _Row] = field(default_factory=dict)


def describe_loops(remarks: list[Remark], line: Callable[[Site | None], str]) -> str:
    path = [_Row()]
    for remark in remarks:
        text = f"{'reverse of the ' * remark.backward}loop at {line(remark.site)}: {remark.text}"
        path[remark.depth + 1 :] = [row := path[remark.depth].inner.setdefault(text, _Row())]
        row.count += 1
        row.advice = (line(remark.site), remark.advice) if remark.advice else row.advice
    return "\n".join(_lines(path[0], "", set())) or "no loops"


def _lines(outer: _Row, indent: str, given: set[tuple[str, str]]) -> Iterator[str]:
    for text, row in outer.inner.items():
        yield indent + text + f" ({row.count} loops)" * (row.count > 1)
        if row.advice[1] and row.advice not in given:
            given.add(row.advice)
            yield f"{indent}  to change that: {row.advice[1]}"
        yield from _lines(row, indent + "    ", given)
