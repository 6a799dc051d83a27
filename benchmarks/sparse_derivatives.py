"""Sparse Jacobians and Hessians against CasADi's, at 60,000 unknowns, and how their cost grows with the size.

CasADi evaluates scalar expression graphs (SX) into a buffer that is made beforehand, which is its fastest way without
a C compiler. adnb's time includes its test of the pattern, and making a new SciPy array. So CasADi is also timed as
one calls it for SciPy, `f(x).sparse()`.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import adnb
from benchmarks.harness import command
from benchmarks.harness.memory import peak_memory
from benchmarks.harness.tables import duration, megabytes, print_table, times
from benchmarks.harness.timing import Call, race_calls

UNKNOWNS = 60_000
WIDTH = 200


def bratu(u):
    """The residual of a reaction and diffusion on a grid."""
    grid = u.reshape(-1, WIDTH)
    middle = grid[1:-1, 1:-1]
    return 4 * middle - grid[2:, 1:-1] - grid[:-2, 1:-1] - grid[1:-1, 2:] - grid[1:-1, :-2] - 0.01 * np.exp(middle)


def casadi_bratu(ca, u):
    grid = ca.reshape(u, WIDTH, -1)
    middle = grid[1:-1, 1:-1]
    return 4 * middle - grid[2:, 1:-1] - grid[:-2, 1:-1] - grid[1:-1, 2:] - grid[1:-1, :-2] - 0.01 * ca.exp(middle)


def swing(angle, speed, torque, h, sin):
    """A step of a pendulum, by the midpoint rule."""
    half_angle, half_speed = angle + h / 2 * speed, speed + h / 2 * (torque - sin(angle) - 0.1 * speed)
    return angle + h * half_speed, speed + h * (torque - sin(half_angle) - 0.1 * half_speed)


def shooting(z):
    """The defects of multiple shooting. The step is an unknown too, which makes a dense column."""
    nodes = z[3:].reshape(-1, 3)
    defects = np.empty((len(nodes) - 1, 2))
    for k in range(len(nodes) - 1):
        angle, speed = swing(nodes[k, 0], nodes[k, 1], nodes[k, 2], z[0], np.sin)
        defects[k, 0], defects[k, 1] = nodes[k + 1, 0] - angle, nodes[k + 1, 1] - speed
    return defects


def casadi_shooting(ca, z):
    nodes = ca.reshape(z[3:], 3, -1)
    return nodes[:2, 1:] - ca.vertcat(*swing(nodes[0, :-1], nodes[1, :-1], nodes[2, :-1], z[0], ca.sin))


def rosenbrock(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def casadi_rosenbrock(ca, x):
    return ca.sum1(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def surface(u):
    """The area of a surface over a grid."""
    grid = u.reshape(-1, WIDTH)
    return np.sum(np.sqrt(1 + (grid[1:, :-1] - grid[:-1, :-1]) ** 2 + (grid[:-1, 1:] - grid[:-1, :-1]) ** 2))


def casadi_surface(ca, u):
    grid = ca.reshape(u, WIDTH, -1)
    return ca.sum1(ca.vec(ca.sqrt(1 + (grid[1:, :-1] - grid[:-1, :-1]) ** 2 + (grid[:-1, 1:] - grid[:-1, :-1]) ** 2)))


class Case(NamedTuple):
    transform: str
    function: Callable[..., Any]
    in_casadi: Callable[..., Any]


CASES = {
    "bratu": Case("jacobian", bratu, casadi_bratu),
    "shooting": Case("jacobian", shooting, casadi_shooting),
    "rosenbrock": Case("hessian", rosenbrock, casadi_rosenbrock),
    "surface": Case("hessian", surface, casadi_surface),
}


def point(unknowns: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(0.1, 1, unknowns)


def adnb_call(name: str, unknowns: int) -> Call:
    return partial(getattr(adnb, CASES[name].transform)(CASES[name].function, sparse=True), point(unknowns))


def unplanned_call(name: str, unknowns: int) -> Call:
    """A call that has its code, and has yet to find its pattern."""
    call = adnb_call(name, unknowns)
    call.func(point(3 * WIDTH))
    return call


def casadi_call(case: Case, unknowns: int) -> Any:
    import casadi as ca

    x = ca.SX.sym("x", unknowns)
    y = ca.vec(case.in_casadi(ca, x))
    matrix = ca.jacobian(y, x) if case.transform == "jacobian" else ca.hessian(y, x)[0]
    function, pattern = ca.Function("derivative", [x], [matrix]), matrix.sparsity()
    result = sparse.csc_array((np.zeros(pattern.nnz()), pattern.row(), pattern.colind()), shape=matrix.shape)
    (buffer, evaluate), at = function.buffer(), point(unknowns)
    buffer.set_arg(0, memoryview(at))
    buffer.set_res(0, memoryview(result.data))

    def call(kept: object = (function, buffer, at)) -> object:
        evaluate()
        return result

    call.for_scipy = lambda: function(at).sparse()
    return call


def first_call(make: Callable[[], Call]) -> tuple[Call, float]:
    start = time.perf_counter()
    call = make()
    call()
    return call, time.perf_counter() - start


def against_casadi(name: str, unknowns: int, rounds: int) -> list[str]:
    ours, our_wait = first_call(partial(adnb_call, name, unknowns))
    theirs, their_wait = first_call(partial(casadi_call, CASES[name], unknowns))
    if not abs(ours() - theirs()).max() <= 1e-12 * abs(theirs()).max():
        raise SystemExit(f"{name}: adnb differs from CasADi")
    seconds = race_calls({"adnb": ours, "casadi": theirs, "for SciPy": theirs.for_scipy}, rounds)
    sizes = f"{ours().nnz:,}", str(ours.func.colouring.colours)
    speeds = [*map(duration, seconds.values()), *(times(seconds[key] / seconds["adnb"]) for key in list(seconds)[1:])]
    return [f"{name} ({CASES[name].transform})", *sizes, *speeds, duration(our_wait), duration(their_wait)]


def growth(name: str, unknowns: int, rounds: int) -> list[str]:
    call, wait = first_call(partial(adnb_call, name, unknowns))
    seconds, peak = race_calls({name: call}, rounds)[name], peak_memory(partial(unplanned_call, name, unknowns))
    return [f"{unknowns:,}", f"{call().nnz:,}", duration(wait), duration(seconds), megabytes(peak.added)]


def main() -> None:
    options = command.parser(__doc__, CASES).parse_args()
    unknowns, rounds = (UNKNOWNS // 10, 3) if options.quick else (UNKNOWNS, 11)
    names = options.only or list(CASES)
    with command.fresh_cache():
        headings = ["matrix", "non-zeros", "colours", "adnb", "CasADi", "for SciPy"]
        headings += ["CasADi ÷ adnb", "for SciPy ÷ adnb", "first call", "CasADi's"]
        rows = [against_casadi(name, unknowns, rounds) for name in names]
        print_table(f"Sparse derivatives at {unknowns:,} unknowns", headings, rows)
        headings = ["unknowns", "non-zeros", "first call, once compiled", "later calls", "memory of the first call"]
        rows = [growth(names[0], size, rounds) for size in (unknowns // 4 // WIDTH * WIDTH, unknowns, 4 * unknowns)]
        print_table(f"Growth with the size: {names[0]}", headings, rows)


if __name__ == "__main__":
    main()
