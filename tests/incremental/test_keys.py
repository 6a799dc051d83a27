"""A change to any one part of a key causes a miss, which the report explains. No other change does."""

import os
import shutil

import numpy as np
import pytest

import adnb
from adnb.incremental import keys
from adnb.toolchain import machine
from tests.incremental.notebook import MEETS_A_NAN, run_python, script, statuses

SOURCE = """
K = 2.0
UNUSED = 1.0

class P:
    a: float
    b: float

def inner(x: float) -> float:
    return x * x

def ruled(x: float) -> float:
    return x

@custom_rev(ruled)
def rule(x: In[float], dx: Out[float], dy: In[float]):
    dx += 1.0 * dy

def middle(x: float) -> float:
    return inner(x) + ruled(x)

def f(x: float) -> float:
    "Some words."
    p = P(x, K)
    return middle(p.a) * p.b + N

def bystander(x: float) -> float:
    return x + UNUSED
"""
x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="ADNB_TARGET names levels of x86-64")


def build(source=SOURCE, n=1, **options):
    module = adnb.compile(source, constants={"N": n}, **options)
    gradient = adnb.grad(module.f)(3.0)
    [record] = [record for record in module.report if record.name == "_d_rev_f"]
    return gradient, record


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("warm")
    gradient, record = build(cache_dir=folder)
    assert (gradient, record.status, record.reason) == (14, "compiled", "first build")
    return folder, record.key


@pytest.fixture
def key(warm, cache):
    """The first build's key, in a copy of its cache."""
    shutil.copytree(warm[0], cache)
    return warm[1]


def assert_missed(key, reason, gradient=14, **changes):
    found, record = build(**changes)
    assert (found, record.status, record.reason) == (gradient, "compiled", reason)
    assert record.key != key


@pytest.mark.parametrize(
    ("old", "new", "gradient", "reason"),
    [
        ("p.b + N", "p.b - N", 14, "the code of `f` changed"),
        ("inner(x) +", "inner(x) -", 10, "callee `middle` changed"),
        ("x * x", "x * x * x", 56, "callee `inner` changed"),
        ("K = 2.0", "K = 3.0", 21, "constant `K` changed"),
        ("K = 2.0", "K = 2", 14, "constant `K` changed"),
        ("a: float\n    b: float", "b: float\n    a: float", 6, "struct `P` changed"),
        ("1.0 * dy", "5.0 * dy", 22, "rule `rule` changed"),
        ("@custom_rev(ruled)\n", "", 14, "rule `rule` was removed"),
    ],
)
def test_an_edit_misses(key, old, new, gradient, reason):
    assert_missed(key, reason, gradient, source=SOURCE.replace(old, new))


def test_a_constant_from_python_misses(key):
    assert_missed(key, "constant `N` changed", n=2)


def test_precision_misses(key):
    assert_missed(key, "the precision changed", precision=32)


@pytest.mark.parametrize("variable", [("ADNB_CFLAGS", "-O1"), ("CC", "cc -g")])
def test_flags_miss(key, monkeypatch, variable):
    monkeypatch.setenv(*variable)
    assert_missed(key, "the list of C flags changed")


def test_adnbs_own_source_misses(key, monkeypatch):
    monkeypatch.setattr(keys, "own_source", lambda: "another")
    assert_missed(key, "adnb changed")


def test_the_platform_misses(key, monkeypatch):
    other = machine.current_machine()._replace(platform="another")
    monkeypatch.setattr(machine, "_machine", lambda *_: other)
    assert_missed(key, "the platform changed")


@x86
def test_another_cpu_misses_unless_both_build_for_one_target(key, monkeypatch):
    monkeypatch.setenv("ADNB_TARGET", "x86-64-v2")
    assert build()[1].status == "compiled"
    other = (*machine._cpu_description(), ("model", "another"))
    monkeypatch.setattr(machine, "_cpu_description", lambda: other)
    assert build()[1].status == "cached"
    monkeypatch.delenv("ADNB_TARGET")
    assert_missed(key, "the target CPU changed")


