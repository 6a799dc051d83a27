"""What keeps adnb's internal names out of pickles. api/pickling.py describes the format, and reads it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import adnb

FORMAT = 2

Reduction = tuple[Any, ...]
_Exported = TypeVar("_Exported", bound=Callable[..., Any])


def reduction(kind: str, *data: object) -> Reduction:
    """What `__reduce__` returns for an object that `data` describes."""
    return adnb._unpickle, (FORMAT, kind, *data)


def public(exported: _Exported) -> _Exported:
    """Marks a function or class that `adnb` exports, so that pickles and tracebacks name it as `adnb.NAME`."""
    exported.__module__ = "adnb"
    return exported
