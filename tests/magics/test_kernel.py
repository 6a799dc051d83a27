"""What only a real kernel shows: the progress line, among a cell's own outputs."""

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
