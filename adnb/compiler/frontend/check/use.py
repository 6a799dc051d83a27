"""One call of a built-in: its arguments, its options, and the errors when they are wrong."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from adnb.compiler.frontend import tree
from adnb.compiler.frontend.check import arguments, dtypes, elementwise, expressions, lists
from adnb.compiler.frontend.check.context import counted, each, listed, spell
from adnb.compiler.frontend.check.scope import Scope
from adnb.compiler.frontend.shapes import kind
from adnb.language.types import NONE, Array, Type


@dataclass
class Use:
    scope: Scope
    node: ast.AST
    name: str
    positional: Sequence[tree.Expr] = ()
    """With the `a` of `a.sum()` first."""
    keywords: Mapping[str, tree.Expr] = field(default_factory=dict)
    module: str = ""
    before: list[tree.Statement] = field(default_factory=list)
    """What a rule needs to have run before its result is evaluated."""
    lacks_keyword: bool = False
    """The rule was given a keyword that it does not know."""

    def arguments(self, least: int, most: int | None = None, keywords: tuple[str, ...] = ()) -> list[tree.Expr]:
        most, found = most or least, len(self.positional)
        for keyword, value in self.keywords.items():
            if keyword not in keywords:
                self.lacks_keyword = True
                fix = f"it takes {listed(f'{name}=' for name in keywords)}" if keywords else ""
                at = arguments.keyword_node(self.node, keyword) or value.node
                raise self.scope.mistake(at, f"{self.spelled} does not take `{keyword}=`", fix)
        if not least <= found <= most:
            bound = "" if least == most else "at least " if found < least else "at most "
            wanted = bound + counted((least if found < least else most) - self._is_method, "argument")
            raise self.scope.mistake(
                self.node, f"{self.spelled} takes {wanted}, but here has {found - self._is_method}"
            )
        return list(self.positional)

    def keyword(self, name: str) -> tree.Expr | None:
        return self.keywords.get(name)

    def operands(
        self, count: int, options: tuple[str, ...] = (), keywords: tuple[str, ...] = ()
    ) -> tuple[list[tree.Expr], dict[str, tree.Expr]]:
        """The first `count` arguments, and the settings. `options` may be positional; `keywords` need a name."""
        values = self.arguments(count, count + len(options), options + keywords)
        settings = dict(zip(options, values[count:], strict=False))
        for keyword, value in self.keywords.items():
            if keyword in settings:
                raise self.scope.mistake(value.node, f"`{keyword}` is given twice")
            settings[keyword] = value
        return values[:count], {name: value for name, value in settings.items() if value.type != NONE}

    def operand_and_rest(self, least: int, most: int) -> tuple[tree.Expr, list[tree.Expr]]:
        """The array that a function or a method works on, and its other arguments."""
        first, *rest = self.arguments(least + 1, (most if self._is_method else min(most, 1)) + 1)
        return self.array(first), rest

    def setting(self, value: tree.Expr | None, name: str, default: int = 0) -> int:
        """An int or a bool that decides what code is made, and so has to be a constant."""
        if value is None:
            return default
        if not (isinstance(value, tree.Literal) and kind(value.type) != "float"):
            message = f"the `{name}` of {self.spelled} must be a constant int or bool"
            raise self.scope.mistake(
                value.node, message, "write it out, with a call in each arm of an `if` if it varies"
            )
        return int(value.value)

    @property
    def _is_method(self) -> bool:
        node = self.node
        has_receiver = isinstance(node, ast.Call) and len(self.positional) == len(node.args) + 1
        return has_receiver and isinstance(getattr(node, "func", None), ast.Attribute)

    @property
    def spelled(self) -> str:
        if not isinstance(self.node, ast.Call):
            return "`@`" if self.name == "matmul" else f"`{self.name}`"
        return f"`.{self.name}`" if self._is_method else f"`{spell(self.node.func)}`"

    @property
    def role(self) -> str:
        return f"an argument of {self.spelled}"

    def numbers(self, least: int, most: int | None = None) -> list[tree.Expr]:
        return each(lambda x: expressions.as_number(self.scope, x, self.role), self.arguments(least, most))

    def each_element(self, values: list[tree.Expr], rule: Callable[..., tree.Expr]) -> tree.Expr:
        """`rule` of these numbers, or of the elements of those that are arrays."""
        return elementwise.lifted(self.scope, self.node, values, rule, self.role)

    def value(self) -> tree.Expr:
        return self.arguments(1)[0]

    def array(self, value: tree.Expr) -> tree.Expr:
        value = lists.as_array(self.scope, value)
        if not isinstance(value.type, Array):
            expressions.refuse_opaque(self.scope, value)
            message = f"{self.spelled} needs an array, but this is `{self.scope.show(value.type)}`"
            raise self.scope.mistake(value.node, message)
        return value

    def numeric_array(self, value: tree.Expr) -> tree.Expr:
        return elementwise.numeric(self.scope, self.array(value), self.role)

    def dtype(self, positional: Sequence[tree.Expr] = ()) -> Type | None:
        value = self.keyword("dtype")
        if value and positional:
            raise self.scope.mistake(value.node, "`dtype` is given twice")
        value = positional[0] if positional else value
        if value is None or value.type == NONE:
            return None
        if (type := dtypes.named(self.scope, value)) is None:
            raise self.scope.mistake(
                value.node, "a `dtype` is a number type or a struct", "give each axis its own length"
            )
        return type
