"""`adnb.jit` and `adnb.grad` on ordinary functions, and that nothing goes stale."""

import enum
import functools
import importlib
import pickle
import subprocess
import sys
import textwrap
from collections import Counter, deque, namedtuple
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

import adnb
from tests.sizes import size

X = np.array([1.0, 2.0, 3.0])


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file where imports find it, and gives the module if it is Python."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = []

    def write(name, text, load=True):
        (tmp_path / name).write_text(textwrap.dedent(text))
        importlib.invalidate_caches()
        names.append(module := name.partition(".")[0])
        if name.endswith(".py") and load:
            return importlib.reload(sys.modules[module]) if module in sys.modules else importlib.import_module(module)
        return tmp_path / name

    yield write
    for name in names:
        sys.modules.pop(name, None)


def thrice(f, *arguments):
    """The first call goes through Python, and later ones stay in C. All have to agree."""
    results = [f(*arguments) for _ in range(3)]
    assert results == results[:1] * 3
    return results[0]


def test_globals_are_followed(write):
    m = write(
        "globals_model.py",
        """
        import numpy as np
        SCALE, DATA, OPTIONS, STRIDED = 2.0, np.ones(3), {"shift": 1.0}, np.ones((3, 2))[:, 0]
        class Box:
            size = 0.0
        BOX = Box()
        def f(x):
            return SCALE * (x @ DATA) + OPTIONS["shift"] + STRIDED[0] + BOX.size + abs(x[0])
        """,
    )
    f = adnb.jit(m.f)
    changes = [
        "pass",
        "SCALE = 3.0",
        "DATA[0] = 5.0",
        "DATA = np.arange(3.0)",
        "OPTIONS['shift'] = -4.0",
        "STRIDED[0] = 7.0",
        "Box.size = 2.0",
        "BOX.size = 9.0",
        "BOX.__dict__ = {'size': 4.0}",
        "abs = np.negative",
        "SCALE = 2.0",
    ]
    for change in changes:
        exec(change, vars(m))
        assert thrice(f, X) == m.f(X), change


def test_a_large_global_is_passed_and_not_compiled_in(write, cache):
    m = write("large_model.py", "import numpy as np\nDATA = np.zeros(300_000)\ndef f(s):\n    return s * DATA.sum()")
    g = adnb.grad(m.f)
    assert g(1.0) == 0
    m.DATA = np.ones(300_000)
    assert g(1.0) == 300_000
    assert {record.status for record in g.report} == {"cached"}
    assert len(g.show("c")) < 50_000


def test_a_write_to_a_global_is_refused(write):
    m = write("writing_model.py", "import numpy as np\nY = np.ones(2)\ndef f(s):\n    y = Y\n    y += s\n    return y")
    with pytest.raises(adnb.CompileError, match="would write to the global `Y`"):
        adnb.jit(m.f)(1.0)


def test_a_write_to_a_global_that_has_been_lost_track_of_raises(write):
    text = "import numpy as np\nU, V = np.ones(2), np.zeros(2)\ndef f(n):\n    u, v = U, V\n"
    f = adnb.jit(write("swapping.py", text + "    for _ in range(n):\n        v[:] = u\n        u, v = v, u").f)
    f(0)
    with pytest.raises(ValueError, match="has written to the global `V`"):
        f(1)


def test_containers_come_back_as_pythons():
    def f(n):
        return {k: k * k for k in range(n)}, set(range(n)), Counter([n, n]), deque([n], 2), Side.LEFT

    assert adnb.jit(f)(2) == f(2)


class Side(enum.Enum):
    LEFT = 1


def test_a_global_may_not_be_written_as_an_argument(write):
    m = write("aliased_model.py", "import numpy as np\nY = np.ones(4)\ndef f(a):\n    a[0] = 5\n    return Y[0]")
    f = adnb.jit(m.f)
    assert thrice(f, np.zeros(4)) == 1
    with pytest.raises(ValueError, match="`a` is written, and also read as a global"):
        f(m.Y)


