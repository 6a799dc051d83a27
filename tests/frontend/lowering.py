"""Runs the front end alone, as the build would: check, then lower and verify each function and all that it calls."""

from __future__ import annotations

from adnb.compiler.frontend.program import Program
from adnb.compiler.ir.operations import Call, Function, walk
from adnb.compiler.ir.verifier import verify
from adnb.incremental.passes import awaits_call
from adnb.language.definitions import split
from adnb.language.diagnostics import compile_error
from adnb.language.errors import Refusal
from adnb.language.layout import leaves
from adnb.language.recipes import Transform, Written, written
from adnb.language.signatures import Signature
from adnb.language.source import Source


def program_of(text: str, precision: int = 64) -> Program:
    return Program({each.name: each for each in split(Source("model.loma", text, precision))})


def lowered(text: str, precision: int = 64) -> dict[Written, Function]:
    """Raises `CompileError` for a mistake in the text."""
    program = program_of(text, precision)
    try:
        program.check(program.definitions)
        return _lower_all(program)
    except Refusal as refusal:
        raise compile_error(refusal.findings, program.definitions) from None


def _lower_all(program: Program) -> dict[Written, Function]:
    names = [name for name, each in program.definitions.items() if each.kind == "function"]
    names += [f"{name}.{method}" for name in program.definitions for method in program.methods(name)]
    pending = [Written(name) for name in names if not awaits_call(Written(name), program.signature(Written(name)))]
    functions: dict[Written, Function] = {}
    while pending:
        if (recipe := pending.pop()) in functions:
            continue
        function = functions[recipe] = program.lower(recipe)
        verify(function, "normalise")
        _assert_matches(program.signature(recipe), function.body.params, function.body.yields)
        for op in walk(function.body):
            assert op.site is not None
            if isinstance(op, Call):
                assert isinstance(op.callee, Written | Transform)
                _assert_matches(program.signature(op.callee), op.args, op.results)
                pending.append(written(op.callee))
    return functions


def _assert_matches(signature: Signature, given, results) -> None:
    assert [x.type for x in given] == [leaf.type for p in signature.parameters for leaf in p.leaves]
    assert [x.type for x in results] == [leaf.type for leaf in (leaves(signature.result) if signature.result else [])]
