"""`root`, `fixed_point` and `implicit` as Python's own names. Compiled code takes the library's in their place."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from adnb.api.jit import jit
from adnb.language.pickling import public

_T = TypeVar("_T")


@public
def root(f: Callable[[Any], Any], guess: Any, tol: float | None = None, maxiter: int = 100) -> Any:
    """The number or array `x` with `f(x) == 0`, by Newton's method from `guess`.

    Raises RuntimeError if it does not converge, and LinAlgError if the Jacobian is singular. A call from Python
    compiles `f`.
    """
    return _compiled(root)(f, guess, tol, maxiter)


@public
def fixed_point(g: Callable[[Any], Any], guess: Any, tol: float | None = None, maxiter: int = 10_000) -> Any:
    """The limit of `x = g(x)` from `guess`, with the derivatives of that limit. It raises as `root` does."""
    return _compiled(fixed_point)(g, guess, tol, maxiter)


@public
def implicit(residual: Callable[[Any], Any], solution: _T) -> _T:
    """`solution`, with the derivatives that keep `residual(solution) == 0` in place of any that it had."""
    return solution


_compiled = cache(jit)
