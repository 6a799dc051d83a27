"""The manual's table of the library. `python -m tests.library.table` writes it anew."""

import importlib
import re
from pathlib import Path

from adnb import library
from adnb.compiler.frontend.check import builtins, names

PAGE = Path(__file__).parents[2] / "docs" / "library.md"
_TABLE = re.compile(r"^\| module \| names \|\n(?:\|.*\n)+", re.MULTILINE)
_FOLDER = Path(library.__file__).parent
ONLY_METHODS = {"flatten"}


def modules():
    folders = {file.parent.relative_to(_FOLDER) for file in _FOLDER.rglob("*.loma")}
    return sorted(
        {".".join(folder.parts) for folder in folders} - {"core", "adnb"},
        key=lambda name: (name[:5] not in ("numpy", "scipy"), name),
    )


def supported(module):
    """The library's names, and those of the real module's that are the checker's own."""
    spellings = [*builtins.names(), "product", *dir(importlib.import_module(module))]
    real = vars(importlib.import_module(module))
    primitives = {name for name in spellings if name in real and names.primitive(f"{module}.{name}")}
    return sorted({*library.public_names(module), *primitives} - ONLY_METHODS, key=lambda name: (name.lower(), name))


def table():
    rows = (f"| `{module}` | {' '.join(f'`{name}`' for name in supported(module))} |\n" for module in modules())
    return "| module | names |\n|---|---|\n" + "".join(rows)


def in_manual():
    return _TABLE.search(PAGE.read_text())[0]


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().replace(in_manual(), table()))
