"""Findings as text that a user reads.

error: `y` is not assigned on every path to here
 --> model.loma:4:12
  |
4 |     return y
  |            ^
  = fix: give `y` a value before the branch
"""

from __future__ import annotations

import ast
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from adnb.language.errors import CompileError, Finding
from adnb.language.source import Definition, Site, Source

MAX_SHOWN = 20
_LINE_WIDTH = 120


class _Span(NamedTuple):
    source: Source
    line: int
    columns: tuple[int, int] | None
    """The start and the end, counted in characters."""


def clean(text: str) -> str:
    """Text without a byte-order mark, and with one kind of line ending."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def compile_error(findings: Sequence[Finding], definitions: Mapping[str, Definition]) -> CompileError:
    """One exception for all the findings, in the order of the source."""
    spans = {finding: _span(finding.site, definitions) for finding in findings}
    sources = list(dict.fromkeys(span.source for span in spans.values()))
    ordered = sorted(spans, key=lambda finding: (sources.index(spans[finding].source), *spans[finding][1:]))
    parts = [render(finding, definitions) for finding in ordered[:MAX_SHOWN]]
    if len(ordered) > MAX_SHOWN:
        parts.append(f"... and {len(ordered) - MAX_SHOWN} more")
    return CompileError("\n\n".join(parts), spans[ordered[0]].line)


def error_at_line(source: Source, line: int, columns: tuple[int, int] | None, message: str, fix: str) -> CompileError:
    """For mistakes that stop a source from being split into definitions."""
    return CompileError(_text("error", message, _Span(source, line, columns), [], fix), line)


def render(finding: Finding, definitions: Mapping[str, Definition], severity: str = "error") -> str:
    notes = [(note, _span(site, definitions)) for note, site in finding.notes]
    return _text(severity, finding.message, _span(finding.site, definitions), notes, finding.fix)


def locate(site: Site, definitions: Mapping[str, Definition]) -> tuple[str, int]:
    """The name of the source that a site is in, and its line."""
    span = _span(site, definitions)
    return span.source.name, span.line


@lru_cache(maxsize=4)
def _lines(source: Source) -> list[str]:
    return clean(source.text).split("\n")


def _span(site: Site, definitions: Mapping[str, Definition]) -> _Span:
    definition = definitions[site.definition]
    node = definition.nodes[site.node]
    if not isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword | ast.alias):
        node = definition.node
    text = _lines(definition.source)[node.lineno - 1]

    def column(offset: int | None) -> int:
        # The parser counts bytes of UTF-8.
        return len(text.encode()[:offset].decode(errors="ignore"))

    start = column(node.col_offset)
    end = column(node.end_col_offset) if node.end_lineno == node.lineno else len(text.rstrip())
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        keyword = "def" if isinstance(node, ast.FunctionDef) else "class"
        if (found := text.find(node.name, start + len(keyword))) >= 0:
            start, end = found, found + len(node.name)
    return _Span(definition.source, node.lineno, (start, end))


def _text(severity: str, message: str, span: _Span, notes: list[tuple[str, _Span]], fix: str) -> str:
    margin = " " * max(len(str(each.line)) for each in [span, *(at for _, at in notes)])
    lines = [f"{severity}: {message}", *_excerpt(span, margin, "^")]
    for note, at in notes:
        lines += [f"{margin} = note: {note}", *_excerpt(at, margin, "-")]
    if fix:
        lines.append(f"{margin} = fix: " + fix.replace("\n", f"\n{margin}        "))
    return "\n".join(lines)


def _excerpt(span: _Span, margin: str, mark: str) -> list[str]:
    heading = f"{margin}--> {span.source.name}:{span.line}"
    if span.columns is None:
        return [heading]
    lines = _lines(span.source)
    text = lines[span.line - 1] if span.line <= len(lines) else ""
    start = max(span.columns[0], 0)
    end = max(span.columns[1], start + 1)
    before, marked, after = (part.replace("\t", "    ") for part in (text[:start], text[start:end], text[end:]))
    if len(text) > _LINE_WIDTH:
        third = _LINE_WIDTH // 3
        before = before if len(before) <= third else "..." + before[-third:]
        marked, after = (marked, after) if len(marked) <= third else (marked[:third], "...")
        after = after if len(after) <= third else after[:third] + "..."
    return [
        f"{heading}:{start + 1}",
        f"{margin} |",
        f"{span.line:>{len(margin)}} | {before}{marked}{after}".rstrip(),
        f"{margin} | {' ' * _width(before)}{mark * max(_width(marked), 1)}",
    ]


def _width(text: str) -> int:
    """How many cells of a terminal the text takes."""
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
