"""The names of built-ins, bare or in their modules, and the advice for those that the language lacks."""

from __future__ import annotations

import ast
import math
from collections.abc import Container

from adnb.compiler.frontend.check.context import Context
from adnb.language.definitions import TRANSFORMS, imports

MODULES = {"math": "math", "np": "numpy", "numpy": "numpy", "scipy": "scipy", "numba": "numba"}
IMPORTABLE = ("math", "numpy", "numpy.linalg", "scipy", "scipy.linalg", "numba")
JIT_DECORATORS = ("njit", "jit")
"""Numba's decorators, which are accepted and ignored."""
NUMBERS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
QUALIFIED_NUMBERS = {**NUMBERS, "e": math.e, "tau": math.tau}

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
}

_IN_LINALG = "norm cholesky solve solve_triangular cho_solve inv det logdet slogdet matmul outer trace diagonal"
_METHODS = "copy astype reshape ravel flatten transpose sum mean prod min max any all clip dot trace diagonal"
METHODS = _METHODS.split()

_BY_LOOP = "cumsum cumprod argmin argmax argsort sort sorted cross convolve einsum kron roll tile repeat tril triu"
_DECOMPOSITIONS = "eig eigh eigvals eigvalsh svd qr lstsq pinv expm lu lu_factor lu_solve"

LACKING: dict[str, tuple[str, str]] = {
    **dict.fromkeys(_BY_LOOP.split(), ("it is not built in", "write the loop over the elements")),
    **dict.fromkeys(
        _DECOMPOSITIONS.split(), ("it is not built in", "use `cholesky` or `solve`, or do it in Python and pass it in")
    ),
    **dict.fromkeys(
        ["concatenate", "stack", "hstack", "vstack"],
        ("it is not built in", "allocate with `zeros`, and assign to slices"),
    ),
    **dict.fromkeys(["var", "std"], ("it is not built in", "the variance is `mean((a - mean(a)) ** 2)`")),
    **dict.fromkeys(["logical_and", "logical_or", "logical_not"], ("it is not built in", "write `&`, `|` or `~`")),
    **dict.fromkeys(
        ["expand_dims", "squeeze", "newaxis"], ("axes come and go in a subscript", "write `a[:, None]` or `a[:, 0]`")
    ),
    "cho_factor": ("it is not built in", "write `cho_solve((cholesky(a), True), b)`"),
    "flip": ("it is not built in", "write `a[::-1]`"),
    "fill_diagonal": ("it is not built in", "write `m[i, i] = value` in a loop"),
    "fill": ("it is not built in", "write `a[:] = value`"),
    "dtype": ("types are fixed at compile time", "it can only be passed on, as in `zeros(n, dtype=a.dtype)`"),
    **dict.fromkeys(
        ["range", "prange", "enumerate", "zip", "reversed"],
        ("it can only be what a `for` runs over", "write `for ... in`"),
    ),
    **dict.fromkeys(
        TRANSFORMS, ("derivatives are declared at the top level", "write `g = grad(f)` outside the function; call `g`")
    ),
    **dict.fromkeys(
        ["append", "extend", "insert", "pop"],
        ("arrays do not grow", "allocate with `zeros(n)`, and count what is used"),
    ),
    **dict.fromkeys(
        ["rand", "randn", "random"], ("there is no hidden random state", "use `uniform(key, i)` or `normal(key, i)`")
    ),
    "list": ("it is not built in", "start from `zeros(n)`, and fill it"),
    **dict.fromkeys(["log2", "log10"], ("it is not built in", "write `log(x) / log(base)`")),
    **dict.fromkeys(["isinstance", "type"], ("types are fixed at compile time", "write a function for each type")),
    **dict.fromkeys(["asinh", "arcsinh"], ("it is not built in", "write `log(x + sqrt(x * x + 1))`")),
    **dict.fromkeys(["acosh", "arccosh"], ("it is not built in", "write `log(x + sqrt(x * x - 1))`")),
    **dict.fromkeys(["atanh", "arctanh"], ("it is not built in", "write `(log1p(x) - log1p(-x)) / 2`")),
    **dict.fromkeys(
        ["int8", "int16", "uint8", "uint16", "uint32", "uint64", "float16", "complex64", "complex128"],
        ("it is not a type of this language", "use `int32`, `int64`, `float32`, `float64` or `bool`"),
    ),
    "exp2": ("it is not built in", "write `2.0 ** x`"),
    "erfc": ("it is not built in", "write `1 - erf(x)`"),
    "gamma": ("it is not built in", "for a positive `x`, write `exp(lgamma(x))`"),
    "logaddexp": ("it is not built in", "write `maximum(x, y) + log1p(exp(-abs(x - y)))`"),
    "ndindex": ("it is not built in", "write one `for` for each axis"),
    "round": ("it is not built in", "write `floor(x + 0.5)`"),
    "sign": ("it is not built in", "write `where(x > 0, 1, 0) - (x < 0)`"),
    "divmod": ("it is not built in", "write `a // b, a % b`"),
    "str": ("text can only be printed or raised", "use an f-string in `print`"),
}


def path(context: Context, node: ast.expr, hidden: Container[str] = ()) -> str | None:
    """`numpy.sin` for `np.sin` or an import of it; None for anything that is not a module or in one."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    if not isinstance(node, ast.Name) or node.id in hidden:
        return None
    definition = context.program.definitions.get(node.id)
    if definition is None:
        root = MODULES.get(node.id)
    elif isinstance(definition.node, ast.Import | ast.ImportFrom):
        context.program.check([node.id])
        root = imports(definition.node)[node.id]
    else:
        return None
    return root and ".".join([root, *reversed(attributes)])


def name(path: str) -> str:
    """The built-in that a path spells. A name in an unknown submodule keeps its prefix, and so matches none."""
    module, _, within = path.partition(".")
    if within.startswith("linalg.") and within.removeprefix("linalg.") in _IN_LINALG.split():
        return within.removeprefix("linalg.")
    return path if module == "scipy" else _SPELLINGS.get(within, within)


def lacking(name: str) -> tuple[str, str] | None:
    return LACKING.get("random" if name.startswith("random.") else name.rpartition(".")[2])
