"""A program's own source under Numba, which has no derivatives and is the mark for the function itself."""

import ast
import math
from collections import namedtuple
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
import numpy as np

from benchmarks.harness.timing import Call
from benchmarks.peers.plain import members, plain_python
from benchmarks.programs import Program

_BUILT_INS = {name: getattr(math, name) for name in ("cos", "cosh", "exp", "log", "log1p", "sin", "sqrt", "tanh")}


def function_calls(program: Program) -> dict[str, Call]:
    source, arguments = ast.unparse(_ForNumba().visit(plain_python(program))), program.arguments()
    forms = {"strict": False, "fast-math": True}
    return {form: partial(_compiled(source, program.name, fast), *arguments) for form, fast in forms.items()}


@cache
def _compiled(source: str, name: str, fast: bool) -> Callable[..., Any]:
    # NumPy's error model spares each division a test for zero.
    jit = numba.njit(fastmath=fast, error_model="numpy")
    namespace = {**_BUILT_INS, "np": np, "float32": np.float32, "jit": jit, "namedtuple": namedtuple}
    exec(source, namespace)
    return namespace[name]


class _ForNumba(ast.NodeTransformer):
    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return ast.parse(f"{node.name} = namedtuple({node.name!r}, {members(node)})").body[0]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.decorator_list, node.returns = [ast.Name("jit")], None
        for parameter in node.args.args:
            parameter.annotation = None
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) == "zeros":
            dtype = ast.unparse(node.keywords[0].value) if node.keywords else "float"
            dtype = dtype if dtype[-1].isdigit() else f"{dtype}64"
            return ast.parse(f"np.zeros({ast.unparse(ast.Tuple(node.args))}, np.{dtype})", mode="eval").body
        return self.generic_visit(node)
