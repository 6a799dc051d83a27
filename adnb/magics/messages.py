"""Errors and warnings without adnb's own frames, which say nothing about a user's mistake."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from types import TracebackType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

import adnb
from adnb.language.errors import CompileError, DerivativeWarning, InternalError, ToolchainError

_PACKAGE = os.path.dirname(adnb.__file__) + os.sep
_MAGICS = os.path.dirname(__file__) + os.sep


def install(shell: InteractiveShell) -> None:
    # `set_custom_exc` allows only one handler, so it is left for the user.
    formatter: Any = shell.InteractiveTB
    formatter.structured_traceback = partial(_traceback, formatter, formatter.structured_traceback)
    warnings.formatwarning = partial(_warning, warnings.formatwarning)


def _traceback(
    formatter: Any,
    original: Callable[..., list[str]],
    kind: type,
    error: Any,
    trace: Any = None,
    *rest: Any,
    **named: Any,
) -> list[str]:
    """Formats a traceback without adnb's frames, unless it is an `InternalError` or `%xmode verbose` is on."""
    if formatter.mode == "Verbose" or isinstance(error, InternalError) or not isinstance(trace, TracebackType):
        return original(kind, error, trace, *rest, **named)
    # A magic's frame would only repeat the cell, as one long string.
    in_magic = any(_file(entry).startswith(_MAGICS) for entry in _entries(trace))
    if in_magic or isinstance(error, CompileError | ToolchainError):
        message = str(error).removeprefix("error: ").replace("\nerror: ", f"\n{_red('error')}: ")
        return [_red(kind.__name__) + (message and f": {message}")]
    with ExitStack() as restore:
        # IPython reads the tracebacks of earlier exceptions from the exceptions themselves.
        for earlier in _chain(error):
            restore.callback(earlier.with_traceback, earlier.__traceback__)
            earlier.with_traceback(_without_ours(earlier.__traceback__))
        return original(kind, error, _without_ours(trace), *rest, **named)


def _chain(error: BaseException | None) -> list[BaseException]:
    found: dict[int, BaseException] = {}
    while error is not None and id(error) not in found:
        found[id(error)] = error
        error = error.__cause__ or error.__context__
    return [each for each in found.values() if not isinstance(each, InternalError)]


def _without_ours(trace: TracebackType | None) -> TracebackType | None:
    kept = None
    for entry in reversed(list(_entries(trace))):
        if not _file(entry).startswith(_PACKAGE):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return kept


def _entries(trace: TracebackType | None) -> Iterator[TracebackType]:
    while trace is not None:
        yield trace
        trace = trace.tb_next


def _file(entry: TracebackType) -> str:
    return entry.tb_frame.f_code.co_filename


def _red(text: str) -> str:
    return f"\x1b[31m{text}\x1b[0m"


def _warning(
    original: Callable[..., str],
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    line: str | None = None,
) -> str:
    """Formats a warning. A `DerivativeWarning` already quotes its source line, so Python must not add it again."""
    if issubclass(category, DerivativeWarning) or filename.startswith(_PACKAGE):
        return f"{category.__name__}: {message}\n"
    return original(message, category, filename, lineno, line)
