"""One artefact as a C file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from adnb.backend.code import Code
from adnb.backend.statements import Statements
from adnb.ir.operations import Call, Function, Value
from adnb.language.target import Target


def write_artefact(
    functions: Sequence[Function], steps: dict[Value, int], links: dict[Call, int], recursive: bool, target: Target
) -> tuple[str, tuple[str, ...]]:
    """The C that exports one function, or two halves, and the libraries that it needs."""
    code = Code(target)
    code.steps = steps
    code.declare(f"static const adnb_artefact *links[{max(links.values(), default=0) + 1}];")
    names = [code.unique(function.name) for function in functions]
    for name, function in zip(names, functions, strict=True):
        with code.function(f"static void {name}(adnb_thread *t, adnb_word *words)"):
            Statements(code, function.body, links, recursive).write()
    exported = f"adnb_artefact adnb_exported = {{{{{', '.join(names)}}}, links}};"
    sections = [
        f"#define VECTOR_BYTES {target.vector_bytes}",
        *(Path(__file__).with_name(header).read_text() for header in code.headers),
        f"{PROGRAM_STARTS}\n" + "\n".join(code.declarations),
        *code.functions,
        f'__attribute__((visibility("default"))) {exported}\n',
    ]
    return "\n\n".join(sections), tuple(code.libraries)


PROGRAM_STARTS = "/* The program. */"