@x86
def test_code_for_a_better_cpu_is_built_but_never_run(cache, monkeypatch):
    monkeypatch.setattr(machine, "_cpu_description", lambda: (("flags", "sse2"),))
    monkeypatch.setenv("ADNB_TARGET", "x86-64-v4")
    module = adnb.compile("def f(x: float) -> float:\n    return x * x\ng = grad(f)")
    assert statuses(module) == ["compiled"]
    with pytest.raises(adnb.ToolchainError, match="this CPU lacks .*avx512f"):
        module.g(1.0)


def test_two_compilers_share_a_cache_without_evicting_each_other(key, monkeypatch, tmp_path):
    other = script(tmp_path / "cc", 'if [ "$1" = --version ]; then echo cc 99; else exec cc "$@"; fi')
    with monkeypatch.context() as patch:
        patch.setenv("CC", other)
        assert_missed(key, "the C compiler changed")
        assert build()[1].status == "cached"
    assert build()[1].key == key and build()[1].status == "cached"


def test_the_context_is_in_the_key(cache):
    module = adnb.compile("def f(a: Array[float], b: Out[Array[float]]):\n    b[0] = 1\n    b[1] = a[0]")
    a, b = np.zeros(2), np.zeros(2)
    module.f(a, b), module.f(a, a)
    assert (b[1], a[1]) == (0, 1)
    assert [record.reason for record in module.report] == ["first build", "first use with this layout of arguments"]
    assert len({record.key for record in module.report}) == 2


def test_artefacts_of_one_name_are_told_apart(cache):
    module = adnb.compile(MEETS_A_NAN.format(2))
    gradient = adnb.grad(module.f)
    gradient([0.0]), gradient._call_recomputing(([1.0],)), adnb.value_and_grad(module.f, wrt=["x"])([1.0])
    assert [(record.name, record.label, record.reason) for record in module.report] == [
        ("_d_rev_f", "grad(f)", "first build"),
        ("_d_rev_f", "grad(f), guarded", "first build with guards against NaN"),
        ("_d_rev_f", "grad(f), recomputing", "first build for tapes that outgrow the memory budget"),
        ("_d_rev_f", "value_and_grad(f, wrt=(0,))", "first build"),
    ]


@pytest.mark.parametrize(
    "edit",
    [
        lambda source: "# A comment.\n\n" + source.replace("x * x", "(x*x)  # Another."),
        lambda source: "\n\n".join(reversed(source.split("\n\n"))),
        lambda source: source.replace("Some words", "Other words"),
        lambda source: source.replace('"Some words."', ""),
        lambda source: source.replace("UNUSED = 1.0", "UNUSED = 2.0").replace("x + UNUSED", "x - UNUSED"),
        lambda source: source + "\np = 5\ndef more(x: float) -> float:\n    return f(x)",
    ],
    ids=["comments", "order", "docstring", "no docstring", "bystanders", "additions"],
)
def test_what_does_not_reach_an_artefact_hits(key, edit):
    gradient, record = build(edit(SOURCE))
    assert (gradient, record.status, record.key) == (14, "cached", key)


@pytest.mark.parametrize("seed", ["1", "2"])
def test_a_warm_start_imports_no_pass_and_starts_no_process(key, seed):
    code = f"""
        import sys
        sys.addaudithook(lambda event, _: event != "subprocess.Popen" or print("started a process"))
        import adnb
        module = adnb.compile({SOURCE!r}, constants={{"N": 1}})
        print(adnb.grad(module.f)(3.0), {{record.status for record in module.report}}, module.report[0].key)
        print(*sorted(sys.modules.keys() & {{"adnb.compiler", "IPython", "cffi", "subprocess"}}))
    """
    assert run_python(code, PYTHONHASHSEED=seed) == f"14.0 {{'cached'}} {key}"