def test_an_edited_helper_in_another_file(write):
    write("edited_helpers.py", "def term(x):\n    return x**2")
    m = write("edited_model.py", "import edited_helpers\ndef f(x):\n    return edited_helpers.term(x)")
    g = adnb.grad(m.f)
    assert thrice(g, 3.0) == 6
    write("edited_helpers.py", "\n\ndef term(x):\n    return x**3")
    assert thrice(g, 3.0) == 27
    assert "callee `edited_helpers.term` changed" in g.report[-1].reason


def test_a_file_that_has_changed_since_its_import_is_not_compiled(write):
    m = write("changed_model.py", "def f(x):\n    return x + 1\ndef g(x):\n    return x - 1")
    write("changed_model.py", "# Moved down.\ndef f(x):\n    return x + 2\ndef g(x):\n    return x - 1", load=False)
    with pytest.raises(TypeError, match="has changed since it was imported"):
        adnb.jit(m.f)(1.0)
    assert adnb.jit(m.g)(1.0) == 0


def test_a_restart_compiles_nothing_and_follows_an_edit(write, tmp_path, cache):
    write("restart_helpers.py", "def term(x):\n    return x**2", load=False)
    script = write(
        "restart.py",
        """
        import sys, adnb
        from restart_helpers import term
        print(adnb.grad(lambda x: term(x))(3.0), "adnb.compiler" in sys.modules)
        """,
        load=False,
    )

    def run():
        return subprocess.run([sys.executable, "-B", script], capture_output=True, text=True, check=True).stdout.split()

    assert [run(), run()] == [["6.0", "True"], ["6.0", "False"]]
    write("restart_helpers.py", "def term(x):\n    return x**3", load=False)
    assert run() == ["27.0", "True"]


def test_a_function_without_source():
    with pytest.raises(TypeError, match="whose source Python does not have"):
        adnb.jit(eval("lambda x: x"))
    helper = eval("lambda x: x")
    with pytest.raises(adnb.CompileError, match="whose source Python does not have"):
        adnb.jit(lambda x: helper(x))(1.0)


@dataclass
class Fit:
    weights: np.ndarray
    bias: float
    name: str = "fit"

    def loss(self, x, scale=1.0):
        return scale * (self.weights @ x + self.bias) ** 2


Pair = namedtuple("Pair", "first second")


def test_gradients_have_the_form_of_their_arguments():
    fit = Fit(np.array([1.0, 0.0, 0.0]), 1.0)
    for _ in range(3):
        found = adnb.grad(lambda fit, x: fit.loss(x))(fit, X)
        assert (type(found), found.weights.tolist(), found.bias, found.name) == (Fit, [4, 8, 12], 4, "fit")
        assert adnb.grad(lambda p: p["E"] * p["nu"])({"E": 10, "nu": 0.5}) == {"E": 0.5, "nu": 10}
        assert adnb.grad(lambda p: p.first * p.second)(Pair(2.0, 3.0)) == Pair(3.0, 2.0)
    layers = adnb.grad(lambda layers: sum(w.sum() * b for w, b in layers))([(X, 2.0), (np.eye(2), 3.0)])
    assert [(w.tolist(), b) for w, b in layers] == [([2, 2, 2], 6), ([[3, 3], [3, 3]], 2)]
    assert adnb.grad(lambda z: abs(z) ** 2)(1 + 2j) == pytest.approx(2 + 4j)


def test_flatten_and_gradcheck_take_objects():
    vector, rebuilt = adnb.flatten(Pair(Fit(X, 0.5), 1 + 2j))
    assert vector.tolist() == [1, 2, 3, 0.5, 1, 2]
    fit, z = rebuilt(2 * vector)
    assert (fit.weights.tolist(), fit.bias, fit.name, z) == ([2, 4, 6], 1, "fit", 2 + 4j)
    assert adnb.gradcheck(lambda fit, unused: fit.loss(X), fit, None)


