"""One artefact as C: its pieces, and the unit that ties them together."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

from adnb.compiler.backend.code import Code, header, literal, string
from adnb.compiler.backend.statements import Statements
from adnb.compiler.ir.operations import Block, Call, Function
from adnb.compiler.ir.values import Const

Writer = Callable[[Code, Block, dict[Call, int], bool], Statements]


def write_artefact(
    code: Code, functions: Sequence[Function], links: dict[Call, int], recursive: bool, writer: Writer | None = None
) -> str:
    """Gives the pieces to `code.pieces`, and returns the unit that ties them together, with holes for numbers.

    `functions` is one function, or the forward and backward halves of one. Their IR is changed in place.
    """
    entries = []
    for function in functions:
        with code.function(function.name, "adnb_word *words") as entry:
            (writer or Statements)(code, function.body, links, recursive).write()
        entries.append(entry.symbol)
    lines = [
        f"static const adnb_artefact *links[{max(links.values(), default=0) + 1}];",
        *[f'EXPORTED const char *adnb_skipped[] = {{[{len(code.skips)}] = ""}};'] * bool(code.skips),
        *[f"EXPORTED void *adnb_bound[{len(code.bound)}];"] * bool(code.bound),
        *(_extern(name, symbol, type) for (_, symbol, type), name in code.externs.items()),
        "",
        *code.pieces.ties,
        f"EXPORTED adnb_artefact adnb_exported = {{{{{', '.join(entries)}}}, links}};",
    ]
    return "\n".join(lines)


def filled(ties: str, numbers: Iterable[Const]) -> str:
    texts = list(map(literal, numbers))
    return re.sub(r"\$(\d+)", lambda hole: texts[int(hole[1])], ties)


def whole_unit(ties: str, numbers: Iterable[Const]) -> str:
    return header("prelude.h") + filled(ties, numbers)


def _extern(name: str, symbol: str, type: str) -> str:
    """The symbol is given as an assembler name, so that it cannot clash with a C name in the unit."""
    return f"{type} {name} __asm__(SYMBOL_PREFIX {string(symbol)});"
