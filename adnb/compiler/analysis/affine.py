"""Affine analysis: ints as polynomials, and the range of values that those can take.

An int is read as a polynomial in *atoms*, the values that are not sums or products. Products of atoms are allowed, so
that a flat index such as `i * width + j` is understood:

    for a in range(d):
        for b in range(a + 1, d):
            y[b]                    # b is a + 1 + k, where k is below d - a - 1

Machine ints wrap, so a polynomial stands for an int only under *provisos*: polynomials that must not be negative.
`polynomial` and `trip_count` leave those out, and serve for estimates. What decides legality goes through a `Prover`.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from adnb.compiler.analysis.polynomials import Polynomial, Terms
from adnb.compiler.ir.builder import Builder
from adnb.compiler.ir.operations import Block, Dim, Loop, Prim, walk
from adnb.compiler.ir.rewriter import Rewriter
from adnb.compiler.ir.values import ONE, ZERO, Const, Value
from adnb.language.types import I32, I64

CLAMPS = ("min", "max", "mod", "floordiv")
"""The primitives that are atoms, but whose operands still bound them."""
_LONGEST = 2**48
"""No array is longer, and no loop gets further."""
_MOST_TERMS, _MOST_DEGREE, _DEEPEST = 12, 4, 40


class Form(NamedTuple):
    polynomial: Polynomial
    provisos: tuple[Polynomial, ...] = ()


class Affine:
    def __init__(self, body: Block) -> None:
        self.atoms: list[Value] = []
        self.loops: dict[Value, Loop] = {}
        """By index."""
        self.order: dict[Value, int] = {}
        """The position in the function of each index and of each primitive's result."""
        self.narrowed: list[Value] = []
        """The lengths that are cast to int32."""
        self._variables: dict[Value, int] = {}
        self._forms: dict[Value, Form] = {}
        self._ranges: dict[Value, tuple[int, int]] = {}
        self._intervals: dict[Terms, tuple[int, int]] = {}
        self._lengths = Builder()
        """Makes the `Dim`s that were asked for, which are not in the function."""
        for position, op in enumerate(walk(body)):
            if isinstance(op, Prim):
                self.order[op.results[0]] = position
                if op.name == "cast" and op.result.type == I32 and isinstance(op.args[0].op, Dim):
                    self.narrowed.append(op.args[0])
            elif isinstance(op, Loop):
                self.loops[op.index], self.order[op.index] = op, position

    def variable(self, atom: Value) -> int:
        if atom not in self._variables:
            self._variables[atom] = len(self.atoms)
            self.atoms.append(atom)
        return self._variables[atom]

    def atoms_of(self, *polynomials: Polynomial) -> list[Value]:
        return [self.atoms[variable] for polynomial in polynomials for variable in polynomial.variables]

    def split(self, polynomial: Polynomial, atom: Value) -> tuple[Polynomial, Polynomial] | None:
        """`(slope, rest)` such that the polynomial is `slope * atom + rest`, if it is linear in the atom."""
        return polynomial.split(self.variable(atom))

    def polynomial(self, value: Value) -> Polynomial:
        """The int, supposing that nothing wraps."""
        return self.wrapping(value).polynomial

    def trip_count(self, loop: Loop) -> Polynomial:
        """The iterations of a loop that runs at all, supposing that nothing wraps."""
        return self.trips(loop).polynomial

    def length(self, buffer: Value, axis: int) -> Value:
        """The length of an axis. It may be a value that is not yet in the function, which `write` then adds."""
        return self._lengths.dim(buffer, axis)

    def wrapping(self, value: Value, depth: int = 0) -> Form:
        """The int, but for wrapping at its own width."""
        if value not in self._forms:
            found = self._expand(value, depth + 1) if depth < _DEEPEST else None
            if found is None or len(found.polynomial.terms) > _MOST_TERMS or found.polynomial.degree > _MOST_DEGREE:
                found = Form(Polynomial.variable(self.variable(value)))
            self._forms[value] = found
        return self._forms[value]

    def exact(self, value: Value, depth: int = 0) -> Form:
        """The very number that the int is."""
        form = self.wrapping(value, depth)
        if form.polynomial == Polynomial.variable(self._variables.get(value, -1)) or isinstance(value, Const):
            return form
        return Form(form.polynomial, form.provisos + self._fits(form.polynomial, 31 if value.type == I32 else 62))

    def _expand(self, value: Value, depth: int) -> Form | None:
        if isinstance(value, Const):
            return Form(Polynomial.number(int(value.value)))
        op = value.op
        if isinstance(op, Prim) and op.name == "wrap_index":
            return self._unwrapped(op.args[0], depth)
        if not isinstance(op, Prim) or op.name not in ("add", "sub", "span", "mul", "neg", "cast"):
            return None
        if op.args[0].scalar.kind != "int" or value.scalar.kind != "int":
            return None
        if op.name == "cast" and value.type == I64:
            return self.exact(op.args[0], depth)
        # A span saturates where a difference would wrap, so it is one only if nothing does.
        read = self.exact if op.name == "span" else self.wrapping
        (x, first), (y, second) = read(op.args[0], depth), read(op.args[-1], depth)
        if op.name == "cast":  # Any other narrowed value is more useful as an atom, which is known to fit an int32.
            expands = isinstance(op.args[0].op, Dim) or any(atom in self.loops for atom in self.atoms_of(x))
            # Wrapping at 32 bits leaves the low 32 as they are, so only a span's provisos, of 62 bits, still matter.
            may_saturate = any(proviso.offset > 2**60 for proviso in first)
            return Form(x, first if may_saturate else ()) if expands else None
        total = x * y if op.name == "mul" else x + y if op.name == "add" else -x if op.name == "neg" else x - y
        return Form(total, tuple(dict.fromkeys(first + second + (self._fits(total, 62) if op.name == "span" else ()))))

    def _unwrapped(self, index: Value, depth: int) -> Form | None:
        """An index that moves with a loop stands for itself, provided that it is not negative."""
        polynomial, provisos = self.exact(index, depth)
        atoms = self.atoms_of(polynomial)
        if not any(atom in self.loops for atom in atoms):
            return None
        return Form(polynomial, provisos + (polynomial,) * (not self.is_never_negative(polynomial)))

    def _fits(self, polynomial: Polynomial, bits: int) -> tuple[Polynomial, ...]:
        low, high = self.interval(polynomial)
        top = 1 << bits
        return (polynomial + top,) * (low < -top) + (-polynomial + (top - 1),) * (high >= top)

    def trips(self, loop: Loop) -> Form:
        """The limit of a loop that runs at all, so without the `max` that keeps it from being negative."""
        limit = self.exact(loop.limit)
        for atom in self.atoms_of(limit.polynomial):
            op, parts = atom.op, self.split(limit.polynomial, atom)
            if isinstance(op, Prim) and op.name == "max" and parts:
                for kept, floor in (map(self.exact, op.args), map(self.exact, op.args[::-1])):
                    if not (parts[0] * floor.polynomial + parts[1]).terms:
                        trips, provisos = parts[0] * kept.polynomial + parts[1], self.wrapping(loop.limit).provisos
                        return Form(trips, provisos + kept.provisos + floor.provisos + self._fits(trips, 62))
        return limit

    def differ(self, x: Value, y: Value) -> bool:
        """Whether two int64s are sure to be a constant apart, other than 0."""
        (first, provisos), (second, more) = self.wrapping(x), self.wrapping(y)
        return (
            first.variable_part == second.variable_part
            and (first.offset - second.offset) % 2**64 != 0
            and not provisos + more
        )

    def is_bounded(self, atom: Value) -> bool:
        """Whether an atom is worth replacing by its bounds: a loop index, or a clamp of a computed int."""
        if not isinstance(atom.op, Prim) or atom.op.name not in CLAMPS:
            return atom in self.loops
        inner = self.atoms_of(*map(self.polynomial, atom.op.args))
        return atom.op.name == "min" or any(value in self.loops or isinstance(value.op, Prim) for value in inner)

    def interval(self, polynomial: Polynomial) -> tuple[int, int]:
        """Its extremes, from what each atom can be."""
        if known := self._intervals.get(polynomial.terms):
            return known
        low = high = 0
        for monomial, coefficient in polynomial.terms:
            ends = [coefficient]
            for variable in monomial:
                products = [end * x for end in ends for x in self._range(self.atoms[variable])]
                ends = [min(products), max(products)]
            low, high = low + ends[0], high + ends[-1]
        self._intervals[polynomial.terms] = low, high
        return low, high

    def is_never_negative(self, polynomial: Polynomial) -> bool:
        return self.interval(polynomial)[0] >= 0

    def as_length(self, value: Value) -> list[Polynomial]:
        """What is not negative if an int is the length of an array, and has not wrapped."""
        length, provisos = self.exact(value)
        return [length, -length + _LONGEST, *provisos]

    def _range(self, atom: Value, depth: int = 4) -> tuple[int, int]:
        """What any int can be, from the operation that makes it."""
        if atom in self._ranges:
            return self._ranges[atom]
        op, top = atom.op, 2 ** (atom.scalar.bits - 1)
        low, high = -top, top - 1
        if isinstance(atom, Const):
            low = high = int(atom.value)
        elif isinstance(op, Dim) or atom in self.loops or (isinstance(op, Loop) and atom is op.trips):
            low, high = 0, _LONGEST
        elif isinstance(op, Prim) and op.name in (*CLAMPS, "add", "sub", "span") and depth:
            (a, b), (c, d) = (self._range(arg, depth - 1) for arg in op.args)
            match op.name:
                case "min":
                    low, high = min(a, c), min(b, d)
                case "max":
                    low, high = max(a, c), max(b, d)
                case "mod" if c >= 0:
                    low, high = 0, max(d - 1, 0)
                case "floordiv" if c >= 0:
                    low, high = min(a // max(c, 1), 0), max(b // max(c, 1), 0)
                case "add" if low <= a + c and b + d <= high:
                    low, high = a + c, b + d
                case "sub" | "span" if low < a - d and b - c <= high:
                    low, high = a - d, b - c
        self._ranges[atom] = low, high
        return low, high

    def write(self, rewriter: Rewriter, polynomial: Polynomial) -> Value:
        """Computes a polynomial, in wrapping int64."""
        b = rewriter.b
        total: Value = ZERO
        for monomial, coefficient in reversed(polynomial.terms):
            term: Value = ONE
            for atom in map(self.atoms.__getitem__, monomial):
                if isinstance(op := atom.op, Dim) and op in self._lengths.block.ops:
                    term = b.mul(term, b.dim(rewriter[op.args[0]], op.axis))
                else:
                    term = b.mul(term, b.cast(rewriter[atom], I64))
            total = (b.sub if coefficient < 0 else b.add)(total, b.mul(term, abs(coefficient)))
        return total

    def write_least(self, rewriter: Rewriter, polynomials: Iterable[Polynomial]) -> Value:
        """Computes the smallest of them."""
        candidates = dict.fromkeys(polynomials)
        lowest = [x for x in candidates if not any(((x - y).constant or 0) > 0 for y in candidates)]
        return reduce(lambda x, y: rewriter.b.prim("min", x, y), (self.write(rewriter, x) for x in lowest))
