"""`adnb run --grid`, on the local cluster."""

import os
import shutil
import signal
import socket
from pathlib import Path

import psutil
import pytest

from adnb.batch.clusters import local_cluster
from adnb.batch.index import locked_folder
from tests.batch.books import HANG, LOAD, SQUARE, gone, hanging, printed, runs, started, statuses, until, write
from tests.incremental.notebook import ROOT
from tests.sizes import size


def test_on_a_cold_cache_each_artefact_is_compiled_once_and_jobs_share_the_machine(run, monkeypatch, scratch):
    monkeypatch.setenv("ADNB_NUM_THREADS", "9")
    monkeypatch.setenv("OMP_NUM_THREADS", "2,1")
    monkeypatch.setenv("ADNB_MEMORY_LIMIT", "2e9")
    # A sweep on one machine has no business with the network.
    aims = []
    monkeypatch.setattr(socket.socket, "connect", lambda self, address: aims.append(address))
    shares = "*(os.environ[name] for name in ('ADNB_NUM_THREADS', 'OMP_NUM_THREADS', 'ADNB_MEMORY_LIMIT'))"
    report = f"import os\nprint(f(x) * scale + shift, d_f(x, None, 1.0), {shares})"
    write("book.ipynb", LOAD, SQUARE, report, parameters="x = scale = shift = 0")
    xs = range(size(2, 20))
    count = 2 * len(xs)
    swept = run(f"book.ipynb --grid x={','.join(map(str, xs))} scale=1,0.5 -p shift 7 -o out --jobs 4")
    assert swept.out == f"wrote out/index.json: {count} ok\n2 compiled, {2 * count - 2} cached\n"
    assert f"[{count}/{count}]" in swept.err and len(swept.err.splitlines()) == count
    grid = [{"shift": 7, "x": x, "scale": scale} for x in xs for scale in (1, 0.5)]
    assert [each["parameters"] for each in runs("out")] == grid
    assert runs("out")[1]["file"].lstrip("0") == "2_x=0_scale=0.5.ipynb"
    for each, point in zip(runs("out"), grid, strict=True):
        x = float(point["x"])
        assert printed(f"out/{each['file']}") == f"{x * x * point['scale'] + 7} {2 * x} 2 1 500000000"
    assert not aims and not os.listdir(scratch)


def test_the_local_cluster_listens_on_loopback_only():
    def listening():
        return {each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN}

    before = listening()
    with local_cluster(1):
        opened = listening() - before
    assert {address.ip for address in opened} == {"127.0.0.1"}
    # The port of the user's own dashboard stays free.
    assert 8787 not in {address.port for address in opened}


def test_a_failure_stops_one_run_and_values_stay_text(run):
    write(
        "book.ipynb",
        "print(label)\nif label == 'a,b':\n    import os; os._exit(1)\nlen(label)",
        parameters="label = ''",
    )
    long = "../$(touch made)/" + "é" * 300
    swept = run(f"""book.ipynb --grid 'label="a,b",inf,{long}' -o out""", status=1)
    assert statuses("out") == ["failed", "failed", "ok"] and "1 ok, 2 failed" in swept.out
    died, raised, fine = runs("out")
    assert died["error"] == "failed in cell [3]: the kernel died" and died["error"] in swept.err
    assert "TypeError" in raised["error"] and printed(f"out/{raised['file']}") == "inf"
    assert printed(f"out/{fine['file']}") == fine["parameters"]["label"] == long
    assert sorted(os.listdir("out")) == [died["file"], raised["file"], fine["file"], "index.json"]
    assert not Path("made").exists()


def test_a_timeout_stops_one_run(run):
    write("book.ipynb", "import time\ntime.sleep(seconds)", parameters="seconds = 0")
    line = "book.ipynb --grid seconds=600,601 -o out --jobs 1 --timeout 0.5"
    assert "2 timeout" in run(line, status=1).out
    assert all(each["error"].startswith("timed out after 0.5 s") for each in runs("out"))


def test_an_interrupted_sweep_is_resumed_unless_something_has_changed(run):
    log = "import os\nprint(n, file=open('log', 'a'), flush=True)"
    cells = [log, f"if n == 2 and not os.path.exists('pids'):\n    exec({HANG!r})"]
    write("book.ipynb", *cells, parameters="n = 0")
    line = "--grid n=1,2,3 book.ipynb -o out --jobs 1"
    with started("adnb", "run", *line.split()) as command:
        kernel, child, _ = hanging()
        until(lambda: "ok" in statuses("out"))
        command.send_signal(signal.SIGINT)
        assert command.wait(120) == 130
    until(lambda: gone(kernel, child))
    assert statuses("out") == ["ok", "pending", "pending"]

    index = Path("out/index.json").read_bytes()
    assert "add --resume" in run(line, status=1).err
    assert "other parameters" in run(line.replace("3", "3.0") + " --resume", status=1).err
    write("book.ipynb", *cells, parameters="n = 1")
    assert "book.ipynb has changed" in run(line + " --resume", status=1).err
    assert Path("out/index.json").read_bytes() == index

    write("book.ipynb", *cells, parameters="n = 0", saved="again")
    for _ in range(2):
        assert "3 ok" in run(line + " --resume").out
    assert Path("log").read_text().split() == ["1", "2", "2", "3"]


@pytest.mark.parametrize(
    ("name", "words"),
    [("index.json", "not the index of a sweep"), ("1_n=1.ipynb", "not from `adnb run`"), ("2_n=2.ipynb", "itself")],
)
def test_a_sweep_overwrites_nothing_that_is_not_its_own(run, name, words):
    for path in ("2_n=2.ipynb", name):
        write(path, parameters="n = 0")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert words in run("2_n=2.ipynb --grid n=1,2 -o .", status=1).err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_two_sweeps_do_not_share_a_folder(run):
    write("book.ipynb", parameters="n = 0")
    with locked_folder(Path("out")):
        assert "another sweep" in run("book.ipynb --grid n=1 -o out", status=1).err


def test_a_sweep_that_an_earlier_version_left_unfinished_is_resumed(run, monkeypatch):
    samples = ROOT / "tests" / "stored" / "samples"
    shutil.copy(samples / "slope.ipynb", ".")
    shutil.copytree(samples / "sweep", "sweep")
    (finished, _), notebook = runs("sweep"), Path("sweep/1_k=2.ipynb").read_bytes()
    monkeypatch.setenv("MENDED", "1")
    assert "2 ok" in run("slope.ipynb --grid k=2,3 -o sweep --resume").out
    assert printed("sweep/2_k=3.ipynb") == "slope 6.0" and "error" not in runs("sweep")[1]
    assert runs("sweep")[0] == finished and Path("sweep/1_k=2.ipynb").read_bytes() == notebook
