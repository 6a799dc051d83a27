"""Compares an implementation of adnb's public interface with the interpreter, on one random program."""

import contextlib
import copy
import functools
import io
import re
import warnings
from dataclasses import dataclass

import numpy

from . import interpreter
from .expectation import expect, flat, run, tolerance_of
from .generator.programs import PARAMETERS
from .values import OutOfRange

CHECKS = ("value", "grad", "jvp", "hvp", "nested", "budget")
VALUE, FIRST, SECOND, MIXED = range(4)
_NUMBER = re.compile(r"-?\d+\.\d+(?:e[-+]?\d+)?|-?\d+e[-+]?\d+")

# `slope` is the derivative of `f` along a direction of `w`, so its gradient is a row of second derivatives.
_NESTED = """
gradient_of_f = grad(f, wrt="w")

def slope({parameters}, along: Array[float]) -> float:
    gradient = gradient_of_f({arguments})
    total = 0.0
    for j in range(len(along)):
        total += gradient[j] * along[j]
    return total
"""


@dataclass(frozen=True)
class Failure:
    """Shrinking keeps `check` and `kind` the same, so that it does not wander off to another bug."""

    check: str
    kind: str
    detail: str

    def __str__(self):
        return f"{self.check}: {self.kind}: {self.detail}"


@dataclass(frozen=True)
class Outcome:
    failure: Failure | None
    compared: int = 0
    doubted: int = 0
    passes: frozenset = frozenset()
    """Those that changed the program, if they were noted."""


class Mismatch(Exception):
    pass


def assert_same_error(actual, expected):
    if not isinstance(actual, IndexError if isinstance(expected, OutOfRange) else type(expected)):
        raise Mismatch(f"raised {type(actual).__name__}", f"{actual}, not {expected!r}") from actual
    if isinstance(expected, OutOfRange):
        is_described = {str(expected.index), str(expected.length)} <= set(re.findall(r"-?\d+", str(actual)))
    else:
        is_described = not str(expected).startswith("problem") or re.search(rf"{expected}\b", str(actual))
    if not is_described:
        raise Mismatch("message", f"{str(actual)!r}, not {expected}")


def _shaped_like(argument, floats):
    if isinstance(argument, dict):
        return dict(zip(argument, floats.tolist(), strict=True))
    if isinstance(argument, list):
        ends = numpy.cumsum([len(row) for row in argument], dtype=int)
        return [floats[end - len(row) : end].copy() for row, end in zip(argument, ends, strict=True)]
    return floats.reshape(argument.shape).astype(argument.dtype) if isinstance(argument, numpy.ndarray) else floats[0]


