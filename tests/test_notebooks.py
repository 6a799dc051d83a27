"""The tutorials as they are stored. `make test-notebooks` runs them, and `make notebooks` renews their outputs."""

import re
from pathlib import Path

import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))

pytestmark = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def cells(path, kind):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def test_nbval_compares_every_cell_but_the_listing_of_c(path):
    # It passes over a cell that has no count, as well as one that is marked.
    code = cells(path, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert cell.source.endswith("--stage c") or "nbval" not in f"{cell.source}{cell.metadata}".lower()


def test_it_is_small_and_holds_nothing_of_the_machine_that_ran_it(path):
    assert path.stat().st_size < 300_000
    for cell in cells(path, "code"):
        assert set(cell.metadata) <= {"tags", "scrolled"}
        for output in cell.outputs:
            assert output.get("name") != "stderr"
            text = [output.get("text"), output.get("traceback"), output.get("data", {}).get("text/plain")]
            assert not re.search(r"(?<![\w.])/\w+/", str(text))


def test_its_links_lead_somewhere(path):
    links = re.findall(r"\]\(([^)#]+)", "".join(cell.source for cell in cells(path, "markdown")))
    assert links and not [link for link in links if not (path.parent / link).exists()]
