"""One artefact as C: its pieces, and the unit that ties them together."""

from __future__ import annotations

from collections.abc import Sequence

from adnb.compiler.backend.code import Code, header, string
from adnb.compiler.backend.statements import Statements
from adnb.compiler.backend.summation import compensate_sums, lane_sums
from adnb.compiler.ir.operations import Call, Function


def write_artefact(code: Code, functions: Sequence[Function], links: dict[Call, int], recursive: bool) -> str:
    """Gives the pieces to `code.pieces`, and returns the unit that ties them together.

    `functions` is one function, or the forward and backward halves of one. Their IR is changed in place.
    """
    entries = []
    for function in functions:
        code.lane_sums = lane_sums(function.body)
        compensate_sums(function.body)
        with code.function(function.name, "adnb_word *words") as entry:
            Statements(code, function.body, links, recursive).write()
        entries.append(entry.symbol)
    lines = [
        *([] if code.pieces.is_for_reading else [header("prelude.h")]),
        f"static const adnb_artefact *links[{max(links.values(), default=0) + 1}];",
        *[f'EXPORTED const char *adnb_skipped[] = {{[{len(code.skips)}] = ""}};'] * bool(code.skips),
        *[f"EXPORTED void *adnb_bound[{len(code.bound)}];"] * bool(code.bound),
        *(_extern(name, symbol, type) for (_, symbol, type), name in code.externs.items()),
        "",
        *code.pieces.ties,
        f"EXPORTED adnb_artefact adnb_exported = {{{{{', '.join(entries)}}}, links}};",
    ]
    return "\n".join(lines)


def _extern(name: str, symbol: str, type: str) -> str:
    """The symbol is given as an assembler name, so that it cannot clash with a C name in the unit."""
    return f"{type} {name} __asm__(SYMBOL_PREFIX {string(symbol)});"
