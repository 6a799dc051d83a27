"""Sign analysis: which ints cannot be negative, from how they are made and from the tests that lead to them.

It argues about the numbers that Python would have, so it is wrong about an int that has overflowed. That suits an
index, which is checked anyway, and which in Python would then be out of range.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from adnb.compiler.analysis.affine import Affine, Form
from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.analysis.proofs import Estimator, Prover, Unproved, certainly
from adnb.compiler.ir.operations import Block, Dim, If, Loop, Prim, walk
from adnb.compiler.ir.values import Const, Value
from adnb.language.types import BOOL, I32, I64

_NEGATED = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
_LIKE_ALL = ("add", "mul", "min", "floordiv", "truncdiv", "cast", "or", "xor", "common_length")
"""The primitives whose result is not negative if no operand is."""
_MOST_FACTS = 8
_DEEPEST = 12


class Signs(Affine):
    """Affine forms with no provisos, whose atoms have the signs that can be found for them."""

    def __init__(self, body: Block) -> None:
        super().__init__(body)
        self._natural = _naturals(body)

    def exact(self, value: Value, depth: int = 0) -> Form:
        return self.wrapping(value, depth)

    def _fits(self, polynomial: Polynomial, bits: int) -> tuple[Polynomial, ...]:
        return ()

    def _unwrapped(self, index: Value, depth: int) -> Form | None:
        return None

    def _range(self, atom: Value, depth: int = 4) -> tuple[int, int]:
        low, high = super()._range(atom, depth)
        return (max(low, 0), high) if atom in self._natural else (low, high)

    def facts(self, condition: Value, truth: bool, known: Sequence[Polynomial], depth: int = 0) -> list[Polynomial]:
        """Polynomials that are not negative where a condition has this outcome."""
        op = condition.op
        if isinstance(op, If) and depth <= _DEEPEST:  # An `and` or an `or` whose second part needs a branch.
            then, otherwise = (arm.yields[op.results.index(condition)] for arm in op.blocks)
            if otherwise is Const(BOOL, not truth):
                return self.facts(op.condition, True, known, depth + 1) + self.facts(then, truth, known, depth + 1)
        if not isinstance(op, Prim) or depth > _DEEPEST:
            return []
        if op.name in ("not", "and" if truth else "or"):
            return [fact for x in op.args for fact in self.facts(x, truth != (op.name == "not"), known, depth + 1)]
        if op.args[0].scalar.kind != "int":
            return []
        x, y = self.polynomial(op.args[0]), self.polynomial(op.args[-1])
        name = op.name if truth else _NEGATED.get(op.name)
        if name == "cast":
            name, y = "ne", Polynomial()
        if name == "ne":  # An int that is not at the end of its range is one further in.
            return [gap - 1 for gap in (x - y, y - x) if self.holds(gap, known)]
        gaps = {"lt": [y - x - 1], "le": [y - x], "gt": [x - y - 1], "ge": [x - y], "eq": [x - y, y - x]}
        return [x, y - x - 1] if name == "within" else gaps.get(name or "", [])

    def holds(self, quantity: Polynomial, known: Sequence[Polynomial]) -> bool:
        """Whether it is never negative, where none of the `known` is."""
        if self.is_never_negative(quantity):
            return True
        variables = {*quantity.variables}
        related = [fact for fact in known if not variables.isdisjoint(fact.variables)][-_MOST_FACTS:]
        return any(self._proves(rest, known) for rest in (quantity, *(quantity - fact for fact in related)))

    def _proves(self, quantity: Polynomial, known: Sequence[Polynomial]) -> bool:
        prover = Prover(self, self.is_bounded, known[-4 * _MOST_FACTS :])
        return bool(certainly(prover, lambda p: p.require(quantity)))

    def is_meant_to_be_negative(self, quantity: Polynomial) -> bool:
        """Whether its least value is negative, if all the ints that it is made from are positive."""
        with suppress(Unproved):
            bounds = Estimator(self, self.is_bounded).least(quantity)
            # The 1 allows for the last index of a loop, as in `-i`, which is least at `1 - n`.
            lowered = (bound - 1 if bound.degree else bound for bound in bounds)
            return any(bound.terms and all(sign < 0 for _, sign in bound.terms) for bound in lowered)
        return False


def _naturals(body: Block) -> set[Value]:
    """The ints that are never negative. It supposes that all are, which is how a counter is found to stay so."""
    rules = dict(_rules(body))
    users = defaultdict(list)
    for value, choices in rules.items():
        for source in (source for sources in choices for source in sources):
            users[source].append(value)
    natural, pending = set(rules), list(rules)

    def is_natural(value: Value) -> bool:
        return value in natural or value.type == BOOL or (isinstance(value, Const) and value.value >= 0)

    while pending:
        value = pending.pop()
        if value in natural and not any(all(map(is_natural, sources)) for sources in rules[value]):
            natural.remove(value)
            pending += users[value]
    return natural


def _rules(body: Block) -> Iterator[tuple[Value, list[list[Value]]]]:
    """For an int, groups of others. It is not negative if, in some group, none is."""
    for op in walk(body):
        if isinstance(op, Loop):
            yield op.index, [[]]
            yield op.trips, [[]]
            for carried, final, *sources in zip(op.carried, op.finals, op.inits, op.nexts, strict=True):
                if carried.type in (I32, I64):
                    yield from ((carried, [sources]), (final, [sources]))
        elif isinstance(op, If):
            merged = zip(op.results, op.then.yields, op.otherwise.yields, strict=True)
            yield from ((result, [sources]) for result, *sources in merged if result.type in (I32, I64))
        elif isinstance(op, Dim):
            yield op.result, [[]]
        elif isinstance(op, Prim) and op.result.type in (I32, I64) and op.args[-1].scalar.kind != "float":
            match op.name:
                case "abs" | "range_length":
                    yield op.result, [[]]
                case "max" | "and":
                    yield op.result, [op.args[:1], op.args[1:]]
                case "mod" | "select":
                    yield op.result, [op.args[1:]]
                case name if name in _LIKE_ALL:
                    yield op.result, [op.args]
