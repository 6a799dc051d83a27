"""What is installed from a wheel, an sdist or a git URL does the main job, away from the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import nbformat
import pytest
from packaging.requirements import Requirement

from tests.incremental.notebook import ROOT
from tests.sizes import size

CELLS = [
    "%load_ext adnb",
    """%%loma
def misfit(w: Array[float], x: Array[float]) -> float:
    return sum((exp(w[0] * x) - exp(0.5 * x)) ** 2)

def descend(n: int) -> int:
    if n % 50_000 == 0:
        print(n, end=" ")
    return 0 if n == 0 else 1 + descend(n - 1)
""",
    """import adnb, numpy, scipy.optimize
fit = scipy.optimize.minimize(adnb.value_and_grad(misfit), [0.0], args=(numpy.linspace(0, 1, 99),), jac=True)
print(descend(100_000), round(fit.x[0], 4), adnb.__file__)
""",
]
ANSWER = "100000 50000 0 100000 0.5"
COLAB = {"ipython": "7.34.0", "ipykernel": "6.17.1"}


def run(*command, cwd, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=inherited | environment, capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy, since a build leaves files behind. Its `dist` has an sdist, and a wheel that was built from that."""
    folder = tmp_path_factory.mktemp("project") / "with space"
    shutil.copytree(ROOT / "adnb", folder / "adnb", ignore=shutil.ignore_patterns("__pycache__", "*.so"))
    for name in ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md"):
        shutil.copy(ROOT / name, folder)
    # The flag takes the runtime's path for other C libraries than glibc, which nothing else here would run.
    run(sys.executable, "-m", "build", "--no-isolation", cwd=folder, CFLAGS="-DADNB_PORTABLE -g0")
    return folder


@pytest.fixture
def notebook(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS))), tmp_path / "job.ipynb")
    return tmp_path / "job.ipynb"


def test_the_wheel_is_whole_and_works(project, notebook, tmp_path):
    [wheel] = project.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    sources = [path.relative_to(project) for path in project.glob("adnb/**/*") if path.is_file()]
    assert [path for path in sources if not (site / path).exists()] == []
    printed = run(sys.executable, "-m", "IPython", "--colors=nocolor", notebook, cwd=tmp_path, PYTHONPATH=str(site))
    assert f"{ANSWER} {site}" in printed


@pytest.mark.skipif(not size(0, 1), reason="each makes a virtual environment, and installs all that adnb needs")
@pytest.mark.parametrize("form", ["whl", "tar.gz", "git"])
def test_each_form_installs(project, notebook, tmp_path, form):
    if form == "git":
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in (["init"], ["add", "adnb", "*.*", ":!dist", ":!*.egg-info"], ["commit", "-m", "All"]):
            run(*git, *words, cwd=project)
        # Older pips want a host.
        url = project.as_uri().replace("file://", "git+file://localhost")
    else:
        url = next(project.glob(f"dist/*.{form}")).as_uri()
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run("venv/bin/pip", "install", "--no-compile", f"adnb[batch] @ {url}", cwd=tmp_path)
    run("venv/bin/adnb", "run", notebook, "-o", "done.ipynb", cwd=tmp_path)
    outputs = nbformat.read(tmp_path / "done.ipynb", 4).cells[-1].outputs
    assert f"{ANSWER} {tmp_path / 'venv'}" in "".join(output.text for output in outputs)


def test_installing_keeps_the_versions_that_colab_pins():
    needed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert all(COLAB[each.name] in each.specifier for each in needed if each.name in COLAB)


@pytest.mark.skipif(not size(0, 1), reason="makes a virtual environment, and installs all that adnb needs")
def test_the_magics_work_with_the_versions_that_colab_pins(project, tmp_path):
    [wheel] = project.glob("dist/*.whl")
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    pins = [f"{name}=={version}" for name, version in COLAB.items()]
    run("venv/bin/pip", "install", "--no-compile", wheel, "pytest", "jupyter-client<8", *pins, cwd=tmp_path)
    shutil.copytree(ROOT / "tests", tmp_path / "tests")
    files = ["tests/magics/test_magics.py", "tests/magics/test_kernel.py"]
    run("venv/bin/python", "-m", "pytest", *files, cwd=tmp_path, JUPYTER_PREFER_ENV_PATH="1")
