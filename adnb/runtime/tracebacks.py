"""Tracebacks through compiled code, with a frame for each loma line as if Python had run it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from types import TracebackType
from typing import Any

from adnb.language.source import Site

Locate = Callable[[Site], tuple[str, int, str]]
"""Gives a file name that linecache knows, the line, and the function."""


def site_of(fields: dict[str, Any]) -> Site | None:
    """From the JSON that abi.h describes."""
    if not fields.get("definition"):
        return None
    return Site(fields["definition"], fields["node"], tuple(map(tuple, fields.get("callers", ()))))


def traceback_at(frames: Sequence[Site], locate: Locate, inner: TracebackType | None = None) -> TracebackType | None:
    """The outermost frame comes first, and `inner` follows the last."""
    for site in reversed(frames):
        own = _one_frame(*locate(site))
        inner = TracebackType(inner, own.tb_frame, own.tb_lasti, own.tb_lineno)
    return inner


def _one_frame(file: str, line: int, function: str) -> TracebackType:
    """Raises from code that claims to stand on that line."""
    # Without columns, a traceback underlines nothing.
    position: dict[str, Any] = {"lineno": line, "end_lineno": line, "col_offset": -1, "end_col_offset": -1}
    module = ast.Module([ast.Raise(ast.Name("LookupError", ast.Load(), **position), **position)], [])
    code = compile(module, file, "exec").replace(co_name=function, co_qualname=function)
    try:
        exec(code, {})
    except LookupError as raised:
        trace = raised.__traceback__
    assert trace is not None and trace.tb_next is not None
    return trace.tb_next
