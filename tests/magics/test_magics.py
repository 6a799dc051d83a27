"""The magics, in a shell in this process."""

import re
import warnings
from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from IPython.core.completer import provisionalcompleter
from IPython.utils.capture import capture_output

import adnb
from adnb.incremental.report import Report
from adnb.magics.listing import Listing
from adnb.magics.report import ReportView

DIST = "%%loma\ndef dist(x: float) -> float:\n    return x * x"
LOSS = "%%loma\ndef loss(x: float) -> float:\n    return 3 * dist(x)\nd_loss = rev_diff(loss)"


def run(shell, *cells):
    """Returns what the last cell printed and displayed."""
    for cell in cells:
        with capture_output() as captured:
            result = shell.run_cell(cell, store_history=True)
        result.raise_error()
    return captured


def figure(page):
    return ElementTree.fromstring(b64decode(page.find(".//img").get("src").partition(",")[2]))


def plain(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def failure(shell, cell):
    """What a cell that fails shows."""
    with capture_output() as captured:
        assert not shell.run_cell(cell, store_history=True).success
    return plain(captured.stdout)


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
    assert re.match(r"\w+Error: ", failure(shell, cell))


def test_a_compile_error_shows_the_cell_and_line_and_none_of_our_frames(shell):
    run(shell, DIST)
    with capture_output() as captured:
        result = shell.run_cell("%%loma\ndef f(x: float) -> float:\n    return y", store_history=True)
    assert result.error_in_exec.lineno == 3 and "f" not in shell.user_ns
    assert "<loma cell 2>:3" in captured.stdout and "return y" in captured.stdout and ".py" not in captured.stdout


def test_a_run_time_error_shows_the_loma_line(shell):
    run(shell, "%%loma\ndef f(a: Array[float]) -> float:\n    return a[7]")
    shown = failure(shell, "f([1.0])")
    assert "f([1.0])" in shown and "<loma cell 1>" in shown and "> 3     return a[7]" in shown and ".py" not in shown


@pytest.mark.parametrize("mode", ["Context", "Plain"])
@pytest.mark.parametrize(
    "cell", ["dist('a')", "grad(dist, wrt='q')", "try: dist()\nexcept TypeError: raise KeyError('mine')"]
)
def test_tracebacks_leave_out_our_frames_unless_they_are_asked_for(shell, cell, mode):
    run(shell, DIST, "from adnb import grad", f"%xmode {mode}")
    shown = failure(shell, cell)
    assert "dist" in shown and re.search(r"Cell In\[4\]|<ipython-input-4-", shown) and adnb.__path__[0] not in shown
    run(shell, "%xmode Verbose")
    assert "handles.py" in failure(shell, cell)


def test_our_own_bugs_keep_their_frames(shell, monkeypatch):
    monkeypatch.setattr("adnb.compiler.frontend.program.Program.check", lambda *_: 1 / 0)
    shown = failure(shell, DIST)
    assert "InternalError" in shown and "passes.py" in shown


def test_a_warning_names_its_place_once(shell):
    with pytest.warns(adnb.DerivativeWarning) as caught:
        run(shell, "%%loma\ndef f(x: float) -> float:\n    return 1.0\ng = grad(f)")
    shown = warnings.formatwarning(caught[0].message, caught[0].category, caught[0].filename, caught[0].lineno)
    assert shown.startswith("DerivativeWarning: `x`") and shown.count("<loma cell 1>:2") == 1


def test_the_report_is_a_table_and_a_picture(shell):
    [output] = run(shell, DIST, LOSS, DIST + " * x", "d_loss(1.0, None, 1.0)", "%loma_report").outputs
    assert re.search(r"_d_rev_loss +compiled .* callee `dist` changed", output.data["text/plain"])
    page = ElementTree.fromstring(f"<body>{output.data['text/html']}</body>")
    assert "callee dist changed" in "".join(page.find("table").itertext())
    assert [text.text for text in figure(page).iterfind("{*}text")][2:] == ["dist", "loss", "rev_diff(loss)"]


def test_text_from_the_user_stays_text_in_every_view(shell):
    markup = "</pre><b>&amp;"
    run(shell, f'%%loma\ndef é(x: float) -> float:\n    "{markup}"\n    assert x > 0, "{markup}"\n    return x * x')
    for stage in ("normal", "reverse", "c"):
        [output] = run(shell, f"%loma_show é --stage {stage}").outputs
        page = ElementTree.fromstring(output.data["text/html"])
        assert "".join(page.itertext()).strip() == output.data["text/plain"].strip() and page.find(".//b") is None
        assert stage == "c" or markup in output.data["text/plain"]
    assert markup not in shell.object_inspect_mime("é", 1)["text/html"]


def test_a_reason_and_a_label_stay_text():
    module = adnb.compile("def f(x: float) -> float:\n    return x")
    module.f(1.0)
    [record] = module.report
    view = ReportView(Report([replace(record, reason="<i>`<u>`", label="f.<b>&")]), module.f.workspace.revision.graph)
    page = ElementTree.fromstring(f"<body>{view._repr_html_()}</body>")
    assert {"f.<b>&", "<i>", "<u>"} <= set(page.itertext()) and "f.<b>&" in figure(page).itertext()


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


SCALE = 'def f(x: float, n: int = 2) -> float:\n    "Scales x."\n    return n * x  # the product'
POINT = 'class P:\n    "A point."\n    x: float'


@pytest.mark.parametrize(
    ("name", "summary", "source"),
    [
        ("f", ["f(x: float64, n: int64 = 2) -> float64", "Scales x.", "<loma cell 1>:2"], SCALE),
        ("d", ["_dreturn", "d = rev_diff(f)"], f"{SCALE}\n\nd = rev_diff(f)"),
        ("g", ["g(x: float64", "grad(f)", "Scales x."], SCALE),
        ("P", ["P(x: float64)", "A point."], POINT),
        ("_dP", ["_dP(x: _dfloat)"], ""),
        ("m.f", ["Scales x."], SCALE),
    ],
)
def test_help_describes_the_loma_definition(shell, name, summary, source):
    run(shell, f"%%loma\n{SCALE}\nd = rev_diff(f)\n{POINT}", "%colors linux")
    run(shell, f"import adnb; g = adnb.grad(f); m = adnb.compile({SCALE!r})")
    short, full = (plain(shell.object_inspect_text(name, level)) for level in (0, 1))
    assert all(words in short for words in summary) and "Source" not in short and source in full
    assert not re.search(r"\.py|\*args|\*values", short + full)


def test_help_says_why_a_function_no_longer_compiles(shell):
    run(shell, DIST, LOSS, DIST.replace("x: float", "x: float, y: float"))
    assert "no longer compiles" in shell.object_inspect_text("loss") and "`y`" in shell.object_inspect_text("loss")


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        ("%%loma --pre", "--precision", "--const"),
        ("%%loma --const SIZ", "SIZE", "--report"),
        ("%loma_show ", "loss", "SIZE"),
        ("%loma_show loss --stage ", "reverse", "loss"),
        ("%loma_cache p", "prune", "print"),
        ("%%loma\ndef f(x: Arr", "Array", "sin"),
        ("%%loma\ndef f(x: float) -> float:\n    return 2*hyp", "hypot", "Array"),
        ("%%loma\ng = rev_", "rev_diff", "fwd_diff"),
        ("di", "dist", "digamma"),
        ("dist(", "x=", "sin"),
    ],
)
def test_completion(shell, text, offered, withheld):
    run(shell, DIST, "%%loma\ndef loss(x: float) -> float:\n    return dist(x)", "SIZE = 3")
    with provisionalcompleter():
        found = list(shell.Completer.completions(text, len(text)))
    results = {text[: each.start] + each.text for each in found}
    start = re.sub(r"[\w-]*$", "", text)
    assert start + offered in results and start + withheld not in results


def test_the_cache_magic(shell, cache):
    run(shell, DIST, LOSS)
    assert str(cache) in run(shell, "%loma_cache").stdout
    assert "code of _d_rev_loss" in run(shell, "%loma_cache list").stdout
    assert "empty" in run(shell, "%loma_cache clear", "%loma_cache list").stdout
    assert shell.ev("d_loss(2.0, None, 1.0)") == 12