class _Trial:
    """One program at one length. Each check is a method of its name."""

    def __init__(self, program, reference, length, checks):
        self.program, self.reference, self.arguments = program, reference, program.arguments(length)
        self.types = {parameter.name: parameter.type for parameter in reference.f.parameters}
        self.outs = [parameter.name for parameter in reference.f.parameters if parameter.direction == "Out"]
        generator = numpy.random.default_rng([program.seed, length, 1])
        self.first, self.second = (
            {name: generator.uniform(-1, 1, len(self._flat(self.arguments[name], name))) for name in program.wrt}
            for _ in range(2)
        )
        self.expected = expect(reference, self.arguments, self.first, self.second if {"hvp", "nested"} & checks else {})
        self.tolerance = tolerance_of(reference)

    def _flat(self, given, name):
        return numpy.array([given], dtype=float) if name == "result" else flat(given, self.types[name])

    def _tangents(self, direction):
        return tuple(_shaped_like(self.arguments[name], direction[name]) for name in self.program.wrt)

    def _assert_close(self, what, actual, expected, scale):
        actual, expected = numpy.atleast_1d(actual), numpy.atleast_1d(expected)
        if actual.shape != expected.shape:
            raise Mismatch(what, f"has {actual.size} floats, not {expected.size}")
        for index in numpy.flatnonzero(~(numpy.abs(actual - expected) <= self.tolerance * scale)):
            raise Mismatch(what, f"[{index}] is {actual[index]:.12g}, not {expected[index]:.12g}")

    def _assert_output(self, what, name, actual, row):
        expected = self.expected.outputs[name][row]
        self._assert_close(what, self._flat(actual, name), expected, self.expected.largest(row))

    def _assert_printed(self, actual):
        expected = self.expected.printed
        if _NUMBER.sub("#", actual) != _NUMBER.sub("#", expected):
            lines = zip([*actual.splitlines(), None], [*expected.splitlines(), None], strict=False)
            raise Mismatch("printed text", next((f"{a!r}, not {b!r}" for a, b in lines if a != b), "line ends"))
        numbers = [numpy.array(_NUMBER.findall(text), dtype=float) for text in (actual, expected)]
        self._assert_close("printed numbers", *numbers, numpy.abs(numbers[1]).max(initial=1.0))

    def _call(self, function, *extra, writes_inputs=False):
        """Checks the effects of a call. Gives its result, or `None` if it raised as it should."""
        arguments, result = copy.deepcopy(self.arguments), None
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                result = function(*arguments.values(), *extra)
            except Exception as error:
                if not self.expected.error:
                    raise
                assert_same_error(error, self.expected.error)
            else:
                if self.expected.error:
                    raise Mismatch("no error", f"expected {self.expected.error!r}")
                if result is None:
                    raise Mismatch("result", "is None")
        self._assert_printed(printed.getvalue())
        for name, argument in arguments.items() if result is not None else ():
            if name in self.outs or (writes_inputs and isinstance(argument, numpy.ndarray)):
                self._assert_output(f"written {name}", name, argument, VALUE)
            else:
                before = self._flat(self.arguments[name], name)
                self._assert_close(f"unchanged {name}", self._flat(argument, name), before, 0.0)
        return result

    def _assert_gradient(self, what, gradients, expected, row, second):
        found = {name: self._flat(part, name) for name, part in zip(self.program.wrt, gradients, strict=True)}
        for name, floats in found.items():
            self._assert_close(f"size of {what}", len(floats), len(self.first[name]), 0.0)
        terms = numpy.concatenate([found[name] * self.first[name] for name in found])
        scale = max(expected.largest(row), numpy.abs(numpy.nan_to_num(terms, posinf=0, neginf=0)).max())
        if abs(terms.sum() - expected.outputs["result"][row, 0]) <= self.tolerance * scale:
            return
        # Only now is it worth a run for each entry, to say which one is wrong.
        for name, floats in found.items():
            for index, unit in enumerate(numpy.eye(len(floats))):
                entry = run(self.reference, self.arguments, {name: unit}, second).outputs["result"][row, 0]
                if not abs(floats[index] - entry) <= self.tolerance * scale:
                    raise Mismatch(what, f"by {name}[{index}] is {floats[index]:.12g}, not {entry:.12g}")
        raise Mismatch(what, "is slightly wrong in many entries")

    def value(self, function):
        if (result := self._call(function, writes_inputs=True)) is not None:
            self._assert_output("result", "result", result, VALUE)

    def grad(self, function):
        if (result := self._call(function)) is not None:
            self._assert_output("result", "result", result[0], VALUE)
            self._assert_gradient("gradient", result[1], self.expected, FIRST, {})

    def budget(self, function):
        self.grad(function)

    def jvp(self, function):
        if (result := self._call(function, self._tangents(self.first))) is not None:
            for what, row, outputs in (("output", VALUE, result[0]), ("slope of", FIRST, result[1])):
                for name, output in zip(["result", *self.outs], outputs if self.outs else [outputs], strict=True):
                    self._assert_output(f"{what} {name}", name, output, row)

    def hvp(self, function):
        if (result := self._call(function, self._tangents(self.second))) is not None:
            self._assert_gradient("product", result, self.expected, MIXED, self.second)

    def nested(self, function):
        along = {"w": self.second["w"]}
        if (result := self._call(function, along["w"].copy())) is not None:
            expected = run(self.reference, self.arguments, self.first, along)
            if not expected.doubts:
                self._assert_gradient("gradient", result, expected, MIXED, along)


def nested_source(program):
    parameters = ", ".join(f"{name}: {PARAMETERS[name]}" for name in program.parameters)
    return program.source + _NESTED.format(parameters=parameters, arguments=", ".join(program.parameters))


def _functions(implementation, program):
    """Each is built when first wanted, so that a check needs only the features that it names."""
    main = functools.cache(lambda: implementation.compile(program.source).f)
    makers = {
        "value": main,
        "grad": lambda: implementation.value_and_grad(main(), wrt=program.wrt),
        # No tape fits in one byte, so every loop that can recompute must.
        "budget": lambda: implementation.value_and_grad(main(), wrt=program.wrt, memory=1),
        "jvp": lambda: implementation.jvp(main(), wrt=program.wrt),
        "hvp": lambda: implementation.hvp(main(), wrt=program.wrt),
        "nested": lambda: implementation.grad(implementation.compile(nested_source(program)).slope, wrt=program.wrt),
    }
    return {check: functools.cache(make) for check, make in makers.items()}


def compare(implementation, program, checks=CHECKS, announce=lambda check, where: None):
    """Stops at the first failure. An exception from here means that the interpreter could not run the program."""
    reference, functions = interpreter.compile(program.source), _functions(implementation, program)
    compared = doubted = 0
    for length in program.lengths:
        announce("interpreter", f"length {length}")
        trial = _Trial(program, reference, length, set(checks))
        if trial.expected.doubts:
            doubted += 1
            continue
        compared += 1
        for check in checks:
            announce(check, f"length {length}")
            try:
                with warnings.catch_warnings(action="ignore"):
                    getattr(trial, check)(functions[check]())
            except Mismatch as mismatch:
                return Outcome(Failure(check, mismatch.args[0], f"{mismatch.args[1]} (length {length})"))
            except Exception as error:
                return Outcome(Failure(check, type(error).__name__, f"{error} (length {length})"))
    return Outcome(None, compared, doubted)
