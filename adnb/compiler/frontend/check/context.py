"""The definition being checked: its precision, its source positions, and how messages show types and code."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from adnb import library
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
    def __init__(self, program: Program, definition: Definition, precision: int) -> None:
        self.program = program
        self.definition = definition
        self.float, self.int = Scalar("float", precision), Scalar("int", precision)
        self.is_library = library.is_library(definition.name)
        self._origins: dict[ast.AST, ast.AST] = {}
        self._synthetic: dict[tuple[str, ast.AST], ast.Name] = {}

    def linked(self, name: str) -> str | None:
        """The definition that a top-level name stands for. In the library, a bare name is private to its module."""
        if self.is_library:
            module = library.path_of(self.definition.name).rpartition(".")[0]
            return library.find(f"{module}.{name}") if name.startswith("_") else None
        target = self.definition.linked(name)
        return target if target in self.program.definitions else None

    def synthetic(self, name: ast.Name, origin: ast.AST) -> ast.Name:
        """A name that is not in the source. Its errors point at `origin`."""
        name = self._synthetic.setdefault((name.id, origin), name)
        self._origins[name] = self._origins.get(origin, origin)
        return name

    @cached_property
    def _ordinals(self) -> dict[ast.AST, int]:
        return {node: ordinal for ordinal, node in enumerate(self.definition.nodes)}

    def site(self, node: ast.AST) -> Site:
        return Site(self.definition.name, self._ordinals[self._origins.get(node, node)])

    def mistake(self, node: ast.AST, message: str, fix: str = "", *notes: tuple[str, Site]) -> Refusal:
        return Refusal([Finding(message, self.site(node), fix, notes)])

    def show(self, type: Type | None) -> str:
        """A type as this source would write it."""
        match type:
            case None:
                return "None"
            case Array(element, is_list=True):
                return f"list[{self.show(element)}]"
            case Struct() if type == types.complex_of(self.float):
                return "complex"
            case Scalar() if type in (self.float, self.int):
                return type.kind
            case Array(element, length):
                return f"Array[{self.show(element)}{'' if length is None else f', {length}'}]"
            case Tuple():
                return types.spelled(type, self.show)
            case types.Callable(parameters, result):
                return f"Callable[[{', '.join(map(self.show, parameters))}], {self.show(result)}]"
            case Struct("_dfloat", members):
                return f"Diff[{self.show(members[0][1])}]"
            case Struct(name) if name.startswith("_d") and name not in self.program.definitions:
                return f"Diff[{name[2:]}]"
        return types.short_name(type.name) if isinstance(type, Struct) else str(type)

    def show_arguments(self, signature: Signature, given: Sequence[Type]) -> str:
        """As in `, with x: float, n: int`."""
        pairs = zip(signature.parameters, given, strict=False)
        shown = [f"{p.name}: {self.show(type)}" for p, type in pairs if type not in (types.UNKNOWN, types.DEFAULT)]
        return f", with {', '.join(each if len(each) < 80 else each[:76] + ' ...' for each in shown)}" if shown else ""

    def show_signature(self, name: str, signature: Signature) -> str:
        forms = {"plain": "{}: {}", "in": "{}: In[{}]", "out": "{}: Out[{}]"}
        listed = ", ".join(
            {"rest": "*", "options": "**"}.get(p.passing, "")
            + (p.name if p.type == types.UNKNOWN else forms[p.mode].format(p.name, self.show(p.type)))
            + (f" = {p.default}" if p.default is not None else " = ..." * p.optional)
            for p in signature.parameters
        )
        return f"{name}({listed})" + (
            f" -> {self.show(signature.result)}" if signature.result not in (None, types.UNKNOWN) else ""
        )


def spell(node: ast.AST) -> str:
    """Code to quote in a message. It does not depend on the source's layout, and is `...` if it is long."""
    if isinstance(node, ast.Name):
        return node.id.partition("#")[0]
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
