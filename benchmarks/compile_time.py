"""How the time from source to a first result grows, for ten times the code."""

import cmath
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import Sampler, once, race

POINT = 0.7
_versions = count(1)


def statements(size: int, factor: float) -> str:
    body = "".join(f"    y = {factor} * sin(y) + x / {k + 1}\n" for k in range(size))
    return f"def f(x: float) -> float:\n    y = x\n{body}    return y\n"


def terms(size: int, factor: float) -> str:
    return f"def f(x: float) -> float:\n    return {' + '.join(f'sin({factor + k} * x)' for k in range(size))}\n"


def functions(size: int, factor: float) -> str:
    """One function calls all the others."""
    callees = "".join(f"def g{k}(x: float) -> float:\n    return x * sin({factor + k} * x)\n" for k in range(size))
    body = "".join(f"    y += g{k}(x)\n" for k in range(size))
    return f"{callees}def f(x: float) -> float:\n    y = 0.0\n{body}    return y\n"


def chain(size: int, factor: float) -> str:
    """Each function calls the next."""
    names = ["f", *(f"g{k}" for k in range(1, size)), "sin"]
    return "".join(
        f"def {names[k]}(x: float) -> float:\n    return {factor} * sin({names[k + 1]}(x)) + x / {k + 1}\n"
        for k in range(size)
    )


Writer = Callable[[int, float], str]
SHAPES: dict[str, tuple[Writer, int, str]] = {
    "statements": (statements, 1_000, "statements"),
    "terms": (terms, 200, "terms of one sum"),
    "functions": (functions, 50, "functions with one caller"),
    "chain": (chain, 50, "functions in a chain of calls"),
}


def in_python(source: str, differentiate: bool) -> float:
    """The sources are Python too, and a complex step gives their derivative to full precision."""
    step = 1e-30
    namespace: dict[str, Any] = {"sin": cmath.sin}
    exec(source, namespace)
    result = namespace["f"](POINT + step * 1j)
    return result.imag / step if differentiate else result.real


def first_result(write: Writer, size: int, differentiate: bool) -> float:
    """In seconds. Every function is new each time, so that no cache helps."""
    source = write(size, 0.5 + next(_versions) / 1024)
    results = {"Python": in_python(source, differentiate)}

    def build_and_call() -> None:
        function = adnb.compile(source).f
        results["adnb"] = (adnb.grad(function) if differentiate else function)(POINT)

    seconds = once(build_and_call)()
    require_agreement(f"{size} {write.__name__}", results)
    return seconds


def row(write: Writer, size: int, unit: str) -> list[str]:
    cells = [f"{size:,} → {10 * size:,} {unit}"]
    for differentiate in (False, True):
        samplers: dict[int, Sampler] = {n: partial(first_result, write, n, differentiate) for n in (size, 10 * size)}
        small, large = race(samplers, rounds=1).values()
        cells += [f"{duration(small)} → {duration(large)}", times(large / small)]
    return cells


def main() -> None:
    options = command.parser(__doc__, SHAPES).parse_args()
    shapes = [SHAPES[name] for name in options.only or SHAPES]
    shrinking = 10 if options.quick else 1
    with command.fresh_cache():
        # Importing the passes is paid once, and would flatter the first ratio.
        first_result(statements, 1, differentiate=True)
        rows = [row(write, size // shrinking, unit) for write, size, unit in shapes]
    print_table("From source to a first result", ["code", "function", "growth", "gradient", "growth"], rows)


if __name__ == "__main__":
    main()
