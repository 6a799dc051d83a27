"""What `adnb.profile` returns, and how it is shown as text and as HTML."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import groupby

SWEEPS = ("forward", "reverse", "both")
_LONGEST_GAP, _WORTH_A_REMARK, _FEW_SAMPLES = 12, 0.05, 100
_NEGLIGIBLE = 0.005
_CELL = "padding:0 0.6em;white-space:nowrap;border:0"
_SOURCE = "text-align:left;white-space:pre-wrap;font-family:monospace"


@dataclass(eq=False)
class Line:
    """One line of source. Shares are fractions of the time of the whole call."""

    file: str
    function: str
    number: int
    text: str
    shares: dict[str, float] = field(default_factory=dict)
    """Its own, without the loops in it, for each of `SWEEPS`. "both" is a loop that takes its derivative as it goes."""
    total: float = 0.0
    """With the loops in it, and the functions that it calls."""
    tape: int = 0
    """The most bytes that one run of it has stored for the reverse sweep."""
    ran: dict[str, str] = field(default_factory=dict)
    """For each sweep, as in "8 lanes, 2 threads" or "serial"."""
    fused_into: int = 0
    """The line of another statement, in whose loop some of its work is done."""
    remarks: list[str] = field(default_factory=list)
    """Why it is not on lanes."""
    explained: float = 0.0
    """The share of the loops that the remarks are about."""

    @property
    def is_marked(self) -> bool:
        return bool(self.total or self.tape or self.how)

    @property
    def how(self) -> str:
        """Where the sweeps differ, one that takes next to no time is left out."""
        ran = {sweep: how for sweep, how in self.ran.items() if self.shares.get(sweep, 0) >= _NEGLIGIBLE} or self.ran
        if len(set(ran.values())) > 1:
            return "; ".join(how if sweep == "forward" else f"{sweep}: {how}" for sweep, how in ran.items())
        return next(iter(ran.values()), f"in line {self.fused_into}" if self.fused_into else "")


@dataclass
class Profile:
    name: str
    seconds: float
    """The median of the calls."""
    calls: int
    samples: int
    lines: list[Line]

    def __repr__(self) -> str:
        headings, rows = self._headings(), [(line, self._cells(line)) for line in self._shown()]
        widths = [max(map(len, column)) for column in zip(headings, *(cells for _, cells in rows), strict=True)]

        def joined(cells: list[str]) -> str:
            aligned = [
                cell.ljust(n) if k == len(cells) - 2 else cell.rjust(n)
                for k, (cell, n) in enumerate(zip(cells, widths, strict=True))
            ]
            return "  ".join(aligned)

        text = [self._title(), joined(headings)]
        for file, group in groupby(rows, lambda row: row[0].file):
            text += [
                f"{joined([''] * len(widths))}  # {file}",
                *(f"{joined(cells)}  {line.text}" for line, cells in group),
            ]
        return "\n".join(row.rstrip() for row in [*text, *self._notes()])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: list[str], source: str, style: str = "") -> str:
            sides = ["right"] * (len(cells) - 2) + ["left", "right"]
            parts = [
                f'<{tag} style="{_CELL};text-align:{side}">{escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            ]
            code = f'<{tag} style="{_CELL};{_SOURCE}">{escape(source)}</{tag}>'
            return f'<tr style="{style}">{"".join(parts)}{code}</tr>'

        headings, rows = self._headings(), []
        for file, lines in groupby(self._shown(), lambda line: line.file):
            rows.append(row("td", [""] * len(headings), f"# {file}", "background:none;opacity:0.6"))
            # A translucent tint reads on light and dark themes alike.
            rows += [
                row("td", self._cells(x), x.text, f"background:rgba(230,120,30,{0.6 * sum(x.shares.values()):.2f})")
                for x in lines
            ]
        head, body = row("th", headings, ""), "".join(rows)
        table = f'<table style="margin-left:0"><thead>{head}</thead><tbody>{body}</tbody></table>'
        return f"<p>{escape(self._title())}</p>{table}{''.join(f'<p>{escape(note)}</p>' for note in self._notes())}"

    def _title(self) -> str:
        unit, scale = next((x for x in [("s", 1), ("ms", 1e-3)] if self.seconds >= x[1]), ("µs", 1e-6))
        calls = f"{self.calls:,} call{'s' * (self.calls != 1)}"
        return f"{self.name}: {self.seconds / scale:.4g} {unit} a call ({calls}, {self.samples:,} samples)"

    @property
    def _sweeps(self) -> list[str]:
        used = {sweep for line in self.lines for sweep in (*line.shares, *line.ran)}
        return [sweep for sweep in SWEEPS if sweep in used or sweep == "forward"]

    def _headings(self) -> list[str]:
        return ["total", *self._sweeps, "tape", "ran on", "line"]

    def _cells(self, line: Line) -> list[str]:
        shares = [line.total, *(line.shares.get(sweep, 0) for sweep in self._sweeps)]
        percentages = ["" if not share else "<1%" if share < _NEGLIGIBLE else f"{share:.0%}" for share in shares]
        return [*percentages, _size(line.tape), line.how, str(line.number or "")]

    def _shown(self) -> Iterator[Line]:
        """A helper with nothing to report is left out, and a long stretch of such lines is cut to its ends."""
        functions = [list(lines) for _, lines in groupby(self.lines, lambda line: (line.file, line.function))]
        for function in functions[:1] + [lines for lines in functions[1:] if any(line.is_marked for line in lines)]:
            for is_marked, group in groupby(function, lambda line: line.is_marked):
                lines = list(group)
                if not is_marked and len(lines) > _LONGEST_GAP:
                    lines[3:-3] = [Line(lines[0].file, lines[0].function, 0, "...")]
                yield from lines

    def _notes(self) -> Iterator[str]:
        for line in sorted(self.lines, key=lambda line: -line.explained):
            if line.explained >= _WORTH_A_REMARK:
                yield from (f"line {line.number} of `{line.function}`: {remark}" for remark in line.remarks)
        if self.samples < _FEW_SAMPLES:
            yield "So little of the time was in compiled code that the shares are rough. Try larger arguments."


def _size(count: int) -> str:
    for unit, scale in [("GB", 1e9), ("MB", 1e6), ("kB", 1e3)]:
        if count >= 0.9995 * scale:
            return f"{count / scale:.3g} {unit}"
    return f"{count} B" if count else ""
