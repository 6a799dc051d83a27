"""Reads a `%%loma` cell that is being typed, and so is seldom valid Python."""

from __future__ import annotations

import ast
import re
from functools import cached_property

from adnb.api.cells import loma_cell
from adnb.language.definitions import quietly_parsed

_PROSE = re.compile(r"""#.*|("{3}|'{3})[\s\S]*?(?:\1|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?""")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_MOST_REPAIRS = 50
# It stands in for what has yet to be typed, as after `p.`.
_PLACEHOLDER = "_"


class Cursor:
    """A place in the body of a cell."""

    def __init__(self, body: str, offset: int) -> None:
        self._body, self._offset = body, offset
        masked = _PROSE.sub(lambda found: re.sub(".", "#", found[0]), body[:offset] + _PLACEHOLDER)
        self.is_in_prose = masked.endswith("#")
        """It is in a string or a comment."""
        self.before = masked[:-1]
        """The code up to it, with `#` for each character of a string or a comment."""
        self.line = self.before.count("\n") + 1
        self.prefix = re.split(r"\W", self.before)[-1]
        """The part of a name that has been typed."""
        self._openers: dict[int, int] = {}
        self._unclosed: list[int] = []
        for position, character in enumerate(self.before):
            if character in _CLOSERS:
                self._unclosed.append(position)
            elif character in _CLOSERS.values() and self._unclosed:
                self._openers[position] = self._unclosed.pop()

    @property
    def word(self) -> str:
        """The whole name that it touches."""
        return self.prefix + re.split(r"\W", self._body[self._offset :], maxsplit=1)[0]

    @property
    def is_after_dot(self) -> bool:
        return self.before.removesuffix(self.prefix).endswith(".")

    def owner(self) -> ast.expr | None:
        """`a[i].b` in `a[i].b.c`."""
        return self._operand(self._offset - len(self.prefix) - 1) if self.is_after_dot else None

    def callees(self) -> list[ast.expr]:
        """What is called by each call that it is in, from the innermost."""
        found = (self._operand(position) for position in reversed(self._unclosed) if self.before[position] == "(")
        return [each for each in found if each]

    def _operand(self, stop: int) -> ast.expr | None:
        """The chain of names, calls and indices that ends at `stop`."""
        start = stop
        while start and (start - 1 in self._openers or re.match(r"[\w.]", self.before[start - 1])):
            start = self._openers.get(start - 1, start - 1)
        match _parsed(self._body[start:stop]):
            case ast.Module([ast.Expr(operand)]):
                return operand
        return None

    @cached_property
    def tree(self) -> ast.Module:
        """The cell with its lines in their places, less those that do not parse."""
        before, after = self._body[: self._offset] + _PLACEHOLDER, self._body[self._offset :]
        closers = "".join(_CLOSERS[self.before[position]] for position in reversed(self._unclosed))
        for ending in ("", closers):
            if isinstance(tree := _parsed(before + ending + after), ast.Module):
                return tree
        lines = (before + after).split("\n")
        for _ in range(_MOST_REPAIRS):
            if isinstance(tree := _parsed("\n".join(lines)), ast.Module):
                return tree
            _drop(lines, getattr(tree, "lineno", None) or 1)
        return ast.Module([], [])


def cursor_in(text: str, offset: int) -> Cursor | None:
    """None unless the offset is below the `%%loma` line of a cell."""
    # A mark keeps the place while the cell is cut and dedented.
    cell = loma_cell(f"{text[:offset]}\0{text[offset:]}")
    before, mark, after = cell.body.partition("\0") if cell else ("", "", "")
    return Cursor(before + after, len(before)) if mark else None


def _parsed(text: str) -> ast.AST | SyntaxError:
    try:
        return quietly_parsed(text, "exec")
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def _drop(lines: list[str], number: int) -> None:
    """Replaces a line with a statement that keeps the blocks around it. If that has been tried, empties it."""
    k = max((k for k, line in enumerate(lines[:number]) if line.strip()), default=0)
    following = next((line for line in lines[k + 1 :] if line.strip()), "")
    margin = _margin(lines[k])
    filler = margin + ("if 1:" if len(_margin(following)) > len(margin) else "pass")
    lines[k] = "" if lines[k] == filler else filler


def _margin(line: str) -> str:
    return line.removesuffix(line.lstrip())
