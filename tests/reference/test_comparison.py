"""The generator and the comparison, tested without adnb: the interpreter stands in for it."""

import dataclasses
import re

import numpy
import pytest

from . import faulty, interpreter
from .comparison import compare
from .expectation import flat, run
from .generator.programs import FEATURES, RandomProgram, generate
from .shrinking import shrink
from .worker import Workers


def short(program):
    return dataclasses.replace(program, lengths=(0, 3))


def one_line(expression):
    source = f"def f(w: Array[float], k: float) -> float:\n    return {expression}\n"
    return RandomProgram(0, source, ("w", "k"), ("w", "k"), (3,))


def test_programs_are_reproducible_and_mostly_loop_over_the_data():
    programs = [generate(seed) for seed in range(40)]
    assert programs[7] == generate(7)
    assert sum(bool(re.search(r"(for|while) \(?i\d", program.source)) for program in programs) >= 20


@pytest.mark.parametrize("seed", [0, 1, 2, 5])
def test_the_interpreter_passes_every_check(seed):
    outcome = compare(interpreter, short(generate(seed, FEATURES)))
    assert outcome.failure is None
    assert outcome.compared


@pytest.mark.parametrize("seed", range(9))
def test_dual_numbers_match_finite_differences(seed):
    program = generate(seed, ("core", "everyday"))
    reference, arguments = interpreter.compile(program.source), program.arguments(5)
    size = len(flat(arguments["w"], reference.f.parameters[1].type))
    first, second = ({"w": row} for row in numpy.random.default_rng(seed).uniform(-1, 1, (2, size)))
    centre, step = run(reference, arguments, first, second), 1e-6
    if centre.error or centre.doubts or reference.is_single_precision:
        pytest.skip("not smooth here")
    above, below = (
        run(reference, arguments | {"w": arguments["w"] + sign * step * second["w"]}, first, {}).outputs["result"]
        for sign in (1, -1)
    )
    assert centre.outputs["result"][2:] == pytest.approx((above - below)[:2] / (2 * step), rel=1e-5, abs=1e-7)


def test_a_wrong_gradient_is_found_and_named():
    failure = compare(faulty, one_line("k * w[1] + erf(w[0] - stop_gradient(w[0]))"), ("value", "grad")).failure
    assert str(failure).startswith("grad: gradient: by w[0] is 0, not 1.128")


def test_shrinking_keeps_the_failure():
    def find_failure(program):
        try:
            return compare(faulty, program, ("value",)).failure
        except Exception:
            return None

    program = short(generate(0, ("core",)))
    smaller, failure = shrink(program, find_failure(program), find_failure)
    assert find_failure(smaller) == failure
    assert smaller.source.count("\n") <= 20 < program.source.count("\n")


def test_workers_outlive_a_crash_and_a_hang():
    with Workers(faulty.__name__) as workers:
        assert workers.compare(one_line("k  # crashes"), ("value",)).failure.kind == "crash"
        assert workers.compare(one_line("k"), ("value",)).failure is None
        workers.timeout = 0.2
        assert workers.compare(one_line("k  # hangs"), ("value",)).failure.kind == "hang"
