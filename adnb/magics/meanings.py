"""What an expression in an unfinished cell stands for, as far as annotations and assignments say.

The checker cannot answer: it needs a whole program, and the types of a call.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from adnb import library
from adnb.language.definitions import imports, quoted_annotation
from adnb.language.scopes import assigned_names, local_names, own_nodes, parameters_of
from adnb.language.source import Definition
from adnb.magics import built_ins
from adnb.magics.cursor import Cursor

_ARRAY_MAKERS = {f"numpy.{name}" for name in ("zeros", "ones", "empty", "full", "eye", "arange", "linspace")}


@dataclass(frozen=True)
class Instance:
    """A value whose elements have the type `name`, which is empty if that is not known."""

    name: str
    rank: int = 0
    duals: int = 0
    """How many times the type is in `Diff`."""

    def __str__(self) -> str:
        return f"{'Array[' * self.rank}{'Diff[' * self.duals}{self.name or '...'}{']' * (self.rank + self.duals)}"


Meaning = Instance | ast.stmt | str | None
"""A value, a definition, the dotted path of a built-in, or nothing that is known."""


class Names:
    """The names that a cursor can see: its functions', its cell's, those of earlier cells, and the built-ins."""

    def __init__(self, cursor: Cursor, definitions: Mapping[str, Definition]) -> None:
        self._top: dict[str, ast.stmt] = {name: each.node for name, each in definitions.items() if name.isidentifier()}
        self._top |= {name: statement for statement in cursor.tree.body for name in assigned_names([statement])}
        around = [
            node
            for node in ast.walk(cursor.tree)
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.lineno <= cursor.line <= (node.end_lineno or 0)
        ]
        self._class = next((node.name for node in around if isinstance(node, ast.ClassDef)), "")
        functions = [node for node in around if isinstance(node, ast.FunctionDef)]
        self._locals = {name: function for function in functions for name in _bound_in(function)}
        self._line = cursor.line
        self._known: dict[str, Meaning] = {}

    def visible(self) -> set[str]:
        return {*self._locals, *self._top, *built_ins.bare_names()}

    def of(self, node: ast.expr | None) -> Meaning:
        match node:
            case ast.Name(name):
                if name not in self._known:
                    # The name is unknown meanwhile, or `x = x + 1` would go round for ever.
                    self._known[name] = None
                    with suppress(RecursionError):
                        self._known[name] = self._named(name)
                return self._known[name]
            case ast.Attribute(owner, name):
                return self.members(self.of(owner)).get(name)
            case ast.Subscript(array, index):
                indices = index.elts if isinstance(index, ast.Tuple) else [index]
                return _indexed(self.of(array), sum(not isinstance(each, ast.Slice) for each in indices))
            case ast.Call():
                return self._result(node)
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                values = [each for each in (self.of(left), self.of(right)) if isinstance(each, Instance)]
                return max(values, key=lambda each: (each.name in self._top, each.rank), default=None)
            case ast.UnaryOp(_, operand):
                return self.of(operand)
        return None

    def members(self, owner: Meaning) -> dict[str, Meaning]:
        match owner:
            case str(path):
                return {name: f"{path}.{name}" for name in built_ins.members(path)}
            case Instance(rank=rank) if rank:
                return self.members(built_ins.ARRAY)
            case Instance(name, _, duals) if duals and name.startswith("float"):
                return dict.fromkeys(["val", "dval"], Instance(name, 0, duals - 1))
            case Instance(name, _, duals) if isinstance(cls := self._top.get(name), ast.ClassDef):
                return {
                    key: replace(each, duals=each.duals + duals) if isinstance(each, Instance) else each
                    for key, each in self.members(cls).items()
                }
            case ast.ClassDef():
                return dict(self._of_class(owner, ()))
        return {}

    def any_members(self) -> set[str]:
        """What a value of unknown type may have, such as a parameter without an annotation."""
        classes = [node for node in self._top.values() if isinstance(node, ast.ClassDef)]
        return {*self.members(built_ins.ARRAY), *(name for each in classes for name in self.members(each))}

    def _of_class(self, cls: ast.ClassDef, heirs: tuple[ast.ClassDef, ...]) -> Iterator[tuple[str, Meaning]]:
        for base in (self._top.get(ast.unparse(each)) for each in cls.bases):
            if isinstance(base, ast.ClassDef) and base not in heirs:
                yield from self._of_class(base, (*heirs, cls))
        for node in ast.walk(cls):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    yield name, None
        for statement in cls.body:
            typed = self._annotated(statement.annotation) if isinstance(statement, ast.AnnAssign) else statement
            yield from ((name, typed) for name in assigned_names([statement]))

    def _named(self, name: str) -> Meaning:
        if function := self._locals.get(name):
            return next(filter(None, self._bindings(name, function)), None)
        match statement := self._top.get(name):
            case ast.Import() | ast.ImportFrom():
                path = imports(statement).get(name, name)
                return path if library.is_package(path) else statement
            case ast.Assign(value=value) | ast.AnnAssign(value=value):
                return self.of(value) or statement
        return statement or built_ins.bare_names().get(name)

    def _bindings(self, name: str, function: ast.FunctionDef) -> Iterator[Meaning]:
        """What a local is given: nearest above the cursor first, and then as a parameter."""
        nodes = [node for node in own_nodes(function.body) if getattr(node, "lineno", 0) <= self._line]
        for node in reversed(nodes):
            match node:
                case ast.AnnAssign(ast.Name(found), annotation) if found == name:
                    yield self._annotated(annotation)
                case ast.Assign([*_, target], value):
                    yield from (self.of(each) for key, each in _unpacked(target, value) if key == name)
                case ast.For(target, items) | ast.comprehension(target, items):
                    yield from (_indexed(self.of(each), 1) for key, each in _unpacked(target, items) if key == name)
                case ast.FunctionDef(found) if found == name:
                    yield node
        yield from (self._annotated(each.annotation) for each in parameters_of(function) if each.arg == name)
        if name == "self" and self._class:
            yield Instance(self._class)

    def _result(self, call: ast.Call) -> Meaning:
        match self.of(call.func):
            case ast.ClassDef(name):
                return Instance(name)
            case ast.FunctionDef(returns=returns):
                return self._annotated(returns)
            case str(path) if path in _ARRAY_MAKERS:
                given = [*call.args, *(each.value for each in call.keywords)]
                structs = [each.name for each in map(self.of, given) if isinstance(each, ast.ClassDef)]
                shape = call.args[0].elts if call.args and isinstance(call.args[0], ast.Tuple) else call.args
                lengths = [each for each in shape if not isinstance(self.of(each), ast.ClassDef)]
                return Instance(structs[0], len(lengths)) if structs else Instance("", 1)
        return None

    def _annotated(self, annotation: ast.expr | None) -> Instance | None:
        match annotation:
            case ast.Constant(str(text)):
                return self._annotated(quoted_annotation(text))
            case ast.Name(name) if name.startswith("_d") and name not in self._top:
                inner = self._annotated(ast.Name(name[2:]))
                return inner and replace(inner, duals=inner.duals + 1)
            case ast.Name(name) if name in self._top or name.startswith(("float", "int", "bool", "complex")):
                return Instance(name)
            case ast.Subscript(ast.Name("In" | "Out" | "Array" | "Diff" as form), ast.Tuple([argument, *_]) | argument):
                inner = self._annotated(argument) or Instance("")
                return Instance(inner.name, inner.rank + (form == "Array"), inner.duals + (form == "Diff"))
        return None


def _bound_in(function: ast.FunctionDef) -> set[str]:
    """Its locals, and the variables of its comprehensions."""
    targets = [node.target for node in ast.walk(function) if isinstance(node, ast.comprehension)]
    return {*local_names(function), *assigned_names(targets)}


def _indexed(array: Meaning, count: int) -> Meaning:
    is_known = isinstance(array, Instance) and array.rank >= count and (array.name or array.rank > count)
    return replace(array, rank=array.rank - count) if isinstance(array, Instance) and is_known else None


def _unpacked(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    """Each name of a target, with the expression that it comes from."""
    match target, value:
        case _, ast.Call(ast.Name("reversed"), [items]):
            yield from _unpacked(target, items)
        case ast.Name(name), _:
            yield name, value
        case ast.Tuple([_, item]), ast.Call(ast.Name("enumerate"), [items, *_]):
            yield from _unpacked(item, items)
        case ast.Tuple(targets), ast.Tuple(values) | ast.Call(ast.Name("zip"), values):
            for pair in zip(targets, values, strict=False):
                yield from _unpacked(*pair)
