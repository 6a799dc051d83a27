"""The types of the language. `float` and `int` are resolved to a width before they get here."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple


class Scalar(NamedTuple):
    """A tuple, because the compiler hashes and compares these more than anything else."""

    kind: Literal["float", "int", "bool"]
    bits: int

    def __str__(self) -> str:
        return "bool" if self.kind == "bool" else f"{self.kind}{self.bits}"


F32, F64 = Scalar("float", 32), Scalar("float", 64)
I32, I64 = Scalar("int", 32), Scalar("int", 64)
BOOL = Scalar("bool", 8)


@dataclass(frozen=True)
class Array:
    element: Type
    length: int | None = None
    ragged: bool = False
    """The elements are arrays that may differ in length, so memory holds a reference to each."""

    def __str__(self) -> str:
        return f"Array[{self.element}]" if self.length is None else f"Array[{self.element}, {self.length}]"


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple[tuple[str, Type], ...]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Tuple:
    items: tuple[Type, ...]

    def __str__(self) -> str:
        return f"tuple[{', '.join(map(str, self.items))}]"


@dataclass(frozen=True)
class Callable:
    parameters: tuple[Type, ...]
    result: Type | None

    def __str__(self) -> str:
        return f"Callable[[{', '.join(map(str, self.parameters))}], {self.result}]"


Type = Scalar | Array | Struct | Tuple | Callable


def parts(type: Type) -> tuple[Type, ...]:
    """The types that `type` is directly made of."""
    match type:
        case Array(element):
            return (element,)
        case Struct(_, members):
            return tuple(member for _, member in members)
        case Tuple(items):
            return items
    return ()


def with_parts(type: Type, new: list[Type]) -> Type:
    match type:
        case Array():
            return replace(type, element=new[0])
        case Struct(name, members):
            return Struct(name, tuple((member, part) for (member, _), part in zip(members, new, strict=True)))
        case Tuple():
            return Tuple(tuple(new))
    return type


def has_floats(type: Type) -> bool:
    return type.kind == "float" if isinstance(type, Scalar) else any(map(has_floats, parts(type)))


def dual(type: Type) -> Type:
    """`Diff[type]`: each float becomes a pair `.val`, `.dval`."""
    if isinstance(type, Scalar) and type.kind == "float":
        return Struct("_dfloat", (("val", type), ("dval", type)))
    result = with_parts(type, [dual(part) for part in parts(type)])
    return replace(result, name=f"_d{result.name}") if isinstance(result, Struct) else result


def make_ragged(type: Type) -> Type:
    """`type` with the rows of every matrix of unknown width in it held by reference."""
    result = with_parts(type, [make_ragged(part) for part in parts(type)])
    if isinstance(result, Array) and isinstance(result.element, Array) and result.element.length is None:
        return replace(result, ragged=True)
    return result
