"""The manual, the library and its tests name the same functions."""

import importlib
from pathlib import Path

import pytest

from adnb import library
from tests.library import table

NOT_IN_NUMPY = {"numpy.flatten", "numpy.trapz", "numpy.row_stack", "numpy.in1d"}


def paths():
    return {f"{module}.{name}" for module in table.modules() for name in library.public_names(module)}


def test_the_manual_lists_the_library():
    assert table.in_manual() == table.table(), "run `python -m tests.library.table`"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_each_name_is_one_that_the_real_module_has():
    pairs = (path.rpartition(".")[::2] for path in paths() - NOT_IN_NUMPY)
    assert not [(module, name) for module, name in pairs if not hasattr(importlib.import_module(module), name)]


def test_each_definition_has_a_case():
    files = Path(__file__).parent.glob("test_*.py")
    modules = (importlib.import_module(f"tests.library.{file.stem}") for file in files)
    named = {word for module in modules for key in getattr(module, "CASES", ()) for word in key.split()}
    assert not sorted(paths() - named - NOT_IN_NUMPY)
