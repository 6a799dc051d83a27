"""The transforms. Each returns a compiled function again, which follows its original when that is redefined.

`wrt` is a parameter's position or name, or a tuple of them, which makes the derivative a tuple. `memory` is the most
bytes that reverse mode may store before it recomputes instead. A function's *outputs* are its result and then its `Out`
parameters, in a tuple if there are several.
"""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

from adnb.api.handle_specs import TransformSpec, VmapSpec
from adnb.api.handles import Function
from adnb.language.batching import plain_axes
from adnb.language.pickling import public
from adnb.language.recipes import TransformKind

Wrt = int | str | Sequence[int | str]


@public
def grad(f: Callable[..., Any], wrt: Wrt = 0, *, has_aux: bool = False, memory: int | None = None) -> Function:
    """`grad(f)(*args)` is the gradient of a float result, in the form of the argument.

    With `has_aux`, `f` returns `(loss, other)` and this returns `(gradient, other)`.
    """
    return _derive("grad", f, wrt, has_aux, memory)


@public
def value_and_grad(
    f: Callable[..., Any], wrt: Wrt = 0, *, has_aux: bool = False, memory: int | None = None
) -> Function:
    """`value_and_grad(f)(*args)` is `(value, gradient)`, or `((loss, other), gradient)` with `has_aux`."""
    return _derive("value_and_grad", f, wrt, has_aux, memory)


@public
def jvp(f: Callable[..., Any], wrt: Wrt = 0) -> Function:
    """`jvp(f)(*args, tangent)` is `(outputs, their derivatives)` in the direction `tangent`."""
    return _derive("jvp", f, wrt)


@public
def vjp(f: Callable[..., Any], wrt: Wrt = 0, *, memory: int | None = None) -> Function:
    """`vjp(f)(*args, cotangent)` is `(outputs, gradient)`, where the outputs are weighted by `cotangent`."""
    return _derive("vjp", f, wrt, memory=memory)


@public
def jacobian(f: Callable[..., Any], wrt: Wrt = 0, *, sparse: bool = False, memory: int | None = None) -> Any:
    """`jacobian(f)(*args)` is an array of shape `output.shape + input.shape`, found by the cheaper mode.

    With `sparse`, it is a `scipy.sparse.csr_array` of shape `(output.size, input.size)`, found by colouring.
    """
    return _sparse("jacobian", f, wrt, memory) if sparse else _derive("jacobian", f, wrt, memory=memory)


@public
def hessian(f: Callable[..., Any], wrt: Wrt = 0, *, sparse: bool = False, memory: int | None = None) -> Any:
    """`hessian(f)(*args)` is an array of shape `input.shape * 2`; for a tuple `wrt`, all the blocks.

    With `sparse`, it is a `scipy.sparse.csr_array` of shape `(input.size, input.size)`, found by colouring.
    """
    return _sparse("hessian", f, wrt, memory) if sparse else _derive("hessian", f, wrt, memory=memory)


@public
def hvp(f: Callable[..., Any], wrt: Wrt = 0, *, memory: int | None = None) -> Function:
    """`hvp(f)(*args, vector)` is the Hessian times `vector`. SciPy passes the vector second: give it `hessp(f)`."""
    return _derive("hvp", f, wrt, memory=memory)


@public
def vmap(f: Callable[..., Any], in_axes: object = 0, out_axes: object = 0) -> Function:
    """`vmap(f)(*batches)` calls `f` on each item along an axis of its arguments, and stacks the results, as in JAX.

    `in_axes` is that axis, or a tuple with an entry for each argument, where None passes the argument whole. `out_axes`
    is where the results have it. The entry for a container may again be a tuple or a dict.
    """
    function = require_function(f, "vmap")
    return function.derive(VmapSpec(function.spec, plain_axes(in_axes, "in_axes"), plain_axes(out_axes, "out_axes")))


@public
def rev_diff(f: Callable[..., Any], *, memory: int | None = None) -> Function:
    """Reverse mode with classic loma's signature: each input is followed by an `Out`, to which its adjoint is added."""
    return _derive("rev_diff", f, None, memory=memory)


@public
def fwd_diff(f: Callable[..., Any]) -> Function:
    """Forward mode with classic loma's signature: each type `T` is replaced by `Diff[T]`."""
    return _derive("fwd_diff", f, None)


def _derive(kind: TransformKind, f: object, wrt: object, has_aux: bool = False, memory: object = None) -> Function:
    f = require_function(f, kind)
    if kind in ("rev_diff", "fwd_diff"):
        chosen: tuple[int | str, ...] = ()
    else:
        chosen = tuple(map(_parameter, wrt)) if isinstance(wrt, tuple | list) else (_parameter(wrt),)
        if not chosen:
            raise ValueError("wrt names no parameter")
    single = not isinstance(wrt, tuple | list)
    return f.derive(TransformSpec(kind, f.spec, chosen, single, bool(has_aux), memory_bytes(memory)))


def _sparse(kind: TransformKind, f: object, wrt: Wrt, memory: int | None) -> Callable[..., Any]:
    from adnb.api.sparse_derivatives import SparseDerivative  # Other programs need not wait for SciPy.

    function = require_function(f, kind)
    columns = _derive("hessian_columns" if kind == "hessian" else "jacobian_columns", function, wrt, memory=memory)
    return SparseDerivative(columns, function)


def require_function(f: object, caller_name: str) -> Function:
    """A Python function is compiled, as `jit` would."""
    if isinstance(f, Function):
        return f
    if not callable(f) or isinstance(f, type):
        raise TypeError(f"{caller_name} needs a function, not {type(f).__name__}")
    if type(f).__module__ == "adnb.api.sparse_derivatives":
        raise TypeError(f"{caller_name} cannot take a sparse derivative; give it one without `sparse=True`")
    from adnb.api.jit import implied  # Other programs need not wait for what reads Python's source.

    return implied(f)


def _parameter(wrt: object) -> int | str:
    if isinstance(wrt, str):
        return str(wrt)
    if isinstance(wrt, numbers.Integral) and not isinstance(wrt, bool):
        return operator.index(wrt)
    raise TypeError(f"wrt must be a position or a name, or a tuple of them, not {wrt!r}")


def memory_bytes(memory: object) -> int | None:
    if memory is None:
        return None
    if not isinstance(memory, int | float | numbers.Real) or isinstance(memory, bool):
        raise TypeError(f"memory must be a number of bytes, not {memory!r}")
    if not 1 <= float(memory) < 2**63:
        raise ValueError(f"memory must be a positive number of bytes, not {memory!r}")
    return int(float(memory))
