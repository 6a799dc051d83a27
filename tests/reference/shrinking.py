"""Makes a failing program small by deleting statements, for as long as it fails in the same way."""

import ast
import dataclasses
import re


def _blocks(tree):
    for node in ast.walk(tree):
        for field in ("body", "orelse"):
            if isinstance(statements := getattr(node, field, None), list) and not isinstance(node, ast.ClassDef):
                yield statements


def _smaller_forms(statement):
    """What could stand in a statement's place."""
    yield []
    if isinstance(statement, ast.If | ast.For | ast.While):
        yield statement.body
        yield from [statement.orelse] * bool(statement.orelse)
    # A result that adds up every variable would otherwise keep them all alive.
    if isinstance(statement, ast.Return | ast.Assign | ast.AugAssign) and statement.value:
        for value in _without_a_term(statement.value):
            yield [ast.copy_location(type(statement)(**vars(statement) | {"value": value}), statement)]


def _without_a_term(value):
    if isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add):
        yield from (value.right, value.left)
        yield from (ast.BinOp(left, value.op, value.right) for left in _without_a_term(value.left))


def _defines_what_it_uses(tree, original_names):
    """A cheap filter: most deletions remove a name that is still used, and need no compiler to reject them."""
    return original_names & {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} <= _defined(tree)


def _defined(tree):
    nodes = list(ast.walk(tree))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    names |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return names | {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}


def _signature(failure):
    """A refusal has to keep its words too, because deleting a line easily earns a different one."""
    if failure is None:
        return None
    words = re.sub(r"\d+", "", failure.detail.splitlines()[0]) if failure.kind == "CompileError" else ""
    return failure.check, failure.kind, words


def shrink(program, failure, find_failure):
    """`find_failure(program)` gives a `Failure` or `None`. Returns the smallest program found, and its failure."""
    if length := re.search(r"\(length (\d+)\)$", failure.detail):
        program = dataclasses.replace(program, lengths=(int(length[1]),))
    tree, before = ast.parse(program.source), None
    names = _defined(tree) - {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    while before != program.source:
        before = program.source
        for statements in _blocks(tree):
            for position in reversed(range(len(statements))):
                original = list(statements)
                for replacement in _smaller_forms(original[position]):
                    statements[position : position + 1] = replacement
                    is_else = any(getattr(node, "orelse", None) is statements for node in ast.walk(tree))
                    candidate = dataclasses.replace(program, source=ast.unparse(tree) + "\n")
                    if (statements or is_else) and _defines_what_it_uses(tree, names):
                        found = find_failure(candidate) if candidate.source != program.source else None
                        if _signature(found) == _signature(failure):
                            program, failure = candidate, found
                            break
                    statements[:] = original
    return program, failure
