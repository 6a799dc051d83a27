"""Source text, the definitions in it, and positions that survive moving them."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from adnb.language.types import Type

Kind = Literal["function", "struct", "class", "constant", "derivative", "import", "module", "value"]
Purpose = Literal["", "derivative", "reverse", "tape"]
"""What differentiation added an operation for: a partial or a tangent, the reverse sweep, or storage for that sweep."""


@dataclass(frozen=True)
class Source:
    """A cell, file or string, with the options that it was given."""

    name: str
    text: str
    precision: int = 64


@dataclass(frozen=True, slots=True)
class Site:
    """A place in a program: a definition, and the ordinal of a node in `Definition.nodes`.

    The other fields are only for messages. They take no part in comparisons, so no pass can depend on them.
    """

    definition: str
    node: int
    callers: tuple[tuple[str, int], ...] = field(default=(), compare=False, repr=False)
    """The places of the inlined calls that lead here, outermost first."""
    purpose: Purpose = field(default="", compare=False, repr=False)

    @property
    def frames(self) -> list[Site]:
        """Its callers, and then itself."""
        return [*(Site(*caller) for caller in self.callers), self]


def with_purpose(site: Site | None, purpose: Purpose) -> Site | None:
    """What is added to the reverse sweep, by a further differentiation, stays a part of it."""
    if site is None or site.purpose in (purpose, "reverse"):
        return site
    return Site(site.definition, site.node, site.callers, purpose)


class Value(NamedTuple):
    """An object of Python's, as compiled code sees it."""

    type: Type
    arrays: tuple[Any, ...] = ()
    """A C-contiguous NumPy array for each part of the type that is a number or an array, in order."""


@dataclass(frozen=True, eq=False)
class Definition:
    """A name that is bound at the top level of a source, with the statement that binds it."""

    name: str
    kind: Kind
    node: ast.stmt
    source: Source
    links: Mapping[str, str] | None = None
    """The definitions that its names stand for, if it comes from another module. See api/capture.py."""
    is_python: bool = False
    """Its bare names are Python's built-ins, not loma's."""
    value: Value | None = None

    def linked(self, name: str) -> str | None:
        """The name of the definition that `name` would stand for here."""
        return name if self.links is None else self.links.get(name)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Every node, in an order that comments, blank lines and position do not affect. Docstrings come last."""
        return sorted(ast.walk(self.node), key=self.docstrings.__contains__)

    @cached_property
    def docstrings(self) -> frozenset[ast.AST]:
        """The nodes of each docstring that is not its body's only statement. Fingerprints ignore them."""
        found: list[ast.AST] = []
        for owner in [self.node, *getattr(self.node, "body", ())]:
            if isinstance(owner, ast.FunctionDef | ast.ClassDef):
                match owner.body:
                    case [ast.Expr(ast.Constant(str()) as text) as statement, _, *_]:
                        found += statement, text
        return frozenset(found)
