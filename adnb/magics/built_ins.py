"""The names that loma has without a definition, as dotted paths, and the help for each.

Only the incremental build may import the checker. So a test holds the lists here equal to the checker's own.
"""

from __future__ import annotations

import ast
import inspect
import pydoc
import re
from functools import cache
from typing import NamedTuple

import adnb
from adnb import library
from adnb.incremental.vocabulary import built_in_names
from adnb.language.definitions import TRANSFORMS
from adnb.language.scopes import assigned_names

MODULES = {"np": "numpy"} | {name: name for name in ("math", "numpy", "scipy", "numba", "cmath")}
"""These need no import."""
HOMES = (
    "builtins",
    "numpy",
    "numpy.linalg",
    "scipy.linalg",
    "scipy.special",
    "math",
    "adnb",
    "scipy.sparse",
    "scipy.sparse.linalg",
)
"""Where a bare name is looked for, in order."""
ARRAY = "numpy.ndarray"

_ARRAY_MEMBERS = (
    "all any argmax argmin argsort astype clip conj conjugate copy cumprod cumsum diagonal dot fill flatten item max "
    "mean min nonzero prod ravel repeat reshape round searchsorted sort squeeze std sum swapaxes take tolist trace "
    "transpose var T dtype flat imag mT ndim real shape size"
)
_PRIMITIVES = {
    "builtins": "bool callable complex dict enumerate float getattr hasattr int isinstance len list print range "
    "reversed setattr slice super tuple type zip",
    "math": "acos asin atan atan2 ceil cos cosh erf exp expm1 fabs floor isfinite isinf isnan lgamma log log1p pow sin "
    "sinh sqrt tan tanh e inf nan pi tau",
    "cmath": "e inf nan pi tau",
    "numpy": "absolute amax amin arccos arcsin arctan arctan2 astype atan2 bool bool_ cdouble ceil complex128 "
    "complex64 copy double dtype fabs floor hypot int_ intp maximum minimum ndindex pow single e inf nan newaxis pi",
    ARRAY: _ARRAY_MEMBERS,
    "scipy.linalg": "cho_solve solve_triangular",
    "itertools": "count product",
    "numba": "jit njit prange",
}
"""What each module has beyond the library's definitions."""
_NUMPYS_WHEN_BARE = ("abs", "all", "any", "max", "min", "sum")


class Help(NamedTuple):
    parameters: str | None
    """In their brackets, or None for what is not called."""
    text: str


_SHAPE = "The shape is `n, m` or `(n, m)`."
_OWN_HELP = {
    "numpy.zeros": Help("(*shape, dtype=float)", f"A new array of zeros. {_SHAPE} The `dtype` may be a struct."),
    "numpy.ones": Help("(*shape, dtype=float)", f"A new array of ones. {_SHAPE}"),
    "numpy.empty": Help("(*shape, dtype=float)", f"A new array, which holds zeros. {_SHAPE}"),
    "numpy.copy": Help("(a)", "A new array with the elements of `a`."),
    "numpy.astype": Help("(a, dtype)", "A new array with the elements of `a`, converted."),
    "scipy.linalg.cho_solve": Help("(factor_and_lower, b, check=True)", "Solves a system from its Cholesky factor."),
    "scipy.linalg.solve_triangular": Help("(t, b, trans=0, lower=False, check=True)", "`x` with `t @ x == b`."),
    "logdet": Help("(a, check=True)", "`log(det(a))`, which is NaN for a negative determinant."),
    "int2float": Help("(n)", "`float(n)`."),
    "float2int": Help("(x)", "`int(x)`, but the smallest int where that would raise."),
    "prange": Help("(start, stop, step)", "The same as `range`."),
    "Callable": Help(None, "`Callable[[A, B], R]` is a parameter that is a function."),
}


@cache
def bare_names() -> dict[str, str]:
    """The path for each name that needs no module."""
    # The other transforms are the compiler's own steps towards a sparse Jacobian.
    names = [name for name in built_in_names() if name not in TRANSFORMS or name in adnb.__all__]
    homes = {name: home for home in reversed(HOMES) for name in members(home)} | dict.fromkeys(
        _NUMPYS_WHEN_BARE, "numpy"
    )
    return {name: f"{homes[name]}.{name}" if name in homes else name for name in names} | MODULES


@cache
def members(path: str) -> frozenset[str]:
    if path == "adnb":
        return frozenset(adnb.__all__).intersection(built_in_names())
    if library.find(path):
        # The library's classes have helpers of their own, which the original lacks.
        return frozenset(_methods(path)).intersection(dir(pydoc.locate(path)))
    return frozenset([*library.public_names(path), *library.submodules(path), *_PRIMITIVES.get(path, "").split()])


def help_for(path: str) -> Help:
    """The summary is the original's. The parameters are the library's, which may take fewer."""
    if path in _OWN_HELP:
        return _OWN_HELP[path]
    original = pydoc.locate(path)
    if isinstance(original, float | int):
        return Help(None, repr(original))
    paragraphs = [each.strip() for each in (inspect.getdoc(original) or "").split("\n\n")] if original else [""]
    # The docstring of a function in C starts with its signature, and may be no more than that.
    summary = next((each for each in paragraphs if each and not re.match(r"[\w.]+\(", each)), paragraphs[0])
    if path in ("numpy.min", "numpy.max"):
        summary += f"\nWithout `np.`, it also takes several numbers: `{path[-3:]}(x, y)`."
    return Help(_parameters(path, original), summary)


def _definition(path: str) -> ast.stmt | None:
    name = library.find(path)
    return library.Definitions()[name].node if name else None


def _methods(path: str) -> list[str]:
    """Those of a class of the library, or of an instance such as `scipy.stats.norm`."""
    module = path.rpartition(".")[0]
    match _definition(path):
        case ast.Assign(value=ast.Call(ast.Name(name))):
            return _methods(f"{module}.{name}")
        case ast.ClassDef(bases=bases, body=body):
            inherited = [name for base in bases for name in _methods(f"{module}.{ast.unparse(base)}")]
            return [*inherited, *assigned_names(body)]
    return []


def _parameters(path: str, original: object) -> str | None:
    owner, _, name = path.rpartition(".")
    if owner == ARRAY:
        # A method is a function whose first argument is the array.
        function = f"core.array_{name}" if library.find(f"core.array_{name}") else f"numpy.{name}"
        listed = help_for(function).parameters if callable(original) else None
        return listed and re.sub(r"^\(\w+(, /)?(, )?", "(", listed)
    if isinstance(node := _definition(path), ast.FunctionDef):
        return f"({ast.unparse(node.args)})"
    if operands := getattr(original, "nin", 0):
        return "(x, /)" if operands == 1 else f"({', '.join(f'x{k + 1}' for k in range(operands))}, /)"
    if not inspect.isroutine(original):
        return None
    try:
        parameters = inspect.signature(original).parameters.values()
    except ValueError:
        return "(...)"
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))
