"""The build as an SVG graph. Each definition has a row, with its artefacts beside it and arcs from what it uses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape

from adnb.incremental.graph import Graph, roots
from adnb.incremental.report import Record
from adnb.language.source import Definition
from adnb.language.types import Static, short_name
from adnb.magics import palette

MOST_ROWS = 60
_CHARACTER_WIDTH, _PADDING, _HEIGHT, _ROW, _GAP = 7.3, 9, 22, 32, 12
_ARC_ROOM = 90
_LONGEST_LABEL = 32
_CHANGED = palette.STATUS["compiled"]


def picture(records: Sequence[Record], graph: Graph) -> str:
    """A large build is cut down to what was compiled, and has no picture if that is still too much."""
    names = _rows(records, graph)
    if len(names) > MOST_ROWS:
        records = [record for record in records if record.status != "cached"]
        names = _rows(records, graph)
    if not 0 < len(names) <= MOST_ROWS:
        return ""
    middles = {name: (row + 1.5) * _ROW for row, name in enumerate(names)}
    artefacts = defaultdict(list)
    for record in records:
        for name in _roots(record)[:1]:  # One of the library may name no definition.
            artefacts[name].append(record)
    reasons = " ".join(record.reason for record in records)
    edited = {name for name in names if f"`{name}`" in reasons}

    first_artefact = _ARC_ROOM + max(map(_width, ["definitions: edited", *names])) + 2 * _GAP
    legend = {word: colour for word, colour in palette.STATUS.items() if any(each.status == word for each in records)}
    shapes = [
        _heading("definitions", {"edited": _CHANGED} if edited else {}, _ARC_ROOM),
        _heading("artefacts", legend, first_artefact),
    ]
    width = first_artefact + _width("artefacts: cached compiled outdated")
    for name, y in middles.items():
        for used in graph.dependencies(name):
            if used in middles and used != name:
                shapes.append(_arc(middles[used], y, _CHANGED if edited & graph.reach([used]) else palette.NEUTRAL))
        shapes.append(_box(name, _ARC_ROOM, y, _CHANGED if name in edited else palette.NEUTRAL, rounded=True))
        end, x = _ARC_ROOM + _width(name), first_artefact
        for record in artefacts[name]:
            shapes.append(f'<path d="M{end},{y} H{x}" stroke="{palette.NEUTRAL}" stroke-dasharray="2 3"/>')
            shapes.append(_box(record.label, x, y, palette.STATUS[record.status], rounded=False))
            end = x + _width(record.label)
            x = end + _GAP
        width = max(width, x)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{(len(names) + 1) * _ROW}" '
        f'font-family="monospace" font-size="12">{"".join(shapes)}</svg>'
    )


def _roots(record: Record) -> list[str]:
    assert record.request is not None
    return roots(record.request.recipe)


def _rows(records: Sequence[Record], graph: Graph) -> list[str]:
    """The definitions, sorted by how many others they reach. Apart from cycles, that puts each below all it uses."""
    reached = graph.reach(name for record in records for name in _roots(record))
    names = [
        name
        for name in reached
        if graph.definitions[name].kind not in ("import", "module") and not _is_library_object(graph.definitions[name])
    ]
    return sorted(names, key=lambda name: (len(graph.reach([name])), name))


def _is_library_object(definition: Definition) -> bool:
    type = definition.value and definition.value.type
    return isinstance(type, Static) and type.kind == "builtin"


def _shortened(label: str) -> str:
    label = short_name(label)
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def _width(label: str) -> int:
    return round(len(_shortened(label)) * _CHARACTER_WIDTH) + 2 * _PADDING


def _arc(start: float, end: float, colour: str) -> str:
    # Longer arcs swing wider, so that they nest. They leave below the middle of a box and arrive above it.
    rows = abs(end - start) / _ROW
    bend = _ARC_ROOM * (1 - 1.3 * rows / (rows + 3))
    curve = f"M{_ARC_ROOM + 1},{start + 4} C{bend:.0f},{start + 4} {bend:.0f},{end - 3} {_ARC_ROOM},{end - 3}"
    return f'<path d="{curve} m-5,-3 l5,3 l-5,3" fill="none" stroke="{colour}"/>'


def _heading(title: str, legend: Mapping[str, str], x: int) -> str:
    words = " ".join(f'<tspan fill="{colour}">{word}</tspan>' for word, colour in legend.items())
    return f'<text x="{x}" y="{_ROW - 6}" fill="{palette.NEUTRAL}">{title}{words and ": "}{words}</text>'


def _box(label: str, x: int, y: float, colour: str, rounded: bool) -> str:
    return (
        f'<rect x="{x}" y="{y - _HEIGHT / 2}" width="{_width(label)}" height="{_HEIGHT}" rx="{8 if rounded else 3}" '
        f'stroke="{colour}" stroke-width="1.5" fill="{palette.FILL[colour]}"/>'
        f'<text x="{x + _width(label) / 2}" y="{y + 4}" text-anchor="middle" fill="{palette.INK}">'
        f"{escape(_shortened(label))}</text>"
    )
