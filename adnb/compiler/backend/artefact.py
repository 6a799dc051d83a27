"""One artefact as a C file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from adnb.compiler.backend.code import Code
from adnb.compiler.backend.statements import Statements
from adnb.compiler.ir.operations import Call, Function, Value
from adnb.language.target import Target

PROGRAM_STARTS = "/* The program. */"


def write_artefact(
    functions: Sequence[Function], strides: dict[Value, int], links: dict[Call, int], recursive: bool, target: Target
) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """Exports one function, or two halves. Gives the declarations, the C functions, and the libraries they need."""
    code = Code(target)
    code.strides = strides
    table = f"HIDDEN const adnb_artefact *links[{max(links.values(), default=0) + 1}];"
    code.declare(f"extern {table}")
    names = [code.unique(function.name) for function in functions]
    for name, function in zip(names, functions, strict=True):
        with code.function(f"INTERNAL void {name}(adnb_thread *t, adnb_word *words)"):
            Statements(code, function.body, links, recursive).write()
    exported = f"adnb_artefact adnb_exported = {{{{{', '.join(names)}}}, links}};"
    code.functions[-1] += f'\n\n{table}\n__attribute__((visibility("default"))) {exported}\n'
    headers = (Path(__file__).with_name(header).read_text() for header in code.headers)
    declarations = [f"#define VECTOR_BYTES {target.vector_bytes}", *headers, PROGRAM_STARTS, *code.declarations]
    return "\n".join(declarations), tuple(code.functions), tuple(code.libraries)
