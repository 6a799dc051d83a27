"""Functions, modules and structs in other processes."""

import multiprocessing
import pickle
from pathlib import Path

import cloudpickle
import joblib
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import adnb
from tests.incremental.notebook import ROOT, Notebook, counting_compiler, run_python


def elsewhere(pickler, value, expression, cache):
    """What `expression` makes of `x`, a copy of `value`, in a new process that has imported nothing."""
    code = f"import pickle\nx = pickle.loads({pickler.dumps(value)!r})\nprint(pickle.dumps({expression}).hex())"
    return pickle.loads(bytes.fromhex(run_python(code, ADNB_CACHE_DIR=str(cache))))


@pytest.mark.parametrize("pickler", [pickle, cloudpickle])
def test_modules_classes_and_instances_make_a_round_trip(m, pickler, tmp_path):
    body = m.Body(m.Vec(1.0, 3.0), [0.5, 4.0], 2)
    expression = "[x[0].moved(x[1], 2.0), x[0].turned([x[2](1, 2)]), x[2], x[2] is x[0].Vec, x[3](1, 2)]"
    moved, turned, cls, same, dual = elsewhere(pickler, (m, body, m.Vec, m._dfloat), expression, tmp_path)
    assert moved == m.Body(m.Vec(2.0, 24.0), [0.5, 4.0], 3) and dual == m._dfloat(1, 2)
    assert turned.dtype == m.Vec.dtype and turned[0].x == -2 and cls is m.Vec and same


def test_a_pickle_carries_just_what_it_depends_on(tmp_path):
    book = Notebook("import math as maths", "def inner(x: float) -> float:\n    return x", "SECRET = 12345")
    book.run("K = 1\ndef f(x: float) -> float:\n    return K * inner(x) + maths.pi", K=2)
    gradient = adnb.grad(book.f, memory=10**6)
    book.run("@custom_rev(inner)\ndef rule(x: In[float], dx: Out[float], dy: In[float]):\n    dx += 7 * dy")
    book.run("def narrow(x: float) -> float:\n    return x / 3", precision=32)
    assert b"SECRET" not in pickle.dumps(gradient)
    assert elsewhere(pickle, (gradient, book.narrow), "[f(1.0) for f in x]", tmp_path) == [14, np.float32(1 / 3)]


def test_a_pickle_is_a_snapshot_and_loads_once():
    book = Notebook("def inner(x: float) -> float:\n    return x\ndef f(x: float) -> float:\n    return inner(x)")
    before, fingerprint = pickle.dumps(book.f), joblib.hash(book.f)
    assert book.f(1.0) == 1 and joblib.hash(book.f) == fingerprint
    book.run("def inner(x: float) -> float:\n    return 2 * x")
    assert joblib.hash(book.f) != fingerprint
    assert [pickle.loads(data)(1.0) for data in (before, pickle.dumps(book.f))] == [1, 2]
    assert pickle.loads(before) is pickle.loads(before)


def test_functions_pickled_apart_work_together(m):
    twice, cube = (pickle.loads(pickle.dumps(f)) for f in (adnb.grad(m.twice, wrt="x"), m.cube))
    assert twice(cube, 2.0) == 9 * 2**8 and adnb.grad(cube)(2.0) == 12


def test_a_function_that_does_not_compile_is_pickled_as_it_is():
    book = Notebook("def inner(x: float) -> float:\n    return x", "\ndef f(x: float) -> float:\n    return inner(x)")
    book.run("def inner() -> float:\n    return 1.0")
    with pytest.raises(adnb.CompileError, match="inner") as raised:
        pickle.loads(pickle.dumps(book.f))(1.0)
    assert pickle.loads(pickle.dumps(raised.value)).lineno == 3


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_pool_builds_once(method, cache, tmp_path, monkeypatch):
    compiler, compiles = counting_compiler(tmp_path)
    monkeypatch.setenv("CC", compiler)
    m = adnb.compile(f"def {method}(x: Array[float]) -> float:\n    return x[1] ** 2")
    gradient = adnb.grad(getattr(m, method))
    with multiprocessing.get_context(method).Pool(2) as pool:
        found = pool.map(gradient, [[0, k] for k in range(20)], chunksize=1)
        with pytest.raises(IndexError) as raised:
            pool.apply(gradient, [[0.0]])
    assert np.array_equal(found, [[0, 2 * k] for k in range(20)]) and compiles() == 1
    assert "return x[1] ** 2" in str(raised.value.__cause__)


CELLS = Path(__file__).with_name("pickling_cells.txt").read_text().split("\n\n\n")


def test_from_a_kernel_to_joblib_multiprocessing_and_dask(cache, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    results = [each.data["text/plain"] for cell in notebook.cells for each in cell.outputs if "data" in each]
    first, second = "[Vec(x=6.0, y=10.0), Vec(x=12.0, y=10.0)]", "[Vec(x=9.0, y=10.0), Vec(x=36.0, y=10.0)]"
    assert results == [first, first, first, second, second]
