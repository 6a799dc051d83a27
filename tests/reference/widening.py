"""Finds the locals that are floats although an int is assigned to them, as in `s = 0` before `s += x[i]`.

This is the one thing that the interpreter cannot learn by running: the float may come later, or never.
"""

import ast

from .built_ins import CONSTANTS, OTHER_SPELLINGS, SMOOTH, rounds_to_int
from .loma_types import FLOAT, ArrayType, StructType, TupleType, is_float
from .values import type_of

_GIVE_FLOATS = {*SMOOTH, "pow", "float", "float32", "float64", "uniform", "normal", "floor", "ceil"}
_GIVE_FLOATS |= {"mean", "norm", "dot", "trace", "logdet"}


def float_locals(definition, annotated, program):
    known = dict(annotated)

    def infer(node):
        match node:
            case ast.Constant(value=float()) | ast.BinOp(op=ast.Div()):
                return FLOAT
            case ast.Name(id=name) if name in known:
                return known[name]
            case ast.Name(id=name) if name in program.constants:
                return type_of(program.constants[name])
            case ast.BinOp(left=a, right=b) | ast.IfExp(body=a, orelse=b):
                return widest([a, b])
            case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=inner):
                return infer(inner)
            case ast.List(elts=items):
                return ArrayType(widest(items))
            case ast.Tuple(elts=items):
                return TupleType(tuple(map(infer, items)))
            case ast.Subscript(value=inner, slice=index):
                found = infer(inner)
                for part in index.elts if isinstance(index, ast.Tuple) else [index]:
                    found = found if isinstance(part, ast.Slice) else getattr(found, "element", None)
                return found
            case ast.Attribute(value=inner, attr=name):
                owner = infer(inner)
                if type(owner) is ArrayType:
                    return owner if name == "T" else None
                return owner.members.get(name) if type(owner) is StructType else FLOAT if name in CONSTANTS else None
            case ast.Call() if rounds_to_int(node) or getattr(node.func, "attr", None) == "astype":
                return None
            case ast.Call(func=ast.Name(id=name)) if name in program.functions:
                return program.functions[name].result
            case ast.Call(func=ast.Name(id=name)) if type(program.types.lookup(name)) is StructType:
                return program.types.lookup(name)
            case ast.Call(func=ast.Attribute(value=inner, attr=name)) if owner := infer(inner):
                return owner.methods[name].result if type(owner) is StructType else owner
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                return infer_built_in(OTHER_SPELLINGS.get(name, name), node)
        return None

    def infer_built_in(name, call):
        if name in ("min", "max", "abs", "stop_gradient", "zeros_like", "array"):
            return widest(call.args)
        if name == "sum":
            return getattr(widest(call.args), "element", None)
        if name in ("zeros", "ones"):
            found = program.types.read(call.keywords[0].value, {}) if call.keywords else FLOAT
            for _ in call.args[0].elts if isinstance(call.args[0], ast.Tuple) else call.args:
                found = ArrayType(found)
            return found
        return FLOAT if name in _GIVE_FLOATS else None

    def widest(nodes):
        found = [inferred for inferred in map(infer, nodes) if inferred]
        aggregates = [inferred for inferred in found if type(inferred) in (StructType, ArrayType)]
        return next(iter(aggregates or [inferred for inferred in found if is_float(inferred)]), None)

    def assign(target, assigned):
        if isinstance(target, ast.Tuple) and type(assigned) is TupleType:
            for inner, item in zip(target.elts, assigned.items, strict=True):
                assign(inner, item)
        elif isinstance(target, ast.Name) and (is_float(assigned) or type(assigned) in (StructType, ArrayType)):
            known.setdefault(target.id, assigned)

    count = None
    while count != len(known):
        count = len(known)
        for node in ast.walk(definition):
            match node:
                case ast.Assign(targets=[target], value=value) | ast.AugAssign(target=target, value=value):
                    assign(target, infer(value))
                case ast.For(target=target, iter=sequence):
                    assign(target, getattr(infer(sequence), "element", None))
    return {name for name, found in known.items() if name not in annotated and is_float(found)}
