"""A program means what it means as Python. Each `f(n, x)` in programs/ is run both ways."""

import ast
import dataclasses
import inspect
from pathlib import Path

import numpy as np
import pytest

import adnb
from tests.frontend.against_numpy import as_python

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.loma"))
ARGUMENTS = [(n, x) for n in (-2, 0, 1, 2, 3, 6, 12) for x in (-1.7, 0.3, 2.5)]


def with_structs(text: str) -> dict:
    namespace = as_python(text, {"np": np, "__name__": __name__})
    for node in ast.parse(text).body:
        if isinstance(node, ast.ClassDef):
            dataclasses.dataclass(namespace[node.name])
    return namespace


def outcome(function, arguments, capsys):
    try:
        result = function(*arguments)
    except (ArithmeticError, AssertionError, IndexError, RuntimeError, ValueError) as error:
        raised_by_the_program = function.__name__ == "raises"
        result = type(error).__name__ + str(error) * raised_by_the_program
    return result, capsys.readouterr().out


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_same_as_python(path, capsys):
    text = path.read_text(encoding="utf-8")
    module = adnb.compile(text)
    for name, function in with_structs(text).items():
        if inspect.isfunction(function) and list(inspect.signature(function).parameters) == ["n", "x"]:
            for arguments in ARGUMENTS:
                expected, expected_text = outcome(function, arguments, capsys)
                found, found_text = outcome(getattr(module, name), arguments, capsys)
                assert found_text == expected_text, (name, arguments)
                if isinstance(expected, str | None) or isinstance(found, str):
                    assert found == expected, (name, arguments)
                else:
                    np.testing.assert_allclose(found, expected, rtol=1e-13, err_msg=f"{name}{arguments}")
