"""The command `adnb`."""

import json
import tomllib

import pytest

import adnb
from adnb.cli import main
from tests.incremental.notebook import MEETS_A_NAN, ROOT, Notebook, statuses

pytestmark = pytest.mark.usefixtures("cache")

SOURCE = "def f(x: float) -> float:\n    return N * x * x\nd_f = rev_diff(f)\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.loma").write_text(SOURCE)
    cells = ["raise SystemExit", f"%%loma --const N\n{SOURCE}", "%%loma\nN = 5"]
    notebook = {"cells": [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]}
    notebook["cells"].append(
        {"cell_type": "code", "source": "%%loma\nN = ", "metadata": {"tags": ["raises-exception"]}}
    )
    (tmp_path / "book.ipynb").write_text(json.dumps(notebook))
    (tmp_path / "bad.ipynb").write_text("[]")

    def run(line, status=0):
        assert main(line.split()) == status
        captured = capsys.readouterr()
        return (captured.err if status else captured.out).strip()

    return run


def test_building_a_file_ahead_of_time(run):
    assert run("build model.loma --const N=3").endswith("2 compiled, 0 cached")
    assert run("build model.loma --const N=3").endswith("0 compiled, 2 cached")
    module = adnb.load("model.loma", constants={"N": 3})
    assert module.f(1.0) == 3 and statuses(module) == ["cached"] * 2
    assert "constant `N` changed" in run("build model.loma --const N=4")


def test_building_a_notebook_runs_no_python_and_covers_redefinitions(run):
    assert run("build book.ipynb --const N=3").endswith("4 compiled, 0 cached")
    book = Notebook("N = 5", SOURCE)
    assert book.f(1.0) == 5 and statuses(book) == ["cached"] * 2


def test_after_a_build_a_nan_needs_no_compiler(run, tmp_path, monkeypatch):
    (tmp_path / "roots.loma").write_text(MEETS_A_NAN.format(2) + "g = grad(f)")
    assert "grad(f), guarded" in run("build roots.loma")
    monkeypatch.setenv("CC", "false")
    module = adnb.load("roots.loma")
    assert module.g([0.0]) == 2 and statuses(module) == ["cached"] * 2


def test_showing(run, tmp_path):
    (tmp_path / "BOOK.IPYNB").write_bytes((tmp_path / "book.ipynb").read_bytes())
    assert "def f(" in run("show BOOK.IPYNB f --stage normal --const N=3")
    assert "adnb_exported" in run("show model.loma d_f --stage c --const N=3")
    assert run("show book.ipynb f --const N=3")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("build missing.loma", "No such file"),
        ("build model.loma", "model.loma:2"),
        ("build book.ipynb", "--const N=VALUE"),
        ("build model.loma --const N=3 --const M=3", "--const M: there is no such name in model.loma"),
        ("build bad.ipynb", "not a valid notebook"),
        ("show model.loma g", "defines no `g`"),
    ],
)
def test_a_mistake_is_a_message(run, line, words):
    assert words in run(line, status=1)


def test_the_cache_commands(run, cache):
    run("build model.loma --const N=3")
    assert str(cache) in run("cache info") and "code of _d_rev_f" in run("cache list")
    assert run("cache verify").endswith("0 damaged") and run("cache prune") == "removed 0 entries, 0 B"
    run("cache clear")
    assert not list(cache.iterdir())


def test_the_version_is_the_projects(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert capsys.readouterr().out == f"adnb {version}\n"


def test_a_notebook_is_read_as_ipython_would_run_it(run, tmp_path):
    cells = ["%%writefile unused.txt\n%%loma\nN = ", "\n%%time\n%%loma\nN = "]
    notebook = {"cells": [{"cell_type": "code", "source": cell} for cell in cells]}
    (tmp_path / "timed.ipynb").write_text(json.dumps(notebook))
    assert "timed.ipynb, cell 2:4" in run("build timed.ipynb", status=1)
