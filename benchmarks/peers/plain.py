"""Turns loma into the plain Python from which both the C++ and Numba's functions are made.

    d: Vec                              d = Vec(0.0, 0.0)
    while (i < n, max_iter := 9):       while i < n:
        d.x = d.x + 1.0                     d = Vec(d.x + 1.0, d.y)

Structs become values that never change, which both keep in registers. In a float32 program each float literal is
wrapped in `float32`, or it would widen the arithmetic around it.
"""

import ast

from benchmarks.programs import Program


def plain_python(program: Program) -> ast.Module:
    module = _Declarations().visit(ast.parse(program.source))
    return _SingleLiterals().visit(module) if program.is_float32 else module


def members(struct: ast.ClassDef) -> list[str]:
    return [ast.unparse(member.target) for member in struct.body if isinstance(member, ast.AnnAssign)]


def _parse(text: str) -> ast.stmt:
    return ast.parse(text).body[0]


class _Declarations(ast.NodeTransformer):
    def __init__(self) -> None:
        self.structs: dict[str, list[str]] = {}
        self.declared: dict[str, str] = {}

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.structs[node.name] = members(node)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        # An array is shared with the caller however it is declared. No other `Out` is covered.
        is_plain = ast.unparse(node).startswith(("In[", "Out[Array["))
        return node.slice if is_plain else node

    def visit_While(self, node: ast.While) -> ast.AST:
        if isinstance(node.test, ast.Tuple):
            node.test = node.test.elts[0]
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        name, kind = ast.unparse(node.target), ast.unparse(node.annotation)
        self.declared[name] = kind
        return _parse(f"{name} = {ast.unparse(node.value) if node.value else self._zero(kind)}")

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        match node.targets:
            case [ast.Attribute(ast.Name(name), assigned)]:
                kind, value = self.declared[name], ast.unparse(node.value)
                parts = (value if member == assigned else f"{name}.{member}" for member in self.structs[kind])
                return _parse(f"{name} = {kind}({', '.join(parts)})")
        return node

    def _zero(self, kind: str) -> str:
        if kind in self.structs:
            return f"{kind}({', '.join('0.0' for _ in self.structs[kind])})"
        return "0" if kind == "int" else "0.0"


class _SingleLiterals(ast.NodeTransformer):
    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return ast.Call(ast.Name("float32"), [node], []) if isinstance(node.value, float) else node
