"""Source text, the definitions in it, and positions that survive moving them."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Source:
    """A cell, file or string, with the options that it was given."""

    name: str
    text: str
    precision: int = 64


class Site(NamedTuple):
    """A place in a program: a definition, and the ordinal of a node in `Definition.nodes`."""

    definition: str
    node: int


@dataclass(frozen=True, eq=False)
class Definition:
    """A name that is bound at the top level of a source, with the statement that binds it."""

    name: str
    kind: Literal["function", "struct", "constant", "derivative", "import"]
    node: ast.stmt
    source: Source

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
