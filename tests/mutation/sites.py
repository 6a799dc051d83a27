"""The places in a program that a mutation can change, and the names that it may use there."""

import ast
import re
from dataclasses import dataclass


@dataclass
class Site:
    block: list
    statement: ast.stmt
    loops: list
    """Those around it, outermost first."""
    ints: list
    floats: list
    arrays: dict
    """The rank of each."""
    derived: set
    """The names in the function that seem to be given whole-array expressions, whose ranks may be unknown."""

    def replace(self, *statements):
        position = self.block.index(self.statement)
        self.block[position : position + 1] = statements

    def nodes(self, kind):
        """Of the statement's own expressions, not of the blocks within it."""
        parts = [part for part in ast.iter_child_nodes(self.statement) if isinstance(part, ast.expr)]
        parts = [part for part in parts if part is not getattr(self.statement, "annotation", None)]
        return [node for part in parts for node in ast.walk(part) if isinstance(node, kind)]


def indices_of(subscript):
    return subscript.slice.elts if isinstance(subscript.slice, ast.Tuple) else [subscript.slice]


def is_range(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == "range"


def _kinds(function):
    """Guesses from their use which names are ints, arrays and others. A wrong guess only wastes a mutant."""
    ints, arrays, others, counts = set(), {}, set(), []
    for node in ast.walk(function):
        match node:
            case ast.arg(name, annotation) | ast.AnnAssign(ast.Name(name), annotation):
                text = ast.unparse(annotation) if annotation else ""
                if "Array" in text:
                    arrays[name] = text.count("Array")
                elif not re.search(r"\bfloat", text):
                    (ints if re.search(r"\bint", text) else others).add(name)
            case ast.Subscript(value, index):
                counts.append(index)
                if isinstance(value, ast.Name):
                    arrays[value.id] = max(arrays.get(value.id, 0), len(indices_of(node)))
            case ast.For(target, sequence) if is_range(sequence):
                counts += [target, *sequence.args]
            case ast.Assign([target], ast.Call(ast.Name("len")) | ast.Attribute(attr="shape")):
                counts.append(target)
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("zeros") | ast.Attribute(attr="zeros"), lengths)):
                arrays[name] = len(getattr(lengths[0], "elts", lengths))
            case ast.Attribute(ast.Name(name)):
                others.add(name)
    ints |= {node.id for count in counts for node in ast.walk(count) if isinstance(node, ast.Name)}
    return ints - others - set(arrays), arrays, others


def _derived(function, arrays):
    def is_array(node):
        match node:
            case ast.Name(name):
                return name in arrays or name in found
            case ast.Subscript(value):
                return is_array(value) and (
                    ":" in ast.unparse(node.slice) or len(indices_of(node)) < arrays.get(ast.unparse(value), 0)
                )
            case ast.Call(callee) if re.search(r"\b(len|sum|mean|min|max|norm|dot)$", ast.unparse(callee)):
                return bool(node.keywords)
            case ast.Call(callee) if re.search(r"\b(zeros|ones|eye|array)$", ast.unparse(callee)):
                return True
        return any(map(is_array, ast.iter_child_nodes(node)))

    found = set()
    for node in ast.walk(function):
        if isinstance(node, ast.Assign) and is_array(node.value):
            found.update(_stored(node))
    return found


def _stored(tree):
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _sites_in(function):
    ints, arrays, others = _kinds(function)
    derived = _derived(function, arrays)

    def visit(block, loops, names):
        for statement in block:
            floats = [name for name in names if name not in {*ints, *arrays, *others}]
            ranks = {name: arrays[name] for name in names if name in arrays}
            yield Site(block, statement, loops, [name for name in names if name in ints], floats, ranks, derived)
            if isinstance(statement, ast.For | ast.While):
                index = _stored(statement.target) if isinstance(statement, ast.For) else []
                yield from visit(statement.body, [*loops, statement], names + index)
            elif isinstance(statement, ast.If):
                yield from visit(statement.body, loops, names)
                yield from visit(statement.orelse, loops, names)
            else:
                names = list(dict.fromkeys(names + _stored(statement)))

    return visit(function.body, [], [parameter.arg for parameter in function.args.args])


def sites_of(tree):
    """A rule and its function are left alone: they must agree for a derivative to mean anything."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    decorators = [node for function in functions for each in function.decorator_list for node in ast.walk(each)]
    ruled = {node.id for node in decorators if isinstance(node, ast.Name)}
    return [
        site for each in functions if not each.decorator_list and each.name not in ruled for site in _sites_in(each)
    ]
