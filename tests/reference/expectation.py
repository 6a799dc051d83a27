"""What the interpreter says of one call of a random program, and whether that can be trusted.

One run on doubly dual numbers gives the value, the slope along a direction, and the second derivative along that and
another. A wrong gradient or Hessian is, almost surely, wrong along random directions too.
"""

import contextlib
import io
from dataclasses import dataclass, field

import numpy

from .duals import Dual, components, new_tag, primal, split
from .functions import from_python
from .values import Place, floats_in, map_floats, with_floats

RUN_TIME_ERRORS = (IndexError, ZeroDivisionError, AssertionError, ValueError, OverflowError)
FUEL = 20_000_000


@dataclass
class Expectation:
    printed: str = ""
    error: Exception | None = None
    # The result, then each argument as the call left it, under its name. Each is a row of numbers for each of:
    # the value, the slope along the first direction, the slope along the second, and the mixed second derivative.
    outputs: dict = field(default_factory=dict)
    doubts: set = field(default_factory=set)

    def largest(self, row):
        return max(1.0, *(numpy.abs(rows[row]).max(initial=0.0) for rows in self.outputs.values()))


def flat(given, annotated):
    """The floats of a Python object, whatever form it has."""
    return numpy.array(floats_in(from_python(given, annotated)), dtype=float)


def tolerance_of(reference):
    return 2e-3 if reference.is_single_precision else 1e-8


def run(reference, arguments, first, second, nudge=0.0):
    """`first` and `second` map parameter names to flat directions. `nudge` moves every input a little."""
    outer, inner = new_tag(reverse=False), new_tag(reverse=True)
    noise = numpy.random.default_rng(0)
    values = {}
    for parameter in reference.f.parameters:
        value = from_python(arguments[parameter.name], parameter.type)
        value = map_floats(lambda x: x * (1.0 + nudge * noise.uniform(-1, 1)), value)
        for tag, direction in ((outer, second), (inner, first)):
            if parameter.name in direction:
                pairs = zip(floats_in(value), direction[parameter.name].tolist(), strict=True)
                value = with_floats(value, [Dual(tag, x, slope) for x, slope in pairs])
        values[parameter.name] = Place([value], 0, parameter.type) if parameter.name == "extra" else value
    reference.doubts.reasons, reference.fuel.left = set(), FUEL
    expectation = Expectation(doubts=reference.doubts.reasons)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            outputs = {"result": reference.f.run(list(values.values()))} | values
        except RUN_TIME_ERRORS as error:
            expectation.error, outputs = error, {}
    expectation.printed = printed.getvalue()
    for name, output in outputs.items():
        columns = []
        for number in floats_in(output):
            (value, along_second), (along_first, mixed) = (split(part, outer) for part in split(number, inner))
            columns.append([value, along_first, along_second, mixed])
            if not all(abs(primal(part)) < 100 * reference.doubts.huge for part in components(number)):
                expectation.doubts.add("huge derivative")
        expectation.outputs[name] = numpy.array(columns).reshape(-1, 4).T
    return expectation


def expect(reference, arguments, first, second):
    """Runs twice: if a nudge far larger than rounding moves the answer by under the tolerance, rounding cannot."""
    expectation = run(reference, arguments, first, second)
    if expectation.doubts:
        return expectation
    nudged = run(reference, arguments, first, second, nudge=2e-6 if reference.is_single_precision else 1e-12)
    expectation.doubts |= nudged.doubts
    if str(nudged.error) != str(expectation.error):
        expectation.doubts.add("ill-conditioned")
        return expectation
    for name, rows in expectation.outputs.items():
        for row in range(4):
            change = numpy.abs(rows[row] - nudged.outputs[name][row]).max(initial=0.0)
            if not change <= 0.2 * tolerance_of(reference) * expectation.largest(row):
                expectation.doubts.add("ill-conditioned")
    return expectation
