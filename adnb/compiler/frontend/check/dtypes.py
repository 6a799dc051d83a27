"""Element types as values: `np.float32`, `"int64"`, `a.dtype` or a struct."""

from __future__ import annotations

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import names, type_syntax
from adnb.compiler.frontend.check.scope import Scope
from adnb.language.types import I64, Static, Type

_CODES = {
    "f8": "float64",
    "d": "float64",
    "f4": "float32",
    "f": "float32",
    "i8": "int64",
    "i4": "int32",
    "c16": "complex128",
}
NARROW_INTS = ("int8", "int16", "uint8", "uint16", "uint32")
WIDENED = "small and unsigned ints are widened to `int64`, so their own dtype is not known here"


def narrow_int(type: Type) -> str | None:
    """The name of a dtype that `int64` stands for."""
    is_name = isinstance(type, Static) and type.kind in ("builtin", "str")
    return name if is_name and (name := names.canonical(type.value)) in NARROW_INTS else None  # type: ignore[union-attr]


def named(scope: Scope, value: tree.Expr) -> Type | None:
    type = value.type
    if not isinstance(type, Static):
        return None
    if type.kind == "dtype":
        element: Type = type.value
        return element
    if type.kind == "class" and scope.program.definitions[type.value].kind == "struct":
        return scope.program.struct(type.value)
    if narrow_int(type):
        return I64
    if type.kind in ("builtin", "str"):
        return type_syntax.scalar_named(scope.context, _CODES.get(type.value) or names.canonical(type.value))
    return None
