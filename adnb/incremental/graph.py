"""The definitions in force, what each depends on, and a fingerprint of each that ignores how it is laid out."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from adnb.cache.store import digest
from adnb.language.definitions import TRANSFORMS, imports, rule_target, uses
from adnb.language.diagnostics import clean
from adnb.language.recipes import Quiet, Recipe, Unbounded, Written, mentions
from adnb.language.source import Definition
from adnb.language.types import Static, Tuple, Type, within
from adnb.library import Definitions, is_library

_FLOAT = re.compile(r"-?\b\d+(\.\d+(e[-+]\d+)?|e[-+]\d+)\b")


class Node(NamedTuple):
    definition: Definition
    text: str
    """The definition's source lines. If they are unchanged, the fields below need not be computed again."""
    fingerprint: str
    outline: str
    """The same without the values of floats."""
    uses: tuple[str, ...]
    rule: tuple[str, str] | None
    differentiates: bool
    """It is a rule, or it may name a transform."""


class Graph:
    """Immutable, so that a cell can be checked before it takes effect."""

    def __init__(self, nodes: Mapping[str, Node] | None = None) -> None:
        self.nodes = nodes or {}
        self.definitions = Definitions({name: node.definition for name, node in self.nodes.items()})
        self._rules: dict[str, list[str]] = defaultdict(list)
        for name, node in self.nodes.items():
            if node.rule:
                self._rules[node.rule[1]].append(name)

    def updated(self, definitions: Iterable[Definition]) -> Graph:
        """With `definitions` in place of those of the same names. A new rule replaces the old one under any name."""
        lines = cache(lambda source: clean(source.text).split("\n"))
        new = {each.name: _node(each, lines(each.source), self.nodes.get(each.name)) for each in definitions}
        rules = {node.rule for node in new.values() if node.rule}
        return Graph({name: node for name, node in self.nodes.items() if node.rule not in rules} | new)

    def dependencies(self, name: str) -> list[str]:
        """What a definition uses directly, and its rules."""
        return [used for used in self.nodes[name].uses if used in self.nodes] + self._rules.get(name, [])

    def reach(self, names: Iterable[str]) -> set[str]:
        """`names` and all that they depend on."""
        return _closure(names, self.dependencies)

    def affected_since(self, earlier: Graph) -> set[str]:
        """The names whose meaning may differ from what it was in `earlier`."""
        changed = set()
        for name in self.nodes.keys() | earlier.nodes.keys():
            before, after = earlier.nodes.get(name), self.nodes.get(name)
            if before is not after and _content(before) != _content(after):
                changed.add(name)
                if before and before.rule:
                    changed.add(before.rule[1])
        return _closure(changed, self._dependents)

    def is_plain(self, recipe: Recipe) -> bool:
        """Whether it involves no derivative and no rule, however indirectly."""
        if isinstance(recipe, Written):
            return self._derivative_users.isdisjoint(roots(recipe)) and not any(map(_has_transform, recipe.arguments))
        return isinstance(recipe, Quiet | Unbounded) and self.is_plain(recipe.of)

    def seen_by(self, recipe: Recipe) -> Graph:
        """The graph to compile a recipe in. Plain code sees no rules, so that a rule neither rebuilds nor breaks it."""
        return self.without_rules if self.is_plain(recipe) else self

    @property
    def without_rules(self) -> Graph:
        return self._rest if self._rules else self

    @cached_property
    def _rest(self) -> Graph:
        return Graph({name: node for name, node in self.nodes.items() if not node.rule})

    @cached_property
    def _derivative_users(self) -> set[str]:
        """The declared derivatives and the rules, and all that calls them."""
        declared = [name for name, node in self.nodes.items() if node.differentiates]
        return _closure(declared, self._users.__getitem__)

    def _dependents(self, name: str) -> list[str]:
        """What uses a name directly and, if it is a rule, the function that it is for."""
        rule = self.nodes[name].rule if name in self.nodes else None
        return self._users[name] + ([rule[1]] if rule else [])

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        """The users of each name. Undefined names are included, since defining `sum` changes what its users mean."""
        users: dict[str, list[str]] = defaultdict(list)
        for name, node in self.nodes.items():
            for used in node.uses:
                users[used].append(name)
        return users


def roots(recipe: Recipe) -> list[str]:
    """The definitions that a recipe names. A method lives in its struct."""
    return [name.partition(".")[0] for name in mentions(recipe) if not is_library(name)]


def precision(definition: Definition) -> int | None:
    return None if definition.kind in ("import", "module", "value") else definition.source.precision


def _content(node: Node | None) -> object:
    """A global's arrays are not in its fingerprint, but code that is loaded holds their addresses."""
    arrays = node.definition.value.arrays if node and node.definition.value else ()
    return node and (node.fingerprint, precision(node.definition), list(map(id, arrays)))


def _has_transform(type: Type) -> bool:
    return any(
        (isinstance(each, Tuple) and each.form == "transform")
        or (isinstance(each, Static) and each.kind == "builtin" and each.value.rpartition(".")[2] in TRANSFORMS)
        for each in within(type)
    )


def _differentiates(definition: Definition) -> bool:
    if definition.value:
        return _has_transform(definition.value.type)
    spelled = (
        getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "name", "")
        for node in definition.nodes
    )
    return any(name in TRANSFORMS for name in spelled) or rule_target(definition) is not None


def _closure(names: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    seen = set(names)
    pending = list(seen)
    while pending:
        for name in neighbours(pending.pop()):
            if name not in seen:
                seen.add(name)
                pending.append(name)
    return seen


def _node(definition: Definition, lines: list[str], earlier: Node | None) -> Node:
    statement = definition.node
    # A decorator's expression may start below its `@`, but nothing other than brackets can come between.
    first = min(part.lineno for part in [statement, *getattr(statement, "decorator_list", [])])
    outside = repr([definition.links, definition.is_python, definition.value and definition.value.type])
    text = "\n".join([str(statement.col_offset), outside, *lines[first - 1 : statement.end_lineno]])
    if earlier and earlier.text == text:
        return earlier._replace(definition=definition)
    tree = _spelling(definition) + ("" if definition.links is None else outside)
    hashes = digest(tree), digest(_FLOAT.sub("0.0", tree))
    return Node(
        definition, text, *hashes, tuple(uses(definition)), rule_target(definition), _differentiates(definition)
    )


def _spelling(definition: Definition) -> str:
    """The syntax tree without positions or docstrings. `ast.dump` would overflow the stack."""
    if isinstance(definition.node, ast.Import | ast.ImportFrom):
        return imports(definition.node).get(definition.name.rpartition(":")[2], "")
    words: list[object] = []
    for node in definition.nodes:
        if node not in definition.docstrings:
            words.append(type(node).__name__)
            words += [_shape(getattr(node, field, None), definition.docstrings) for field in node._fields]
    return repr(words)


def _shape(value: object, docstrings: frozenset[ast.AST]) -> object:
    """A field without the nodes in it, which come later in the walk."""
    if isinstance(value, ast.AST):
        return ()
    if isinstance(value, list):
        return [_shape(item, docstrings) for item in value if item not in docstrings]
    # Python refuses to print a very long int in decimal.
    return (hex(value),) if type(value) is int else value
