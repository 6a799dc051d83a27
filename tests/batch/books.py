"""Notebooks to run, and ways to look at what became of them."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import psutil

LOAD = "%load_ext adnb"
SQUARE = "%%loma\ndef f(x: float) -> float:\n    return x * x\nd_f = rev_diff(f)"
# Leaves the ids of the kernel and of a child in the file `pids`, and holds the GIL for good, deaf to interrupts.
HANG = """
import os, signal, subprocess, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "600"])
with open("draft", "w") as file:
    print(os.getpid(), child.pid, os.getppid(), file=file)
os.rename("draft", "pids")
import ctypes; ctypes.PyDLL(None).sleep(600)
"""


def write(path, *sources, parameters=None, **metadata):
    """A source may come with a tag, as a pair."""
    tagged = [(parameters, "parameters")] if parameters else []
    tagged += [source if isinstance(source, tuple) else (source,) for source in sources]
    cells = [nbformat.v4.new_code_cell(source, metadata={"tags": tags}) for source, *tags in tagged]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), path)


def strict_json(path):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return json.loads(Path(path).read_bytes(), parse_constant=refuse)


def printed(path):
    """What the cells of an executed notebook printed. The notebook is validated first."""
    nbformat.validate(strict_json(path))
    outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])]
    return "".join(output.text for output in outputs if output.get("name") == "stdout").strip()


def runs(folder):
    return strict_json(Path(folder, "index.json"))["runs"]


def statuses(folder):
    return [run["status"] for run in runs(folder)]


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def hanging(folder="."):
    """Waits until a kernel reaches `HANG`, and returns its process, its child and its parent."""
    until(Path(folder, "pids").exists)
    return [psutil.Process(int(word)) for word in Path(folder, "pids").read_text().split()]


def gone(*processes):
    def lives(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(lives, processes))


@contextmanager
def started(*arguments, cwd=None, **variables):
    """Runs `python -m` with the arguments, and kills it on exit."""
    command = [sys.executable, "-m", *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, env=os.environ | variables) as process:
        try:
            yield process
        finally:
            process.kill()
