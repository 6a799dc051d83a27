"""Turns what a user gives (a string, a file, a cell, Python numbers) into definitions."""

from __future__ import annotations

import ast
import keyword
import math
import numbers
import os
from collections.abc import Mapping

import numpy as np

from adnb import library
from adnb.language.definitions import imports, split
from adnb.language.errors import CompileError
from adnb.language.source import Definition, Source


def definitions_of(source: Source, constants: Mapping[str, object] | None = None) -> list[Definition]:
    """A constant from outside replaces one that the source defines, so the source can hold a default."""
    if source.precision not in (32, 64):
        raise ValueError(f"precision must be 32 or 64, not {source.precision!r}")
    definitions = {each.name: each for each in split(source)}
    for name, value in (constants or {}).items():
        if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
            raise ValueError(f"{name!r} cannot be the name of a constant")
        [constant] = split(Source(f"<constant {name}>", f"{name} = {_literal(name, value)}", source.precision))
        if (own := definitions.get(constant.name)) and own.kind != "constant":
            raise ValueError(f"`{name}` is given as a constant, but the source defines it as a {own.kind}")
        definitions[constant.name] = constant
    return list(definitions.values())


def foreign_path(definition: Definition) -> str | None:
    """What a definition imports, if that is not in the library."""
    if definition.kind != "import" or not isinstance(definition.node, ast.Import | ast.ImportFrom):
        return None
    path = imports(definition.node).get(definition.name.rpartition(":")[2].partition("#")[0], "")
    return None if not path or library.is_package(path) or path.startswith(".") or path.endswith("*") else path


def read_text(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        data = file.read()
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CompileError(f"error: this line is not UTF-8 text\n --> {os.fspath(path)}:{line}", line) from None


def _literal(name: str, value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    match value:
        case bool():
            return repr(value)
        case numbers.Integral():
            return repr(int(value))
        case numbers.Real():
            # Written as arithmetic, because the source may define the names `inf` and `nan` itself.
            return "1e999 - 1e999" if math.isnan(value) else repr(float(value)).replace("inf", "1e999")
        case list() | tuple():
            return f"[{', '.join(_literal(name, item) for item in value)}]"
    raise TypeError(f"the constant `{name}` must be a number or a table of numbers, not {type(value).__name__}")
