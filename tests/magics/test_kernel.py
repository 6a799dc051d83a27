"""What only a real kernel shows: the progress line, a cell's line numbers, and the answers to Tab and Shift-Tab."""

import os

import pytest
from jupyter_client.manager import start_new_kernel

from tests.incremental.notebook import ROOT

# `slow` stands for a build, and lasts until its line has been shown.
SETUP = """
%load_ext adnb
import threading
from IPython.display import clear_output, display
from adnb.incremental import progress

def slow():
    shown = threading.Event()
    line = progress.Progress(lambda: shown.set() or "building")
    shown.wait()
    line.close()

progress.DELAY_SECONDS = 0
"""
EMPTY = ("display_data", None)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("kernel"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_DATA_DIR", folder)
        manager, client = start_new_kernel(180, env={**os.environ, "PYTHONPATH": str(ROOT), "IPYTHONDIR": folder})
    assert outputs(client, SETUP) == ([], False)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def outputs(client, code, watched=True):
    """The outputs that a front end ends up with, and whether it ever showed the progress line."""
    content = {"code": code, "silent": False, "stop_on_error": False, "allow_stdin": watched}
    request = client.session.msg("execute_request", content)
    client.shell_channel.send(request)
    kept, seen = [], False
    while True:
        message = client.get_iopub_msg(timeout=180)
        if message["parent_header"].get("msg_id") != request["msg_id"]:
            continue
        kind, content = message["msg_type"], message["content"]
        text = content.get("text") or content.get("data", {}).get("text/plain") or content.get("evalue")
        identity = content.get("transient", {}).get("display_id")
        seen |= str(text).startswith("adnb: building")
        if content.get("execution_state") == "idle":
            return [each[:2] for each in kept], seen
        if kind == "clear_output":
            kept = []
        elif kind == "update_display_data":
            kept = [(each[0], text, identity) if each[2] == identity else each for each in kept]
        elif kind in ("stream", "display_data", "execute_result", "error"):
            kept.append((kind, text, identity))


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ("slow()", [EMPTY]),
        ("slow(); 1 / 0", [EMPTY, ("error", "division by zero")]),
        ("print('a', flush=True); slow(); 2", [("stream", "a\n"), EMPTY, ("execute_result", "2")]),
        ("shown = display(1, display_id=True); slow(); shown.update(2)", [("display_data", "2"), EMPTY]),
        ("slow(); clear_output(); display(2)", [("display_data", "2")]),
    ],
)
def test_the_line_is_emptied_and_the_cell_keeps_its_own_outputs(client, code, left):
    assert outputs(client, code) == (left, True)


def test_the_line_is_not_captured(client):
    outputs(client, "%%capture caught\nslow()")
    assert outputs(client, "caught.outputs") == ([("execute_result", "[]")], False)


def test_there_is_no_line_when_no_one_is_watching(client):
    assert outputs(client, "slow()", watched=False) == ([], False)


@pytest.mark.parametrize("head", ["", "\n", " \n\n", "%%time\n", "\n%%capture\n\n%%time\n"])
def test_line_numbers_are_the_editors(client, head):
    outputs(client, f"{head}%%loma\ndef placed(x: float):\n    return x")
    assert f">:{head.count(chr(10)) + 2}\n" in tooltip(client, "placed|")


def test_an_error_counts_the_lines_above_the_magic(client):
    shown, _ = outputs(client, "\n%%time\n%%loma\ndef f(x: float):\n    return y")
    assert ">:5:12" in dict(shown)["error"]


def test_a_cache_that_cannot_be_written_is_warned_of_once(client, tmp_path):
    (tmp_path / "file").touch()
    cell = f"adnb.compile('N = 1', cache_dir={str(tmp_path / 'file' / 'cache')!r});"
    [(_, warning)], _ = outputs(client, f"import adnb; {cell}", watched=False)
    assert warning.startswith("RuntimeWarning: adnb cannot write its cache") and warning.count("\n") == 1
    assert outputs(client, cell, watched=False) == ([], False)


