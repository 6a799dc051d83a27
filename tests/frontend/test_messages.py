"""Each program in messages/ is refused with exactly the text beside it. ADNB_UPDATE_GOLDEN=1 rewrites those."""

import os
from pathlib import Path

import pytest

from adnb.language.errors import CompileError
from tests.frontend.lowering import lowered

PROGRAMS = sorted((Path(__file__).parent / "messages").glob("*.loma"))


def message_for(text: str) -> str:
    with pytest.raises(CompileError) as caught:
        lowered(text)
    return f"{caught.value}\n"


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_message(path):
    message, golden = message_for(path.read_text(encoding="utf-8")), path.with_suffix(".txt")
    if os.environ.get("ADNB_UPDATE_GOLDEN"):
        golden.write_text(message, encoding="utf-8")
    assert message == golden.read_text(encoding="utf-8")


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_byte_order_mark_and_line_endings_change_nothing(path):
    text = path.read_text(encoding="utf-8")
    assert message_for("\ufeff" + text.replace("\n", "\r\n")) == message_for(text)


def test_caret_is_under_the_name_after_tabs_and_wide_characters():
    code, carets = message_for("def f(θ: float, 長: float) -> float:\n\treturn θ * 長 + missing\n").split("\n")[3:5]
    assert code == "2 |     return θ * 長 + missing"
    assert carets == "  |                     ^^^^^^^"


def test_lineno_is_that_of_the_first_mistake():
    with pytest.raises(CompileError) as caught:
        lowered("def f() -> float:\n    return g(a)\ndef g(x: flot) -> float:\n    return x\nN = b\n")
    assert caught.value.lineno == 3 and "`b` is not defined" in str(caught.value)


def test_a_long_line_is_cut_around_the_mistake():
    message = message_for("def f(x: float) -> float:\n    return " + "x + " * 500 + "y" + " + x" * 500)
    assert max(map(len, message.split("\n"))) < 140 and "x + y + x" in message


@pytest.mark.parametrize(
    "text", ["x = 1\0", "x = '\ud800'", "(" * 300, "x = " + "9" * 5000, "def f(:", "\tx\n        y"]
)
def test_what_is_not_python_is_a_compile_error(text):
    assert message_for(text).startswith("error: ")
