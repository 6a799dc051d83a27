"""The values of the IR, and their types. `ir.operations` has what makes and uses them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakValueDictionary

from adnb.language.layout import Buffer, scalar_of
from adnb.language.types import BOOL, I64, Scalar

if TYPE_CHECKING:
    from adnb.compiler.ir.operations import Op


@dataclass(frozen=True)
class Tape:
    """The type of a stack of saved values."""

    def __str__(self) -> str:
        return "tape"


ValueType = Scalar | Buffer | Tape
Number = bool | int | float


class Value:
    """A result of the operation `op`, or, without one, a parameter of a block.

    With `lanes` above 1 it is a vector of that many scalars, or a buffer of such vectors. `name` is only a hint.
    """

    __slots__ = ("type", "name", "op", "lanes")

    def __init__(self, type: ValueType, name: str = "", op: Op | None = None, lanes: int = 1) -> None:
        self.type = type
        self.name = name
        self.op = op
        self.lanes = lanes

    @property
    def scalar(self) -> Scalar:
        assert isinstance(self.type, Scalar)
        return self.type

    @property
    def buffer(self) -> Buffer:
        assert isinstance(self.type, Buffer)
        return self.type


class Const(Value):
    """A literal, which belongs to no block. Of a buffer, 0 is the empty one, and 1 is `builder.placeholder`.

    Those with the same bits are one object, so that the passes compare and hash all values by identity, which is quick.
    """

    __slots__ = ("value", "__weakref__")
    __match_args__ = ("value",)
    _made: ClassVar[WeakValueDictionary[object, Const]] = WeakValueDictionary()
    value: Number

    def __new__(cls, type: ValueType, value: Number) -> Const:
        key = (type, value.hex() if isinstance(value, float) else value)
        if (constant := cls._made.get(key)) is None:
            is_ordinary = isinstance(value, float) and math.isfinite(value) and abs(math.frexp(value)[0]) > 0.5
            constant = cls._made[key] = object.__new__(Ordinary if is_ordinary else Const)
            Value.__init__(constant, type)
            object.__setattr__(constant, "_value" if is_ordinary else "value", value)
        if isinstance(constant, Ordinary):
            constant.note_use()
        return constant

    def __init__(self, type: ValueType, value: Number) -> None:
        pass


class Ordinary(Const):
    """A finite float, but not zero or a power of two, so that no identity of arithmetic holds for it.

    Passes seldom care which such number it is. Whatever does, by making it or by reading `value`, is noted in the
    current `NumberLog`. That is how `driver.templates` knows which numbers an edit may change without running them.
    So no module may keep one from one compilation to the next.
    """

    __slots__ = ("_value",)
    _value: float

    @property
    def value(self) -> float:  # type: ignore[override]
        self.note_use()
        return self._value

    def note_use(self) -> None:
        if log := _number_log.get():
            log.fixed[self] = None


@dataclass
class NumberLog:
    fixed: dict[Const, None] = field(default_factory=dict)
    """The `Ordinary` numbers that some decision may rest on."""
    folds: dict[tuple[str, Scalar, tuple[Const, ...]], Const | None] = field(default_factory=dict)
    """The result of each primitive, of each type, that was evaluated on constants with an `Ordinary` among them."""


_number_log: ContextVar[NumberLog | None] = ContextVar("number_log", default=None)


@contextmanager
def logging_numbers(log: NumberLog | None) -> Iterator[NumberLog | None]:
    """Gives the log that this one stands in for."""
    outer, token = _number_log.get(), _number_log.set(log)
    try:
        yield outer
    finally:
        _number_log.reset(token)


TRUE, FALSE = Const(BOOL, True), Const(BOOL, False)
ZERO, ONE = Const(I64, 0), Const(I64, 1)
FOREVER = Const(I64, 2**63 - 1)


def is_zero(value: Value) -> bool:
    return type(value) is Const and value.value == 0


def is_undefined(value: Value) -> bool:
    return isinstance(value, Const) and isinstance(value.type, Buffer) and value.value == 1


def is_float(value: Value) -> bool:
    """Whether it can carry a derivative: a float, memory that ends in floats, or a tape."""
    return isinstance(value.type, Tape) or scalar_of(value.type).kind == "float"