def test_dicts_are_told_apart_on_the_fast_path():
    f = adnb.jit(lambda p: list(p.values())[0] - p["b"])
    for p in [{"a": 1.0, "b": 2.0}, {"b": 2.0, "a": 1.0}, {"a": 5, "b": 2.0}] * 2:
        assert f(p) == list(p.values())[0] - p["b"]


class Gain:
    factor = 7.0


def test_an_argument_that_gains_an_attribute():
    f, gain = adnb.jit(lambda x, gain: x * gain.factor), Gain()
    gain.other = 1.0
    assert thrice(f, 1.0, gain) == 7
    gain.factor = 8.0
    assert thrice(f, 1.0, gain) == 8


def test_a_module_is_a_value(write):
    settings = write("some_settings.py", "RATE = 8.0")
    f = adnb.jit(lambda x, module: x * getattr(module, "RATE", 1.0) * getattr(module, "GAIN", 1.0))
    assert thrice(f, 1.0, settings) == 8
    del settings.__doc__
    settings.GAIN = 2.0
    assert thrice(f, 1.0, settings) == 16


def test_a_function_of_numpy_or_scipy():
    from scipy import special, stats

    assert adnb.grad(np.tanh)(0.0) == 1 and adnb.grad(np.sum)(X).tolist() == [1, 1, 1]
    assert adnb.grad(special.expit)(0.0) == 0.25
    assert adnb.grad(stats.norm.cdf)(0.0, scale=2.0) == pytest.approx(stats.norm.pdf(0, scale=2))


def test_a_structured_array():
    rows = np.array([(1.0, "a", [1, 2]), (2.0, "b", [3, 4])], [("z", "f4"), ("name", "U1"), ("pair", "i8", 2)])
    f = adnb.grad(lambda k, rows: k * (rows["z"] @ rows["pair"][:, 1] + sum(row["z"] for row in rows)))
    assert thrice(f, 1.0, rows) == 13
    assert thrice(adnb.jit(lambda rows: rows.z.sum()), rows.view(np.recarray)) == 3


def test_methods_partials_and_closures():
    fit = Fit(np.array([1.0, 0.0, 0.0]), 1.0)
    slope = adnb.grad(fit.loss)
    assert slope(X).tolist() == [4, 0, 0]
    fit.bias = 2.0
    assert slope(X, scale=2.0).tolist() == [12, 0, 0]
    assert adnb.grad(functools.partial(Fit.loss, fit, scale=0.5))(X).tolist() == [3, 0, 0]
    rate = 2.0
    f = adnb.jit(lambda x: rate * x)
    assert thrice(f, 1.0) == 2
    rate = 5.0
    assert thrice(f, 1.0) == 5


def apply(function, x):
    return function(x)


def test_functions_as_arguments(cache):
    f = adnb.jit(apply)
    for scale in 2.0, 3.0:
        assert f(lambda x, scale=scale: scale * x, 2.0) == 2 * scale
    assert len(f.report) == 1
    cube = adnb.compile("def cube(x: float) -> float:\n    return x**3").cube
    assert [f(each, 2.0) for each in (np.square, cube, adnb.grad(cube), adnb.grad(lambda x: x**4))] == [4, 8, 12, 32]


def test_an_argument_that_is_changed_is_refused():
    def remember(history, x):
        history.append(x)

    with pytest.raises(adnb.CompileError, match="the caller in Python would not see"):
        adnb.jit(remember)([1.0], 2.0)


def test_small_ints_and_keywords():
    image = np.array([[200, 100]], np.uint8)
    assert adnb.jit(lambda image, *, gain=1.0: gain * image.mean())(image, gain=2.0) == 300


@adnb.jit
def decorated(x):
    """Cubes."""
    return x**3


