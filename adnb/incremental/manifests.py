"""The results of checking that the cache stores, so that a warm start runs no pass, and their form as JSON."""

from __future__ import annotations

import json
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple, get_args

from adnb.language.errors import Finding
from adnb.language.recipes import Recipe, Request
from adnb.language.signatures import Parameter, Signature
from adnb.language.source import Site
from adnb.language.target import CallAttributes, Template, Translation
from adnb.language.types import Struct, Type


class Description(NamedTuple):
    """What checking a definition or a recipe found out. A constant or an import has none of it."""

    recipe: Recipe | None = None
    signature: Signature | None = None
    struct: Struct | None = None
    warnings: tuple[Finding, ...] = ()


class Header(NamedTuple):
    """The metadata that is cached with an artefact's machine code."""

    compiler: str
    links: tuple[Request, ...]
    attributes: CallAttributes


# Decoding can construct only these classes. A pickle could run any code, so the cache holds none.
_CLASSES: dict[str, Any] = {
    each.__name__: each
    for each in (
        Description,
        Header,
        CallAttributes,
        Template,
        Translation,
        Finding,
        Site,
        Signature,
        Parameter,
        Request,
        *get_args(Type),
        *get_args(Recipe),
    )
}


def encode(value: object) -> bytes:
    """One line of JSON."""
    return json.dumps(_plain(value), separators=(",", ":")).encode()


def decode(data: bytes) -> Any:
    return _rich(json.loads(data))


def _plain(value: Any) -> Any:
    """A record or a tuple becomes a list that starts with the name of its class."""
    if is_dataclass(value):
        return [type(value).__name__, *(_plain(getattr(value, field.name)) for field in fields(value))]
    return [type(value).__name__, *map(_plain, value)] if isinstance(value, tuple) else value


def _rich(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    items = map(_rich, value[1:])
    return tuple(items) if value[0] == "tuple" else _CLASSES[value[0]](*items)
