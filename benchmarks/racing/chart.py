"""The ratios of a race as a dot plot in SVG. It has no background, and its colours show on white and on black."""

from collections.abc import Iterator, Sequence
from math import log2
from statistics import geometric_mean

from benchmarks.programs.sets import SETS
from benchmarks.racing.results import FASTER_PEER, PLAIN, SINGLE, Ratio, Row, judged

_PANELS = {
    "gradient, against the faster peer": FASTER_PEER,
    "one thread, against Enzyme": SINGLE,
    "the function, against Numba": PLAIN,
}
_GROUPS = {"gradbench": "GradBench", "first": "first of each", "second": "second", "third": "third"}
_INK, _WIN, _LOSS = "#7b838d", "#2f86d9", "#e0692b"
_LEFT, _TOP, _PANEL, _GAP, _LINE = 120, 84, 220, 34, 17
_LEAST, _MOST = 0.25, 32
"""The ends of each axis. A ratio beyond one is drawn at it."""
_TICKS = {0.25: "¼", 0.5: "½", 1: "1×", 2: "2", 4: "4", 8: "8", 16: "16", 32: "32+"}


def chart(rows: Sequence[Row]) -> str:
    rows = judged(rows)
    heights, parts, y = {}, [], _TOP
    for group, title in _GROUPS.items():
        if names := [name for name in SETS[group] if any(row.program == name for row in rows)]:
            parts.append(_text(8, y + 10, title, 'font-weight="bold"'))
            heights |= {name: y + 6 + _LINE * place for place, name in enumerate(names, 1)}
            y += _LINE * (len(names) + 1) + 8
    parts += [_text(_LEFT - 12, height + 4, name, 'text-anchor="end"') for name, height in heights.items()]
    for place, (title, ratio) in enumerate(_PANELS.items()):
        moved = f'<g transform="translate({_LEFT + place * (_PANEL + _GAP)})" text-anchor="middle">'
        parts += [moved, *_panel(title, ratio, rows, heights, y), "</g>"]
    heading = "How many times faster adnb is, at the medium (○) and the large (●) size"
    size = f"{_LEFT + len(_PANELS) * (_PANEL + _GAP)} {y + 24}"
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'{opening} fill="{_INK}">', _text(8, 20, heading, 'font-size="15"'), *parts, "</svg>\n"])


def _panel(title: str, ratio: Ratio, rows: Sequence[Row], heights: dict[str, int], bottom: int) -> Iterator[str]:
    figures = ratio.over(rows)
    yield _text(_PANEL / 2, _TOP - 34, title, 'font-weight="bold"')
    for tick, label in _TICKS.items():
        yield f'<path d="M{_x(tick)} {_TOP}V{bottom}" stroke="{_INK}" opacity="{1 if tick == 1 else 0.25}"/>'
        yield _text(_x(tick), bottom + 15, label)
    guides = "".join(f"M0 {height}h{_PANEL}" for height in heights.values())
    yield f'<path d="{guides}" stroke="{_INK}" opacity="0.15"/>'
    if figures:
        mean = geometric_mean(value for value, _ in figures)
        yield f'<path d="M{_x(mean)} {_TOP - 8}V{bottom}" stroke="{_colour(mean)}" stroke-dasharray="4 3"/>'
        yield _text(_x(mean), _TOP - 14, f"geometric mean {mean:.1f}×", f'fill="{_colour(mean)}"')
    for value, row in figures:
        paint = f'stroke="{_colour(value)}" fill="{_colour(value) if row.size == "large" else "none"}"'
        yield f'<circle cx="{_x(value)}" cy="{heights[row.program]}" r="4" {paint}/>'


def _x(ratio: float) -> float:
    return round(_PANEL * log2(min(max(ratio, _LEAST), _MOST) / _LEAST) / log2(_MOST / _LEAST), 1)


def _colour(ratio: float) -> str:
    return _WIN if ratio >= 1 else _LOSS


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{words}</text>'
