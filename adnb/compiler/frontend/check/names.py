"""What a name that is not local stands for: a definition, a part of the library, or a primitive of the checker."""

from __future__ import annotations

import ast
import builtins as pythons_builtins
import math
from collections.abc import Iterator

from adnb import library
from adnb.compiler.frontend.check import builtins, constants, dtypes
from adnb.compiler.frontend.check.context import Context
from adnb.language.definitions import imports
from adnb.language.types import NONE, Static, static

_MODULES = {"np": "numpy"} | {name: name for name in ("math", "numpy", "scipy", "numba", "cmath")}
"""These need no import."""
_IN_THE_LIBRARY = ("core", "adnb", "functools", "itertools", "operator", "copy")
_SPARSE_HOMES = ("scipy.sparse", "scipy.sparse.linalg")
BARE_HOMES = ("builtins", "numpy", "numpy.linalg", "scipy.linalg", "scipy.special", "math", "adnb", *_SPARSE_HOMES)
"""Where a bare name in loma is looked for, in order."""
NUMBERS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
QUALIFIED_NUMBERS = {**NUMBERS, "e": math.e, "tau": math.tau}
TYPES = (
    *("ndarray", "floating", "integer", "number", "inexact", "generic", "complexfloating", "str", "object"),
    *("Array", "Diff", "In", "Out", "Callable"),
)
"""Names that only `isinstance` and annotations take."""

_SPELLINGS = {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arctan2": "atan2",
    "absolute": "abs",
    "amin": "min",
    "amax": "max",
    "bool_": "bool",
    "double": "float64",
    "float_": "float64",
    "single": "float32",
    "int_": "int64",
    "intp": "int64",
    "cdouble": "complex128",
}
_IN_LINALG = "norm cholesky solve solve_triangular cho_solve inv det logdet slogdet matmul outer trace diagonal"
_PYTHONS = "abs all any bool complex dict enumerate float int len list max min print range reversed slice sum tuple zip"
_INTROSPECTION = "isinstance hasattr getattr setattr callable super type"
TRANSPARENT = ("njit", "jit", "lru_cache", "cache", "wraps")
"""Decorators that do not change what a function computes."""
_UFUNC_METHODS = ("at", "outer", "reduce", "accumulate")


def resolve(context: Context, name: str) -> constants.Constant | None:
    if target := context.linked(name):
        return defined(context, target)
    if context.definition.is_python and not context.is_library:
        return at_path(context, f"builtins.{name}")
    if module := _MODULES.get(name) or (context.is_library and name in _IN_THE_LIBRARY and name):
        return constants.Constant(Static("builtin", module))
    if context.is_library:
        return at_path(context, f"builtins.{name}")
    if name in NUMBERS:
        return constants.Constant(static(NUMBERS[name]))
    if name in builtins.names() or name in TYPES or (is_exception(name) and hasattr(pythons_builtins, name)):
        return constants.Constant(Static("builtin", name))
    paths = (f"{home}.{name}" for home in BARE_HOMES if not name.startswith("_"))
    return next((at_path(context, path) for path in paths if library.find(path)), None)


def defined(context: Context, name: str) -> constants.Constant:
    definition = context.program.definitions[name]
    match definition.kind:
        case "function" | "derivative":
            return constants.Constant(Static("function", name))
        case "struct" | "class":
            return constants.Constant(Static("class", name))
        case "module":
            return constants.Constant(Static("module", name))
        case "import":
            if target := (definition.links or {}).get(""):
                return defined(context, target)
            context.program.check([name])
            assert isinstance(definition.node, ast.Import | ast.ImportFrom)
            found = at_path(context, imports(definition.node)[name.rpartition(":")[2]])
            assert found is not None
            return found
    found = context.program.known(name)
    is_builtin = isinstance(found.type, Static) and found.type.kind == "builtin"
    return (is_builtin and at_path(context, found.type.value)) or found  # type: ignore[union-attr]


