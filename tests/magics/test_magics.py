"""The magics, in a shell in this process."""

import re
from xml.etree import ElementTree

import pytest
from IPython.utils.capture import capture_output

import adnb
from adnb.magics.listing import Listing

DIST = "%%loma\ndef dist(x: float) -> float:\n    return x * x"
LOSS = "%%loma\ndef loss(x: float) -> float:\n    return 3 * dist(x)\nd_loss = rev_diff(loss)"


def run(shell, *cells):
    """Returns what the last cell printed and displayed."""
    for cell in cells:
        with capture_output() as captured:
            result = shell.run_cell(cell, store_history=True)
        result.raise_error()
    return captured


def test_cells_define_variables_and_print_nothing(shell):
    for cell in (DIST, LOSS, LOSS):
        captured = run(shell, cell)
        assert (captured.stdout, captured.stderr, captured.outputs) == ("", "", [])
    assert shell.ev("loss(2.0), d_loss(2.0, None, 1.0)") == (12, 12)


def test_an_earlier_gradient_follows_a_redefinition_even_after_a_reload(shell):
    run(shell, DIST, LOSS, "from adnb import grad; g = grad(loss); g(2.0)", "%reload_ext adnb", DIST + " * x")
    assert shell.ev("g(2.0)") == 36


def test_a_struct_variable_follows_its_members(shell):
    run(shell, "%%loma\nclass A:\n    x: float", "%%loma\nclass B:\n    a: A")
    run(shell, "%%loma\nclass A:\n    x: float\n    y: float")
    assert shell.ev("B.dtype['a'].names, _dB.dtype['a']['y'].names") == (("x", "y"), ("val", "dval"))


def test_a_constant_has_the_value_that_it_had_when_the_cell_ran(shell):
    cell = "%%loma --const N M --precision 32\ndef f(x: float) -> float:\n    return N * x + M"
    run(shell, "N, M = 3, 0.1", cell, "N = 4")
    assert shell.ev("f(1.0)") == pytest.approx(3.1) and float(shell.ev("f(1.0)")) != 3.1
    run(shell, cell)
    assert shell.ev("f(1.0)") == pytest.approx(4.1)


def test_notebook_variables_are_not_otherwise_visible(shell):
    with pytest.raises(adnb.CompileError):
        run(shell, "N = 3", "%%loma\ndef f() -> float:\n    return N")


@pytest.mark.parametrize(
    ("cell", "error", "words"),
    [
        ("%%loma --precision 16\npass", ValueError, "invalid choice"),
        ("%%loma --fast\npass", ValueError, "usage: %%loma "),
        ("%%loma --const missing\npass", NameError, "missing"),
        ("%%loma --const In\npass", TypeError, "must be a number"),
        ("%loma_show missing", NameError, "not a loma function"),
        ("%loma_show dist --stage assembly", ValueError, "choose one of"),
        ("%loma_show", ValueError, "NAME"),
        ("%loma_cache burn", ValueError, "invalid choice"),
        ("%loma_report all", ValueError, "unrecognized"),
    ],
)
def test_a_bad_option_is_an_ordinary_exception(shell, cell, error, words):
    with pytest.raises(error, match=words):
        run(shell, DIST, cell)


def test_a_compile_error_shows_the_cell_and_line_and_none_of_our_frames(shell):
    run(shell, DIST)
    with capture_output() as captured:
        result = shell.run_cell("%%loma\ndef f(x: float) -> float:\n    return y", store_history=True)
    assert result.error_in_exec.lineno == 3 and "f" not in shell.user_ns
    assert "<loma cell 2>:3" in captured.stdout and "return y" in captured.stdout and ".py" not in captured.stdout


def test_a_run_time_error_shows_the_loma_line(shell):
    run(shell, "%%loma\ndef f(a: Array[float]) -> float:\n    return a[7]")
    with capture_output() as captured:
        shell.run_cell("f([1.0])")
    assert "return a[7]" in re.sub(r"\x1b\[[0-9;]*m", "", captured.stdout)


def test_the_report_is_a_table_and_a_picture(shell):
    [output] = run(shell, DIST, LOSS, DIST + " * x", "d_loss(1.0, None, 1.0)", "%loma_report").outputs
    assert re.search(r"_d_rev_loss +compiled .* callee `dist` changed", output.data["text/plain"])
    page = ElementTree.fromstring(f"<body>{output.data['text/html']}</body>")
    assert "callee dist changed" in "".join(page.find("table").itertext())
    assert {text.text for text in page.iterfind(".//{*}svg//{*}text")} == {"dist", "loss", "_d_rev_loss"}


def test_the_report_option_and_an_empty_report(shell):
    assert "Nothing has been built" in run(shell, "%loma_report").outputs[0].data["text/html"]
    [output] = run(shell, DIST, LOSS.replace("%%loma", "%%loma --report")).outputs
    assert output.data["text/plain"].endswith("1 compiled, 0 cached")


@pytest.mark.parametrize("name", ["loss", "d_loss", "g"])
def test_every_stage_can_be_shown(shell, name):
    run(shell, DIST, LOSS, "from adnb import grad; g = grad(loss)")
    for stage in ("normal", "loops", "trace", "reverse", "c"):
        [output] = run(shell, f"%loma_show {name} --stage {stage}").outputs
        assert "".join(ElementTree.fromstring(output.data["text/html"]).itertext()).strip()


def test_a_listing_is_highlighted_and_escaped():
    html = Listing('if a < b: print("<script>")', "normal")._repr_html_()
    assert "<script>" not in html and "&lt;script&gt;" in html and ">if</span>" in html
    prose = Listing("on 8 lanes and on threads", "loops")._repr_html_()
    assert ">lanes</span>" in prose and ">and</span>" not in prose


def test_help_shows_the_signature_and_docstring(shell):
    run(shell, '%%loma\ndef f(x: float, n: int = 2) -> float:\n    "Scales x."\n    return n * x')
    text = shell.object_inspect_text("f")
    assert "Scales x." in text and "n:" in text


def test_the_cache_magic(shell, cache):
    run(shell, DIST, LOSS)
    assert str(cache) in run(shell, "%loma_cache").stdout
    assert "code of _d_rev_loss" in run(shell, "%loma_cache list").stdout
    assert "empty" in run(shell, "%loma_cache clear", "%loma_cache list").stdout
    assert shell.ev("d_loss(2.0, None, 1.0)") == 12
