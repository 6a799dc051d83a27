"""The variants that a call chooses by the lengths of its arguments, and the one that broadcasts a length of 1."""

import itertools
import pickle

import numpy as np
import pytest

import adnb
from adnb.batch.ahead_of_time import build
from adnb.incremental import ledger
from adnb.runtime.caller import Caller
from tests.incremental.notebook import MEETS_A_NAN, run_python

pytestmark = pytest.mark.usefixtures("cache")

ROWS = """
def f(x: Array[Array[float]]) -> float:
    total = 0.0
    for i in range(len(x)):
        for k in range(x.shape[1]):
            total += x[i, k] * x[i, k]
    return total
"""
STEPS = """
def rates(y: Array[float]) -> Array[float]:
    return -y * y

def f(y0: Array[float], t: Array[float]) -> float:
    y = y0.copy()
    for k in range(len(t)):
        y = y + t[k] * rates(y)
    return sum(y)
"""
PRODUCT = """
def f(x: Array[float], w: Array[float]) -> float:
    return sum(x * w * x)
"""


def labels(module):
    return sorted(record.label for record in module.report)


def numbers(*shape):
    return np.random.default_rng(0).uniform(0.1, 0.9, shape)


@pytest.fixture(params=["no compiler", "--require-cached"])
def forbid_compiling(request, monkeypatch, tmp_path):
    events = tmp_path / "ledger"
    events.touch()

    def forbid():
        monkeypatch.setenv(ledger.PATH_VARIABLE, str(events))
        if request.param == "no compiler":
            monkeypatch.setenv("CC", str(tmp_path / "missing"))
        else:
            monkeypatch.setenv(ledger.REQUIRE_CACHED_VARIABLE, "1")

    yield forbid
    assert {event.status for event in ledger.read(events)} == {"cached"}


def build_ahead(source, folder):
    path = folder / "model.loma"
    path.write_text(source)
    build([str(path)], 64, {})
    return path


@pytest.mark.parametrize(
    ("body", "axes"),
    [
        ("return sum(a) + sum(b * b)", []),
        ("for i in range(len(a)):\n  z = zeros(2 * b.shape[1] + 1)", [(1, 0, 1)]),
        ("z = zeros(len(a))\nfor i in range(3):\n  z[0] += 1", []),
        ("for i in range(3):\n  z = twice(b.T[0, 1:])", [(1, 0, 0)]),
        ("c = a if len(a) > 2 else b[0]\nfor i in range(3):\n  z = twice(c)", [(0, 0, 0), (1, 0, 1)]),
        ("n = 1\nwhile n < 9:\n  z = zeros(n)\n  n += len(a)", [(0, 0, 0)]),
        ("z = repeated(twice(a), len(b))", [(0, 0, 0)]),
    ],
)
def test_scratch_axes_are_those_that_size_an_array_in_a_loop(body, axes):
    lines = "".join(f"  {line}\n" for line in [*body.split("\n"), *["return 0.0"] * ("return" not in body)])
    helpers = """
def twice(x: Array[float]) -> Array[float]:
  return 2 * x

def repeated(x: Array[float], depth: int) -> Array[float]:
  y = x.copy()
  for i in range(depth):
    y = twice(y) + sum(repeated(y, i))
  return y
"""
    f = adnb.compile(f"{helpers}\ndef f(a: Array[float], b: Array[Array[float]]) -> float:\n{lines}").f
    assert list(f.workspace.revision.scratch_axes(f.resolved().recipe)) == axes


def test_data_that_grows_compiles_twice():
    module = adnb.compile(ROWS)
    for n in range(1, 1001):
        x = numbers(n, 3)
        assert module.f(x) == pytest.approx(np.sum(x * x))
    assert labels(module) == ["f", "f, x: (?, 3)"]


def test_only_the_scratch_axis_is_fixed():
    module = adnb.compile(STEPS)
    for n in range(1000):
        module.f(numbers(3), np.full(n, 1e-3))
    assert labels(module) == ["f", "f, y0: (3,)"]


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray])
def test_each_call_gets_the_same_variant_and_bits_after_any_other(convert):
    shapes = {(200, 3): 3, (4, 3): None, (200, 2): 2, (200, 9): None, (0, 3): None, (9, 8): 8, (8, 8): None}
    module, seen = adnb.compile(ROWS), {}
    for order in itertools.permutations(shapes, 2):
        for function in (module.f, adnb.grad(module.f)):
            for shape in (*order, *order):
                result = np.asarray(function(convert(numbers(*shape)))).tobytes()
                assert seen.setdefault((function.__name__, shape), result) == result
                assert function._latest_variant().lengths == (((0, 0, 1, shapes[shape]),) if shapes[shape] else ())


def test_calls_that_take_turns_stay_in_c(monkeypatch):
    f, arrays = adnb.compile(ROWS).f, [numbers(200, 3), numbers(4, 3), numbers(200, 2)]
    expected = [f(x) for x in arrays]
    monkeypatch.delattr(Caller, "_call_in_full")
    assert [f(x) for x in arrays * 2] == expected * 2
    assert f(np.ones((500, 3))) == 1500


