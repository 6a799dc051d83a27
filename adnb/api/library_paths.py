"""The dotted path of a Python object that the library or the checker stands for, such as `numpy.linalg.det`."""

from __future__ import annotations

import builtins
import sys
from types import ModuleType

from adnb import library

_HOMES = (
    "builtins",
    "math",
    "cmath",
    "numpy",
    "numpy.linalg",
    "numpy.fft",
    "operator",
    "functools",
    "itertools",
    "copy",
)


def path_of(value: object) -> str | None:
    if isinstance(value, ModuleType):
        return value.__name__ if library.is_package(value.__name__) else None
    module = getattr(value if isinstance(value, type) or callable(value) else type(value), "__module__", None)
    module = module if isinstance(module, str) else type(value).__module__
    # SciPy's distributions are instances, with a `name`.
    name = getattr(value, "__name__", None) or (module.startswith("scipy.stats") and _public_name(value, "scipy.stats"))
    if module.startswith("numpy.lib") and not name:
        name = _public_name(value, "numpy")
    if not isinstance(name, str):
        return None
    packages = [module.rsplit(".", k)[0] for k in range(module.count("."), -1, -1)]
    for home in [*_HOMES, "scipy.special", "adnb", "numba", *filter(library.is_package, packages)]:
        if home in sys.modules and vars(sys.modules[home]).get(name) is value:
            return f"{home}.{name}"
    if isinstance(value, type) and issubclass(value, BaseException):
        return next(f"builtins.{each.__name__}" for each in value.__mro__ if hasattr(builtins, each.__name__))
    if module == "numpy" and "scipy.special" in sys.modules and (public := _public_name(value, "scipy.special")):
        return f"scipy.special.{public}"
    return None


def _public_name(value: object, module: str) -> str | None:
    return next(
        (name for name, each in vars(sys.modules[module]).copy().items() if each is value and name[0] != "_"), None
    )