def at_path(context: Context, path: str) -> constants.Constant | None:
    """What a dotted path stands for."""
    module, _, name = path.rpartition(".")
    if module in ("math", "numpy", "cmath") and name in QUALIFIED_NUMBERS:
        return constants.Constant(static(QUALIFIED_NUMBERS[name]))
    if path == "numpy.newaxis":
        return constants.Constant(NONE)
    if path == "builtins.Ellipsis":
        return constants.Constant(static(...))
    found = None if primitive(path) else library.find(path)
    if found and context.program.definitions[found].kind != "function":
        return defined(context, found)
    is_type = path.partition(".")[0] in (*library.PACKAGES_OF_TYPES, "numba") or name in TYPES or "numpy.typing" in path
    known = found or primitive(path) or is_type or library.is_module(path) or path == "core" or is_exception(path)
    known = known or path == "numpy.errstate" or (module == "numpy" and name in dtypes.NARROW_INTS)
    return constants.Constant(Static("builtin", path)) if known else None


def is_exception(path: str) -> bool:
    return path.endswith(("Error", "Exception", "Warning"))


def attribute(context: Context, of: Static, name: str) -> constants.Constant | None:
    """A part of a module."""
    if of.kind == "module":
        target = (context.program.definitions[of.value].links or {}).get(name)
        return defined(context, target) if target else None
    return at_path(context, f"{of.value}.{name}") if of.kind == "builtin" else None


def ufunc_method(of: Static, name: str) -> str | None:
    """The library's function for `np.add.at` and its kin. It takes `np.add` as its first argument."""
    is_ufunc = of.kind == "builtin" and of.value.startswith("numpy.") and not library.is_module(of.value)
    return f"core.ufunc_{name}" if is_ufunc and name in _UFUNC_METHODS else None


def path(context: Context, node: ast.expr) -> str | None:
    """`numpy.sin` for `np.sin` or an import of it, outside any function; None for what is not in the library."""
    match node:
        case ast.Name(name):
            target = context.linked(name)
            is_named = not target or context.program.definitions[target].kind in ("import", "value")
            found = resolve(context, name) if is_named else None
            return (
                found.type.value if found and isinstance(found.type, Static) and found.type.kind == "builtin" else None
            )
        case ast.Attribute(value, name):
            return (outer := path(context, value)) and f"{outer}.{name}"
    return None


def last_name(context: Context, node: ast.expr) -> str:
    """What an annotation or a decorator is called, under any alias and without its module."""
    found = path(context, node) or (node.id if isinstance(node, ast.Name) else getattr(node, "attr", ""))
    return canonical(found)


def canonical(path: str) -> str:
    name = path.rpartition(".")[2]
    return _SPELLINGS.get(name, name)


def primitive(path: str) -> str | None:
    """The checker's own rule for a path, if it has one."""
    module, _, name = path.rpartition(".")
    name = _SPELLINGS.get(name, name) if module in ("", "numpy", "core") else name
    match module:
        case "" | "math" | "numpy" | "adnb":
            is_there = name not in builtins.OF_THE_LIBRARY and path != "math.prod"
        case "core":
            is_there = True
        case "numpy.linalg" | "scipy.linalg":
            is_there = name in _IN_LINALG.split()
        case "builtins":
            is_there = name in _PYTHONS.split() + _INTROSPECTION.split()
        case _:
            return {"numba.prange": "prange", "itertools.product": "product_of", "itertools.count": "count_from"}.get(
                path
            )
    return name if is_there and (name in builtins.names() or name in builtins.OF_THE_LIBRARY) else None


def in_library(path: str) -> Iterator[str]:
    """The definitions that may serve a path. For a primitive, they take over what its rule refuses."""
    module, _, name = path.rpartition(".")
    name = _SPELLINGS.get(name, name) if module in ("", "numpy") else name
    homes = [module] if module else ["numpy", "numpy.linalg", "scipy.linalg", "builtins"]
    if module != "core" or not primitive(path):
        yield from filter(None, (library.find(f"{home}.{name}") for home in homes))
