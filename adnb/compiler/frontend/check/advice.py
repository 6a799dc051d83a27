"""The advice for what the library lacks."""

from __future__ import annotations

_NOT_BUILT_IN = "it is not built in"

LACKING: dict[str, tuple[str, str]] = {
    **dict.fromkeys(
        ["lil_array", "lil_matrix", "dok_array", "dok_matrix"],
        (_NOT_BUILT_IN, "gather the entries in lists, and write `csr_array((data, (rows, columns)), shape)`"),
    ),
    **dict.fromkeys(
        ["rand", "randn", "random"], ("there is no hidden random state", "use `uniform(key, i)` or `normal(key, i)`")
    ),
    **dict.fromkeys(
        ["int8", "int16", "uint8", "uint16", "uint32", "uint64", "float16"],
        ("it is not a type of this language", "use `int32`, `int64`, `float32`, `float64` or `bool`"),
    ),
    **dict.fromkeys(
        ["minimize", "least_squares", "curve_fit"],
        (_NOT_BUILT_IN, "find the zero of the gradient with `root`, or call it from Python with the compiled function"),
    ),
    **{
        name: ("it has to be imported", f"write `from scipy.{module} import {name}`")
        for module, names in [("optimize", "brentq fsolve newton root_scalar"), ("integrate", "odeint solve_ivp")]
        for name in names.split()
    },
    "quad": (_NOT_BUILT_IN, "use a fixed rule, or `scipy.integrate.odeint`"),
}


def lacking(path: str) -> tuple[str, str] | None:
    return LACKING.get(path.rpartition(".")[2])
