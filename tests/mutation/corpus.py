"""The real programs that are mutated: the cases, the benchmarks, the tutorials' cells and the files here."""

import ast
import contextlib
import functools
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy

from benchmarks.programs import program_named
from benchmarks.programs.sets import programs_of
from tests.reference import interpreter
from tests.reference.case_files import CASES, checks_of, refused_line
from tests.reference.derivatives import TRANSFORMS
from tests.reference.loma_types import ArrayType, StructType, is_float

_ROOT = Path(__file__).parents[2]
# A mutant could break the promise of the first, and the interpreter lacks the other.
_UNFIT = ("@simd", "@extern")


@dataclass(frozen=True)
class Original:
    name: str
    source: str
    """Only what `entry` needs."""
    entry: str
    sample: Callable[[], list]
    """Makes arguments with which it runs."""
    weight: float = 1.0


def _bound_names(definition):
    """A rule counts as part of the function that it is for."""
    if isinstance(definition, ast.FunctionDef | ast.ClassDef):
        return {definition.name}.union(*map(_names_in, definition.decorator_list))
    return set().union(*map(_names_in, getattr(definition, "targets", [getattr(definition, "target", definition)])))


def _names_in(tree):
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _needed_by(entry, source):
    definitions, names, count = ast.parse(source).body, {entry}, 0
    while count != len(names):
        count, kept = len(names), [each for each in definitions if _bound_names(each) & names]
        names = names.union(*map(_names_in, kept))
    return "\n".join(map(ast.unparse, kept)) + "\n"


def _wave(*shape):
    return numpy.random.default_rng(shape).uniform(-1.5, 1.5, shape)


def _picks(limit, *shape):
    return numpy.random.default_rng(shape).integers(limit, size=shape)


def _from_calls(path, weight):
    """Runs the `#:` lines on stand-ins that keep each function's largest arguments."""
    source, samples = path.read_text(), {}

    def record(name, count, *arguments):
        if len(arguments) >= count:
            samples[name] = max(list(arguments[:count]), samples.get(name, []), key=lambda given: len(repr(given)))

    scope = {"np": numpy, "array": numpy.array, "inf": numpy.inf, "nan": numpy.nan, "wave": _wave, "picks": _picks}
    scope |= dict.fromkeys(TRANSFORMS, lambda function, *_, **__: function)
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef):
            scope[node.name] = functools.partial(record, node.name, len(node.args.args))
    for check in checks_of(source):
        code, _, answer = check.partition(" -> ")
        # A stand-in gives no result, so a line that uses one fails after the call.
        with contextlib.suppress(Exception):
            if not answer.endswith("Error"):
                exec(re.sub(r"\d+(_\d{3})+", "24", code), scope)
    for entry, arguments in samples.items():
        yield Original(f"{path.stem}.{entry}", _needed_by(entry, source), entry, arguments.copy, weight)


def _from_benchmark(path):
    program = program_named(path.stem).sized("small")
    source = _needed_by(program.name, program.source)
    return Original(f"benchmarks.{program.name}", source, program.name, lambda: list(program.arguments()), 4.0)


def _from_natural(program):
    """It is a seed only if the interpreter has its functions, and can run it on a few dozen cells."""
    source, sample = _needed_by(program.name, program.source), program.sized("small").arguments
    return Original(f"natural.{program.group}.{program.name}", source, program.name, lambda: list(sample()), 8.0)


def _invented(annotated, rank=0):
    if type(annotated) is StructType:
        return {name: _invented(member) for name, member in annotated.members.items()}
    if type(annotated) is not ArrayType:
        return 0.7 if is_float(annotated) else 2
    if type(annotated.element) is ArrayType:
        return _invented(annotated.element, rank + 1)
    return _wave(*[7] * (rank + 1)) / 4 + 0.5 if is_float(annotated.element) else [_invented(annotated.element)] * 2


def _from_tutorial(path):
    """Its arguments come from Python cells that are too slow to run, so they are invented from their types."""
    cells = ["".join(cell["source"]) for cell in json.loads(path.read_text())["cells"]]
    definitions = {}
    for header, _, code in (cell.partition("\n") for cell in cells if cell.startswith("%%loma")):
        constants = "".join(f"{name} = {0.1 if name.isupper() else 3}\n" for name in header.split()[2:])
        definitions |= {min(_bound_names(node)): node for node in ast.parse(constants + code).body}
    source = "\n".join(map(ast.unparse, definitions.values()))
    for entry, function in interpreter.compile(source).functions.items():
        arguments = [_invented(parameter.type) for parameter in function.parameters]
        yield Original(f"{path.stem}.{entry}", _needed_by(entry, source), entry, arguments.copy)


@functools.cache
def originals():
    found = list(_from_calls(Path(__file__).with_name("everyday.loma"), weight=6.0))
    found += _from_calls(Path(__file__).with_name("arrays.loma"), weight=10.0)
    for path in CASES:
        if not refused_line(path.read_text()):
            found += _from_calls(path, weight=1.0)
    found += map(_from_benchmark, sorted(_ROOT.glob("benchmarks/programs/*.loma")))
    found += map(_from_natural, programs_of("natural"))
    for path in sorted(_ROOT.glob("notebooks/0*.ipynb")):  # The interpreter has none of the later ones' SciPy.
        found += _from_tutorial(path)
    return [original for original in found if not any(word in original.source for word in _UNFIT)]
