"""An edit compiles only the pieces that it changes, and one of numbers alone runs no pass."""

import traceback

import numpy as np
import pytest

import adnb
from adnb.cache import upkeep
from adnb.cache.store import Store
from adnb.incremental.passes import Passes
from tests.incremental.notebook import Notebook, run_python

pytestmark = pytest.mark.usefixtures("cache")

MODEL = """
def smoothed(a: Array[float]) -> Array[float]:
    return {} * (a[:-2] + a[2:]) + sin(a[1:-1])

def f(x: Array[float]) -> float:
    y = smoothed(x)
    peak = max(y)
    return sum({})
"""
X = np.linspace(0.1, 2, 500)


def built(source, *arguments, **options):
    gradient = adnb.grad(adnb.compile(source, **options).f)
    return gradient(*arguments), gradient.report[0].effort


def test_a_changed_line_reuses_the_other_pieces_even_in_a_new_process(tmp_path):
    first, second = MODEL.format(0.3, "exp(y - peak)"), MODEL.format(0.3, "exp(y - peak) * y")
    assert built(first, X)[1].reused == 0
    printed = run_python(f"""
        import adnb, numpy as np
        gradient = adnb.grad(adnb.compile({second!r}).f)
        print(gradient(np.linspace(0.1, 2, 500)).tobytes().hex(), *gradient.report[0].effort[:3])
    """)
    slopes, pieces, reused, only_numbers = printed.split()
    assert 0 < int(reused) < int(pieces) and only_numbers == "False"
    assert slopes == built(second, X, cache_dir=tmp_path / "clean")[0].tobytes().hex()


def test_a_changed_number_runs_no_pass_and_compiles_no_piece(monkeypatch, tmp_path):
    expected = built(MODEL.format(-0.7, "y * y / 1.1"), X, cache_dir=tmp_path / "clean")[0]
    built(MODEL.format(-0.3, "y * y / 3.0"), X)
    monkeypatch.delenv("ADNB_VERIFY")
    monkeypatch.delattr(Passes, "translate")
    slopes, effort = built(MODEL.format(-0.7, "y * y / 1.1"), X)
    assert slopes.tobytes() == expected.tobytes()
    assert effort.only_numbers and effort.reused == effort.pieces


def test_a_rebound_global_is_a_changed_number():
    scale = 0.3

    @adnb.jit
    def f(x):
        return scale * x

    assert f(10.0) == 3
    scale = 0.7
    assert f(10.0) == 7 and f.report[0].effort.only_numbers


FORMULA = """
def g(x: float, p: float) -> float:
    return x**p + x * (p * {2})

def f(x: float) -> float:
    return g(x, {0}) + x * {1} + x / {3}
"""


@pytest.mark.parametrize(
    ("numbers", "only_numbers"),
    [
        pytest.param((1.7, 0.35, 0.45, 5.0), True, id="all that are only computed with"),
        pytest.param((1.5, 0.3, 0.4, 3.0), False, id="an exponent"),
        pytest.param((1.7, 0.3, 0.3, 3.0), False, id="two that become equal"),
        pytest.param((1.7, 1.7 * 0.4, 0.4, 3.0), False, id="one that meets a folded product"),
        pytest.param((1.7, 0.3, 1 / 1.7, 3.0), False, id="a folded product that becomes 1"),
        pytest.param((1.7, 0.3, 0.4, 4.0), False, id="a divisor that becomes a power of two"),
        pytest.param((1.7, 0.0, 0.4, 3.0), False, id="a factor that becomes 0"),
    ],
)
def test_the_passes_run_again_if_a_new_number_could_change_what_they_do(numbers, only_numbers):
    """The verifier runs them in any case, and compares."""
    source, python = FORMULA.format(*numbers), {}
    built(FORMULA.format(1.7, 0.3, 0.4, 3.0), 2.0)
    exec(source, python)
    slope, effort = built(source, 2.0)
    assert slope == pytest.approx(python["f"](2 + 1e-30j).imag / 1e-30, rel=1e-14)
    assert effort.only_numbers == only_numbers


def test_a_branch_that_the_passes_decided_follows_its_numbers():
    source = "def g(x: float, p: float) -> float:\n    return x if p > 0.7 else -x\n"
    source += "def f(x: float) -> float:\n    return g(x, {})"
    assert [built(source.format(p), 1.0)[0] for p in (0.9, 0.8, 0.6)] == [1, 1, -1]


def test_a_reused_piece_raises_at_its_new_line():
    source = "def f(x: Array[float], k: int) -> float:\n{}    return x[k]"
    for before, line in (("", 2), ("    pass\n    pass\n", 4)):
        f = adnb.compile(source.format(before)).f
        with pytest.raises(IndexError) as raised:
            f(X, 500)
        assert traceback.extract_tb(raised.tb)[-1].lineno == line
    assert f.report[0].effort[:2] == (1, 1)


def test_a_reused_piece_calls_its_new_extern():
    source = '@extern("m")\ndef {0}(x: float) -> float: ...\ndef f(x: float) -> float:\n    return {0}(x)'
    for name, expected in (("cbrt", 2), ("exp2", 256)):
        f = adnb.compile(source.format(name)).f
        assert f(8.0) == expected
    assert f.report[0].effort[:2] == (1, 1)


def test_nests_that_repeat_are_one_piece():
    def pieces(stages):
        steps = "    x = sin(x) * tanh(x[::-1])\n" * stages
        f = adnb.compile(f"def f(x: Array[float]) -> Array[float]:\n{steps}    return x").f
        f(X)
        return f.report[0].effort.pieces

    assert pieces(8) == pieces(4)


@pytest.mark.parametrize("lost", ["bundle", "piece", "template"])
def test_a_lost_entry_is_a_miss(lost):
    source = "def f(x: float) -> float:\n    return {} * x * x"
    built(source.format(0.3), 1.0)
    files = [file for file in upkeep.entries(Store()) if Store().read(file.key).label.startswith(lost)]
    assert upkeep._remove(files)
    slope, effort = built(source.format(0.7), 1.0)
    assert slope == 1.4 and not effort.only_numbers and effort.reused == (lost == "template")


def test_the_report_lists_what_an_edit_has_put_out_of_date():
    helper = "def g(x: float) -> float:\n    return {} * x"
    book = Notebook(helper.format(3.0), "def f(x: float) -> float:\n    return g(x) + 1")
    assert book.f(1.0) == 4 and not book.report.outdated
    book.run(helper.format(5.0))
    [record] = book.report.outdated
    assert (record.name, record.status, record.reason) == ("f", "outdated", "callee `g` changed")
    assert not book.report and repr(book.report).endswith("0 compiled, 0 cached, 1 outdated")
    assert book.f(1.0) == 6 and not book.report.outdated
    assert "1 of 1" in repr(book.report) and "waiting for the C compiler" in repr(book.report)
    book.run(helper.format(7.0))
    book.run(helper.format(5.0))
    assert not book.report.outdated


def test_a_notebook_has_a_history_of_its_own(monkeypatch):
    def reason(notebook, factor):
        monkeypatch.setenv("JPY_SESSION_NAME", notebook)
        book = Notebook(f"def loss(x: float) -> float:\n    return {factor} * x")
        book.loss(1.0)
        return book.record("loss").reason

    reasons = [reason("a.ipynb", 2), reason("b.ipynb", 3), reason("a.ipynb", 4)]
    assert reasons == ["first build", "first build", "the code of `loss` changed"]
