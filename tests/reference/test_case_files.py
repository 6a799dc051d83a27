"""A check in a case file passes only on its answer."""

import pytest

from . import interpreter
from .case_files import checks_of, run_checks

SOURCE = """
def half(n: int) -> int:
    return 1 // n

def same(x: float) -> float:
    return x
"""


def run(*lines):
    source = SOURCE + "".join(f"#: {line}\n" for line in lines)
    run_checks(interpreter, source, checks_of(source))


@pytest.mark.parametrize(
    "check",
    [
        "half(0) -> an error",
        "half(0) -> 1 or ZeroDivisionError",
        "half(1) -> 1 or an error",
        "half(1) -> an error or 1",
        "same(np.inf) -> 1.0 or not finite",
    ],
)
def test_right_answers_pass(check):
    run(check)


@pytest.mark.parametrize(
    ("check", "failure"),
    [
        ("half(1) -> an error", AssertionError),
        ("half(1) -> 2 or not finite", AssertionError),
        ("half(0) -> 1 or ValueError", ZeroDivisionError),
        ("hlaf(0) -> an error", NameError),
    ],
)
def test_wrong_answers_fail(check, failure):
    with pytest.raises(failure):
        run(check)


def test_precision():
    run("precision 32", "same(1 + 2**-30) == 1 -> True")
