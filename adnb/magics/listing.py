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

_PROSE = ("loops", "trace")
# In characters: how much further in a wrapped line goes on, and the indentation past which it goes no further.
_HANG, _DEEPEST = 6, 40
_CHARACTER_EMS = 0.6
_COLOURS = (
    (Token.Comment, palette.COMMENT),
    (Token.Keyword, palette.KEYWORD),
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
            (r"\d+(,\d{3})*", Token.Number),
            (r"\w+|\W", Token.Text),
        ]
    }


class _IRLexer(RegexLexer):
    """Printed IR is nearly Python, but has keywords of its own and names such as `r.1`."""

    tokens: ClassVar = {
        "root": [
            (r"#.*", Token.Comment),
            (r"""'(\\.|[^'\\\n])*'|"(\\.|[^"\\\n])*\"""", Token.String),
            (r"(as|backward|call|carrying|def|else|if|loop|return|simd|where|while|yield)(?![\w.])", Token.Keyword),
            (r"\d[\d.]*(e[-+]?\d+)?", Token.Number),
            (r"[\w.]+(?=\()", Token.Name.Function),
            (r"[\w.]+|\W", Token.Text),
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
        lines: list[list[tuple[str | None, str]]] = [[]]
        for kind, text in _lexer(self.stage).get_tokens(self.text):
            first, *rest = text.split("\n")
            lines[-1].append((_colour(kind), first))
            lines += [[(_colour(kind), part)] for part in rest]
        # Lines wrap, since a scrollbar would be screens below. Left alone, JupyterLab breaks in the middle of a word.
        style = f"{palette.CODE};{palette.CODE_SIZE};margin:0;white-space:pre-wrap;word-break:break-word"
        body = "\n".join(map(_line, lines))
        return f'<pre style="{style}">{body}</pre>'


def _line(tokens: list[tuple[str | None, str]]) -> str:
    """What wraps hangs to the right of the line's own indentation, so that the nesting still shows."""
    pieces = []
    for colour, run in groupby(tokens, lambda token: token[0]):
        text = escape("".join(text for _, text in run))
        pieces.append(f'<span style="{colour}">{text}</span>' if colour and text else text)
    whole = "".join(text for _, text in tokens)
    hang = f"{(min(len(whole) - len(whole.lstrip()), _DEEPEST) + _HANG) * _CHARACTER_EMS:.1f}em"
    return (
        whole and f'<span style="display:inline-block;padding-left:{hang};text-indent:-{hang}">{"".join(pieces)}</span>'
    )


def _lexer(stage: str) -> Lexer:
    return _ProseLexer() if stage in _PROSE else get_lexer_by_name("c") if stage == "c" else _IRLexer()


def _colour(token: _TokenType) -> str | None:
    return next((colour for kind, colour in _COLOURS if token[: len(kind)] == kind), None)
