"""The build as an SVG graph: definitions on the left, leading to the artefacts that were made from them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from html import escape
from statistics import fmean

from adnb.build.graph import Graph, roots
from adnb.build.report import Report
from adnb.magics import palette

MOST_BOXES = 60
_CHARACTER_WIDTH, _PADDING, _HEIGHT = 7.3, 9, 24
_COLUMN_GAP, _ROW_GAP, _MARGIN = 44, 12, 4
_LONGEST_LABEL = 32


@dataclass(eq=False)
class _Box:
    label: str
    tip: str
    colour: str
    filled: bool
    inputs: list[_Box] = field(default_factory=list)
    column: int | None = None
    x: float = 0
    y: float = 0

    @property
    def text(self) -> str:
        return self.label if len(self.label) <= _LONGEST_LABEL else self.label[: _LONGEST_LABEL - 1] + "…"

    @property
    def width(self) -> float:
        return len(self.text) * _CHARACTER_WIDTH + 2 * _PADDING


def picture(report: Report, graph: Graph) -> str:
    boxes = _boxes(report, graph)
    if len(boxes) > MOST_BOXES:
        boxes = _boxes(Report(record for record in report if record.status == "compiled"), graph)
    if not 0 < len(boxes) <= MOST_BOXES:
        return ""
    _arrange(boxes)
    width = max(box.x + box.width for box in boxes) + _MARGIN
    height = max(box.y for box in boxes) + _HEIGHT + _MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:.0f}" height="{height:.0f}" '
        f'style="font:12px {palette.CODE_FONT};max-width:none">'
        + "".join(_edge(source, box) for box in boxes for source in box.inputs)
        + "".join(map(_shape, boxes))
        + "</svg>"
    )


def _boxes(report: Report, graph: Graph) -> list[_Box]:
    """A definition is outlined, and marked if it is named as the cause of a rebuild. An artefact is filled."""
    boxes: dict[Hashable, _Box] = {}
    causes = " ".join(record.reason for record in report)
    reached = graph.reach(name for record in report for name in roots(record.request.recipe))
    names = [name for name in sorted(reached) if graph.definitions[name].kind != "import"]
    for name in names:
        colour = palette.STATUS["compiled"] if f"`{name}`" in causes else palette.NEUTRAL
        boxes[name] = _Box(name, f"{graph.definitions[name].kind} {name}", colour, filled=False)
    for record in report:
        tip = f"{record.status}: {record.reason}"
        boxes[record.request] = _Box(record.name, tip, palette.STATUS[record.status], filled=True)

    inputs: dict[Hashable, list[Hashable]] = {name: [*graph.dependencies(name)] for name in names}
    inputs |= {record.request: [*roots(record.request.recipe), *record.links] for record in report}
    for key, sources in inputs.items():
        boxes[key].inputs = [boxes[source] for source in dict.fromkeys(sources) if source in boxes and source != key]
    return list(boxes.values())


def _column(box: _Box) -> int:
    if box.column is None:
        # What a cycle sees when it comes back here.
        box.column = -1
        box.column = max((_column(source) + 1 for source in box.inputs), default=0)
    return box.column


def _arrange(boxes: list[_Box]) -> None:
    """Each box goes to the right of its inputs, and as level with them as there is room for."""
    columns: dict[int, list[_Box]] = defaultdict(list)
    for box in boxes:
        columns[_column(box)].append(box)
    x: float = _MARGIN
    for _, column in sorted(columns.items()):
        levels = {box: fmean([source.y for source in box.inputs] or [0]) for box in column}
        free: float = _MARGIN
        for box in sorted(column, key=levels.__getitem__):
            box.x, box.y = x, max(free, levels[box])
            while any(_crosses(source, box, boxes) for source in box.inputs) and box.y < free + 4 * _HEIGHT:
                box.y += _HEIGHT + _ROW_GAP
            free = box.y + _HEIGHT + _ROW_GAP
        x += max(box.width for box in column) + _COLUMN_GAP


def _crosses(source: _Box, target: _Box, boxes: list[_Box]) -> bool:
    """Whether the last stretch of an edge, which is level with its target, would run through another box."""
    return any(source.x < box.x < target.x and abs(box.y - target.y) < _HEIGHT for box in boxes)


def _edge(source: _Box, target: _Box) -> str:
    x0, y0, x1, y1 = source.x + source.width, source.y + _HEIGHT / 2, target.x, target.y + _HEIGHT / 2
    bend = x0 + _COLUMN_GAP / 2
    curve = f"M{x0:.0f},{y0:.0f} C{bend:.0f},{y0:.0f} {bend:.0f},{y1:.0f} {x0 + _COLUMN_GAP:.0f},{y1:.0f} H{x1:.0f}"
    # An edge that closes a cycle runs backwards.
    dashes = ' stroke-dasharray="3 3"' if x1 < x0 else ""
    return f'<path d="{curve} m-5,-3 l5,3 l-5,3" fill="none" stroke="{palette.NEUTRAL}"{dashes}/>'


def _shape(box: _Box) -> str:
    # The fill is see-through and the text takes the page's colour, so one picture serves every theme.
    return (
        f"<g><title>{escape(box.tip)}</title>"
        f'<rect x="{box.x:.0f}" y="{box.y:.0f}" width="{box.width:.0f}" height="{_HEIGHT}" '
        f'rx="{4 if box.filled else _HEIGHT // 2}" stroke="{box.colour}" stroke-width="1.5" '
        f'fill="{box.colour}" fill-opacity="{0.25 if box.filled else 0}"/>'
        f'<text x="{box.x + box.width / 2:.0f}" y="{box.y + _HEIGHT / 2 + 4:.0f}" text-anchor="middle" '
        f'fill="currentColor">{escape(box.text)}</text></g>'
    )
