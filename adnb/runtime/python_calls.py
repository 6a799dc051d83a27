"""The service `call_python`: calls a Python function on the leaves that compiled code hands over.

A layout is the JSON of `[outputs, positional, keywords]`, whose values are written so:

    3                   operand 3
    {"parts": 3}        the complex number or array whose parts are operands 3 and 4
    {"value": "L"}      a constant
    [...]               a tuple

The operands are views of memory that lasts only for the call, so Python gets copies, and no variable here names one.
"""

from __future__ import annotations

import importlib
import json
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import numpy as np

_parsed = lru_cache(maxsize=256)(json.loads)
_state: ContextVar[dict[str, Any]] = ContextVar("state")


def call_state() -> dict[str, Any]:
    """Where a function that compiled code has called may keep things, until that compiled call ends."""
    return _state.get()


def call_python(path: str, layout: str, operands: list[Any], state: dict[str, Any]) -> None:
    outputs, positional, keywords = _parsed(layout)
    module, _, name = path.rpartition(".")
    # Unlike a look in `sys.modules`, this waits for another thread that is importing the module.
    function = getattr(importlib.import_module(module), name)
    options = {keyword: _value(each, operands) for keyword, each in keywords.items()}
    token = _state.set(state)
    try:
        _fill(outputs, function(*_value(positional, operands), **options), operands, path)
    finally:
        _state.reset(token)


def _value(layout: Any, operands: list[Any]) -> Any:
    if isinstance(layout, int):
        return operands[layout].copy() if isinstance(operands[layout], np.ndarray) else operands[layout]
    if isinstance(layout, list):
        return tuple([_value(item, operands) for item in layout])
    if "value" in layout:
        return layout["value"]
    k = layout["parts"]
    if not isinstance(operands[k], np.ndarray):
        return complex(operands[k], operands[k + 1])
    joined = np.empty(operands[k].shape, np.promote_types(operands[k].dtype, np.complex64))
    joined.real, joined.imag = operands[k], operands[k + 1]
    return joined


def _fill(layout: Any, result: Any, operands: list[Any], path: str) -> None:
    """What is returned for a constant is dropped."""
    if isinstance(layout, int):
        given, shape, dtype = np.asarray(result), operands[layout].shape, operands[layout].dtype
        if given.dtype != dtype and not np.can_cast(given.dtype, dtype, "same_kind"):
            found = given.dtype if given.dtype.kind in "ifc" else type(result).__name__
            raise TypeError(f"`{path}` returned {found} where {dtype} is needed")
        if given.shape != shape:
            raise ValueError(f"`{path}` returned the shape {given.shape} where {shape} is needed")
        operands[layout][...] = given
    elif isinstance(layout, list):
        if not isinstance(result, tuple | list) or len(result) != len(layout):
            raise TypeError(f"`{path}` has to return a tuple of {len(layout)} values")
        for pair in zip(layout, result, strict=True):
            _fill(*pair, operands, path)
    elif "parts" in layout:
        _fill([layout["parts"], layout["parts"] + 1], (np.real(result), np.imag(result)), operands, path)
