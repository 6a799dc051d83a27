"""Exact derivatives of plain Python loops, compiled to vectorised C.

    adnb.grad(loss)(w, x)

In a notebook, `%load_ext adnb` adds the cell magic `%%loma`.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from adnb.api.find_nan import find_nan as find_nan
    from adnb.api.gradcheck import gradcheck as gradcheck
    from adnb.api.handles import Function as Function
    from adnb.api.jit import jit as jit
    from adnb.api.modules import Module as Module
    from adnb.api.modules import compile as compile
    from adnb.api.modules import load as load
    from adnb.api.pickling import _unpickle as _unpickle
    from adnb.api.profile import profile as profile
    from adnb.api.solvers import fixed_point as fixed_point
    from adnb.api.solvers import implicit as implicit
    from adnb.api.solvers import root as root
    from adnb.api.transforms import *  # noqa: F403
    from adnb.interop import hessp as hessp
    from adnb.interop import to_jax as to_jax
    from adnb.interop import to_torch as to_torch
    from adnb.language.errors import CompileError as CompileError
    from adnb.language.errors import DerivativeWarning as DerivativeWarning
    from adnb.language.errors import InternalError as InternalError
    from adnb.language.errors import ToolchainError as ToolchainError
    from adnb.language.names import Array as Array
    from adnb.language.names import Diff as Diff
    from adnb.language.names import In as In
    from adnb.language.names import Out as Out
    from adnb.language.names import atomic_add as atomic_add
    from adnb.language.names import custom_fwd as custom_fwd
    from adnb.language.names import custom_rev as custom_rev
    from adnb.language.names import extern as extern
    from adnb.language.names import make__dfloat as make__dfloat
    from adnb.language.names import normal as normal
    from adnb.language.names import simd as simd
    from adnb.language.names import stop_gradient as stop_gradient
    from adnb.language.names import thread_id as thread_id
    from adnb.language.names import uniform as uniform
    from adnb.runtime.structs import flatten as flatten

__version__ = "0.1.0"

# Each is imported on first use, so that one folder of adnb can be imported without the rest, and without NumPy.
_EXPORTS = {
    "api.find_nan": "find_nan",
    "api.gradcheck": "gradcheck",
    "api.handles": "Function",
    "api.jit": "jit",
    "language.names": "Array Diff In Out atomic_add custom_fwd custom_rev extern make__dfloat normal simd "
    "stop_gradient thread_id uniform",
    "interop": "hessp to_jax to_torch",
    "language.errors": "CompileError DerivativeWarning InternalError ToolchainError",
    "api.modules": "Module compile load",
    "api.pickling": "_unpickle",
    "api.profile": "profile",
    "api.solvers": "fixed_point implicit root",
    "runtime.structs": "flatten StructClass",
    "api.transforms": "fwd_diff grad hessian hvp jacobian jvp rev_diff value_and_grad vjp vmap",
}
_HOMES = {name: home for home, names in _EXPORTS.items() for name in names.split()}
# These two are here only so that pickles can name them.
__all__ = sorted(_HOMES.keys() - {"_unpickle", "StructClass"})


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


class _OldPickleImporter:
    """Lets `pickle` import the modules that format 1 names, and find their names, wherever those are today.

    It is here so that it is in place before `pickle` looks. api/pickle_format_1.py is imported only if it is needed.
    """

    # The modules as they were then. Do not update these when a module moves.
    MODULES = (
        *("checking", "expressions", "functions", "modules", "options", "transforms", "build.report"),
        *("interop", "interop.with_jax", "interop.with_torch", "runtime.caller", "runtime.structs"),
        *("language.errors", "language.recipes", "language.source", "language.types"),
    )
    PACKAGES = ("build", "language", "runtime")

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != "adnb" or not (inner in self.MODULES or inner in self.PACKAGES):
            return None
        spec = PathFinder.find_spec(name, path, target)
        # A folder that an upgrade has left behind, with only `__pycache__` in it, has no loader.
        if spec is None or spec.loader is None:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        # A module that still exists may have lost some of its names.
        spec.loader.create_module = self.create_module  # type: ignore[method-assign]
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)

        def missing(name: str) -> object:
            # Python itself asks every module for names such as `__path__`.
            found = not name.startswith("__") and import_module("adnb.api.pickle_format_1").old_name(spec.name, name)
            if not found:
                raise AttributeError(f"module {spec.name!r} has no attribute {name!r}", name=name, obj=module)
            return vars(module).setdefault(name, found)

        if spec.name.removeprefix("adnb.") in self.MODULES:
            vars(module)["__getattr__"] = missing
        return module

    def exec_module(self, module: ModuleType) -> None:
        """A module that is gone has no code to run."""


sys.meta_path.insert(0, _OldPickleImporter())
