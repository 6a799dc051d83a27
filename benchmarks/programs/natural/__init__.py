"""Model-written programs in the style of a NumPy user: helpers, small arrays and whole-array operations.

Each folder here is a set, once sets.py names it. `--folder` races a folder of the same form from anywhere.

NAME.loma           The program. The function NAME is differentiated.
NAME.py             ACTIVE: how many of the leading arguments it is differentiated by.
                    STYLE: "loops", or "arrays" if it is written with whole arrays.
                    UNIT: the size, in words.
                    inputs(scale=1.0): the arguments, always the same. The work is in proportion to `scale`, which is
                    0.01, 1 and 10 at the small, medium and large size.
                    in_jax(*arguments): JAX's fastest form.
                    EDITS, optional: for "objective" and "helper", a line of NAME.loma and what a user might make of it.
                    TOLERANCE, optional: see `Program.tolerance`.
NAME.cpp            Optional: the loops for Enzyme, which follow peers/natural.hpp. The template `run` takes the
                    gradients and then the array arguments, and finds their lengths with `sizeof`. A scalar argument is
                    the macro `ARG_<parameter>`.
NAME_by_hand.loma   Optional: the same function with its small arrays as scalars or structs, or with its loops fused.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

STYLES = ("loops", "arrays")
_BY_HAND = "_by_hand"
_NEEDED_BY_ADNB = {"ACTIVE", "STYLE", "UNIT", "inputs"}
_MEDIUM = 100
"""A program's `size` is its scale in hundredths."""


@dataclass(frozen=True, kw_only=True)
class NaturalProgram(Program):
    path: Path
    """Of NAME.py."""

    @property
    def source(self) -> str:
        return self.path.with_suffix(".loma").read_text()

    @property
    def by_hand(self) -> str | None:
        return _text_of(self.path.with_name(f"{self.name}{_BY_HAND}.loma"))

    @property
    def cpp(self) -> str | None:
        return _text_of(self.path.with_suffix(".cpp"))

    @property
    def edits(self) -> dict[str, tuple[str, str]]:
        return dict(_without_jax(self.path).get("EDITS", {}))

    def describe(self) -> str:
        return self.unit if self.size == _MEDIUM else f"{self.unit}, at scale {self.size / _MEDIUM:g}"

    def in_jax(self) -> dict[str, Callable[..., Any]]:
        return {"in_jax": _with_jax(self.path)["in_jax"]}


def programs_in(folder: Path) -> list[NaturalProgram]:
    sources = sorted(path for path in folder.resolve().glob("*.loma") if not path.stem.endswith(_BY_HAND))
    if not sources:
        raise ValueError(f"{folder} holds no NAME.loma")
    return [_program(source.with_suffix(".py")) for source in sources]


def _program(path: Path) -> NaturalProgram:
    if not path.exists():
        raise ValueError(f"{path} is missing")
    module = _without_jax(path)
    if missing := _NEEDED_BY_ADNB - module.keys():
        raise ValueError(f"{path} does not define {', '.join(sorted(missing))}")
    if module["STYLE"] not in STYLES:
        raise ValueError(f"{path}: STYLE is {module['STYLE']!r}, and must be one of {STYLES}")
    return NaturalProgram(
        path.stem,
        _MEDIUM,
        module["UNIT"],
        partial(_inputs, path),
        wrt=tuple(range(module["ACTIVE"])),
        style=module["STYLE"],
        group=path.parent.name,
        tolerance=module.get("TOLERANCE", 0.0),
        path=path,
    )


def _text_of(path: Path) -> str | None:
    return path.read_text() if path.exists() else None


def _inputs(path: Path, _: np.random.Generator, size: int) -> Arguments:
    return tuple(_without_jax(path)["inputs"](size / _MEDIUM))


@cache
def _with_jax(path: Path) -> dict[str, Any]:
    import jax

    # Otherwise the arrays that the module makes with JAX would be float32.
    with jax.enable_x64(True):
        module = _run(path, ast.parse(path.read_text()).body)

    def inputs(scale: float) -> Arguments:
        with jax.enable_x64(True):
            return tuple(np.array(each) if isinstance(each, jax.Array) else each for each in module["inputs"](scale))

    return module | {"inputs": inputs}


@cache
def _without_jax(path: Path) -> dict[str, Any]:
    """The module less the statements that depend on JAX, unless the inputs are among them."""
    statements = ast.parse(path.read_text()).body
    from_jax = {"jax"}
    while dropped := [each for each in statements if _names_read(each) & from_jax]:
        from_jax.update(*map(_names_bound, dropped))
        statements = [each for each in statements if each not in dropped]
    return _with_jax(path) if from_jax & _NEEDED_BY_ADNB else _run(path, statements)


def _names_read(statement: ast.stmt) -> set[str]:
    """An import reads the name of its package."""
    match statement:
        case ast.Import(aliases):
            return {alias.name.partition(".")[0] for alias in aliases}
        case ast.ImportFrom(str(module)):
            return {module.partition(".")[0]}
    return _names(statement, ast.Load)


def _names_bound(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return {alias.asname or alias.name.partition(".")[0] for alias in aliases}
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return {name}
    return _names(statement, ast.Store)


def _names(tree: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def _run(path: Path, statements: list[ast.stmt]) -> dict[str, Any]:
    namespace = {"__name__": __name__, "__file__": str(path)}
    exec(compile(ast.Module(statements, []), path, "exec"), namespace)
    return namespace
