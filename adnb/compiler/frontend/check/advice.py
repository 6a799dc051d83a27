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
        ["minimize", "least_squares", "curve_fit", "fsolve", "brentq", "newton", "root", "root_scalar"],
        (_NOT_BUILT_IN, "write the iteration as a `while` loop, or call it from Python with the compiled function"),
    ),
    **dict.fromkeys(["odeint", "solve_ivp", "quad"], (_NOT_BUILT_IN, "write the steps as a loop, or use a fixed rule")),
}


def lacking(path: str) -> tuple[str, str] | None:
    return LACKING.get(path.rpartition(".")[2])
