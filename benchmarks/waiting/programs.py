"""From the source of a natural program to its first gradient, and from an edit to the next one.

Each tool has a process of its own, in which it is imported and has compiled something else. JAX traces and compiles
all of a function after any edit, so its one time stands against each of adnb's.
"""

import ast
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import mkdtemp
from time import perf_counter
from typing import Any

import adnb
from benchmarks.harness.agreement import Digest, digest, require_agreement
from benchmarks.harness.processes import new_process
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.programs import Program, program_named

COLD, HESSIAN = "empty cache", "Hessian ÷ gradient"
SCALED, NUMBER = "result scaled", "a number changed"
_FACTOR = 1.5


def edited(program: Program) -> dict[str, str]:
    """Its source after each of some one-line edits."""
    tree = ast.parse(program.source)
    objective = next(node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == program.name)
    last = objective.body[-1]
    assert isinstance(last, ast.Return) and last.value
    result, last.value = last.value, ast.BinOp(ast.Constant(_FACTOR), ast.Mult(), last.value)
    sources = {SCALED: ast.unparse(tree)}
    last.value = result
    # Helpers come first in a file. A number such as 1.0 or 0.5 belongs to a formula, and the others are parameters.
    literals = [node for each in tree.body for node in ast.walk(each) if isinstance(node, ast.Constant)]
    for literal in [node for node in literals if isinstance(node.value, float) and 2 * node.value % 1][:1]:
        literal.value *= 1.01
        sources[NUMBER] = ast.unparse(tree)
    own = getattr(program, "edits", {})
    return sources | {f"own edit of the {place}": program.source.replace(*lines) for place, lines in own.items()}


def _first_call(program: Program, source: str, transform: Any, cache: str) -> tuple[float, Any]:
    arguments, start = program.arguments(), perf_counter()
    result = transform(getattr(adnb.compile(source, cache_dir=cache), program.name))(*arguments)
    return perf_counter() - start, result


def _with_adnb(program: Program, folder: Path) -> tuple[dict[str, float], Digest]:
    gradient, cache = partial(adnb.grad, wrt=program.wrt), mkdtemp(dir=folder)
    cold, slopes = _first_call(program, program.source, gradient, cache)
    built, seconds = set(Path(cache).rglob("*")), {COLD: cold}
    for name, source in edited(program).items():
        seconds[name], new = _first_call(program, source, gradient, cache)
        if name == SCALED:
            require_agreement(program.name, {"the first gradient": slopes, name: tuple(x / _FACTOR for x in new)})
        # No edit may gain from the one before it.
        for path in filter(Path.is_file, set(Path(cache).rglob("*")) - built):
            os.unlink(path)
    return seconds, digest(slopes)


def _hessian_over_gradient(program: Program, folder: Path) -> float:
    """At the small size, since the matrix would not fit at the medium one."""
    program = program.sized("small")
    first, second = (_first_call(program, program.source, x, mkdtemp(dir=folder))[0] for x in (adnb.grad, adnb.hessian))
    return second / first


def _with_jax(program: Program) -> tuple[float, Digest]:
    import jax

    from benchmarks.peers.jax_calls import gradient_calls

    jax.clear_caches()
    call, *_ = gradient_calls(program).values()
    start, slopes = perf_counter(), call()
    return perf_counter() - start, digest(slopes)


def against_jax(programs: Sequence[Program], folder: Path, rounds: int) -> None:
    rows: dict[str, dict[str, float]] = {}
    with new_process() as ours, new_process() as theirs:
        ours.submit(_first_of_process, "adnb", folder).result()
        theirs.submit(_first_of_process, "JAX", folder).result()
        for program in programs:
            samples = []
            for _ in range(rounds):
                seconds, slopes = ours.submit(_with_adnb, program, folder).result()
                jax, expected = theirs.submit(_with_jax, program).result()
                require_agreement(program.name, {"JAX": expected, "adnb": slopes})
                samples.append(seconds | {"JAX": jax})
            row = rows[f"{program.name} ({program.group})"] = {x: median(y[x] for y in samples) for x in samples[0]}
            row[HESSIAN] = ours.submit(_hessian_over_gradient, program, folder).result()
    _print(rows)


def _first_of_process(tool: str, folder: Path) -> None:
    program = replace(program_named("logistic"), size=200)
    if tool == "JAX":
        _with_jax(program)
    else:
        _first_call(program, program.source, adnb.grad, mkdtemp(dir=folder))


def _print(rows: dict[str, dict[str, float]]) -> None:
    waits = [wait for wait in dict.fromkeys(x for row in rows.values() for x in row) if wait not in ("JAX", HESSIAN)]
    table = [
        [name, *(duration(row[x]) if x in row else "–" for x in ("JAX", *waits)), times(row[HESSIAN])]
        for name, row in rows.items()
    ]
    print_table("Waiting for the gradients of natural programs", ["program", "JAX", *waits, HESSIAN], table)
    summary = []
    for wait in [*waits, HESSIAN]:
        having = {name: row for name, row in rows.items() if wait in row}
        ratios = {name: row[wait] if wait == HESSIAN else row["JAX"] / row[wait] for name, row in having.items()}
        worst = (max if wait == HESSIAN else min)(ratios, key=ratios.__getitem__)
        title = wait if wait == HESSIAN else f"{wait}: JAX ÷ adnb"
        summary.append([title, times(geometric_mean(ratios.values())), f"{times(ratios[worst])}, {worst}"])
    print_table("In sum", ["wait", "geometric mean", "the worst"], summary)
