"""Hands loma functions to other libraries.

    wrapper          what a user calls: takes arguments apart into tensors, and puts the outputs together
    flat             a function from arrays to arrays, whose derivatives are such functions again
    torch_function   a flat function as a `torch.autograd.Function`
    jax_primitive    a flat function as a JAX primitive
    shapes           the shapes of results, which JAX's tracing needs
    subnormals       keeps XLA's floating-point settings out of a call

PyTorch and JAX are imported only when they are asked for.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from adnb.api.handles import Function
from adnb.api.transforms import hvp, require_function
from adnb.language.pickling import Reduction, public, reduction


@public
def to_torch(f: Callable[..., Any], *, memory: int | None = None) -> Callable[..., Any]:
    """`f` on CPU tensors, for autograd in both modes and to any order, and for `torch.func`.

    It changes no argument, and returns the result and then the `Out` parameters. `memory` is as for `vjp`.
    """
    _require("torch", "to_torch")
    from adnb.interop.torch_function import TorchWrapper

    return TorchWrapper(require_function(f, "to_torch"), memory).validated()


@public
def to_jax(
    f: Callable[..., Any], *, result_like: Callable[..., Any] | None = None, memory: int | None = None
) -> Callable[..., Any]:
    """`f` on JAX arrays, for `jit`, `vmap`, and derivatives in both modes and to any order.

    It changes no argument, and returns the result and then the `Out` parameters. `memory` is as for `vjp`.

    `jit` must know the result's shape. If that does not follow from the arguments' shapes and the static numbers,
    give `result_like`, which takes the arguments of `f` and returns anything shaped like its result.
    """
    _require("jax", "to_jax")
    from adnb.interop.jax_primitive import JaxWrapper

    return JaxWrapper(require_function(f, "to_jax"), memory, result_like).validated()


@public
def hessp(f: Callable[..., Any], *, memory: int | None = None) -> Callable[..., Any]:
    """`hvp(f)` with SciPy's order of arguments: `hessp(f)(x, vector, *args)`."""
    function = require_function(f, "hessp")
    return HessianProduct(hvp(function, memory=memory), function)


@dataclass(frozen=True)
class HessianProduct:
    """What `hessp` returns."""

    product: Function
    f: Function

    def __call__(self, x: object, vector: object, /, *args: object) -> Any:
        product, arguments = self.compiled_call(x, vector, *args)
        return product(*arguments)

    def compiled_call(self, x: object, vector: object, /, *args: object) -> tuple[Function, tuple[Any, ...]]:
        # The vector comes last in `hvp`, which therefore has no defaults.
        signature = self.f.resolved().signature
        rest = () if signature.is_generic else signature.parameters[1 + len(args) :]
        return self.product, (x, *args, *(p.default for p in rest if p.default is not None), vector)

    def __reduce__(self) -> Reduction:
        return reduction("hessp", self.product, self.f)


def _require(package: str, caller_name: str) -> None:
    try:
        import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        message = f"adnb.{caller_name} needs {package}, which is not installed; run `pip install {package}`"
        raise ModuleNotFoundError(message, name=package) from None
