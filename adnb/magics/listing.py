"""A stage of the compiler as highlighted text."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import ClassVar

from pygments.lexer import Lexer, RegexLexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token, _TokenType

from adnb.magics import palette

_COLOURS = (
    (Token.Comment, palette.COMMENT),
    (Token.Keyword, palette.KEYWORD),
    (Token.Operator.Word, palette.KEYWORD),
    (Token.Name.Function, palette.NAME),
    (Token.Name.Builtin, palette.NAME),
    (Token.Number, palette.NUMBER),
    (Token.String, palette.STRING),
)


class _ProseLexer(RegexLexer):
    """For the stages that are sentences, in which Python's lexer would pick out "and" and "in"."""

    tokens: ClassVar = {
        "root": [
            (r"`[^`\n]*`", Token.Name.Function),
            (r"\b(lanes|threads)\b", Token.Keyword),
            (r"\d+", Token.Number),
            (r"\w+|\W", Token.Text),
        ]
    }


@dataclass(frozen=True)
class Listing:
    text: str
    stage: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # Pygments' own formatter brings fixed colours, or a style sheet that would restyle the whole page.
        tokens = _lexer(self.stage).get_tokens(self.text)
        pieces = []
        for colour, run in groupby(tokens, lambda token: _colour(token[0])):
            text = escape("".join(text for _, text in run))
            pieces.append(f'<span style="color:{colour}">{text}</span>' if colour else text)
        return f'<pre style="font-family:{palette.CODE_FONT};margin:0;overflow-x:auto">{"".join(pieces)}</pre>'


def _lexer(stage: str) -> Lexer:
    """Printed IR reads as Python."""
    return _ProseLexer() if stage in ("loops", "trace") else get_lexer_by_name("c" if stage == "c" else "python")


def _colour(token: _TokenType) -> str | None:
    return next((colour for kind, colour in _COLOURS if token[: len(kind)] == kind), None)
