"""Reads the partial derivatives in the table of primitives, for both modes."""

from __future__ import annotations

from dataclasses import dataclass

from adnb.compiler.ir.builder import Builder, Operand, constant
from adnb.compiler.ir.primitives import PRIMITIVES
from adnb.compiler.ir.values import Value, is_zero
from adnb.language.types import BOOL


@dataclass(frozen=True)
class Term:
    """A value with operators, so that a rule reads like its formula."""

    b: Builder
    value: Value

    def apply(self, name: str, *others: Term | float) -> Term:
        return Term(self.b, self.b.prim(name, self.value, *map(_operand, others)))

    def _reflected(self, name: str, number: float) -> Term:
        return Term(self.b, self.b.prim(name, number, self.value))

    def chain(self, other: Term) -> Term:
        return self.apply("chain", other)

    def over(self, length: Term, power: int = 1) -> Term:
        """`self / length ** power` for a component of a vector of that length, and 0 for the zero vector."""
        quotient = length.apply("eq", 0).apply(
            "select", Term(self.b, constant(self.value.type)), self.apply("div", length)
        )
        return quotient if power == 1 else quotient.over(length, power - 1)

    def __add__(self, other: Term | float) -> Term:
        return self.apply("add", other)

    def __sub__(self, other: Term | float) -> Term:
        return self.apply("sub", other)

    def __mul__(self, other: Term | float) -> Term:
        return self.apply("mul", other)

    def __or__(self, other: Term) -> Term:
        return self.apply("or", other)

    def __neg__(self) -> Term:
        return self.apply("neg")

    def __invert__(self) -> Term:
        return self.apply("not")

    def __rsub__(self, number: float) -> Term:
        return self._reflected("sub", number)

    def __rtruediv__(self, number: float) -> Term:
        return self._reflected("div", number)

    __radd__, __rmul__ = __add__, __mul__


def _operand(term: Term | float) -> Operand:
    return term.value if isinstance(term, Term) else term


def partial(b: Builder, name: str, position: int, args: list[Value], result: Value) -> Value | None:
    """The derivative of a primitive's result by one operand: a float, a bool that gates, or None."""
    formulas = PRIMITIVES[name].partials
    formula = formulas[position] if formulas else None
    if formula is None:
        return None
    found = _operand(formula(*(Term(b, value) for value in (*args, result))))
    return found if isinstance(found, Value) else constant(result.type, found)


def times(b: Builder, derivative: Value, factor: Value) -> Value:
    """A step of the chain rule."""
    if factor.type == BOOL:
        return b.select(factor, derivative, 0)
    return b.prim("chain", derivative, b.cast(factor, derivative.scalar))


def plus(b: Builder, total: Value | None, term: Value) -> Value:
    return term if total is None or is_zero(total) else total if is_zero(term) else b.add(total, term)