def test_lengths_are_found_in_structs_and_through_transforms():
    module = adnb.compile("""
        class Cloud:
            scale: float
            at: Array[Array[float]]
            pairs: Array[Array[float, 2]]

        def f(c: Cloud) -> float:
            return c.scale * sum(c.at) + sum(c.pairs)

        forward = fwd_diff(f)
        """)
    at, pairs = np.ones((200, 3)), np.ones((200, 2))
    assert adnb.grad(module.f)(module.Cloud(2.0, at, pairs)).scale == 600
    duals = [np.ones(each.shape, [("val", float), ("dval", float)]) for each in (at, pairs)]
    assert module.forward(module._dCloud(module._dfloat(2.0, 0.0), *duals)).dval == 1600
    assert labels(module) == ["fwd_diff(f)", "fwd_diff(f), c.at: (?, 3)", "grad(f), c.at: (?, 3)"]


def test_a_tangent_or_an_adjoint_of_another_shape_is_an_error():
    module, x = adnb.compile(ROWS + "back = rev_diff(f)"), numbers(200, 3)
    assert module.back(x, None, 1.0) == pytest.approx(2 * x)
    with pytest.raises(ValueError, match="shaped like"):
        module.back(x, np.zeros((200, 2)), 1.0)
    with pytest.raises(ValueError, match="shaped like"):
        adnb.jvp(module.f)(x, np.zeros((200, 2)))


def test_aliased_and_ragged_arrays_are_left_alone():
    module = adnb.compile(ROWS + "def g(x: Array[Array[float]], y: Out[Array[Array[float]]]):\n  y[0, 0] = x[1, 1]")
    x = numbers(200, 3)
    module.g(x, x)
    assert x[0, 0] == x[1, 1] and "g, aliased" in labels(module)
    rows = adnb.compile("def f(x: Array[Array[float]]) -> float:\n  return x[20][1]")
    assert rows.f([[1.0]] * 20 + [[1.0, 2.0]]) == 2 and labels(rows) == ["f, ragged"]


def test_a_function_that_is_passed_has_its_say_in_the_lengths():
    module = adnb.compile(
        STEPS
        + "def run(g: Callable[[Array[float], Array[float]], float], a: Array[float], t: Array[float]) -> float:\n"
        "  return g(a, t)"
    )
    module.run(module.f, numbers(2), np.zeros(200))
    assert labels(module) == ["run[f], a: (2,)"]


def test_pytorch_builds_only_the_variants_that_it_calls():
    torch = pytest.importorskip("torch")
    module, x = adnb.compile(ROWS), torch.ones(200, 3, dtype=torch.float64, requires_grad=True)
    adnb.to_torch(module.f)(x).backward()
    assert (x.grad == 2).all() and all(label.endswith("x: (?, 3)") for label in labels(module))


def test_jax_builds_only_the_variants_that_it_calls():
    jax = pytest.importorskip("jax")
    module = adnb.compile(ROWS, precision=32)
    gradient = jax.jit(jax.vmap(jax.grad(adnb.to_jax(module.f))))(np.ones((2, 200, 3), np.float32))
    assert (gradient == 2).all() and all(label.endswith("x: (?, 3)") for label in labels(module))


def test_a_pickle_holds_no_lengths():
    gradient, x = adnb.grad(adnb.compile(ROWS).f), numbers(200, 3)
    before = pickle.dumps(gradient)
    expected = gradient(x)
    assert pickle.dumps(gradient) == before
    restored = pickle.loads(before)
    assert (restored(x) == expected).all() and restored._latest_variant().lengths


def test_show_follows_the_latest_call():
    f = adnb.compile(ROWS).f
    general = f.show("normal")
    for _ in range(2):
        f(numbers(200, 3))
        assert f.show("normal") != general
        f(numbers(200, 30))
        assert f.show("normal") == general


def test_what_was_built_ahead_serves_any_lengths(tmp_path, forbid_compiling):
    path = build_ahead(ROWS + "back = rev_diff(f)", tmp_path)
    forbid_compiling()
    module, x = adnb.load(path), numbers(1000, 3)
    assert module.f(x) == pytest.approx(np.sum(x * x))
    assert module.back(x, None, 1.0) == pytest.approx(2 * x)
    assert labels(module) == ["f", "rev_diff(f)"]


@pytest.mark.parametrize("small", [(2, 3), (20, 3), (20, 2)])
def test_a_small_run_prepares_for_a_large_one(small, forbid_compiling):
    adnb.grad(adnb.compile(ROWS).f)(numbers(*small))
    forbid_compiling()
    module, x = adnb.compile(ROWS), numbers(1000, 3)
    assert adnb.grad(module.f)(x) == pytest.approx(2 * x)
    assert labels(module) == ["grad(f), x: (?, 3)" if small == (20, 3) else "grad(f)"]


