"""Proofs with side conditions.

An analysis argues with a `Prover`, which notes every condition that a step relies on: that an int does not wrap, that a
stride is positive, that two buffers do not overlap. What it concludes is sealed in a `Proof` with those conditions.
There are two ways to get at it:

    proof.certain()                         it has no conditions
    proof.version(rewriter, fast, slow)     if conditions: fast(conclusion) else: slow()

So a pass cannot use a conclusion and forget what it depends on.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Generic, Literal, NamedTuple, TypeVar

from adnb.compiler.analysis.affine import CLAMPS, Affine, Form
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.folding import made_by
from adnb.compiler.ir.operations import Loop, Prim
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import FALSE, Const, Value
from adnb.language.types import F64

Fact = TypeVar("Fact")
_MOST_STEPS = 320
"""For one question. Each clamp can double the cases."""


class Unproved(Exception):
    """The argument does not go through."""


class Test(NamedTuple):
    """That a bool is true, that two ints differ, or that two buffers do not overlap.

    "fits" takes a buffer, any leading indices and two ints: that part has no more cells than the product of the ints.
    """

    kind: Literal["true", "different", "apart", "fits"]
    values: tuple[Value, ...]

    def write(self, rewriter: Rewriter) -> Value:
        b, args = rewriter.b, rewriter.values(self.values)
        if self.kind == "fits":
            return b.prim("le", b.cells(b.part(args[0], args[1:-2])), b.mul(*(b.cast(x, F64) for x in args[-2:])))
        return b.apart(*args) if self.kind == "apart" else b.prim("ne", *args) if self.kind == "different" else args[0]


Condition = Polynomial | Test
"""A polynomial must not be negative."""


class Proof(Generic[Fact]):
    def __init__(self, affine: Affine, fact: Fact, conditions: Sequence[Condition]) -> None:
        self._affine = affine
        self._fact = fact
        self.conditions = tuple(conditions)

    def certain(self) -> Fact | None:
        return None if self.conditions else self._fact

    def version(
        self, rewriter: Rewriter, fast: Callable[[Fact], Sequence[Value]], slow: Callable[[], Sequence[Value]]
    ) -> list[Value]:
        """Loop versioning: writes a branch that runs `fast` if the conditions hold, and else `slow`."""
        tests = [test for _, test in self.write_tests(rewriter)]
        return rewriter.b.branch(rewriter.b.all(tests), lambda: fast(self._fact), slow)

    def write_tests(self, rewriter: Rewriter) -> list[tuple[Test | None, Value]]:
        """Whether each condition holds. None stands for an inequality."""
        tests: list[tuple[Test | None, Value]] = [(None, test) for test in self._write_inequalities(rewriter)]
        return tests + [(each, each.write(rewriter)) for each in self.conditions if isinstance(each, Test)]

    def _write_inequalities(self, rewriter: Rewriter) -> list[Value]:
        """Also tests that their atoms are too small for these very tests to wrap."""
        b, affine, tests = rewriter.b, self._affine, list[Value]()
        polynomials = [condition for condition in self.conditions if isinstance(condition, Polynomial)]
        tightest = {each.variable_part: each for each in sorted(polynomials, key=lambda each: -each.offset)}
        caps: dict[int, int] = {}
        for condition in tightest.values():
            weight = sum(abs(coefficient) for monomial, coefficient in condition.terms if monomial)
            if condition.offset < -(2**61) or weight > 2**60:
                return [FALSE]
            for variable in condition.variables:
                cap = 2 ** max(0, (60 - weight.bit_length()) // condition.degree)
                caps[variable] = min(cap, caps.get(variable, cap))
            if condition.offset < 2**61:  # Otherwise the caps imply it.
                tests.append(b.prim("ge", affine.write(rewriter, condition), 0))
        for variable, cap in caps.items():
            atom = Polynomial.variable(variable)
            if max(map(abs, affine.interval(atom))) > cap:
                tests.append(b.prim("within", b.add(affine.write(rewriter, atom), cap), 2 * cap))
        return tests


class Prover:
    """For a region, such as a loop, in which some atoms vary. Its conditions mention none of those, so that they can
    be tested before the region. A step that cannot be made raises `Unproved`.

    `given` are polynomials that are known not to be negative there.
    """

    def __init__(self, affine: Affine, varies: Callable[[Value], bool], given: Sequence[Polynomial] = ()) -> None:
        self.affine = affine
        self._varies = varies
        self._given = given
        self._required: dict[Condition, bool] = {}
        """True for those that are to be tested; the others follow from them."""
        self._steps = self._depth = 0

    def conclude(self, fact: Fact) -> Proof[Fact]:
        return Proof(self.affine, fact, [condition for condition, tested in self._required.items() if tested])

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """An optional part of the argument. If it fails, its conditions are forgotten and the argument goes on."""
        size = len(self._required)
        try:
            yield
        except Unproved:
            while len(self._required) > size:
                self._required.popitem()

    def use(self, proof: Proof[Fact]) -> Fact:
        """The conclusion of another proof, whose conditions become this one's."""
        self.require(*proof.conditions)
        return proof._fact

    def require(self, *conditions: Condition) -> bool:
        """Relies on these holding throughout the region. It gives true, which may serve as a conclusion."""
        for condition in conditions:
            if condition in self._required:
                continue
            if isinstance(condition, Test):
                if any(map(self._varies, condition.values)):
                    raise Unproved
                self._required[condition] = True
                continue
            low, high = self.affine.interval(condition)
            if high < 0:
                raise Unproved
            if low < 0 and not any(self.affine.is_never_negative(condition - fact) for fact in self._given):
                self._required[condition] = tested = not any(map(self._varies, self.affine.atoms_of(condition)))
                if not tested:
                    self.require(*self.least(self._without_quotient(condition)))
        return True

    def _without_quotient(self, condition: Polynomial) -> Polynomial:
        """An equivalent condition, if this one bounds a quotient by a constant: `x // 7 < n` is `x < 7 * n`."""
        for atom in filter(self._varies, self.affine.atoms_of(condition)):
            if (sides := made_by(atom, "floordiv")) and isinstance(sides[1], Const) and (by := int(sides[1].value)) > 0:
                slope, rest = self.affine.split(condition, atom) or (Polynomial(), condition)
                if slope.constant in (1, -1):
                    return slope * self.exact(sides[0]) + rest * by + (by - 1) * (slope.constant == -1)
        return condition

    def require_within(self, index: Polynomial, length: Value) -> bool:
        return self.require(index, self.exact(length) - index - 1)

    def wrapping(self, value: Value) -> Polynomial:
        """A polynomial that gives an int if it is computed at the int's own width."""
        return self._assuming(self.affine.wrapping(value))

    def exact(self, value: Value) -> Polynomial:
        return self._assuming(self.affine.exact(value))

    def trips(self, loop: Loop) -> Polynomial:
        """It may be negative where the loop does not run."""
        return self._assuming(self.affine.trips(loop))

    def _assuming(self, form: Form) -> Polynomial:
        self.require(*form.provisos)
        return form.polynomial

    def least(self, quantity: Polynomial, but: Value | None = None) -> list[Polynomial]:
        """Lower bounds, of which the smallest holds, in which no atom varies `but` one.

        Atoms are eliminated from the inside out, each replaced by the end of its range that makes the quantity least.
        """
        atoms, order = self.affine.atoms_of, self.affine.order
        self._steps = self._steps if self._depth else 0
        self._depth += 1
        try:
            pending, bounds = [quantity], []
            while pending:
                self._steps += 1
                if self._steps > _MOST_STEPS:
                    raise Unproved
                polynomial = pending.pop()
                if moving := [atom for atom in atoms(polynomial) if atom is not but and self._varies(atom)]:
                    pending += self._eliminate(polynomial, max(moving, key=lambda atom: order.get(atom, math.inf)))
                else:
                    bounds.append(polynomial)
            return bounds
        finally:
            self._depth -= 1

    def greatest(self, quantity: Polynomial) -> list[Polynomial]:
        """Upper bounds, of which the largest holds."""
        return [-bound for bound in self.least(-quantity)]

    def _eliminate(self, polynomial: Polynomial, atom: Value) -> list[Polynomial]:
        affine, op = self.affine, atom.op
        parts = affine.split(polynomial, atom)
        if parts is None or not (atom in affine.loops or (isinstance(op, Prim) and op.name in CLAMPS)):
            raise Unproved
        slope, rest = parts
        rising = any(coefficient > 0 for _, coefficient in slope.terms)
        self.require(slope if rising else -slope)
        if not isinstance(op, Prim):
            return [rest if rising else slope * (self.trips(affine.loops[atom]) - 1) + rest]
        if op.name == "mod":
            self.require((modulus := self.exact(op.args[1])) - 1)
            return [rest if rising else slope * (modulus - 1) + rest]
        if op.name == "floordiv":
            return [bound + rest for bound in self._quotient(op, slope, rising)]
        sides = list(op.args)
        if (op.name == "max") == rising:
            # Either side is a bound. Best is one that cancels; else the one defined earlier, which varies less.
            if affine.order.get(sides[1], -1) <= affine.order.get(sides[0], -1) or sides[0] in affine.loops:
                sides.reverse()
            left = {side: {*(slope * affine.polynomial(side) + rest).variables} for side in sides}
            sides = [max(sides, key=lambda side: len({*rest.variables} - left[side]))]
        return [slope * self.exact(side) + rest for side in sides]

    def _quotient(self, op: Prim, slope: Polynomial, rising: bool) -> list[Polynomial]:
        """Lower bounds of `slope * (x // divisor)`."""
        x, divisor = self.exact(op.args[0]), self.exact(op.args[1]).constant or 0
        if divisor <= 0:
            raise Unproved
        if not any(coefficient % divisor for _, coefficient in slope.terms):
            share = Polynomial(tuple((monomial, coefficient // divisor) for monomial, coefficient in slope.terms))
            return [share * (x - (divisor - 1) * rising)]
        # The quotient lies between 0 and x. An x that subtracts a loop's index may be negative; others seldom are.
        if any(sign < 0 and term and self.affine.atoms[term[0]] in self.affine.loops for term, sign in x.terms):
            return [Polynomial(), slope * x]
        self.require(x)
        return [Polynomial() if rising else slope * x]


class Estimator(Prover):
    """Argues as a `Prover` does, but drops the conditions. So it serves for costs, and never for legality."""

    def require(self, *conditions: Condition) -> bool:
        return True


def certainly(prover: Prover, argument: Callable[[Prover], Fact]) -> Fact | None:
    """What an argument concludes, if it goes through without a condition."""
    with suppress(Unproved):
        return prover.conclude(argument(prover)).certain()
    return None


def is_plausible(affine: Affine, quantity: Polynomial) -> bool:
    """Whether a quantity is never negative if strides are positive and nothing wraps, so that a test is apt to pass."""
    with suppress(Unproved):
        return all(map(affine.is_never_negative, Estimator(affine, affine.is_bounded).least(quantity)))
    return False
