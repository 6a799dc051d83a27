"""A stage of the compiler as highlighted text."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from itertools import groupby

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


@dataclass(frozen=True)
class Listing:
    text: str
    is_c: bool
    """Otherwise it is printed IR, which reads as Python."""

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # Pygments' own formatter brings fixed colours, or a style sheet that would restyle the whole page.
        tokens = get_lexer_by_name("c" if self.is_c else "python").get_tokens(self.text)
        pieces = []
        for colour, run in groupby(tokens, lambda token: _colour(token[0])):
            text = escape("".join(text for _, text in run))
            pieces.append(f'<span style="color:{colour}">{text}</span>' if colour else text)
        return f'<pre style="font-family:{palette.CODE_FONT};margin:0;overflow-x:auto">{"".join(pieces)}</pre>'


def _colour(token: _TokenType) -> str | None:
    return next((colour for kind, colour in _COLOURS if token[: len(kind)] == kind), None)
