"""A notebook's parameters, and the values that the command line gives them."""

from __future__ import annotations

import csv
import itertools
import math
import re
import symtable
from collections.abc import Mapping, Sequence
from contextlib import suppress

from adnb.batch.notebooks import Notebook

Value = bool | int | float | str | None
Parameters = dict[str, Value]

_WORDS = {"True": True, "False": False, "None": None}
_MAGIC_LINE = re.compile(r"^([ \t]*(?:\w+ *= *)?)[%!]+[\w./].*", re.MULTILINE)


def value_of(text: str) -> Value:
    """Parses a value as `papermill -p` does."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _WORDS.get(text, text)


def combinations(fixed: Sequence[Sequence[str]], grid: Sequence[str]) -> list[Parameters]:
    """From `-p NAME VALUE` and `--grid NAME=A,B,C`. The last axis changes fastest."""
    axes = [(name, [text]) for name, text in fixed] + [_axis(text) for text in grid]
    names = [name for name, _ in axes]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"the parameter `{repeated[0]}` is given twice")
    rows = itertools.product(*(map(value_of, texts) for _, texts in axes))
    return [dict(zip(names, row, strict=True)) for row in rows]


def _axis(text: str) -> tuple[str, list[str]]:
    name, _, values = text.partition("=")
    with suppress(csv.Error):
        texts = next(csv.reader([values], skipinitialspace=True, strict=True))
        if texts and all(texts):
            return name, texts
    raise ValueError(f"--grid takes NAME=A,B,C, not {text!r}")


def check_names(notebook: Notebook, path: str, given: Parameters) -> None:
    """Refuses unknown parameters. papermill only warns, so a misspelt name would silently run with the default."""
    if not given:
        return
    tagged = [cell for cell in notebook["cells"] if "parameters" in cell["metadata"]["tags"]]
    # papermill injects the values after the first tagged cell, so a later one would overwrite them.
    if len(tagged) > 1:
        raise ValueError(f"{path} has {len(tagged)} cells with the tag `parameters`; keep it on one")
    if not tagged or tagged[0]["cell_type"] != "code":
        raise ValueError(f"unknown parameter `{next(iter(given))}`: {path} has no code cell with the tag `parameters`")
    try:
        symbols = symtable.symtable(_MAGIC_LINE.sub(r"\1None", tagged[0]["source"]), path, "exec").get_symbols()
    except SyntaxError as error:
        raise ValueError(f"line {error.lineno} of the `parameters` cell of {path}: {error.msg}") from None
    known = [symbol.get_name() for symbol in symbols if symbol.is_assigned()]
    if unknown := [name for name in given if name not in known]:
        raise ValueError(f"unknown parameter `{unknown[0]}`: {path} takes {', '.join(known) or 'none'}")


def for_json(parameters: Mapping[str, Value]) -> Parameters:
    """Turns infinities and NaNs into text. JSON has neither, and JupyterLab would not open the notebook."""
    return {
        name: str(value) if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in parameters.items()
    }
