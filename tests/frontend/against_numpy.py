"""Runs one piece of code both as loma and as Python on NumPy, and compares values, writes, errors and gradients."""

import __future__

import copy
import textwrap
import warnings

import numpy as np
import pytest
import scipy.linalg

import adnb

_BARE = "sum mean min max exp log sqrt sin tanh where clip minimum maximum dot outer diag trace zeros ones eye"
_NAMESPACE = {
    "np": np,
    "scipy": scipy,
    **{name: getattr(np, name) for name in _BARE.split()},
    **{name: getattr(np.linalg, name) for name in ("norm", "cholesky", "solve", "inv", "det", "slogdet")},
    **{name: getattr(scipy.linalg, name) for name in ("solve_triangular", "cho_solve")},
    "logdet": lambda a: np.log(np.linalg.det(a)),
}


def annotation(value) -> str:
    if isinstance(value, tuple):
        return f"tuple[{', '.join(map(annotation, value))}]"
    value = np.asarray(value)
    return "Array[" * value.ndim + value.dtype.name + "]" * value.ndim


def _lines(body: str) -> list[str]:
    return textwrap.dedent(body).strip().replace("; ", "\n").split("\n")


def source(body: str, arguments: dict, result: str = "None", name: str = "f") -> str:
    """The last line of `body` is the result."""
    *lines, last = _lines(body)
    parameters = ", ".join(f"{name}: {annotation(value)}" for name, value in arguments.items())
    return f"def {name}({parameters}) -> {result}:\n" + textwrap.indent("\n".join([*lines, f"return {last}\n"]), "    ")


def as_python(text: str, names: dict = _NAMESPACE) -> dict:
    namespace = dict(names)
    exec(compile(text, "python", "exec", __future__.annotations.compiler_flag), namespace)
    return namespace


def used(body: str, arguments: dict) -> dict:
    names = compile(textwrap.dedent(body).strip(), "python", "exec").co_names
    return {name: value for name, value in arguments.items() if name in names}


def outcome(function, arguments: dict):
    """The result or the class of the error, and what the arguments hold afterwards."""
    arguments = copy.deepcopy(arguments)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return function(*arguments.values()), list(arguments.values())
    except (ValueError, IndexError) as error:
        return type(error), []


def assert_close(found, expected) -> None:
    if isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
    elif isinstance(expected, type) or isinstance(found, type):
        assert found is expected
    else:
        found, expected = np.asarray(found), np.asarray(expected)
        assert found.shape == expected.shape and (found.dtype == expected.dtype or not found.ndim)
        tolerance = 1e-4 if expected.dtype == np.float32 else 1e-10
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def same_as_numpy(body: str, first: dict, *others: dict, helpers: str = "") -> None:
    """The `first` arguments give the types. Each of the `others` replaces some of them."""
    first = used(body, first)
    python = as_python(helpers + source(body, first))["f"]
    compiled = adnb.compile(helpers + source(body, first, annotation(outcome(python, first)[0]))).f
    for changes in ({}, *others):
        arguments = first | used(body, changes)
        assert_close(outcome(compiled, arguments), outcome(python, arguments))


def same_gradient(body: str, arguments: dict) -> None:
    """Of a sum that weighs the result, against central differences of the NumPy code."""
    arguments = used(body, arguments)
    *lines, last = _lines(body)
    text = source("\n".join([*lines, f"sum(sin(ones(1) + ({last})))"]), arguments, "float")
    names = tuple(name for name, value in arguments.items() if np.asarray(value).dtype == np.float64)
    python, gradient = as_python(text)["f"], adnb.compile(f"{text}g = grad(f, wrt={names})").g

    def slope(name: str, step: np.ndarray) -> float:
        ahead, behind = (outcome(python, arguments | {name: arguments[name] + x})[0] for x in (step, -step))
        return (ahead - behind) / 2e-6

    for name, found in zip(names, gradient(*copy.deepcopy(arguments).values()), strict=True):
        steps = 1e-6 * np.eye(np.size(found)).reshape(-1, *np.shape(found))
        assert np.ravel(found) == pytest.approx([slope(name, step) for step in steps], rel=1e-5, abs=1e-6)
