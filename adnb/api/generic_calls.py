"""A call from Python of a function that takes its types from its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from adnb.api.capture import Capture, members_of, unwrapped
from adnb.api.foreign_objects import is_foreign
from adnb.language.batching import AxesError, is_mapped, source_type
from adnb.language.layout import leaves
from adnb.language.recipes import Recipe, Transform
from adnb.language.signatures import Signature
from adnb.language.types import DEFAULT, NONE, UNKNOWN, Array, Callable, Scalar, Tuple, Type, within
from adnb.language.values import Role
from adnb.runtime.caller import LEFT_OUT, python_signature


class GenericCall:
    """What the calls of one handle have in common. `own` is the signature of the function that it comes from."""

    def __init__(self, name: str, recipe: Recipe, signature: Signature, own: Signature, precision: int) -> None:
        self._name, self._precision, self.signature = name, precision, signature
        self._recipe, self._varied = recipe, _varied(recipe)
        self._extras = len(signature.parameters) - len(own.parameters) if own.is_generic else 0
        self._declared = own if self._extras else signature
        self._python = python_signature(self._declared)
        self._count = len(own.parameters)
        self.is_positional = all(
            p.passing == "either" or (p.passing == "keyword" and p.optional) for p in own.parameters
        )

    def bind(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        """A value for each parameter. A tangent comes last, so the parameters before it keep their defaults."""
        extras = [
            keywords.pop(p.name)
            for p in self.signature.parameters[self._count :]
            if self._extras and p.name in keywords
        ]
        count = max(len(arguments) - self._extras + len(extras), 0)
        arguments, extras = arguments[:count], [*arguments[count:], *extras]
        try:
            given = self._python.bind(*arguments, **keywords).arguments
        except TypeError as error:
            after = f", and then {', '.join(p.name for p in self.signature.parameters[self._count :])}" * bool(
                self._extras
            )
            raise TypeError(f"{self._name}(): {error}{after}") from None
        return [
            given[p.name] if p.name in given else self._default(k) for k, p in enumerate(self._declared.parameters)
        ] + extras

    def _default(self, position: int) -> Any:
        parameter = self._declared.parameters[position]
        if parameter.passing in ("rest", "options"):
            return () if parameter.passing == "rest" else {}
        is_number = parameter.default is not None and (parameter.type != UNKNOWN or position in self._varied)
        return parameter.default if is_number else LEFT_OUT

    @property
    def defaults(self) -> tuple[Any, ...]:
        """Those of the trailing parameters, for the fast path."""
        found: list[Any] = []
        for position, parameter in reversed(list(enumerate(self.signature.parameters))):
            if not (parameter.optional or parameter.default is not None):
                break
            found.append(self._default(position))
        return tuple(found[::-1])

    def types(self, capture: Capture, values: Sequence[Any], role: Role) -> tuple[Type, ...]:
        """The `Written.arguments` of a call."""
        types: list[Type] = [UNKNOWN] * self._count
        for position, (parameter, value) in enumerate(zip(self.signature.parameters, values, strict=True)):
            origin, is_open = parameter.origin, parameter.type == UNKNOWN or isinstance(parameter.type, Callable)
            if origin is not None and is_open and types[origin] == UNKNOWN:
                typer = capture.typer(role, self._precision, position in self._varied)
                types[origin] = DEFAULT if value is LEFT_OUT else self._item(position, typer.type(value))
        return (*types, NONE)

    def _item(self, position: int, type: Type) -> Type:
        try:
            return source_type(self._recipe, position, type, self.signature.parameters[position].name)
        except AxesError as error:
            raise ValueError(f"{self._name}(): {error}") from None

    def weak(self, types: Sequence[Type]) -> tuple[int, ...]:
        """An item of an array has the array's width."""
        floats = (k for k, type in enumerate(types) if type == Scalar("float", self._precision))
        return tuple(k for k in floats if not is_mapped(self._recipe, k))


def _varied(recipe: Recipe) -> set[int]:
    return {*recipe.wrt, *_varied(recipe.of)} if isinstance(recipe, Transform) else set()


def taken_apart(capture: Capture, value: Any, type: Type) -> Any:
    """`value`, with each function or object of SciPy's in it replaced by a tuple, which the runtime can pass."""
    has_foreign = any(map(is_foreign, within(type)))
    if has_foreign and isinstance(type, Array):
        return [taken_apart(capture, item, type.element) for item in value]
    if not (isinstance(type, Tuple) and (has_foreign or (leaves(type) and any(map(_is_function, within(type)))))):
        return value
    value = unwrapped(value)
    if type.form == "transform":
        while getattr(value, "workspace", None):
            value = unwrapped(value.workspace.link.root[0])
        return (taken_apart(capture, value, type.items[0]),)
    if isinstance(value, FunctionType):
        members: Any = capture.cells(value, False) | capture.defaults(value, False)
    else:
        members = members_of(value) if type.form == "object" or isinstance(value, MethodType | np.vectorize) else value
    items = [members[key] for key in type.keys] if type.keys and type.form != "named" else list(value)
    return tuple(taken_apart(capture, *pair) for pair in zip(items, type.items, strict=True))


def _is_function(type: Type) -> bool:
    return isinstance(type, Tuple) and (
        type.form in ("closure", "transform") or type.name in ("/functools:partial", "/numpy:vectorize")
    )
