import shlex
import tempfile
from types import SimpleNamespace

import pytest

from adnb.cli import main


@pytest.fixture(autouse=True)
def scratch(cache, tmp_path, monkeypatch):
    """Each test works in a folder of its own. Returns that of its temporary files, whose path has to be short."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("TMPDIR", folder)
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield folder


@pytest.fixture
def run(capfd):
    """`adnb run` in this process, which then imports papermill only once."""

    def run(line, status=0):
        capfd.readouterr()
        found = main(["run", *shlex.split(line)])
        out, err = capfd.readouterr()
        assert found == status, out + err
        return SimpleNamespace(out=out, err=err, last=out.rstrip().rpartition("\n")[2])

    return run
