"""Pieces: C functions that can be compiled and cached apart, and the one unit that ties them into an artefact.

A piece's text holds nothing that an edit elsewhere could change. Its variables are numbered from 1, and its float
literals and callees are *constants*, which it reads from a struct that the tying unit defines:

    extern const struct { f64 k0; adnb_function *k1; } p9f_0_k;       const struct { ... } p9f_0_k = {9.81, p3c_0};
    void p9f_0(...) { f64 v3 = v1 * p9f_0_k.k0; p9f_0_k.k1(t, v2); }

Its symbol is a hash of that text. So nests that repeat are one piece, and a changed number changes no piece at all.
The C compiler would have loaded a float literal from memory in any case.

Its source positions are in a table that its caller passes in the first word of its frame, so copies of a nest that
differ only in where they were written, or inlined, share their machine code too. Only an error reads that word.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field

from adnb.compiler.ir.values import Const
from adnb.language.target import Piece, Taker, constants_symbol

# No token of our C has this character or `$`, and `code.string` escapes both.
_OWN_SYMBOL = "@"
_HASH_DIGITS = 32


@dataclass
class Draft:
    """A function that is being written."""

    hint: str
    parameters: str
    is_cold: bool = False
    frame: str = ""
    """The parameter that holds its frame. An artefact's entry has none, so its sites are constants."""
    sites: dict[str, str] = field(default_factory=dict)
    """For the initialiser of each entry in its table of sites, the expression that reads it."""
    lines: list[str] = field(default_factory=list)
    constants: dict[tuple[str, str], str] = field(default_factory=dict)
    """For each C type and initialiser, the expression that reads it."""
    symbol: str = ""
    """Known once it is written."""


class Pieces:
    """The pieces of one artefact. `take` is given each new one at once, so that a C compiler can start on it."""

    is_for_reading = False

    def __init__(self, take: Taker) -> None:
        self._take = take
        self._copies: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)
        self.holes: dict[Const, int] = {}
        """The ordinary floats, which stand in `ties` as `$0`, `$1` and so on."""
        self.ties: list[str] = []
        """The tying unit's declarations of the pieces, and its definitions of their constants."""

    @property
    def symbols(self) -> list[str]:
        return [symbol for copies in self._copies.values() for symbol in copies.values()]

    def constant(self, draft: Draft, type: str, initialiser: str) -> str:
        key = type, initialiser
        if key not in draft.constants:
            draft.constants[key] = f"{constants_symbol(_OWN_SYMBOL)}.k{len(draft.constants)}"
        return draft.constants[key]

    def site(self, draft: Draft, initialiser: str) -> str:
        """An expression for a site's string, or for the table of a piece that this one calls."""
        if not draft.frame or self.is_for_reading:
            return self.constant(draft, "const void *", initialiser)
        return draft.sites.setdefault(initialiser, f"IN({draft.frame}, 0, const void *const *)[{len(draft.sites)}]")

    def add(self, draft: Draft, preamble: tuple[str, ...], libraries: tuple[str, ...]) -> str:
        """Returns its symbol. Drafts with the same text and other constants are separate pieces."""
        members = " ".join(f"{type} k{k};" for k, (type, _) in enumerate(draft.constants))
        struct = f"HIDDEN const struct {{ {members or 'char nothing;'} }} {constants_symbol(_OWN_SYMBOL)}"
        head = f"void {_OWN_SYMBOL}({draft.parameters})"
        text = "\n".join([f"extern {struct};", f"{'COLD_' * draft.is_cold}PIECE {head} {{", *draft.lines, "}"])
        content = hashlib.sha256(text.encode()).hexdigest()[:_HASH_DIGITS]
        copies, values = self._copies[content], tuple(initialiser for _, initialiser in draft.constants)
        if values not in copies:
            symbol = copies[values] = f"p{content}_{len(copies)}"
            self.ties.append(f"HIDDEN {head};\n{struct} = {{{', '.join(values) or 0}}};".replace(_OWN_SYMBOL, symbol))
            self._take(Piece(symbol, text.replace(_OWN_SYMBOL, symbol), draft.is_cold, preamble, libraries))
        return copies[values]


class Listing(Pieces):
    """The same functions for a person to read, with their names, and with their constants in place."""

    is_for_reading = True

    def __init__(self) -> None:
        super().__init__(lambda piece: None)
        self._names: dict[str, str] = {}

    def constant(self, draft: Draft, type: str, initialiser: str) -> str:
        return initialiser

    def add(self, draft: Draft, preamble: tuple[str, ...], libraries: tuple[str, ...]) -> str:
        text = "\n".join([f"({draft.parameters}) {{", *draft.lines, "}"])
        if text not in self._names:
            name = self._names[text] = f"{draft.hint}_{len(self._names) + 1}"
            self.ties.append(f"{'COLD_' * draft.is_cold}PIECE void {name}{text}\n")
        return self._names[text]