def test_any_call_under_adnb_run_prepares_for_other_lengths(tmp_path, monkeypatch):
    monkeypatch.setenv(ledger.PATH_VARIABLE, str(tmp_path / "ledger"))
    module = adnb.compile(ROWS)
    module.f(numbers(1000, 3))
    assert labels(module) == ["f", "f, x: (?, 3)"]


def test_a_small_call_needs_only_its_own_variant(forbid_compiling):
    adnb.compile(ROWS).f(numbers(1000, 3))
    forbid_compiling()
    assert adnb.compile(ROWS).f(np.ones((20, 3))) == 60


def test_require_cached_refuses_when_neither_variant_is_there(monkeypatch):
    monkeypatch.setenv(ledger.REQUIRE_CACHED_VARIABLE, "1")
    with pytest.raises(adnb.ToolchainError, match="`f` is not in the cache"):
        adnb.compile(ROWS).f(numbers(1000, 3))


def test_a_warm_start_imports_no_pass():
    script = f"""
        import sys, adnb, numpy as np
        adnb.grad(adnb.compile({STEPS!r}).f)(np.ones(3), np.zeros(5))
        print(any(name.startswith("adnb.compiler.") for name in sys.modules))
        """
    assert [run_python(script) for _ in range(2)] == ["True", "False"]


def test_a_length_of_one_is_stretched_without_a_trace():
    module, x, one = adnb.compile(PRODUCT), numbers(200), np.array([3.0])
    both = adnb.value_and_grad(module.f, wrt=(0, 1))
    usual = both(x, x)
    for call in (lambda: both(x, one), lambda: both(x, w=one), lambda: both(list(x), [3.0])) * 2:
        value, (by_x, by_w) = call()
        assert (value, by_x, by_w) == (pytest.approx(3 * x @ x), pytest.approx(6 * x), pytest.approx([x @ x]))
        assert both._latest_variant().stretched
        assert both(x, x)[0] == usual[0] and not both._latest_variant().stretched
    assert labels(module) == ["value_and_grad(f, wrt=(0, 1))", "value_and_grad(f, wrt=(0, 1)), stretched"]


def test_shapes_that_do_not_broadcast_compile_nothing_more():
    module = adnb.compile(PRODUCT)
    for _ in range(2):
        with pytest.raises(ValueError, match="cannot be broadcast"):
            module.f(numbers(200), numbers(300))
    assert labels(module) == ["f"]


@pytest.mark.parametrize("effect", ["print('once')", "log[0] += 1"])
def test_a_function_with_an_effect_runs_once(effect, capsys):
    module = adnb.compile(f"""
        def f(x: Array[float], w: Array[float], log: Out[Array[float]]) -> float:
            {effect}
            return sum(x * w)
        """)
    for function in (module.f, adnb.value_and_grad(module.f)):
        function(np.ones(200), np.ones(1), log := np.zeros(1))
        assert log[0] + capsys.readouterr().out.count("once") == 1
    assert not any("stretched" in label for label in labels(module))


def test_a_linked_callee_never_stops_a_caller_that_has_written():
    module = adnb.compile("""
        def dot(x: Array[float], w: Array[float], depth: int) -> float:
            return dot(x, w, depth - 1) if depth else sum(x * w)

        def f(x: Array[float], w: Array[float], log: Out[Array[float]]) -> float:
            log[0] += 1
            return dot(x, w, 30)
        """)
    assert module.f(np.ones(200), np.ones(1), log := np.zeros(1)) == 200 and log[0] == 1


def test_a_stretched_call_gets_guards(tmp_path, forbid_compiling):
    source = MEETS_A_NAN.format(2).replace("]) ->", "], w: Array[float]) ->").replace("n total", "n total + sum(x * w)")
    path = build_ahead(source + "d = grad(f)", tmp_path)
    forbid_compiling()
    module = adnb.load(path)
    for _ in range(2):
        assert module.d(np.zeros(200), np.ones(1)) == pytest.approx(3)
        assert module.d._latest_variant().stretched and module.d._latest_variant().guarded


def test_a_stretched_call_recomputes(configure):
    configure(MEMORY_LIMIT=4 << 20)
    gradient = adnb.grad(
        adnb.compile("""
        def f(x: Array[float], w: Array[float], steps: int) -> float:
            y = x.copy()
            for _ in range(steps):
                y = sin(y)
            return sum(y * w)
        """).f
    )
    x = numbers(200)
    expected = gradient(x, np.ones(200), 20_000)
    for _ in range(2):
        assert gradient(x, np.ones(1), 20_000) == pytest.approx(expected)
        assert gradient._latest_variant().stretched and gradient._latest_variant().recomputing


def test_a_small_run_with_a_constant_one_prepares_for_stretching(forbid_compiling):
    source = "def f(x: Array[Array[float]], w: Array[Array[float]]) -> float:\n  return sum(x * w)"
    adnb.compile(source).f(np.ones((20, 3)), np.ones((20, 1)))
    forbid_compiling()
    assert adnb.compile(source).f(np.ones((200, 50)), np.ones((200, 1))) == 10_000
