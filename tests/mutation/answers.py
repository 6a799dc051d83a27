"""What the interpreter, or one build by adnb, says of a mutant on one input; and whether two such answers agree.

A derivative is reduced to one number, its product with a random direction, which one run on dual numbers also gives.
"""

import contextlib
import functools
import io
import operator
import os
import signal
from dataclasses import dataclass, field
from unittest import mock

import numpy

import adnb
from tests.reference import interpreter
from tests.reference.comparison import Mismatch, assert_same_error
from tests.reference.duals import Dual, new_tag, split
from tests.reference.expectation import RUN_TIME_ERRORS, flat, tolerance_of
from tests.reference.functions import from_python, to_python
from tests.reference.loma_types import Scalar
from tests.reference.values import floats_in, with_floats
from tests.reference.whole_arrays import view

from .counting import counted

ORDERS = ("value", "grad", "hvp")
_MOST_SECONDS = 5


class Stuck(BaseException):
    """A call that should be over at once has used seconds of CPU. No handler of ordinary errors may catch this."""


@dataclass
class Answer:
    error: BaseException | None = None
    numbers: dict = field(default_factory=dict)
    """Flat arrays, under the names of what they are."""
    largest_term: float = 0.0
    """In the sum that gave a derivative."""

    def assert_agrees(self, expected, tolerance):
        if self.error and expected.error:
            return assert_same_error(self.error, expected.error)
        if self.error or expected.error:
            kind = f"raised {type(self.error).__name__}" if self.error else "no error"
            raise Mismatch(kind, str(self.error or f"expected {expected.error!r}"))
        for name, wanted in expected.numbers.items():
            if (found := self.numbers.get(name, wanted)).shape != wanted.shape:
                raise Mismatch(name, f"has {found.size} numbers, not {wanted.size}")
            agrees = (found == wanted) | (found != found) & (wanted != wanted)
            if wanted.dtype.kind == "f":
                scale = max(_largest(wanted), *[self.largest_term, expected.largest_term] * (name in ORDERS), 1.0)
                agrees |= numpy.abs(found - wanted) <= tolerance * scale
            if name in ORDERS:  # Infinite terms of both signs give NaN in one mode, and may cancel first in the other.
                agrees |= ~numpy.isfinite(found) & ~numpy.isfinite(wanted)
            for index in numpy.flatnonzero(~agrees):
                raise Mismatch(name, f"[{index}] is {found[index]:.12g}, not {wanted[index]:.12g}")
        return None


def _largest(floats):
    return numpy.abs(floats[numpy.isfinite(floats)]).max(initial=0.0)


def _numbers(value, annotated):
    if type(annotated) is Scalar or isinstance(value, numpy.ndarray) and type(_element(annotated)) is Scalar:
        return numpy.ravel(value).astype(float if _element(annotated).kind == "float" else int)
    return flat(value, annotated)


def _element(annotated):
    return _element(annotated.element) if hasattr(annotated, "element") else annotated


def _direction(order, position, count):
    return numpy.random.default_rng([ORDERS.index(order), position]).uniform(-1, 1, count)


class _Runner:
    def __init__(self, mutant):
        self.mutant, self.reference = mutant, interpreter.compile(mutant.source, mutant.precision)
        self.function = self.reference.functions[mutant.entry]
        self.tolerance = tolerance_of(self.reference)

    def _outputs(self, result, arguments):
        numbers = {} if result is None else {"result": _numbers(result, self.function.result)}
        for parameter, argument in zip(self.function.parameters, arguments, strict=False):
            if hasattr(parameter.type, "element"):
                numbers[f"written {parameter.name}"] = _numbers(argument, parameter.type)
        return numbers


class Interpreted(_Runner):
    fuel = 0

    def answer(self, order, given):
        """Also has the answers of the lower orders. Raises `TooLong` without the fuel; `self.doubts` stays valid."""
        self.doubts = self.reference.doubts.reasons = set()
        self.reference.fuel.left = self.fuel
        values = [from_python(*pair) for pair in zip(given.values, self.mutant.types, strict=True)]
        tags = {each: new_tag(reverse=each == "grad") for each in reversed(ORDERS[1 : ORDERS.index(order) + 1])}
        for each, tag in tags.items():
            for position in self.mutant.wrt:
                floats = floats_in(values[position])
                slopes = _direction(each, position, len(floats)).tolist()
                values[position] = with_floats(values[position], map(functools.partial(Dual, tag), floats, slopes))
        for position, (owner, part) in given.aliases.items():
            values[position] = view(values[owner], operator.itemgetter(part))
        try:
            with self.reference.silence():
                result = self.function.run(values)
        except RUN_TIME_ERRORS as error:
            return Answer(error)
        numbers = self._outputs(self._plain(result, self.function.result), map(self._plain, values, self.mutant.types))
        for each, tag in reversed(tags.items()):
            result = split(result, tag)[1]
            numbers[each] = numpy.array([to_python(result)])
        return Answer(numbers=numbers)

    @staticmethod
    def _plain(value, annotated):
        plain = to_python(value)
        if type(plain) is list and type(_element(annotated)) is Scalar:
            with contextlib.suppress(ValueError):  # Ragged rows stay a list.
                return numpy.array(plain)
        return plain


@contextlib.contextmanager
def _watchdog():
    def interrupt(*_):
        raise Stuck(f"no answer after {_MOST_SECONDS} s of CPU")

    before = signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, _MOST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


class Compiled(_Runner):
    """With the passes in `disabled` off. Given a `budget`, it counts, and `self.cost` is that of the last call."""

    def __init__(self, mutant, disabled="", budget=None):
        super().__init__(mutant)
        self.disabled, self.budget, self.cost = disabled, budget, None
        with self._settings():
            f = getattr(adnb.compile(mutant.source, mutant.precision), mutant.entry)
            self._handles = {"value": lambda: f}
            self._handles["grad"] = functools.cache(lambda: getattr(adnb, mutant.transform)(f, mutant.wrt))
            self._handles["hvp"] = functools.cache(lambda: adnb.hvp(f, mutant.wrt))

    @contextlib.contextmanager
    def _settings(self):
        """Any call may build another version of the function."""
        with (
            mock.patch.dict(os.environ, ADNB_DISABLE_PASSES=self.disabled, ADNB_VERIFY="1"),
            contextlib.redirect_stdout(io.StringIO()),
            _watchdog(),
            counted(self.budget) if self.budget else contextlib.nullcontext() as self.cost,
        ):
            yield

    def answer(self, order, given):
        arguments, wrt = given.arguments(), self.mutant.wrt
        if order == "hvp":
            shapes = {position: numpy.shape(arguments[position]) for position in wrt}
            arguments.append(
                tuple(_direction(order, k, numpy.prod(shapes[k], dtype=int)).reshape(shapes[k])[()] for k in wrt)
            )
        try:
            with self._settings():
                result = self._handles[order]()(*arguments)
        except (*RUN_TIME_ERRORS, MemoryError, RecursionError, Stuck) as error:
            return Answer(error)
        if order == "value":
            return Answer(numbers=self._outputs(result, arguments))
        numbers = {}
        if order == "grad" and self.mutant.transform == "value_and_grad":
            numbers, result = self._outputs(result[0], []), result[1]
        parts = [_numbers(part, self.mutant.types[k]) for k, part in zip(wrt, result, strict=True)]
        terms = numpy.concatenate([part * _direction("grad", k, len(part)) for k, part in zip(wrt, parts, strict=True)])
        return Answer(None, numbers | {order: terms.sum(keepdims=True)}, _largest(terms))
