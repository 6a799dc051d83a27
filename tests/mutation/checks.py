"""Judges one mutant. Each build costs more than a hundred calls, so every build is tried on many inputs.

| check | compares | on |
|---|---|---|
| value, grad, hvp | adnb's usual build with the interpreter | a few short inputs |
| passes | that build with one that has a pass off | many inputs, short and long |
| growth | it with one that has all passes off, and the counted costs of the two | long inputs |

Counted builds also check their loads and stores, and must not return where the interpreter's loop goes on and on.
"""

import collections
import contextlib
import functools
import warnings
from dataclasses import dataclass, field

import numpy

from adnb import CompileError
from adnb.compiler.driver import pipeline
from tests.passes import noting_passes
from tests.reference.comparison import Failure, Mismatch, Outcome
from tests.reference.conditioning import NOT_FINITE
from tests.reference.fuel import TooLong

from . import growth
from .answers import Compiled, Interpreted
from .counting import OverBudget
from .mutants import LONG_INPUTS

SHARES = {"value": 1.0, "grad": 1.0, "hvp": 0.08, "passes": 0.4, "growth": 0.5}
"""How many of the mutants get each check."""
CHECKS = tuple(SHARES)
# The interpreter's fuel for one input, for all of a mutant's, and for looking into a disagreement.
_FUEL, _MUTANT_FUEL, _PATIENT_FUEL = 6_000, 20_000, 200_000
_ENDLESS_TRIPS = 5_000
_MOST_STEPS = 100_000


@dataclass(frozen=True)
class Verdict(Outcome):
    events: collections.Counter = field(default_factory=collections.Counter)


def checks_for(mutant):
    draws = mutant.random(2 * LONG_INPUTS).random(len(SHARES))
    return tuple(check for check, draw in zip(CHECKS, draws, strict=True) if draw < SHARES[check])


def _is_borderline(given, *answers):
    """Whether rounding decided if an array of equal cells is singular, or, if it is long, whether its variance is 0."""
    arrays = [x for x in given.values if isinstance(x, numpy.ndarray) and x.dtype.kind == "f" and x.size > 1]
    longest = max((x.size for x in arrays if numpy.isfinite(x).all() and numpy.ptp(x) == 0), default=0)
    if any(isinstance(answer.error, numpy.linalg.LinAlgError) for answer in answers):
        return longest > 0
    return longest >= 16 and any(numpy.isnan(x).any() for answer in answers for x in answer.numbers.values())


