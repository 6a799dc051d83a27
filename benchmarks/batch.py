"""`adnb run` on a warm cache, against papermill on the same notebook without its loma; and a sweep on a cold one."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import nbformat

from benchmarks.harness import command
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import once, race

PARAMETERS = "size = 1000"
SETUP = "import numpy as np\nx = np.linspace(0.0, 1.0, size)"
# These do next to nothing, so that they hide none of adnb's own time.
PYTHON = "print(np.sin(x + {k}).sum())"
LOMA = """%%loma
def f{k}(x: Array[float]) -> float:
    total = 0.0
    for v in x:
        total += sin(v + {k})
    return total
"""
USE = "assert np.allclose(adnb.grad(f{k})(x), np.cos(x + {k}))"
FUNCTIONS = (1, 5, 20)
SWEEP_FUNCTIONS = 5


def write(path: Path, functions: int, with_loma: bool) -> None:
    sources = [PARAMETERS, SETUP, *["%load_ext adnb\nimport adnb"] * with_loma]
    for k in range(functions):
        sources += [each.format(k=k) for each in ((PYTHON, LOMA, USE) if with_loma else (PYTHON,))]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    notebook.cells[0].metadata.tags = ["parameters"]
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(notebook, path)


def last_line(*arguments: object, cores: set[int] | None = None) -> str:
    pin = partial(os.sched_setaffinity, 0, cores) if cores else None
    words = [sys.executable, "-m", *map(str, arguments)]
    finished = subprocess.run(words, capture_output=True, text=True, preexec_fn=pin)
    if finished.returncode:
        sys.exit(finished.stderr)
    return finished.stdout.rstrip().rpartition("\n")[2]


def warm_runs(folder: Path, quick: bool) -> None:
    ours, theirs = folder / "ours.ipynb", folder / "theirs.ipynb"
    # On one core, nothing is gained by starting the kernel while papermill is imported.
    pinnings = {"all": None} | ({"1": {min(os.sched_getaffinity(0))}} if hasattr(os, "sched_getaffinity") else {})
    rows = []
    for functions in FUNCTIONS[:1] if quick else FUNCTIONS:
        write(ours, functions, with_loma=True)
        write(theirs, functions, with_loma=False)
        adnb = ["adnb", "run", ours]
        papermill = ["papermill", theirs, folder / "theirs.out.ipynb"]
        last_line(*adnb)
        last_line(*papermill)
        for label, cores in pinnings.items():
            commands = {"adnb": [*adnb, "--require-cached"], "papermill": papermill}
            samplers = {name: once(partial(last_line, *words, cores=cores)) for name, words in commands.items()}
            mine, peer = race(samplers, rounds=1 if quick else 7).values()
            rows.append([str(functions), label, duration(mine), duration(peer), times(mine / peer)])
    headings = ["gradients", "cores", "adnb run", "papermill, Python cells alone", "adnb ÷ papermill"]
    print_table("A run on a warm cache", headings, rows)


def cold_sweep(folder: Path, quick: bool) -> None:
    count = 4 if quick else 40
    write(book := folder / "swept.ipynb", SWEEP_FUNCTIONS, with_loma=True)
    grid = f"size={','.join(str(1000 + k) for k in range(count))}"
    os.environ["ADNB_CACHE_DIR"] = str(folder / "cold")
    said = []
    seconds = once(lambda: said.append(last_line("adnb", "run", book, "--grid", grid, "-o", folder / "sweep")))()
    row = [str(count), str(SWEEP_FUNCTIONS), said[0], duration(seconds), duration(seconds / count)]
    print_table("A sweep on a cold cache", ["runs", "gradients", "artefacts", "time", "for each run"], [row])


def main() -> None:
    parts = {"run": warm_runs, "sweep": cold_sweep}
    options = command.parser(__doc__, parts).parse_args()
    # papermill is to use this environment's kernel too, whichever others are registered.
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    with command.fresh_cache() as folder:
        for name in options.only or parts:
            parts[name](folder, options.quick)


if __name__ == "__main__":
    main()
