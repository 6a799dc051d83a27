"""Formats what compiled code prints, and makes the exceptions that it raises."""

from __future__ import annotations

import builtins
import json
import struct
import sys
from functools import lru_cache
from types import TracebackType
from typing import Any

import numpy as np

from adnb.language.errors import InternalError
from adnb.language.recipes import STRETCHED
from adnb.runtime._native import Stretched
from adnb.runtime.python_calls import call_python
from adnb.runtime.tracebacks import Locate, site_of, traceback_at

_NEGATIVE_INDEX = "; in a classic function only a literal counts from the end, so write `% len(a)` to wrap around"


class Reporter:
    """C calls these methods with sites and values as abi.h describes them."""

    def __init__(self, locate: Locate) -> None:
        self._locate = locate

    def write(self, messages: list[tuple[bytes, bytes]]) -> None:
        texts = (_parsed(site)["text"].format(*_values(_parsed(site), words)) for site, words in messages)
        if sys.stdout is not None:
            sys.stdout.write("".join(texts))

    def error(self, site: bytes, words: bytes) -> BaseException:
        fields = _parsed(site)
        if fields["error"] == STRETCHED:
            return Stretched()
        values = _values(fields, words)
        kind, message = _exception_class(fields["error"]), fields["text"].format(*values)
        if kind is IndexError and fields["values"].startswith("i") and -values[-1] <= values[0] < 0:
            message += _NEGATIVE_INDEX
        return self._placed(kind(message) if message else kind(), fields)

    def memory_error(self, site: bytes | None, words: bytes) -> BaseException:
        (size,) = struct.unpack("d", words)
        return self._placed(MemoryError(f"no memory for {size:.3g} bytes"), _parsed(site) if site else {})

    def call_python(self, site: bytes, operands: list[Any], state: dict[str, Any] | None = None) -> None:
        call_python(_parsed(site)["path"], _parsed(site)["layout"], operands, {} if state is None else state)

    def traceback(self, site: bytes, inner: TracebackType | None) -> TracebackType | None:
        """The frames of a site, and then `inner`."""
        fields = _parsed(site)
        # A build for a tool notes its loops as well as its calls.
        return self._traceback(fields, inner) if fields.get("step", "call") == "call" else inner

    def _placed(self, error: BaseException, fields: dict[str, Any]) -> BaseException:
        return error.with_traceback(self._traceback(fields, None))

    def _traceback(self, fields: dict[str, Any], inner: TracebackType | None) -> TracebackType | None:
        site = site_of(fields)
        return traceback_at(site.frames if site else [], self._locate, inner)


@lru_cache(maxsize=256)
def _parsed(site: bytes) -> Any:
    return json.loads(site)


class _Float32(float):
    """Shows the fewest digits that tell it from other float32s, as NumPy's does."""

    def __repr__(self) -> str:
        return str(np.float32(self))

    def __format__(self, specification: str) -> str:
        return super().__format__(specification) if specification else repr(self)


_KINDS: dict[str, tuple[str, type]] = {"i": ("q", int), "b": ("q", bool), "d": ("d", float), "f": ("d", _Float32)}


def _values(fields: dict[str, Any], words: bytes) -> list[Any]:
    kinds = [_KINDS[letter] for letter in fields["values"]]
    # A failure record holds a limited number of values, so missing ones are padded with zeros.
    numbers = struct.unpack("".join(code for code, _ in kinds), words.ljust(8 * len(kinds), b"\0"))
    return [kind(number) for (_, kind), number in zip(kinds, numbers, strict=True)]


def _exception_class(name: str) -> type[BaseException]:
    if name.endswith("LinAlgError"):
        return np.linalg.LinAlgError
    kind = getattr(builtins, name, None)
    return kind if isinstance(kind, type) and issubclass(kind, BaseException) else InternalError
