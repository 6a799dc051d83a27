"""Stand-ins for a notebook and for the C compiler, and a way to run code in a new process."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from adnb.api.modules import variables
from adnb.api.sources import definitions_of
from adnb.incremental.workspace import Workspace
from adnb.language.source import Source

ROOT = Path(__file__).parents[2]
fork = multiprocessing.get_context("fork")


class Notebook:
    """What `%%loma` does, without IPython."""

    def __init__(self, *cells):
        self.workspace = Workspace()
        for cell in cells:
            self.run(cell)

    def run(self, cell, precision=64, **constants):
        definitions = definitions_of(Source("<cell>", textwrap.dedent(cell), precision), constants)
        self.workspace.define(definitions)
        vars(self).update(variables(self.workspace, [each.name for each in definitions], precision))

    @property
    def report(self):
        return self.workspace.revision.report

    def record(self, name):
        [record] = [record for record in self.report if record.name == name]
        return record


def statuses(module):
    return [record.status for record in module.report]


def run_python(code, **environment):
    """What a new process prints."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def script(path, body):
    """A shell script to use as `CC`."""
    path.write_text(f"#!/bin/sh\n{textwrap.dedent(body)}\n")
    path.chmod(0o755)
    return str(path)


def counting_compiler(folder):
    """A `CC`, and a function that says how many artefacts it has built."""
    log = folder / "compiles"
    log.touch()
    path = script(folder / "counting-cc", f'[ "$1" = -shared ] && echo >> {log}\nexec cc "$@"')
    return path, lambda: len(log.read_text())


# At zero its gradient multiplies zero by infinity in a loop, which calls for the guarded variant.
MEETS_A_NAN = """
def f(x: Array[float]) -> float:
    total = 0.0
    for _ in range(len(x)):
        for i in range(len(x)):
            total += ({} * x[i] + sqrt(x[i]) * x[i]) / len(x)
    return total
"""
