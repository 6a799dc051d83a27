"""The types of the language. `float` and `int` are resolved to a width before they get here."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple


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
    is_list: bool = False
    """It is a Python list whose items have one type, so a slice copies it and `+` joins it."""

    def __str__(self) -> str:
        if self.is_list:
            return f"list[{self.element}]"
        return f"Array[{self.element}]" if self.length is None else f"Array[{self.element}, {self.length}]"


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple[tuple[str, Type], ...]

    def __str__(self) -> str:
        return self.name


Form = Literal["tuple", "list", "dict", "object", "named", "slice", "growing", "cell", "closure", "nested", "transform"]


@dataclass(frozen=True)
class Tuple:
    """A fixed number of values. Only the checker and the runtime tell its forms apart:

    tuple, list     by position
    dict            under constant `keys`
    object, named   an instance, or a named tuple, of the class `name`
    slice           a start, a stop and a step
    growing         a list that is appended to: its storage, and how much of that is in use
    cell            an array whose one item stands for a value that changes under several names
    closure         what the function `name` has captured. The key `=x` holds the default of its parameter `x`
    nested          the same, while its name is a local: only the defaults, since Python binds the rest late
    transform       a function, with the kind, `wrt`, `single`, `has_aux` and `memory` of its transform as `keys`.
                    For a `vmap` they are the kind, `in_axes` and `out_axes`
    """

    items: tuple[Type, ...]
    form: Form = "tuple"
    keys: tuple[Any, ...] = ()
    name: str = ""

    def __str__(self) -> str:
        return spelled(self)


StaticKind = Literal[
    "none", "ellipsis", "bool", "int", "float", "complex", "str", "dtype",
    "builtin", "module", "function", "class", "opaque", "default", "unknown",
]  # fmt: skip


@dataclass(frozen=True)
class Static:
    """The type of one value that is known at compile time, and so has no leaves.

    A float or a complex `value` is its `repr`, so that NaN equals itself and the two zeros differ. That of a `builtin`
    is a dotted path; of a `module`, `function` or `class`, a definition's name; of an `opaque`, a description.
    """

    kind: StaticKind
    value: Any = None

    @property
    def is_number(self) -> bool:
        return self.kind in ("bool", "int", "float", "complex")

    @property
    def is_data(self) -> bool:
        return self.is_number or self.kind in ("none", "ellipsis", "str")

    @property
    def python(self) -> Any:
        if self.kind in ("float", "complex"):
            return (float if self.kind == "float" else complex)(self.value)
        return ... if self.kind == "ellipsis" else self.value

    def __str__(self) -> str:
        if self.is_data:
            return self.kind if self.is_number else repr(self.python)
        if self.kind in ("function", "class", "module"):
            return f"{self.kind} {short_name(self.value)}"
        return "Any" if self.kind == "unknown" else str(self.value or self.kind)


NONE = Static("none")
DEFAULT = Static("default")
"""An argument that was left out."""
UNKNOWN = Static("unknown")
"""A parameter that takes its type from each call."""


def static(value: object) -> Static:
    """The type of None, `...`, text or a Python number."""
    if value is None or value is ...:
        return NONE if value is None else Static("ellipsis")
    if isinstance(value, float | complex):
        return Static("float", repr(float(value))) if isinstance(value, float) else Static("complex", repr(value))
    return Static("bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "str", value)


@dataclass(frozen=True)
class Callable:
    parameters: tuple[Type, ...]
    result: Type | None

    def __str__(self) -> str:
        return f"Callable[[{', '.join(map(str, self.parameters))}], {self.result}]"


Type = Scalar | Array | Struct | Tuple | Callable | Static


def short_name(name: str) -> str:
    """A definition's name as its source has it: without its module, or the marks that tell it from a namesake."""
    return ".".join(part.partition("@")[0] for part in name.rpartition(":")[2].split("."))


def spelled(type: Tuple, show: Any = str) -> str:
    items = list(map(show, type.items))
    match type.form:
        case "dict":
            return "{" + ", ".join(f"{key!r}: {item}" for key, item in zip(type.keys, items, strict=True)) + "}"
        case "object" | "named":
            return short_name(type.name)
        case "closure" | "nested":
            return f"function {short_name(type.name)}"
        case "transform":
            return f"{type.keys[0]}({items[0]})"
        case "growing":
            return str(items[0])
        case "cell":
            return str(show(parts(type.items[0])[0]))
    return f"{type.form}[{', '.join(items) or '()'}]"


def complex_of(part: Scalar) -> Struct:
    """A complex number is two leaves, so no pass knows of it."""
    return Struct(f"complex{2 * part.bits}", (("real", part), ("imag", part)))


RECORD = "record"
"""The name of the struct that stands for a row of one of NumPy's structured arrays."""
C64, C128 = complex_of(F32), complex_of(F64)


def is_complex(type: object) -> bool:
    return isinstance(type, Struct) and type in (C64, C128)


def within(type: Type) -> Iterator[Type]:
    """A type, and all that it is made of."""
    yield type
    for part in parts(type):
        yield from within(part)


def definitions_in(type: Type) -> Iterator[str]:
    """The functions, classes and modules that a type names."""
    for each in within(type):
        if isinstance(each, Tuple) and each.name:
            yield each.name
        elif isinstance(each, Static) and each.kind in ("function", "class", "module"):
            yield each.value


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
            return replace(type, items=tuple(new))
    return type


def has_floats(type: Type) -> bool:
    return type.kind == "float" if isinstance(type, Scalar) else any(map(has_floats, parts(type)))


def dual(type: Type) -> Type:
    """`Diff[type]`: each float becomes a pair `.val`, `.dval`."""
    if isinstance(type, Scalar) and type.kind == "float":
        return Struct("_dfloat", (("val", type), ("dval", type)))
    result = with_parts(type, [dual(part) for part in parts(type)])
    return replace(result, name=f"_d{result.name}") if isinstance(result, Struct) else result


def gradient_of(type: Type) -> Type:
    """The type of a derivative by a value of `type`. That by a constant int is zero, like that by any other int."""
    if isinstance(type, Static) and type.is_number:
        return static(type.python * 0)
    return with_parts(type, [gradient_of(part) for part in parts(type)])


def make_ragged(type: Type) -> Type:
    """`type` with the rows of every matrix of unknown width in it held by reference."""
    result = with_parts(type, [make_ragged(part) for part in parts(type)])
    if isinstance(result, Array) and isinstance(result.element, Array) and result.element.length is None:
        return replace(result, ragged=True)
    return result
