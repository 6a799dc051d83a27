"""What Tab and Shift-Tab know of the built-ins is what the checker knows."""

import importlib

from adnb import library
from adnb.compiler.frontend.check import attributes, names
from adnb.magics import built_ins
from tests.library.table import ONLY_METHODS, supported


def test_the_modules_have_the_checkers_names():
    assert (built_ins.HOMES, built_ins.MODULES) == (names.BARE_HOMES, names._MODULES)
    for module in ("builtins", "math", "cmath", "itertools", "numpy", "numpy.linalg", "scipy.linalg"):
        numbers = {*names.QUALIFIED_NUMBERS, "newaxis"}.intersection(dir(importlib.import_module(module)))
        assert built_ins.members(module) - ONLY_METHODS == {*supported(module), *library.submodules(module), *numbers}


def test_an_array_has_the_checkers_methods():
    own = [name.removeprefix("array_") for name in library.public_names("core") if name.startswith("array_")]
    assert built_ins.members(built_ins.ARRAY) >= {*attributes.METHODS, *own}


def test_each_primitive_has_help():
    paths = [*built_ins.bare_names().values(), *(f"{built_ins.ARRAY}.{name}" for name in attributes.METHODS)]
    assert [
        path for path in paths if not library.find(path) and path != "numba" and not any(built_ins.help_for(path))
    ] == []
