"""Times gradients through sparse solves against the solves alone, and sparse operations against SciPy's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg, spsolve

import adnb
from benchmarks.harness import command
from benchmarks.harness.agreement import require_agreement
from benchmarks.harness.tables import duration, print_table, times
from benchmarks.harness.timing import race_calls

_random = np.random.default_rng(0)


def convection_diffusion(side: int, axes: int) -> Any:
    """Finite differences on a grid. The matrix is not symmetric, so the reverse sweep does need its transpose."""
    line = sparse.diags_array([-1.2, 2.05, -0.8], offsets=[-1, 0, 1], shape=(side, side), format="csr")
    matrix = line
    for _ in range(axes - 1):
        matrix = sparse.kronsum(matrix, line, format="csr")
    return matrix


def direct(a: Any, b: Any) -> Any:
    return np.sum(spsolve(a, b) ** 2)


def iterative(a: Any, b: Any) -> Any:
    return np.sum(cg(a, b, rtol=1e-9)[0] ** 2)


def adjoint_gradient(a: Any, b: Any) -> tuple[Any, Any]:
    """The gradient of either, by the values and by the right-hand side."""
    x = spsolve(a, b)
    multiplier, entries = spsolve(a.T, 2 * x), a.tocoo()
    return -multiplier[entries.row] * x[entries.col], multiplier


def symmetric(a: Any) -> Any:
    return (a + a.T).tocsr()


SOLVES: dict[str, tuple[Callable[..., Any], Callable[[], Any]]] = {
    "spsolve 1-D": (direct, lambda: convection_diffusion(100_000, 1)),
    "spsolve 2-D small": (direct, lambda: convection_diffusion(30, 2)),
    "spsolve 2-D": (direct, lambda: convection_diffusion(200, 2)),
    "spsolve 3-D": (direct, lambda: convection_diffusion(20, 3)),
    "cg 2-D": (iterative, lambda: symmetric(convection_diffusion(200, 2))),
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    "CSR @ vector": lambda a, x, m, triplets: a @ x,
    "CSC @ vector": lambda a, x, m, triplets: a.T @ x,
    "CSR @ 8 columns": lambda a, x, m, triplets: a @ m,
    "CSR @ CSR": lambda a, x, m, triplets: (a @ a) @ x,
    "CSR + CSR": lambda a, x, m, triplets: (a + a) @ x,
    "assembly": lambda a, x, m, triplets: sparse.csr_array(triplets, shape=a.shape) @ x,
    "free rows and columns": lambda a, x, m, triplets: a[x > -2][:, x > -2] @ x[x > -2],
}


def solve_row(name: str, rounds: int) -> list[str]:
    function, matrix = SOLVES[name]
    a = matrix()
    b = _random.normal(size=a.shape[0])
    calls = {
        "SciPy": partial(function, a, b),
        "value": partial(adnb.jit(function), a, b),
        "gradient": partial(adnb.value_and_grad(function, wrt=(0, 1)), a, b),
    }
    value, (by_matrix, by_right) = calls["gradient"]()
    require_agreement(name, {"SciPy": calls["SciPy"](), "adnb": calls["value"](), "the gradient's value": value})
    require_agreement(name, {"the adjoint method": adjoint_gradient(a, b), "adnb": (by_matrix.data, by_right)})
    seconds = race_calls(calls, rounds)
    ratios = [times(seconds["gradient"] / seconds[key]) for key in ("SciPy", "value")]
    return [name, f"{len(b):,}", *map(duration, seconds.values()), *ratios]


def operation_row(name: str, arguments: tuple[Any, ...], rounds: int) -> list[str]:
    calls = {"SciPy": partial(OPERATIONS[name], *arguments), "adnb": partial(adnb.jit(OPERATIONS[name]), *arguments)}
    require_agreement(name, {key: call() for key, call in calls.items()})
    seconds = race_calls(calls, rounds)
    return [name, duration(seconds["adnb"]), duration(seconds["SciPy"]), times(seconds["SciPy"] / seconds["adnb"])]


def operands() -> tuple[Any, ...]:
    """A matrix, a vector, eight columns, and triplets that give each entry twice."""
    a = convection_diffusion(300, 2)
    entries = a.tocoo()
    triplets = np.tile(entries.data, 2), (np.tile(entries.row, 2), np.tile(entries.col, 2))
    return a, _random.normal(size=a.shape[0]), _random.normal(size=(a.shape[0], 8)), triplets


def main() -> None:
    options = command.parser(__doc__, [*SOLVES, *OPERATIONS]).parse_args()
    rounds, chosen, arguments = 3 if options.quick else 11, options.only or [*SOLVES, *OPERATIONS], operands()
    with command.fresh_cache():
        solves = [solve_row(name, rounds) for name in SOLVES if name in chosen]
        operations = [operation_row(name, arguments, rounds) for name in OPERATIONS if name in chosen]
    if solves:
        heads = ["solve", "unknowns", "SciPy", "adnb", "with the gradient", "gradient ÷ SciPy", "gradient ÷ adnb"]
        print_table("The gradient by a matrix and a right-hand side, against the solve", heads, solves)
    if operations:
        print_table("Sparse operations on 90,000 rows", ["operation", "adnb", "SciPy", "SciPy ÷ adnb"], operations)


if __name__ == "__main__":
    main()