class _Trial:
    def __init__(self, mutant, checks, announce, disabled):
        self.mutant, self.checks, self._announce, self.disabled = mutant, checks, announce, disabled
        self.interpreted, self.events = Interpreted(mutant), collections.Counter()
        self.check, self.where, self.variant, self.active = "compile", "no input", "", set()

    def announce(self, check, number):
        self.check, self.where = check, f"{self.variant * (check == 'passes')}input {number}"
        self._announce(check, self.where)

    @functools.cached_property
    def usual(self):
        return Compiled(self.mutant, self.disabled)

    @functools.cached_property
    def counted(self):
        return Compiled(self.mutant, self.disabled, _MOST_STEPS)

    def _orders(self, given):
        """A derivative takes an array that is passed twice for two inputs, which the interpreter's run does not."""
        orders = ["value"]
        if self.mutant.wrt and not given.aliases:
            is_plain = all(isinstance(given.values[k], float | numpy.ndarray) for k in self.mutant.wrt)
            orders += ["grad"] + ["hvp"] * (is_plain and "hvp" in self.checks and "class " not in self.mutant.source)
        return orders

    def _interpret(self, order, given, fuel):
        self.interpreted.fuel = fuel
        return self.interpreted.answer(order, given)

    def _is_delicate(self, order, given, reference):
        """Whether rounding could account for a disagreement. This is dear, so it is asked only after one."""
        self.interpreted.fuel = _PATIENT_FUEL
        expected = reference.answer(order, given)
        for turn in range(4):
            nudged = given.nudged(2e-6 if reference.reference.is_single_precision else 1e-12, turn)
            try:
                reference.answer(order, nudged).assert_agrees(expected, 0.2 * reference.tolerance)
            except (Mismatch, TooLong, OverBudget):
                return True
        with contextlib.suppress(TooLong, RecursionError):
            self.interpreted.answer(order, given)
        return bool(self.interpreted.doubts - ({NOT_FINITE} if order == "value" else set()))

    def _compare(self, order, given, build, reference, expected):
        try:
            (found := build.answer(order, given)).assert_agrees(expected, reference.tolerance)
        except Mismatch:
            # The tape of a loop is allocated before the iteration that fails.
            if order != "value" and expected.error and isinstance(found.error, MemoryError):
                return
            if not (_is_borderline(given, found, expected) or self._is_delicate(order, given, reference)):
                raise
            self.events["delicate"] += 1
        else:
            self.events["raised" if expected.error else "returned"] += 1

    def _assert_endless(self, given):
        """Only a build with a budget can be tried on a loop that may never end."""
        for order in self._orders(given)[:2]:
            self.counted.budget = _ENDLESS_TRIPS // 5
            with contextlib.suppress(OverBudget):
                self.counted.answer(order, given)
                # A chaotic iteration ends by chance, so inputs nearby must go on and on too.
                if all(map(self._goes_on, [given, *(given.nudged(1e-12, turn) for turn in range(4))])):
                    raise Mismatch("ended", f"the {order} of a loop that goes on and on")
        self.events["endless"] += 1

    def _goes_on(self, given):
        try:
            self._interpret("value", given, _PATIENT_FUEL)
        except TooLong as error:
            return error.while_trips > _ENDLESS_TRIPS and "near tie" not in self.interpreted.doubts
        return False

    def against_interpreter(self):
        fuel = _MUTANT_FUEL
        for number in self.mutant.numbers(0, 24):
            self.announce("interpreter", number)
            given = self.mutant.input(number)
            orders = [order for order in self._orders(given) if order in self.checks]
            if fuel <= 0 or not orders:
                continue
            try:
                expected = self._interpret(orders[-1], given, _FUEL if number else 2 * _FUEL)
            except RecursionError:
                continue
            except TooLong as error:
                # The sample's ints are small, so no loop that counts to one of them runs long.
                if error.while_trips > 100 and not number:
                    self.announce("value", number)
                    self._assert_endless(given)
                continue
            finally:
                fuel -= self.interpreted.fuel - max(self.interpreted.reference.fuel.left, 0)
            for order in orders:
                if order == "value" or not self.interpreted.doubts:
                    self.announce(order, number)
                    self._compare(order, given, self.usual, self.interpreted, expected)

    def against_build(self, check, reference, builds, numbers):
        """The reference runs first, and its budget keeps the others from inputs that take long or for ever."""
        for number in numbers:
            self.announce(check, number)
            given = self.mutant.input(number)
            for order in self._orders(given)[: 1 if check == "growth" else 2]:
                try:
                    expected = reference.answer(order, given)
                except OverBudget:
                    break
                if isinstance(expected.error, MemoryError | RecursionError):
                    break
                for build in builds:
                    self._compare(order, given, build, reference, expected)
                if not numpy.isfinite(expected.numbers.get("result", 0)).all():
                    break

    def passes(self):
        # Most passes leave most programs alone, so two turns in three go to one that did not.
        turn = self.mutant.seed // 2
        names = sorted(self.active) if self.active and turn % 3 else pipeline.OPTIONAL
        name = self.mutant.off or names[turn // 3 % len(names)]
        self.variant = f"without {name}, "
        reference = Compiled(self.mutant, ",".join(filter(None, [name, self.disabled])), _MOST_STEPS)
        self.against_build(
            "passes", reference, [self.usual], self.mutant.numbers(100, 40) + self.mutant.numbers(LONG_INPUTS, 4)
        )

    def growth(self):
        plain = Compiled(self.mutant, "all", growth.MOST_STEPS)
        for order in self._orders(self.mutant.input(0))[:2] if self.mutant.only in (None, 0) else ():
            self.announce("growth", 0)
            self.events["scalings"] += growth.assert_no_growth(self.mutant, plain, self.counted, order)
        plain.budget, self.counted.budget = _MOST_STEPS, 2**62
        numbers = self.mutant.numbers(200, 30) + self.mutant.numbers(LONG_INPUTS + 100, 8)
        self.against_build("growth", plain, [self.counted, self.usual], numbers)

    def run(self):
        with noting_passes() as self.active:
            self.against_interpreter()
        for check in ("passes", "growth"):
            if check in self.checks:
                getattr(self, check)()


def judge(implementation, mutant, task, announce):
    """For `Workers`. `task` is the checks, and the passes to turn off throughout."""
    checks, disabled = task
    trial, failure = _Trial(mutant, checks, announce, disabled), None
    try:
        with warnings.catch_warnings(action="ignore"):
            trial.run()
    except CompileError:
        trial.events["refused"] += 1
    except Exception as error:
        kind, detail = error.args if isinstance(error, Mismatch) else (type(error).__name__, error)
        failure = Failure(trial.check, kind, f"{detail} ({trial.where})")
    events = trial.events
    return Verdict(failure, events["returned"] + events["raised"], events["delicate"], frozenset(trial.active), events)
