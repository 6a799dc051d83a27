"""A valid program with random damage gives valid IR or a `CompileError`, and nothing else."""

import random
import re
from pathlib import Path

import pytest

from adnb.language.errors import CompileError
from tests.frontend.lowering import lowered
from tests.frontend.test_departures import RAGGED, STRUCTS
from tests.sizes import size

TESTS = Path(__file__).parent.parent
PATHS = sorted([*TESTS.glob("cases/*.loma"), *TESTS.glob("frontend/*/*.loma")])
PATHS += [TESTS / "frontend/programs/whole_arrays.loma"] * 12
PROGRAMS = [re.sub(r"(?m)^#.*\n", "", path.read_text(encoding="utf-8")) for path in PATHS] + [RAGGED, STRUCTS] * 4


def choices(text: str) -> list[str]:
    return text.split("; ")


TOKEN = re.compile(r"\d+\.?\d*|\w+|\*\*|//|->|[-+*/<>=!:]=|\S")
TYPE = re.compile(r"(?:\w+\[)*\b(?:float|int|bool|Vec|P)\b(?:, \d)?\]*")
TYPES = choices(
    "float; int; bool; float32; int32; Array[float]; Array[int]; Array[Array[float]]; Array[float, 2]; Array[bool, 0]; "
    "Array[Array[int, 2]]; In[float]; Out[float]; Out[int]; Out[Array[float]]; Diff[float]; Array[Diff[float], 2]; "
    "tuple[float, int]; tuple[Array[float]]; Callable[[float], float]; Vec; Out[Vec]; P; Out[P]; Array[P]; _dP; None"
)
VALUES = choices(
    "0; -1; 2.5; 1e999; 9223372036854775808; True; None; 'text'; (); []; [1, 2.0]; [[1], [2]]; (1, 2.0); zeros(2); "
    "zeros(2, 2); eye(2); np.pi; np; len; thread_id(); make__dfloat(1, 2); uniform(1); 1 / 0; 7 / 2; ...; f'{1}'"
)
OPERATORS = choices("+; -; *; /; //; %; **; @; &; |; ^; <<; >>; <; <=; ==; !=; and; or; in; is; ,; =; +=; /=; .")
WRAPPERS = choices(
    "-{0}; ~{0}; (not {0}); {0}[0]; {0}[-1, 0]; {0}[:]; {0}.x; {0}.val; {0}.shape; {0}.copy(); {0}(); [{0}, {0}]; "
    "({0}, {0}); ({0} if {0} else 1); len({0}); int({0}); float32({0}); abs({0}); stop_gradient({0}); zeros({0}); "
    "zeros_like({0}); np.array({0}); max({0}, 1); pow({0}, {0}); reversed({0}); enumerate({0}); "
    "zip({0}, {0}); grad({0}); {0}[1:]; {0}[::-1]; {0}[:, 0]; {0}[None]; {0}[..., -1:]; {0}.T; {0}.reshape(-1, 2); "
    "{0}.ravel(); sum({0}); {0}.max(axis=0); mean({0}, -1, keepdims=True); norm({0}); ({0} @ {0}); ({0} > 0); "
    "where({0}, {0}, 1); outer({0}, {0}); diag({0}); cholesky({0}); solve({0}, {0}); {0}.astype(int32); exp({0})"
)
STATEMENTS = choices(
    "break; continue; return; return {0}; raise ValueError({0}); assert {0}; print({0}); {0} = {1}; {0}[:] = {1}; "
    "{0}, {1} = {1}, {0}; {0} = {1} = {0}; {0}: int; {0} += {1}; atomic_add({0}, {1}); if {0}: return {1}; "
    "{0}[1:] -= {1}; if False: {0} = {1}; while True: {0} = {1}; for {0} in {1}: pass; {0}({1}); @simd"
)


def replaced(rng: random.Random, text: str, pattern: re.Pattern, new) -> str:
    found = list(pattern.finditer(text))
    if not found:
        return text
    match = rng.choice(found)
    return text[: match.start()] + new(match.group()) + text[match.end() :]


def mutated(rng: random.Random, text: str) -> str:
    names = re.findall(r"\b(?!def|if|for|in|return|else|while|class)[a-zA-Z_]\w*", text) or ["x"]
    operand, line = re.compile(r"(?<=[ (\[])(?:\d+\.?\d*|[a-z_]\w{0,5})\b(?![(:])"), re.compile(r"(?m)^.+\n")

    def statement(old: str) -> str:
        indent = old[: len(old) - len(old.lstrip())]
        near = re.findall(r"\b[a-z]\w?\b", old) or names
        return f"{indent}{rng.choice(STATEMENTS).format(rng.choice(near), rng.choice(near))}\n{old}"

    pattern, new = rng.choice(
        [
            (TOKEN, lambda old: rng.choice(["", f"{old} {old}", rng.choice(TOKEN.findall(text))])),
            (TYPE, lambda old: rng.choice(TYPES)),
            (TYPE, lambda old: rng.choice(TYPES)),
            (operand, lambda old: rng.choice(names)),
            (operand, lambda old: rng.choice(VALUES)),
            (operand, lambda old: rng.choice(WRAPPERS).format(old)),
            (re.compile(r"(?<= )[-+*/<>=%]+(?= )"), lambda old: rng.choice(OPERATORS)),
            (re.compile(r"\)|, [^,()\n]+"), lambda old: f", {rng.choice(names)})" if old == ")" else ""),
            (line, lambda old: rng.choice(["", old * 2, "    " + old, old.removeprefix("    ")])),
            (line, statement),
        ]
    )
    return replaced(rng, text, pattern, new)


def survives(text: str, precision: int) -> bool:
    try:
        lowered(text, precision)
    except CompileError as error:
        assert error.lineno is not None
        return False
    except Exception as error:
        error.add_note(text)
        raise
    return True


@pytest.mark.parametrize("seed", range(size(20, 500)))
def test_mutants_compile_or_are_refused(seed):
    """Damage that leaves a program valid is kept, so that later tries start from stranger and stranger programs."""
    rng = random.Random(seed)
    text, precision = rng.choice(PROGRAMS), rng.choice([64, 64, 32])
    for _ in range(40):
        mutant = mutated(rng, text if rng.random() < 0.8 else mutated(rng, text))
        if survives(mutant, precision):
            text = mutant
