"""A race as a dot plot in SVG, natural programs beside scalar ones. Its colours show on white and on black."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from math import floor, log2
from statistics import geometric_mean

from benchmarks.racing.results import FASTER_PEER, Row, grouped, judged, natural_and_scalar

_HEADING = "How many times faster adnb's gradient is than the faster of Enzyme's and JAX's"
_LEGEND = "at the medium (○) and the large (●) size"
_INK, _WIN, _LOSS = "#7b838d", "#2f86d9", "#e0692b"
_LEFT, _TOP, _PANEL, _GAP, _LINE = 130, 104, 290, 24, 17


@dataclass(frozen=True)
class _Axis:
    """Its ends are powers of two. A ratio beyond one is drawn at it."""

    least: int
    most: int = 5

    def x(self, ratio: float) -> float:
        power = min(max(log2(ratio), self.least), self.most)
        return round(_PANEL * (power - self.least) / (self.most - self.least), 1)

    def ticks(self) -> dict[float, str]:
        labels = {power: f"1/{2**-power}" if power < 0 else f"{2**power}" for power in range(self.least, self.most)}
        labels |= {0: "1×", self.most: f"{2**self.most}+"}
        # A long axis has no room for every fraction.
        return {2.0**power: "" if self.least < -3 and power < 0 and power % 2 else labels[power] for power in labels}


def chart(rows: Sequence[Row]) -> str:
    rows = judged(rows)
    # Both panels have one axis, which reaches the worst loss.
    axis = _Axis(min(-2, *(floor(log2(ratio)) for ratio, _ in FASTER_PEER.over(rows))))
    kinds, parts, height = natural_and_scalar(rows), [], 0
    for place, (title, own) in enumerate(kinds.items()):
        names, heights, bottom = _names(own)
        moved = f'<g transform="translate({_LEFT + place * (_LEFT + _PANEL + _GAP)})" text-anchor="middle">'
        parts += [moved, *names, *_panel(title, axis, own, heights, bottom), "</g>"]
        height = max(height, bottom + 24)
    width = max(len(kinds) * (_LEFT + _PANEL + _GAP), 660)
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif"'
    headings = _text(8, 20, _HEADING, 'font-size="15"'), _text(8, 38, _LEGEND)
    return "\n".join([f'{opening} font-size="12" fill="{_INK}">', *headings, *parts, "</svg>\n"])


def _names(rows: Sequence[Row]) -> tuple[list[str], dict[tuple[str, ...], int], int]:
    """The labels to the left of a panel, the height of each program, and where the panel ends."""
    parts, heights, y = [], {}, _TOP
    for title, group in grouped(rows, lambda row: f"{row.group}: {row.style}" if row.is_natural else row.group).items():
        parts.append(_text(8 - _LEFT, y + 10, title, 'font-weight="bold" text-anchor="start"'))
        for key, name in {row.key: row.program for row in group}.items():
            y += _LINE
            heights[key] = y + 6
            parts.append(_text(-12, y + 10, name, 'text-anchor="end"'))
        y += _LINE + 8
    return parts, heights, y


def _panel(
    title: str, axis: _Axis, rows: Sequence[Row], heights: dict[tuple[str, ...], int], bottom: int
) -> Iterator[str]:
    figures = FASTER_PEER.over(rows)
    yield _text(_PANEL / 2, _TOP - 34, title, 'font-weight="bold" font-size="14"')
    for tick, label in axis.ticks().items():
        yield f'<path d="M{axis.x(tick)} {_TOP}V{bottom}" stroke="{_INK}" opacity="{1 if tick == 1 else 0.25}"/>'
        yield _text(axis.x(tick), bottom + 15, label)
    guides = "".join(f"M0 {height}h{_PANEL}" for height in heights.values())
    yield f'<path d="{guides}" stroke="{_INK}" opacity="0.15"/>'
    if figures:
        mean = geometric_mean(value for value, _ in figures)
        yield f'<path d="M{axis.x(mean)} {_TOP - 8}V{bottom}" stroke="{_colour(mean)}" stroke-dasharray="4 3"/>'
        yield _text(
            axis.x(mean), _TOP - 14, f"geometric mean {mean:.{1 if mean >= 1 else 2}f}×", f'fill="{_colour(mean)}"'
        )
    for value, row in figures:
        paint = f'stroke="{_colour(value)}" fill="{_colour(value) if row.size == "large" else "none"}"'
        yield f'<circle cx="{axis.x(value)}" cy="{heights[row.key]}" r="4" {paint}/>'


def _colour(ratio: float) -> str:
    return _WIN if ratio >= 1 else _LOSS


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words, quote=False)}</text>'
