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
    lines = [line[2:].strip() for line in source.splitlines() if line.startswith("#:")]
    return [line for line in lines if line != "precision 32"]


def precision_of(source):
    return 32 if "#: precision 32" in source.splitlines() else 64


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
        super().__init__(np=numpy, array=numpy.array, inf=numpy.inf, nan=numpy.nan, printed=_printed)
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


def _error_class(answer):
    if answer == "an error":
        return Exception
    if answer.isidentifier() and answer.endswith("Error"):
        return getattr(numpy.linalg if answer == "LinAlgError" else builtins, answer)
    return None


def _assert_answer(actual, answer, scope, check):
    assert not _error_class(answer), f"{check}: got {actual!r}"
    if answer == "not finite":
        assert not numpy.isfinite(actual).all(), f"{check}: got {actual!r}"
    else:
        _assert_close(actual, eval(answer, {}, scope), check)


def _assert_any_answer(code, answers, scope, check):
    try:
        actual = eval(code, {}, scope)
    except (NameError, SyntaxError):  # The line itself is wrong, which `an error` must not excuse.
        raise
    except tuple(filter(None, map(_error_class, answers))):
        return
    for answer in answers[:-1]:
        with contextlib.suppress(AssertionError):
            _assert_answer(actual, answer, scope, check)
            return
    _assert_answer(actual, answers[-1], scope, check)


def run_checks(implementation, source, checks):
    scope = _Scope(implementation.compile(source, precision=precision_of(source)), implementation)
    for check in checks:
        code, arrow, answers = check.rpartition(" -> ")
        if arrow:
            _assert_any_answer(code, answers.split(" or "), scope, check)
        else:
            exec(check, {}, scope)
