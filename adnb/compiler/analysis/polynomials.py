"""Polynomials with integer coefficients. A variable is a number; a monomial is a sorted tuple of variables."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

Monomial = tuple[int, ...]
Terms = tuple[tuple[Monomial, int], ...]


@dataclass(frozen=True)
class Polynomial:
    terms: Terms = ()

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
    @cache
    def variable(variable: int) -> Polynomial:
        return Polynomial((((variable,), 1),))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return _sum(self.terms, _terms(other), 1)

    def __neg__(self) -> Polynomial:
        return _sum((), self.terms, -1)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return _sum(self.terms, _terms(other), -1)

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        return _product(self.terms, _terms(other))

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

    @cached_property
    def degree(self) -> int:
        return max((len(monomial) for monomial, _ in self.terms), default=0)

    @cached_property
    def variables(self) -> list[int]:
        return sorted({variable for monomial, _ in self.terms for variable in monomial})

    def split(self, variable: int) -> tuple[Polynomial, Polynomial] | None:
        """`(slope, rest)` such that this is `slope * variable + rest`, unless it has a higher power of `variable`."""
        return _split(self.terms, variable)


def _terms(value: Polynomial | int) -> Terms:
    return value.terms if isinstance(value, Polynomial) else (((), value),)


# Variables are numbered from 0 in each analysis, so proofs repeat the same few steps.
_remembered = lru_cache(8192)


@_remembered
def _sum(first: Terms, second: Terms, sign: int) -> Polynomial:
    return Polynomial.of([*first, *((monomial, sign * coefficient) for monomial, coefficient in second)])


@_remembered
def _product(first: Terms, second: Terms) -> Polynomial:
    return Polynomial.of((tuple(sorted(m + n)), c * d) for m, c in first for n, d in second)


@_remembered
def _split(terms: Terms, variable: int) -> tuple[Polynomial, Polynomial] | None:
    if any(monomial.count(variable) > 1 for monomial, _ in terms):
        return None
    slope = ((tuple(v for v in m if v != variable), c) for m, c in terms if variable in m)
    return Polynomial.of(slope), Polynomial(tuple(term for term in terms if variable not in term[0]))
