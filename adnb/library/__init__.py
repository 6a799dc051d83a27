"""NumPy, SciPy and Python's own functions, written in loma. This module finds them, and parses only those in use.

A module such as `numpy.linalg` is the `.loma` files in the folder numpy/linalg. Its definition `det` has the name
`/numpy/linalg:det`. docs/architecture.md says how to add one.
"""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from adnb.language.definitions import split
from adnb.language.source import Definition, Source

_FOLDER = os.path.dirname(os.path.abspath(__file__))
# Each definition starts at the margin, and lasts until the next one does.
_START = re.compile(r"^(?:@.*\n)*(?:(?:def|class) (\w+)|(\w+) = )", re.MULTILINE)

_NUMERICAL = ("math", "cmath", "statistics", "numpy", "scipy", "numba")
PACKAGES = (*_NUMERICAL, "builtins", "functools", "itertools", "operator", "copy", "sys")
PACKAGES_OF_TYPES = ("adnb", "typing", "collections", "dataclasses", "warnings", "types", "numbers")
"""The checker knows some of their names, and lets the rest pass as annotations."""


class _Entry(NamedTuple):
    source: Source
    start: int
    stop: int


class Definitions(dict[str, Definition]):
    """A program's definitions. Indexing finds those of the library too."""

    def __missing__(self, name: str) -> Definition:
        if not is_library(name):
            raise KeyError(name)
        return _definition(name)


def is_library(name: str) -> bool:
    return name.startswith("/")


def is_package(path: str) -> bool:
    """Whether a dotted path lies in a package that the library or the checker stands for."""
    return path.partition(".")[0] in PACKAGES + PACKAGES_OF_TYPES


@cache
def is_module(path: str) -> bool:
    return path in PACKAGES + PACKAGES_OF_TYPES or os.path.isdir(_folder(path))


def find(path: str) -> str | None:
    """The name of the definition that a dotted path, such as `numpy.linalg.det`, stands for."""
    module, _, name = path.rpartition(".")
    return f"/{module.replace('.', '/')}:{name}" if module and name in _index(module) else None


def path_of(name: str) -> str:
    """The inverse of `find`."""
    return name[1:].replace("/", ".").replace(":", ".")


def public_names(module: str) -> list[str]:
    return [name for name in _index(module) if not name.startswith("_")]


def submodules(module: str) -> list[str]:
    names = os.listdir(_folder(module)) if os.path.isdir(_folder(module)) else []
    return [name for name in names if is_module(f"{module}.{name}")]


def _folder(module: str) -> str:
    return os.path.join(_FOLDER, *module.split("."))


@cache
def _index(module: str) -> dict[str, _Entry]:
    found = {}
    files = sorted(os.listdir(_folder(module))) if os.path.isdir(_folder(module)) else []
    for file in (file for file in files if file.endswith(".loma")):
        with open(os.path.join(_folder(module), file), encoding="utf-8") as opened:
            source = Source(opened.name, opened.read())
        starts = list(_START.finditer(source.text))
        for start, stop in zip(starts, [*(each.start() for each in starts[1:]), len(source.text)], strict=False):
            name = start[1] or start[2]
            assert name not in found, f"{module}.{name} is defined twice"
            found[name] = _Entry(source, start.start(), stop)
    return found


@cache
def _definition(name: str) -> Definition:
    module, _, short = path_of(name).rpartition(".")
    source, start, stop = _index(module)[short]
    text = "\n" * source.text.count("\n", 0, start) + source.text[start:stop]
    return replace(split(replace(source, text=text))[0], name=name, source=source, is_python=True)
