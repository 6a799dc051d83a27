"""One call of a built-in: its arguments, its options, and the errors when they are wrong."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import elementwise, expressions, library, type_syntax
from adnb.compiler.frontend.check.context import counted, each, listed, spell
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import innermost, kind
from adnb.language.types import Array, Scalar, Struct, Type

MANY = 10**9


@dataclass
class Use:
    scope: Scope
    node: ast.Call
    name: str
    truncating: bool = False
    receiver: tree.Expr | None = None
    """The `a` of `a.sum()`."""

    def arguments(self, least: int, most: int | None = None, keywords: tuple[str, ...] = ()) -> list[ast.expr]:
        most, found = most or least, len(self.node.args)
        for keyword in self.node.keywords:
            if keyword.arg not in keywords:
                fix = f"it takes {listed(f'{name}=' for name in keywords)}" if keywords else ""
                raise self.scope.mistake(keyword, f"{self.spelled} does not take `{keyword.arg or '**'}=`", fix)
        if not least <= found <= most:
            bound = "" if least == most else "at least " if found < least else "at most "
            wanted = bound + counted(least if found < least else most, "argument")
            raise self.scope.mistake(self.node, f"{self.spelled} takes {wanted}, but here has {found}")
        return self.node.args

    def keyword(self, name: str) -> ast.expr | None:
        return next((keyword.value for keyword in self.node.keywords if keyword.arg == name), None)

    def operands(
        self, count: int, options: tuple[str, ...] = (), keywords: tuple[str, ...] = ()
    ) -> tuple[list[tree.Expr], dict[str, ast.expr]]:
        """The first `count` arguments, and the settings. `options` may be positional; `keywords` need a name."""
        values = [self.receiver] if self.receiver else []
        count -= len(values)
        nodes = self.arguments(count, count + len(options), options + keywords)
        settings = dict(zip(options, nodes[count:], strict=False))
        for keyword in self.node.keywords:
            if keyword.arg in settings:
                raise self.scope.mistake(keyword, f"`{keyword.arg}` is given twice")
            settings[keyword.arg or ""] = keyword.value
        values += each(lambda node: expressions.expression(self.scope, node), nodes[:count])
        return values, {name: node for name, node in settings.items() if not is_none(node)}

    def operand_and_rest(self, least: int, most: int) -> tuple[tree.Expr, list[ast.expr]]:
        """The array that a function or a method works on, and its other arguments."""
        if self.receiver:
            return self.receiver, self.arguments(least, most)
        first, *rest = self.arguments(least + 1, most + 1)
        return self.array(expressions.expression(self.scope, first)), rest

    def setting(self, node: ast.expr | None, name: str, default: int = 0) -> int:
        """An int or a bool that decides what code is made, and so has to be a constant."""
        if node is None:
            return default
        value = expressions.expression(self.scope, node)
        if not (isinstance(value, tree.Literal) and kind(value.type) != "float"):
            message = f"the `{name}` of {self.spelled} must be a constant int or bool"
            raise self.scope.mistake(node, message, "write it out, with a call in each arm of an `if` if it varies")
        return int(value.value)

    @property
    def spelled(self) -> str:
        function = self.node.func
        return (
            f"`.{function.attr}`" if self.receiver and isinstance(function, ast.Attribute) else f"`{spell(function)}`"
        )

    @property
    def role(self) -> str:
        return f"an argument of {self.spelled}"

    @property
    def module(self) -> str:
        if self.receiver:
            return "numpy"
        return (library.path(self.scope.context, self.node.func) or "").partition(".")[0]

    def numbers(self, least: int, most: int | None = None, truncating: bool = False) -> list[tree.Expr]:
        return each(lambda x: expressions.number(self.scope, x, self.role, truncating), self.arguments(least, most))

    def values(self, least: int, most: int | None = None, truncating: bool = False) -> list[tree.Expr]:
        return each(lambda x: expressions.expression(self.scope, x, truncating), self.arguments(least, most))

    def each_element(self, values: list[tree.Expr], rule: Callable[..., tree.Expr]) -> tree.Expr:
        """`rule` of these numbers, or of the elements of those that are arrays."""
        return elementwise.lifted(self.scope, self.node, values, rule, self.role)

    def value(self, keywords: tuple[str, ...] = ()) -> tree.Expr:
        return expressions.expression(self.scope, self.arguments(1, keywords=keywords)[0])

    def array(self, value: tree.Expr) -> tree.Expr:
        if not isinstance(value.type, Array):
            message = f"{self.spelled} needs an array, but this is `{self.scope.show(value.type)}`"
            raise self.scope.mistake(value.node, message)
        return value

    def numeric_array(self, value: tree.Expr) -> tree.Expr:
        return elementwise.numeric(self.scope, self.array(value), self.role)

    def names_type(self, node: ast.expr) -> bool:
        """Tells the `dtype` of `zeros(n, np.int32)` from the length of `zeros(n, m)`."""
        context, path = self.scope.context, library.path(self.scope.context, node, self.scope.bindings)
        if path:
            return type_syntax.scalar_named(context, library.name(path)) is not None
        if isinstance(node, ast.Name):
            return node.id not in self.scope.bindings and type_syntax.type_named(context, node.id) is not None
        return isinstance(node, ast.Attribute) and node.attr == "dtype"

    def element_type(self, node: ast.expr) -> Type:
        """A type as it is written in an annotation, or `a.dtype`."""
        if isinstance(node, ast.Attribute) and node.attr == "dtype":
            return innermost(expressions.expression(self.scope, node.value).type)
        return type_syntax.annotation(self.scope.context, node)

    def dtype(self, positional: Sequence[ast.expr] = ()) -> Type | None:
        node = self.keyword("dtype")
        if node and positional:
            raise self.scope.mistake(node, "`dtype` is given twice")
        node = positional[0] if positional else node
        type = self.element_type(node) if node else None
        if node and not isinstance(type, Scalar | Struct):
            raise self.scope.mistake(node, "a `dtype` is a number type or a struct", "give each axis its own length")
        return type


def is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
