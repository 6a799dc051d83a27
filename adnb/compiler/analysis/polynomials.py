"""Polynomials with integer coefficients. A variable is a number; a monomial is a sorted tuple of variables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

Monomial = tuple[int, ...]


@dataclass(frozen=True)
class Polynomial:
    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
        total: dict[Monomial, int] = {}
        for monomial, coefficient in terms:
            total[monomial] = total.get(monomial, 0) + coefficient
        return Polynomial(tuple(sorted(term for term in total.items() if term[1])))

    @staticmethod
    def number(value: int) -> Polynomial:
        return Polynomial((((), value),) if value else ())

    @staticmethod
    def variable(variable: int) -> Polynomial:
        return Polynomial((((variable,), 1),))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial.of(self.terms + _lift(other).terms)

    def __neg__(self) -> Polynomial:
        return Polynomial(tuple((monomial, -coefficient) for monomial, coefficient in self.terms))

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -_lift(other)

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial.of((tuple(sorted(m + n)), c * d) for m, c in self.terms for n, d in _lift(other).terms)

    @property
    def constant(self) -> int | None:
        """Its value, if it has no variables."""
        return None if self.degree else sum(coefficient for _, coefficient in self.terms)

    @property
    def offset(self) -> int:
        """Its term without variables."""
        return self.terms[0][1] if self.terms and not self.terms[0][0] else 0

    @property
    def variable_part(self) -> Polynomial:
        """All its other terms."""
        return Polynomial(self.terms[1:]) if self.offset else self

    @property
    def degree(self) -> int:
        return max((len(monomial) for monomial, _ in self.terms), default=0)

    @property
    def variables(self) -> list[int]:
        return sorted({variable for monomial, _ in self.terms for variable in monomial})

    def split(self, variable: int) -> tuple[Polynomial, Polynomial] | None:
        """`(slope, rest)` such that this is `slope * variable + rest`, unless it has a higher power of `variable`."""
        if any(monomial.count(variable) > 1 for monomial, _ in self.terms):
            return None
        slope = ((tuple(v for v in m if v != variable), c) for m, c in self.terms if variable in m)
        return Polynomial.of(slope), Polynomial(tuple(term for term in self.terms if variable not in term[0]))


def _lift(value: Polynomial | int) -> Polynomial:
    return Polynomial.number(value) if isinstance(value, int) else value
