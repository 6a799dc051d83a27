"""Exact derivatives of plain Python loops, compiled to vectorised C.

    m = adnb.compile(source)
    adnb.grad(m.loss)(w, x)

In a notebook, `%load_ext adnb` adds the cell magic `%%loma`.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from adnb.api.gradcheck import gradcheck as gradcheck
    from adnb.api.handles import Function as Function
    from adnb.api.modules import Module as Module
    from adnb.api.modules import compile as compile
    from adnb.api.modules import load as load
    from adnb.api.pickling import _unpickle as _unpickle
    from adnb.api.transforms import *  # noqa: F403
    from adnb.interop import hessp as hessp
    from adnb.interop import to_jax as to_jax
    from adnb.interop import to_torch as to_torch
    from adnb.language.errors import CompileError as CompileError
    from adnb.language.errors import DerivativeWarning as DerivativeWarning
    from adnb.language.errors import InternalError as InternalError
    from adnb.language.errors import ToolchainError as ToolchainError
    from adnb.runtime.structs import flatten as flatten

__version__ = "0.1.0"

# Each is imported on first use, so that one folder of adnb can be imported without the rest, and without NumPy.
_EXPORTS = {
    "api.gradcheck": "gradcheck",
    "api.handles": "Function",
    "interop": "hessp to_jax to_torch",
    "language.errors": "CompileError DerivativeWarning InternalError ToolchainError",
    "api.modules": "Module compile load",
    "api.pickling": "_unpickle",
    "runtime.structs": "flatten StructClass",
    "api.transforms": "fwd_diff grad hessian hvp jacobian jvp rev_diff value_and_grad vjp",
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}
# These two are here only so that pickles can name them.
__all__ = sorted(_HOMES.keys() - {"_unpickle", "StructClass"})

import_module("adnb.api.pickle_format_1").install()


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'adnb' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"adnb.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def load_ipython_extension(shell: InteractiveShell) -> None:
    """What `%load_ext adnb` calls."""
    import_module("adnb.magics.extension").install(shell)
