"""Times functions of the library against their originals, on large input. Each is the same lambda, compiled and not."""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy import linalg, signal, special, stats
from scipy.spatial import distance

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import race, sampler

_random = np.random.default_rng(0)
X, M, ROWS = _random.uniform(0.1, 1, 1_000_000), _random.normal(size=(1000, 1000)), _random.normal(size=(300_000, 3))
STACK, SMALL = _random.normal(size=(20_000, 4, 4)), _random.normal(size=(200, 200))
GRID, POSITIONS = np.linspace(0, 1, 1000), _random.integers(0, 1000, 1_000_000)

CASES: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {
    "logaddexp": (lambda x: np.logaddexp(x, 0.5), (X,)),
    "arcsinh": (lambda x: np.arcsinh(x), (X,)),
    "sign": (lambda x: np.sign(x), (X,)),
    "round": (lambda x: np.round(x, 2), (X,)),
    "std": (lambda x: np.std(x), (X,)),
    "var by columns": (lambda m: np.var(m, axis=0), (M,)),
    "cov": (lambda m: np.cov(m), (M,)),
    "average": (lambda x: np.average(x, weights=x), (X,)),
    "median": (lambda x: np.median(x), (X,)),
    "cumsum": (lambda x: np.cumsum(x), (X,)),
    "cumsum by columns": (lambda m: np.cumsum(m, axis=0), (M,)),
    "argmin": (lambda x: np.argmin(x), (X,)),
    "sort": (lambda x: np.sort(x), (X,)),
    "argsort": (lambda x: np.argsort(x), (X,)),
    "searchsorted": (lambda grid, x: np.searchsorted(grid, x), (GRID, X)),
    "bincount": (lambda k, x: np.bincount(k, x), (POSITIONS, X)),
    "unique": (lambda k: np.unique(k), (POSITIONS,)),
    "index array": (lambda x, k: x[k], (X, POSITIONS)),
    "mask": (lambda x: x[x > 0.5], (X,)),
    "concatenate": (lambda x: np.concatenate([x, x]), (X,)),
    "stack": (lambda x: np.stack([x, x], axis=1), (X,)),
    "roll": (lambda m: np.roll(m, 1, axis=1), (M,)),
    "pad": (lambda m: np.pad(m, 2, mode="edge"), (M,)),
    "tile": (lambda x: np.tile(x, 1000), (GRID,)),
    "repeat": (lambda x: np.repeat(x, 2), (X,)),
    "triu": (lambda m: np.triu(m), (M,)),
    "kron": (lambda a: np.kron(a[:30, :30], a[:40, :40]), (SMALL,)),
    "cross": (lambda rows: np.cross(rows, rows[::-1]), (ROWS,)),
    "einsum": (lambda a: np.einsum("nij,nkj->nik", a, a), (STACK,)),
    "tensordot": (lambda m: np.tensordot(m, m, 1), (M,)),
    "batched @": (lambda a: a @ a, (STACK,)),
    "interp": (lambda x, grid: np.interp(x, grid, grid**2), (X, GRID)),
    "polyval": (lambda x, grid: np.polyval(grid[:9], x), (X, GRID)),
    "gradient": (lambda x: np.gradient(x), (X,)),
    "trapezoid": (lambda x: np.trapezoid(x), (X,)),
    "convolve": (lambda x, grid: np.convolve(x, grid[:31], "same"), (X, GRID)),
    "lfilter": (lambda x: signal.lfilter([0.2, 0.3], [1, -0.5], x), (X,)),
    "cdist": (lambda rows: distance.cdist(rows[:1000], rows[:1000]), (ROWS,)),
    "batched det": (lambda a: np.linalg.det(a), (STACK,)),
    "batched solve": (lambda a: np.linalg.solve(a, a[::-1]), (STACK,)),
    "eigvalsh": (lambda a: np.linalg.eigvalsh(a), (SMALL,)),
    "expm": (lambda a: linalg.expm(a / 20), (SMALL,)),
    "rfft": (lambda x: np.fft.rfft(x).real, (X,)),
    "complex exp": (lambda x: np.exp(1j * x).imag, (X,)),
    "logsumexp": (lambda m: special.logsumexp(m, axis=1), (M,)),
    "gammaln": (lambda x: special.gammaln(x), (X,)),
    "ndtr": (lambda x: special.ndtr(x), (X,)),
    "j0": (lambda x: special.j0(x), (X,)),
    "gamma.logpdf": (lambda x: stats.gamma.logpdf(x, 2.5), (X,)),
}


def main() -> None:
    options = command.parser(__doc__, CASES).parse_args()
    rows, ratios = [], []
    with command.fresh_cache():
        for name in options.only or CASES:
            function, arguments = CASES[name]
            calls = {"adnb": partial(adnb.jit(function), *arguments), "original": partial(function, *arguments)}
            require_agreement(name, {key: call() for key, call in calls.items()})
            seconds = race({key: sampler(call) for key, call in calls.items()}, 3 if options.quick else 11)
            ratios.append(seconds["original"] / seconds["adnb"])
            rows.append([name, duration(seconds["adnb"]), duration(seconds["original"]), times(ratios[-1])])
    rows.append(["geometric mean", "", "", times(geometric_mean(ratios))])
    print_table("The library against its originals", ["function", "adnb", "original", "original ÷ adnb"], rows)


if __name__ == "__main__":
    main()