def test_pickling_and_introspection():
    assert (decorated.__name__, decorated.__doc__, decorated.py_func(2)) == ("decorated", "Cubes.", 8)
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    assert pickle.loads(pickle.dumps(adnb.grad(decorated)))(2.0) == 12
    assert pickle.loads(cloudpickle.dumps(adnb.hessian(lambda x: x**4)))(1.0) == 12


TYPED = """
import adnb
from adnb import Array, In, Out, custom_rev, stop_gradient


def rounded(x: float) -> float:
    return float(int(x + 0.5))


@custom_rev(rounded)
def straight_through(x: In[float], dx: Out[float], dreturn: In[float]) -> None:
    dx += dreturn


@adnb.jit
def total(a: Array[float], out: Out[Array[float]]) -> float:
    out[0] = a[0]
    return rounded(a[0]) * stop_gradient(a[1])
"""


def test_loma_names_in_a_module(write, tmp_path):
    m = write("typed_model.py", TYPED)
    out = np.zeros(1)
    assert adnb.grad(m.total)([2.75, 4], out).tolist() == [4, 0] and out[0] == 2.75
    assert subprocess.run([sys.executable, "-m", "ruff", "check", "--isolated", m.__file__]).returncode == 0


@pytest.mark.skipif(not size(0, 1), reason="mypy has to read NumPy and adnb")
def test_mypy_accepts_loma_names(write, tmp_path):
    text = (
        TYPED + "def g(m: Array[Array[float]], d: adnb.Diff[float]) -> float:\n    return float((m.T**2)[0, 1] + d.val)"
    )
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file=",
        "--follow-imports=silent",
        "--cache-dir",
        tmp_path,
        write("checked.py", text, load=False),
    ]
    assert subprocess.run(command, cwd=Path(adnb.__file__).parents[1]).returncode == 0


def test_loma_files_import_modules_and_each_other(write):
    shapes = write("shapes.py", "SIDE = 2.0\ndef area(x):\n    return SIDE * x")
    write("laws.loma", "from shapes import area\nK = 3.0\ndef force(x: float) -> float:\n    return K * area(x)")
    m = adnb.load(write("user.loma", "import laws\nfrom laws import K\ndef f(x: float):\n    return laws.force(x) + K"))
    assert thrice(m.f, 1.0) == 9
    shapes.SIDE = 4.0
    assert thrice(m.f, 1.0) == 15
    assert pickle.loads(pickle.dumps(m.f))(1.0) == 15
    with pytest.raises(adnb.CompileError, match="neither a Python module nor a `.loma` file"):
        adnb.compile("import nowhere_to_be_found")


def test_in_a_notebook(shell, capsys):
    for cell in [
        "import adnb\ndef helper(x):\n    return x**2",
        "@adnb.jit\ndef f(x):\n    return helper(x) + inner(x)",
        "%%loma\ndef inner(x):\n    return 10 * x",
        "g = adnb.grad(f)\nfirst = g(3.0)",
        "def helper(x):\n    return x**3",
        "%%loma\ndef inner(x):\n    return 100 * x",
        "second = g(3.0)",
        "%loma_report",
    ]:
        shell.run_cell(cell, store_history=True).raise_error()
    assert (shell.user_ns["first"], shell.user_ns["second"]) == (16, 127)
    assert "grad(f[float64])" in capsys.readouterr().out


def test_other_libraries_take_generic_functions():
    import jax
    import torch

    def f(x, scale=2.0):
        return scale * np.sum(np.cumsum(x) ** 2)

    x = torch.tensor(X, requires_grad=True)
    adnb.to_torch(f)(x).backward()
    expected = adnb.grad(f)(X)
    np.testing.assert_allclose(x.grad, expected)
    np.testing.assert_allclose(jax.jit(jax.grad(adnb.to_jax(f)))(X), expected, rtol=1e-6)
    np.testing.assert_allclose(adnb.hessp(f)(X, X), expected)
