"""`adnb run --scheduler`, on a real `dask scheduler` and `dask worker`s."""

import json
import shutil
import signal
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import dask
import pytest
from distributed import Client

from tests.batch.books import HANG, LOAD, SQUARE, gone, hanging, printed, runs, started, statuses, until, write

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """Starts a worker for each cache, in a folder of its own. Returns the scheduler's address and the workers."""
    with ExitStack() as processes:

        def start(*caches):
            file = tmp_path / "scheduler.json"
            processes.enter_context(started("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file))
            until(lambda: file.exists() and file.read_text().endswith("}"))
            address = json.loads(file.read_text())["address"]
            options = [address, *LOOPBACK, "--nthreads", 1, "--no-nanny", "--memory-limit", "3GB"]
            workers = []
            for number, cache in enumerate(caches):
                (folder := tmp_path / f"worker{number}").mkdir()
                worker = started("dask", "worker", *options, cwd=folder, ADNB_CACHE_DIR=str(tmp_path / cache))
                workers.append(processes.enter_context(worker))
            with Client(address, timeout=120) as client:
                client.wait_for_workers(len(caches), timeout=120)
            return address, workers

        yield start


def test_workers_need_none_of_the_clients_files_and_use_their_own_caches(cluster, run, tmp_path, monkeypatch):
    address, _ = cluster("one", "other")
    # Each waits for the other, so that both workers get a run.
    meet = f"""
import os, pathlib, time
place = pathlib.Path({str(tmp_path)!r})
(place / f"here{{x}}").touch()
while len(list(place.glob("here?"))) < 2:
    time.sleep(0.05)
print(d_f(x, None, 1.0), os.environ["ADNB_MEMORY_LIMIT"], os.path.basename(os.getcwd()))
"""
    write("client/book.ipynb", LOAD, SQUARE, meet, parameters="x = 0")
    connect = Client.__init__

    def vanish(*arguments):
        shutil.rmtree("client")
        connect(*arguments)

    monkeypatch.setattr(Client, "__init__", vanish)
    swept = run(f"client/book.ipynb --grid x=1,2 -o out --scheduler {address} --timeout 120")
    assert swept.last == "2 compiled, 0 cached"
    slopes, limits, folders = zip(*(printed(f"out/{each['file']}").split() for each in runs("out")), strict=True)
    assert slopes == ("2.0", "4.0") and set(limits) == {"3000000000"} and sorted(folders) == ["worker0", "worker1"]
    assert all((tmp_path / name).exists() for name in ("one", "other")) and not (tmp_path / "cache").exists()
    monkeypatch.setattr(Client, "__init__", connect)
    with Client(address, timeout=120) as client:
        profiling = client.run(lambda dask_worker: dask_worker.periodic_callbacks["profile"].is_running())
    assert set(profiling.values()) == {sys.version_info >= (3, 12)}


def test_a_sweep_outlives_a_worker_and_no_kernel_outlives_either(cluster):
    address, workers = cluster("shared", "shared")
    hang_once = f"import os\nif x == 3 and not os.path.exists('pids'):\n    exec({HANG!r})"
    write("book.ipynb", "x = float(x)", hang_once, LOAD, SQUARE, "print(d_f(x, None, 1.0))", parameters="x = 0")
    with started("adnb", "run", "book.ipynb", "--grid", "x=1,2,3,4", "-o", "out", "--scheduler", address) as command:
        kernel, child, parent = hanging()
        until(lambda: statuses("out")[:2] == ["ok", "ok"])
        [victim] = [worker for worker in workers if worker.pid == parent.pid]
        victim.kill()
        assert command.wait(120) == 0
    until(lambda: gone(kernel, child))
    assert [printed(f"out/{each['file']}") for each in runs("out")] == ["2.0", "4.0", "6.0", "8.0"]
    assert sum(each["compiled"] for each in runs("out")) == 1

    Path("pids").unlink()
    with started("adnb", "run", "book.ipynb", "--grid", "x=3", "-o", "again", "--scheduler", address) as command:
        kernel, child, survivor = hanging()
        command.send_signal(signal.SIGINT)
        assert command.wait(120) == 130
    until(lambda: gone(kernel, child))
    assert not gone(survivor)


def test_a_scheduler_that_is_not_there_is_one_line(run):
    write("book.ipynb", parameters="x = 0")
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        [message] = run(f"book.ipynb --grid x=1 -o out --scheduler {address}", status=1).err.splitlines()
    assert f"cannot reach a Dask scheduler at {address}" in message