@pytest.mark.parametrize(("watched", "in_the_cell"), [(True, 1), (False, 2)])
def test_a_small_call_s_general_artefact_is_there_for_the_next_cell(client, tmp_path, watched, in_the_cell):
    source = "def f(a: Array[Array[float]]) -> float: return sum(a * a)"
    cell = f"import adnb, numpy; m = adnb.compile({source!r}, cache_dir={str(tmp_path)!r}); m.f(numpy.ones((20, 3)))"
    assert outputs(client, f"{cell}; len(m.report)", watched)[0][-1] == ("execute_result", str(in_the_cell))
    labels = "[each.label for each in m.report if each.status == 'compiled']"
    assert outputs(client, f"sorted({labels})") == ([("execute_result", "['f', 'f, a: (?, 3)']")], False)


EARLIER = """%%loma
from scipy import stats
class Vec:
    x: float
    def flipped(self) -> Vec:
        return Vec(-self.x)
class Body:
    mass: float
    place: Vec
def energy(speed: float) -> float:
    "Is kinetic."
    return speed * speed"""
IN_FUNCTION = (
    "\n%%time\n%%loma\ndef f(body: In[Body], bodies: Array[Body], d: Diff[Vec], a: Array[float], other):\n    "
)


@pytest.fixture(scope="module")
def editor(client):
    assert outputs(client, EARLIER, watched=False) == outputs(client, "only_in_python = 1") == ([], False)
    return client


def ask(request, text):
    """`|` marks the cursor."""
    return request(text.replace("|", ""), text.index("|"), reply=True, timeout=180)["content"]


def tooltip(client, text):
    return ask(client.inspect, text)["data"].get("text/plain", "")


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        ("return o|", "ones other", "only_in_python open"),
        ("return math.|", "sqrt log2 pi", "zeros nextafter"),
        ("return np.linalg.s|", "solve svd", "sum"),
        ("return stats.norm.l|", "logpdf", "log_density"),
        ("return sum(a, ax|)", "axis=", ""),
        ("return body.|", "mass place", "x dtype"),
        ("return bodies[len(a) - 1].place.flipped().|", "x flipped", "mass"),
        ("return d.x.|", "val dval", "x"),
        ("return a[1:].|", "shape sum", "mass"),
        ("return other.|", "mass x shape", ""),
        ("return zeros(3, Vec)[0].|", "x", "mass"),
        ("return [each.| for each in bodies]", "mass", "x"),
        ("for k, b in enumerate(bodies):\n        if b.|\n            wrong = (\n    return 1", "mass", "x"),
        ("v = body.place\n    v = v + v\n    return hypot(\n        1, v.|\ndef g(): pass", "x", "mass"),
        ("return Vec().|\nclass Vec:\n    edited: float", "edited", "x"),
        ("pass\nclass New:\n    k: int\n    def g(self):\n        self.|", "k g", "x"),
        ("pass\nfrom scipy.special import erf, exp|", "expit", "exp10"),
        ("return 1.|", "", "shape"),
        ("# body.|", "", "mass"),
        ("return \\alpha|", "α", ""),
    ],
)
def test_tab_offers_lomas_names(editor, text, offered, withheld):
    matches = set(ask(editor.complete, IN_FUNCTION + text)["matches"])
    assert matches >= set(offered.split()) and matches.isdisjoint(withheld.split())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("return sum(a|", "sum(a, axis=None"),
        ("return sum(ze|ros(3))", "zeros(*shape, dtype=float)"),
        ("return math.sqrt(abs(1), |", "square root"),
        ("return a.sum(|", "a.sum(axis=None"),
        ("return body.pla|ce", "body.place: Vec"),
        ("return Body(|", "Body(mass: float, place: Vec)"),
        ("return energy(|", "float64"),
        ("return energy(|)\ndef energy(edited): pass", "energy(edited)"),
        ("return sum(|)\ndef sum(mine): pass", "sum(mine)"),
    ],
)
def test_shift_tab_describes_lomas_names(editor, text, words):
    assert words in tooltip(editor, IN_FUNCTION + text)


def test_pythons_names_are_described_only_in_pythons_cells(editor):
    assert "iterable" in tooltip(editor, "sum(|") and not tooltip(editor, IN_FUNCTION + "only_in_python|")
