"""How long a user waits for a gradient: of natural programs against JAX, and of a ten-line loop against others too."""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain, count
from pathlib import Path
from tempfile import mkdtemp

import cffi
import numpy as np

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.processes import new_process, remote_sampler
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import race, race_calls
from benchmarks.programs import natural, sets
from benchmarks.waiting import editing, notebook, programs, with_adnb
from benchmarks.waiting.first_gradient import POINT

PEERS = ("JAX", "Warp", "Taichi")
TOOLS = ("adnb", *PEERS)
NOTEBOOK_SIZES = (3, 200)
# No edit repeats an earlier one, which a cache would know.
_factors = (2 + edit / 64 for edit in count())


def check(tool: str, gradient: np.ndarray, factor: float = editing.FACTOR) -> None:
    x = POINT
    y_times_slope = np.where(x > 0, x * np.sin(x) * (np.sin(x) + x * np.cos(x)), np.expm1(x) * np.exp(x))
    require_agreement("the ten-line loop", {"the formula": 2 * factor * y_times_slope, tool: gradient})


def time_new_process(tool: str, cache: Path) -> float:
    arguments = [sys.executable, "-m", "benchmarks.waiting.first_gradient", tool.lower(), str(cache)]
    finished = subprocess.run(arguments, capture_output=True, text=True)
    if finished.returncode:
        raise SystemExit(f"{tool} failed:\n{finished.stderr}")
    seconds, *gradient = map(float, finished.stdout.splitlines()[-1].split())
    check(tool, np.array(gradient))
    return seconds


def time_edit(tool: str, process: ProcessPoolExecutor, edit: Callable[[float], tuple[float, np.ndarray]]) -> float:
    factor = next(_factors)
    seconds, gradient = process.submit(edit, factor).result()
    check(tool, gradient, factor)
    return seconds


def against_peers(folder: Path, rounds: int) -> None:
    def time_empty_cache(tool: str) -> float:
        return time_new_process(tool, Path(mkdtemp(dir=folder)))

    warm = {tool: partial(time_new_process, tool, folder / tool) for tool in TOOLS}
    for fill_cache in warm.values():
        fill_cache()
    waits = {
        "new process, warm cache": race(warm, rounds),
        "new process, empty cache": race({tool: partial(time_empty_cache, tool) for tool in TOOLS}, rounds),
    }
    with ExitStack() as stack:
        calls, edits = {}, {}
        for tool in TOOLS:
            process = stack.enter_context(new_process())
            calls[tool] = remote_sampler(process, partial(editing.start, tool.lower(), str(folder / tool)))
            edits[tool] = partial(time_edit, tool, process, partial(editing.edit, tool.lower(), folder))
            # The first edit loads the parts of a compiler that a warm start does without.
            edits[tool]()
        waits["one call on tiny input"] = race(calls, rounds)
        waits["from an edit to the new gradient"] = race(edits, rounds)
    rows = [
        [wait, *map(duration, seconds.values()), times(min(seconds[peer] for peer in PEERS) / seconds["adnb"])]
        for wait, seconds in waits.items()
    ]
    print_table("Waiting for the gradient of a ten-line loop", ["wait", *TOOLS, "best peer ÷ adnb"], rows)


def in_notebooks(rounds: int, build_all: bool) -> None:
    with ExitStack() as stack:
        edits = {}
        for size in NOTEBOOK_SIZES:
            process = stack.enter_context(new_process())
            process.submit(notebook.start, size, build_all).result()
            edits[size] = partial(time_edit, "adnb", process, notebook.edit)
            edits[size]()
        small, large = race(edits, rounds).values()
    headings = [*(f"among {size} functions" for size in NOTEBOOK_SIZES), "ratio"]
    row = [duration(small), duration(large), times(large / small)]
    print_table("From an edit of a function to the gradients of its two callers", headings, [row])


def against_cffi(rounds: int) -> None:
    ffi = cffi.FFI()
    ffi.cdef("double ldexp(double, int); void *memcpy(void *, const void *, size_t);")
    libc = ffi.dlopen(None)
    scale = adnb.compile("def scale(x: float, n: int) -> float:\n    return x * n").scale

    def copy_in_c() -> np.ndarray:
        result = np.empty_like(POINT)
        libc.memcpy(ffi.from_buffer(result), ffi.from_buffer(POINT), POINT.nbytes)
        return result

    pairs = {
        "two numbers to a number": (partial(scale, 1.5, 2), partial(libc.ldexp, 1.5, 1)),
        "an array to a new one: the gradient, against `memcpy`": (with_adnb.define(POINT)[1], copy_in_c),
    }
    rows = []
    for shape, (ours, bare) in pairs.items():
        seconds, bare_seconds = race_calls({"adnb": ours, "cffi": bare}, rounds).values()
        rows.append([shape, duration(seconds), duration(bare_seconds), times(seconds / bare_seconds)])
    print_table("A tiny call against a bare one in cffi's ABI mode", ["call", "adnb", "cffi", "adnb ÷ cffi"], rows)


def main() -> None:
    parts = ("programs", "peers", "notebook", "cffi")
    parser = command.parser(__doc__, parts)
    parser.add_argument("--set", nargs="+", choices=(*sets.NATURAL_SETS, "natural"), default=["natural"])
    parser.add_argument("--folder", type=Path, metavar="DIR", help="natural programs from anywhere, in place of --set")
    options = parser.parse_args()
    chosen, rounds = options.only or parts, 1 if options.quick else 9
    # Taichi would ask its makers' server for a newer version as it starts.
    os.environ["TI_SKIP_VERSION_CHECK"] = "ON"
    with command.fresh_cache() as folder:
        if "programs" in chosen:
            found = (
                natural.programs_in(options.folder) if options.folder else chain(*map(sets.programs_of, options.set))
            )
            programs.against_jax(list(found), folder, min(rounds, 3))
        if "peers" in chosen:
            against_peers(folder, rounds)
        if "notebook" in chosen:
            in_notebooks(rounds, build_all=not options.quick)
        if "cffi" in chosen:
            against_cffi(rounds)


if __name__ == "__main__":
    main()
