"""The names of built-ins, bare or under `math.` and `np.`, and what to say of those that the language lacks."""

from __future__ import annotations

import ast
import math
from collections.abc import Container

from adnb.frontend.check.context import Context
from adnb.language.definitions import TRANSFORMS, imports

MODULES = {"math": "math", "np": "numpy", "numpy": "numpy"}
NUMBERS = {"pi": math.pi, "inf": math.inf, "nan": math.nan}
QUALIFIED_NUMBERS = {**NUMBERS, "e": math.e, "tau": math.tau}

_SPELLINGS = {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arctan2": "atan2",
    "absolute": "abs",
    "bool_": "bool",
    "double": "float64",
}

WRITE_THE_LOOP = "write the loop over the elements"

_WHOLE_ARRAYS = "sum mean norm prod cumsum argmin argmax any all sort sorted reshape transpose T flatten ravel"
_LINEAR_ALGEBRA = "dot outer diag trace cholesky solve_triangular solve logdet matmul inv det cross"

LACKING: dict[str, tuple[str, str]] = {
    **dict.fromkeys(_WHOLE_ARRAYS.split(), ("operations on whole arrays are not supported", WRITE_THE_LOOP)),
    **dict.fromkeys(_LINEAR_ALGEBRA.split(), ("linear algebra is not supported", WRITE_THE_LOOP)),
    **dict.fromkeys(
        ["range", "enumerate", "zip", "reversed"], ("it can only be what a `for` runs over", "write `for ... in`")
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
    **dict.fromkeys(["empty", "full", "list"], ("it is not built in", "start from `zeros(n)`, and fill it")),
    **dict.fromkeys(["arange", "linspace"], ("it is not built in", "fill `zeros(n)` in a loop")),
    **dict.fromkeys(["log2", "log10"], ("it is not built in", "write `log(x) / log(base)`")),
    **dict.fromkeys(["isinstance", "type"], ("types are fixed at compile time", "write a function for each type")),
    "prange": ("loops need no mark to run in parallel", "write `range`"),
    "round": ("it is not built in", "write `floor(x + 0.5)`"),
    "sign": ("it is not built in", "write `(x > 0) - (x < 0)`"),
    "isinf": ("it is not built in", "write `abs(x) == inf`"),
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
    """The built-in that a path spells. What is in a submodule keeps its prefix, so that it is never taken for ours."""
    within = path.partition(".")[2]
    return _SPELLINGS.get(within, within)


def lacking(name: str) -> tuple[str, str] | None:
    return LACKING.get("random" if name.startswith("random.") else name.rpartition(".")[2])
