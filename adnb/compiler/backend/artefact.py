"""One artefact as a C file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from adnb.compiler.backend.code import Code
from adnb.compiler.backend.statements import Statements
from adnb.compiler.backend.summation import compensate_sums, lane_sums
from adnb.compiler.ir.operations import Call, Function, Op
from adnb.compiler.ir.values import Value
from adnb.language.target import Target

PROGRAM_STARTS = "/* The program. */"


def write_artefact(
    functions: Sequence[Function],
    strides: dict[Value, int],
    links: dict[Call, int],
    fusable: set[Op],
    recursive: bool,
    target: Target,
) -> tuple[str, tuple[str, ...], tuple[str, ...], tuple[tuple[str, int], ...]]:
    """Returns the C declarations, the C functions, the libraries to link with, and what `adnb_bound` has to hold.

    `functions` is one function, or the forward and backward halves of one. Their IR is changed in place.
    """
    code = Code(target, strides, fusable)
    table = f"HIDDEN const adnb_artefact *links[{max(links.values(), default=0) + 1}];"
    code.declare(f"extern {table}")
    names = [code.unique(function.name) for function in functions]
    for name, function in zip(names, functions, strict=True):
        code.lane_sums = lane_sums(function.body)
        compensate_sums(function.body)
        with code.function(f"INTERNAL void {name}(adnb_thread *t, adnb_word *words)"):
            Statements(code, function.body, links, recursive).write()
    exported = f"adnb_artefact adnb_exported = {{{{{', '.join(names)}}}, links}};"
    code.functions[-1] += f'\n\n{table}\n__attribute__((visibility("default"))) {exported}\n'
    if code.skips:
        code.declare('extern __attribute__((visibility("default"))) const char *adnb_skipped[];')
        code.functions[-1] += f'const char *adnb_skipped[] = {{[{len(code.skips)}] = ""}};\n'
    if code.bound:
        code.functions[-1] += f"void *adnb_bound[{len(code.bound)}];\n"
    headers = (Path(__file__).with_name(header).read_text() for header in code.headers)
    declarations = [f"#define VECTOR_BYTES {target.vector_bytes}", *headers, PROGRAM_STARTS, *code.declarations]
    return "\n".join(declarations), tuple(code.functions), tuple(code.libraries), tuple(code.bound)
