"""The C++ from which Enzyme makes a program's gradient: the same loops, so that it differentiates the same work."""

import ast
from pathlib import Path

import numpy as np

from benchmarks.peers.cpp_functions import definitions, parameters
from benchmarks.peers.plain import plain_python
from benchmarks.programs import Arguments, Program


def gradient_source(program: Program, arguments: Arguments) -> str:
    """For enzyme-ad's `cpp_call`: the entry `run` takes the gradients, and then the arrays among `arguments`."""
    return _written(program, program.cpp, arguments) if program.cpp else _translated(program, arguments)


def _objective(module: ast.Module, name: str) -> ast.FunctionDef:
    [objective] = [node for node in module.body if isinstance(node, ast.FunctionDef) and node.name == name]
    return objective


def _written(program: Program, cpp: str, arguments: Arguments) -> str:
    names = [parameter.arg for parameter in _objective(ast.parse(program.source), program.name).args.args]
    macros = [
        f"#define ARG_{name} ({str(argument).lower()})"
        for name, argument in zip(names, arguments, strict=True)
        if not isinstance(argument, np.ndarray)
    ]
    header = Path(__file__).with_name("natural.hpp").read_text()
    return "\n".join([*macros, header, cpp])


def _translated(program: Program, arguments: Arguments) -> str:
    module = plain_python(program)
    variables = parameters(_objective(module, program.name))
    tensors = [f"d_{variables[position].name}" for position in program.wrt]
    setup, passed = [], []

    def add_scalar(kind: str, name: str, value: float) -> None:
        # Volatile, so that LLVM knows no more of the sizes than adnb does.
        setup.append(f"volatile {kind} {name} = {value!r};")
        passed.append(f"enzyme_const, ({kind}){name}")

    for position, (variable, argument) in enumerate(zip(variables, arguments, strict=True)):
        name, pointer = variable.name, f"{variable.element}*"
        if not variable.rank:
            add_scalar(variable.element, name, argument)
            continue
        tensors.append(name)
        if position in program.wrt:
            setup.append(f"__builtin_memset(&d_{name}, 0, {argument.nbytes});")
            passed.append(f"enzyme_dup, ({pointer})&{name}, ({pointer})&d_{name}")
        else:
            passed.append(f"enzyme_const, ({pointer})&{name}")
        for extent, length in zip(variable.extents, argument.shape[: variable.rank], strict=True):
            add_scalar("long", extent, length)

    return "\n".join(
        [
            f"typedef {'float' if program.is_float32 else 'double'} real;",
            Path(__file__).with_name("prelude.hpp").read_text(),
            f"namespace loma {{\n{definitions(module)}\n}}",
            f"template <{', '.join(f'class T_{name}' for name in tensors)}>",
            f"void run({', '.join(f'T_{name}& {name}' for name in tensors)}) {{",
            "using namespace loma;",
            *setup,
            f"__enzyme_autodiff((void*)loma::{program.name}, {', '.join(passed)});",
            "}",
        ]
    )
