"""Runs the `#:` lines of a program in tests/cases, on adnb or on the interpreter."""

import builtins
import contextlib
import io
import re
from pathlib import Path

import numpy
import pytest

CASES = sorted((Path(__file__).parent.parent / "cases").glob("*.loma"))


def checks_of(source):
    return [line[2:].strip() for line in source.splitlines() if line.startswith("#:")]


def refused_line(source):
    found = re.search(r"^#: refused at line (\d+)$", source, re.MULTILINE)
    return found and int(found[1])


def _printed(function, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        function(*arguments)
    return output.getvalue()


class _Scope(dict):
    """Names are looked up when a line uses them, so a case needs only the transforms that it mentions."""

    def __init__(self, *providers):
        super().__init__(array=numpy.array, inf=numpy.inf, nan=numpy.nan, printed=_printed)
        self.providers = providers

    def __missing__(self, name):
        for provider in self.providers:
            with contextlib.suppress(AttributeError):
                return getattr(provider, name)
        raise KeyError(name)


def _assert_close(actual, expected, check):
    if isinstance(expected, dict):
        for name, member in expected.items():
            is_indexed = isinstance(actual, dict | numpy.void)
            _assert_close(actual[name] if is_indexed else getattr(actual, name), member, check)
    elif isinstance(expected, tuple | list):
        assert len(actual) == len(expected), f"{check}: got {actual!r}"
        for actual_item, expected_item in zip(actual, expected, strict=True):
            _assert_close(actual_item, expected_item, check)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True), f"{check}: got {actual!r}"
    else:
        assert actual == expected, f"{check}: got {actual!r}"


def run_checks(implementation, source, checks):
    scope = _Scope(implementation.compile(source), implementation)
    for check in checks:
        code, arrow, answer = check.rpartition(" -> ")
        if not arrow:
            exec(check, {}, scope)
        elif answer.isidentifier() and answer.endswith("Error"):
            with pytest.raises(getattr(numpy.linalg if answer == "LinAlgError" else builtins, answer)):
                eval(code, {}, scope)
        else:
            _assert_close(eval(code, {}, scope), eval(answer, {}, scope), check)
