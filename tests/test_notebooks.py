"""What nbval does not check: the cells whose outputs it skips, and a second run."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FIRST_GRADIENT = Path(__file__).parents[1] / "notebooks" / "01-first-gradient.ipynb"


def run(path):
    """The code cells, run in a new kernel."""
    notebook = NotebookClient(nbformat.read(path, as_version=4)).execute()
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def text(cell):
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in cell.outputs)


def shown(cells, magic):
    [cell] = (cell for cell in cells if cell.source.startswith(magic))
    return text(cell)


def compared(cells):
    return [text(cell) for cell in cells if "nbval-ignore-output" not in cell.metadata.get("tags", ())]


def test_the_first_gradient_is_parallel_and_a_second_run_compiles_nothing(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
    monkeypatch.setenv("ADNB_NUM_THREADS", "3")
    cold = run(FIRST_GRADIENT)
    monkeypatch.setenv("ADNB_NUM_THREADS", "1")
    warm = run(FIRST_GRADIENT)

    assert re.search(r"^loop at line \d+ of `loss`: on \d+ lanes and on threads", shown(cold, "%loma_show"), re.M)
    assert re.search(r"\b[1-9]\d* compiled, 0 cached", shown(cold, "%loma_report"))
    assert re.search(r"\b0 compiled, [1-9]\d* cached", shown(warm, "%loma_report"))
    assert compared(warm) == compared(cold)
