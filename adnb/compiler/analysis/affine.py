"""Bounds inference: the least and greatest values of an index over the loops around it.

An int is read as a polynomial in *atoms*, the values that are not sums or products. Loop indices are then eliminated
from the inside out, each replaced by the end of its range that makes the polynomial smallest:

    for a in range(d):
        for b in range(a + 1, d):
            y[b]                    # b is a + 1 + k with k < d - a - 1, so its least is 1 and its greatest d - 1

Machine ints wrap, so each answer comes with *provisos*: polynomials that must not be negative for it to hold.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

from adnb.compiler.analysis.polynomials import Polynomial
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import TRUE, ZERO, Block, Const, Dim, Loop, Prim, Value, walk
from adnb.language.types import I32, I64

_LONGEST = 2**48
"""No array is longer, and no loop gets further."""
_WRAPPING = 2**30
"""A proviso with this much to spare says only that an int does not wrap."""
_MOST_TERMS, _MOST_DEGREE, _DEEPEST, _MOST_CASES = 12, 4, 40, 16
Varies = Callable[[Value], bool]


@dataclass
class Least:
    """A quantity is never below the smallest of `bounds`, given the provisos."""

    bounds: list[Polynomial]
    provisos: list[Polynomial]

    @property
    def conditions(self) -> list[Polynomial]:
        """If none of these is negative, neither is the quantity."""
        return self.bounds + self.provisos


class Bounds:
    def __init__(self, body: Block) -> None:
        self.atoms: list[Value] = []
        self._variables: dict[Value, int] = {}
        self._known: dict[Value, tuple[Polynomial, tuple[Polynomial, ...]]] = {}
        self._loops: dict[Value, Loop] = {}
        self._order: dict[Value, int] = {}
        for position, op in enumerate(walk(body)):
            if isinstance(op, Loop):
                self._loops[op.index] = op
                self._order[op.index] = position
            elif isinstance(op, Prim):
                self._order[op.results[0]] = position

    def variable(self, atom: Value) -> int:
        if atom not in self._variables:
            self._variables[atom] = len(self.atoms)
            self.atoms.append(atom)
        return self._variables[atom]

    def polynomial(self, value: Value) -> Polynomial:
        return self.read(value)[0]

    def read(self, value: Value, depth: int = 0) -> tuple[Polynomial, tuple[Polynomial, ...]]:
        """A polynomial that equals `value` but for wrapping at its own width, and the provisos for narrower parts."""
        if value not in self._known:
            found = self._expand(value, depth + 1) if depth < _DEEPEST else None
            if found is None or len(found[0].terms) > _MOST_TERMS or found[0].degree > _MOST_DEGREE:
                found = Polynomial.variable(self.variable(value)), ()
            self._known[value] = found
        return self._known[value]

    def _expand(self, value: Value, depth: int) -> tuple[Polynomial, tuple[Polynomial, ...]] | None:
        if isinstance(value, Const):
            return Polynomial.number(int(value.value)), ()
        op = value.op
        if not isinstance(op, Prim) or op.name not in ("add", "sub", "span", "mul", "neg", "cast"):
            return None
        if op.args[0].scalar.kind != "int":
            return None
        (x, first), (y, second) = self.read(op.args[0], depth), self.read(op.args[-1], depth)
        if op.name == "cast" and value.type == I64:
            is_atom = x == Polynomial.variable(self._variables.get(op.args[0], -1))
            return x, first if is_atom else (*first, *_fits(x, 31))
        if op.name == "cast":  # What is narrowed outside any loop, a length aside, is best known as an int32.
            return (
                (x, first)
                if isinstance(op.args[0].op, Dim) or any(self.atoms[v] in self._loops for v in x.variables)
                else None
            )
        total = x * y if op.name == "mul" else x + y if op.name == "add" else -x if op.name == "neg" else x - y
        return total, tuple(dict.fromkeys(first + second))

    def exact(self, value: Value) -> tuple[Polynomial, list[Polynomial]]:
        """The polynomial for `value`, and the provisos under which it is that very number."""
        polynomial, provisos = self.read(value)
        if polynomial.constant is not None or polynomial == Polynomial.variable(self._variables.get(value, -1)):
            return polynomial, list(provisos)
        return polynomial, [*provisos, *_fits(polynomial, 31 if value.type == I32 else 62)]

    def trips(self, loop: Loop) -> tuple[Polynomial, list[Polynomial]]:
        """The limit of a loop that runs at all, so without the `max` that keeps it from being negative."""
        limit, provisos = self.exact(loop.limit)
        for variable in limit.variables:
            op, parts = self.atoms[variable].op, limit.split(variable)
            if isinstance(op, Prim) and op.name == "max" and parts:
                for kept, floor in (op.args, op.args[::-1]):
                    if not (parts[0] * self.polynomial(floor) + parts[1]).terms:
                        polynomial, more = self.exact(kept)
                        limit = parts[0] * polynomial + parts[1]
                        return limit, [*more, *self.exact(floor)[1], *_fits(limit, 62)]
        return limit, provisos

    def least(self, quantity: Polynomial, varies: Varies, provisos: Iterable[Polynomial] = ()) -> Least | None:
        """A lower bound in which no atom `varies`, if there is one to be found."""
        result = Least([], [])
        pending = [(quantity, result.bounds), *((proviso, result.provisos) for proviso in provisos)]
        seen: set[Polynomial] = set()
        for _ in range(20 * _MOST_CASES):
            if not pending:
                return result
            polynomial, found = pending.pop()
            if found is result.provisos and (polynomial in seen or self.is_never_negative(polynomial)):
                continue
            if found is result.provisos:
                seen.add(polynomial)
            moving = [v for v in polynomial.variables if varies(self.atoms[v])]
            if not moving:
                found.append(polynomial)
                continue
            step = self._eliminate(polynomial, max(moving, key=lambda v: self._order.get(self.atoms[v], math.inf)))
            if step is None:
                return None
            pending += [(bound, found) for bound in step.bounds] + [(p, result.provisos) for p in step.provisos]
        return None

    def _eliminate(self, polynomial: Polynomial, variable: int) -> Least | None:
        parts, atom = polynomial.split(variable), self.atoms[variable]
        if parts is None:
            return None
        slope, rest = parts
        rising = any(coefficient > 0 for _, coefficient in slope.terms)
        provisos = [slope if rising else -slope]
        op = atom.op
        if atom in self._loops:
            trips, more = (Polynomial.number(1), []) if rising else self.trips(self._loops[atom])
            return Least([slope * (trips - 1) + rest], provisos + more)
        if not isinstance(op, Prim) or op.name not in ("min", "max", "mod", "floordiv"):
            return None
        (x, first), (y, second) = map(self.exact, op.args)
        if op.name == "mod":
            return Least([rest if rising else slope * (y - 1) + rest], [*provisos, *second, y - 1])
        if op.name == "floordiv":
            divisor = y.constant or 0
            if divisor <= 0:
                return None
            if any(coefficient % divisor for _, coefficient in slope.terms):  # The quotient lies between 0 and x.
                if any(sign < 0 and term and self.atoms[term[0]] in self._loops for term, sign in x.terms):
                    return Least([rest, slope * x + rest], provisos + first)
                return Least([rest if rising else slope * x + rest], [*provisos, *first, x])
            share = Polynomial(tuple((monomial, coefficient // divisor) for monomial, coefficient in slope.terms))
            return Least([share * (x - (divisor - 1) * rising) + rest], provisos + first)
        sides = [(x, first), (y, second)]
        if (op.name == "max") == rising:
            # Either side bounds it. Best is one that cancels; else the one that is defined earlier, which moves less.
            if self._order.get(op.args[1], -1) <= self._order.get(op.args[0], -1) or op.args[0] in self._loops:
                sides.reverse()
            sides = [max(sides, key=lambda side: len({*rest.variables} - {*(slope * side[0] + rest).variables}))]
        return Least([slope * side + rest for side, _ in sides], provisos + [p for _, more in sides for p in more])

    def conditions(self, index: Value, length: Value, varies: Varies) -> list[Polynomial] | None:
        """What must not be negative for `0 <= index < length` to hold throughout."""
        (at, first), (end, second) = self.read(index), self.exact(length)
        low, high = self.least(at, varies, first), self.least(end - at - 1, varies, second)
        return None if low is None or high is None else low.conditions + high.conditions

    def proves(self, quantity: Polynomial, length: Value | None = None) -> bool:
        """Whether a quantity is never negative where its loops run, supposing that nothing wraps."""
        found = self.least(quantity, self.is_bounded)
        return found is not None and all(self.is_never_negative(bound, length) for bound in found.bounds)

    def is_certain(self, quantity: Polynomial) -> bool:
        """Like `proves`, where no test at run time will follow: the signs that the proof relies on must be known."""
        found = self.least(quantity, self.is_bounded)
        if found is None:
            return False
        signs = [proviso for proviso in found.provisos if proviso.offset < _WRAPPING]
        return all(map(self.is_never_negative, found.bounds + signs))

    def is_index(self, atom: Value) -> bool:
        return atom in self._loops

    def is_bounded(self, atom: Value) -> bool:
        """Whether an atom can be eliminated: a loop index, or a clamp or quotient of one."""
        if atom in self._loops:
            return True
        if not isinstance(atom.op, Prim) or atom.op.name not in ("min", "max", "mod", "floordiv"):
            return False
        inner = (self.atoms[v] for arg in atom.op.args for v in self.polynomial(arg).variables)
        return atom.op.name == "min" or any(value in self._loops or isinstance(value.op, Prim) for value in inner)

    def _range(self, atom: Value, length: Value | None) -> tuple[int, int]:
        op = atom.op
        low, high = (-(2**31), 2**31 - 1) if atom.type == I32 else (-(2**63), 2**63 - 1)
        is_length = length is not None and self.polynomial(length) == Polynomial.variable(self._variables[atom])
        if isinstance(op, Dim) or atom in self._loops or (isinstance(op, Loop) and atom is op.trips) or is_length:
            return 0, min(high, _LONGEST)
        if isinstance(op, Prim) and op.name in ("max", "mod") and isinstance(limit := op.args[1], Const):
            if op.name == "max":
                return int(limit.value), high
            return (0, int(limit.value) - 1) if limit.value > 0 else (low, high)
        return low, high

    def interval(self, polynomial: Polynomial, length: Value | None = None) -> tuple[int, int]:
        """Its extremes, from what each atom can be. `length` is known to be that of an array."""
        low = high = 0
        for monomial, coefficient in polynomial.terms:
            ends = [coefficient]
            for variable in monomial:
                products = [end * x for end in ends for x in self._range(self.atoms[variable], length)]
                ends = [min(products), max(products)]
            low, high = low + ends[0], high + ends[-1]
        return low, high

    def is_never_negative(self, polynomial: Polynomial, length: Value | None = None) -> bool:
        return self.interval(polynomial, length)[0] >= 0

    def write(self, b: Builder, polynomial: Polynomial, value_of: Callable[[Value], Value]) -> Value:
        """Computes a polynomial, in wrapping int64."""
        total: Value = ZERO
        for monomial, coefficient in reversed(polynomial.terms):
            term: Value = Const(I64, 1)
            for variable in monomial:
                term = b.mul(term, b.cast(value_of(self.atoms[variable]), I64))
            total = (
                b.sub(total, b.mul(term, -coefficient)) if coefficient < 0 else b.add(total, b.mul(term, coefficient))
            )
        return total

    def write_least(self, b: Builder, polynomials: Iterable[Polynomial], value_of: Callable[[Value], Value]) -> Value:
        values = (self.write(b, polynomial, value_of) for polynomial in dict.fromkeys(polynomials))
        return reduce(lambda x, y: b.prim("min", x, y), values)

    def write_test(self, b: Builder, conditions: Iterable[Polynomial], value_of: Callable[[Value], Value]) -> Value:
        """Computes that none of the conditions is negative, and that their atoms are too small for that to wrap."""
        test: Value = TRUE
        caps: dict[int, int] = {}
        for condition in dict.fromkeys(conditions):
            if self.is_never_negative(condition):
                continue
            weight = sum(abs(coefficient) for monomial, coefficient in condition.terms if monomial)
            for variable in condition.variables:
                cap = 2 ** max(0, (60 - weight.bit_length()) // condition.degree)
                caps[variable] = min(cap, caps.get(variable, cap))
            offset = condition.offset
            if offset < -(2**61) or weight > 2**60:
                return Const(TRUE.type, False)
            if offset < 2**61:  # Above that, the caps see to it.
                test = b.prim("and", test, b.prim("ge", self.write(b, condition, value_of), 0))
        for variable, cap in caps.items():
            if max(map(abs, self._range(self.atoms[variable], None))) > cap:
                atom = b.cast(value_of(self.atoms[variable]), I64)
                test = b.prim("and", test, b.prim("within", b.add(atom, cap), 2 * cap))
        return test


def _fits(polynomial: Polynomial, bits: int) -> list[Polynomial]:
    return [polynomial + 2**bits, -polynomial + (2**bits - 1)]
