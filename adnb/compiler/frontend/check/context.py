"""The definition being checked: its precision, its source positions, and how messages show types and code."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from adnb.language import types
from adnb.language.errors import Finding, Refusal
from adnb.language.signatures import Signature
from adnb.language.source import Definition, Site
from adnb.language.types import Array, Scalar, Struct, Tuple, Type

if TYPE_CHECKING:
    from adnb.compiler.frontend.program import Program

Item = TypeVar("Item")
Result = TypeVar("Result")


class Context:
    def __init__(self, program: Program, definition: Definition) -> None:
        self.program = program
        self.definition = definition
        self.float = Scalar("float", definition.source.precision)
        self.int = Scalar("int", definition.source.precision)

    @cached_property
    def _ordinals(self) -> dict[ast.AST, int]:
        return {node: ordinal for ordinal, node in enumerate(self.definition.nodes)}

    def site(self, node: ast.AST) -> Site:
        return Site(self.definition.name, self._ordinals[node])

    def mistake(self, node: ast.AST, message: str, fix: str = "", *notes: tuple[str, Site]) -> Refusal:
        return Refusal([Finding(message, self.site(node), fix, notes)])

    def show(self, type: Type | None) -> str:
        """A type as this source would write it."""
        match type:
            case None | Tuple(()):
                return "None"
            case Scalar() if type in (self.float, self.int):
                return type.kind
            case Array(element, length):
                return f"Array[{self.show(element)}{'' if length is None else f', {length}'}]"
            case Tuple(items):
                return f"tuple[{', '.join(map(self.show, items))}]"
            case types.Callable(parameters, result):
                return f"Callable[[{', '.join(map(self.show, parameters))}], {self.show(result)}]"
            case Struct("_dfloat", members):
                return f"Diff[{self.show(members[0][1])}]"
            case Struct(name) if name.startswith("_d") and name not in self.program.definitions:
                return f"Diff[{name[2:]}]"
        return str(type)

    def show_signature(self, name: str, signature: Signature) -> str:
        forms = {"plain": "{}: {}", "in": "{}: In[{}]", "out": "{}: Out[{}]"}
        listed = ", ".join(
            forms[p.mode].format(p.name, self.show(p.type)) + ("" if p.default is None else f" = {p.default}")
            for p in signature.parameters
        )
        return f"{name}({listed})" + (f" -> {self.show(signature.result)}" if signature.result else "")


def spell(node: ast.AST) -> str:
    """Code to quote in a message. It does not depend on the source's layout, and is `...` if it is long."""
    if isinstance(node, ast.Name):
        return node.id
    if next(islice(ast.walk(node), 40, None), None) is None:
        try:
            text = ast.unparse(node)
        except ValueError:  # An int with thousands of digits.
            return "..."
        if len(text) <= 60:
            return text
    return "..."


def suggestion(name: str, candidates: Iterable[str], otherwise: str = "") -> str:
    from difflib import get_close_matches  # Only a mistake needs it, and it is slow to import.

    by_lower_case = {candidate.lower(): candidate for candidate in candidates if candidate != name}
    close = [other for other in sorted(by_lower_case) if len(name) > 2 and sorted(other) == sorted(name.lower())]
    close += get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return f"did you mean `{by_lower_case[close[0]]}`?" if close else otherwise


def listed(names: Iterable[str]) -> str:
    *most, last = (f"`{name}`" for name in names)
    return f"{', '.join(most)} and {last}" if most else last


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def each(check: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Checks every item, even after one has failed, and then raises all their findings together."""
    results: list[Result] = []
    refusals: list[Refusal] = []
    for item in items:
        try:
            results.append(check(item))
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals:
        raise joined(refusals)
    return results


def joined(refusals: Iterable[Refusal]) -> Refusal:
    return Refusal(list(dict.fromkeys(finding for refusal in refusals for finding in refusal.findings)))
