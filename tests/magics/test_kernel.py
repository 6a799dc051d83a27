"""What only a real kernel shows."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests.build.notebook import ROOT, script

CELLS = [
    "%load_ext adnb",
    "import adnb.build.progress; adnb.build.progress.DELAY_SECONDS = 0",
    "%%loma\ndef f(x: float) -> float:\n    return x * x\ng = grad(f)",
    "%%loma\ndef h(x: float) -> float:\n    return y",
    "g(3.0)",
]


@pytest.mark.parametrize("watched", [True, False])
def test_progress_leaves_no_trace_and_an_error_has_no_frames(cache, tmp_path, monkeypatch, watched):
    monkeypatch.setenv("CC", script(tmp_path / "slow-cc", '[ "$1" = --version ] || sleep 0.2\nexec cc "$@"'))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    client = NotebookClient(notebook, allow_errors=True, timeout=120)
    client.on_notebook_start = lambda notebook: setattr(client.kc, "allow_stdin", watched)
    client.execute()
    _, _, progress, [*_, error], [result] = (cell.outputs for cell in notebook.cells)
    assert bool(progress) == watched and all(output.data == {} for output in progress)
    assert error.ename == "CompileError" and len(error.traceback) == 1 and "<loma cell 4>:3" in error.traceback[0]
    assert result.data["text/plain"] == "6.0"
