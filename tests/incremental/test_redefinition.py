"""Definitions across cells: nothing is stale, and nothing else is rebuilt."""

import gc
import inspect
import os
import sys
import threading
import traceback
import warnings
from pathlib import Path

import numpy as np
import pytest

import adnb
from adnb.api import handles
from adnb.incremental import passes
from tests.incremental.notebook import MEETS_A_NAN, Notebook
from tests.sizes import size

pytestmark = pytest.mark.usefixtures("cache")


def function(name, body, parameters="x: float"):
    return f"def {name}({parameters}) -> float:\n    return {body}\n"


def test_callers_and_earlier_handles_follow_and_others_stay():
    book = Notebook(function("dist", "x * x"), function("loss", "3 * dist(x)"), function("other", "x + 1"))
    dist, gradient = book.dist, adnb.grad(book.loss)
    assert (dist(2), gradient(2), book.other(2)) == (4, 12, 3)
    other = book.record("other")
    book.run(function("dist", "x * x * x"))
    assert (dist(2), gradient(2), book.other(2)) == (8, 36, 3)
    assert book.record("_d_rev_loss").reason == "callee `dist` changed"
    assert book.record("other") is other


def test_going_back_compiles_nothing():
    book = Notebook()
    for body, value, status in [("x", 2, "compiled"), ("-x", -2, "compiled"), ("x", 2, "cached"), ("x", 2, "cached")]:
        book.run(function("f", body))
        assert (book.f(2), book.record("f").status) == (value, status)


def test_a_failed_cell_changes_nothing():
    book = Notebook(function("f", "x"))
    with pytest.raises(adnb.CompileError):
        book.run(function("f", "2 * x") + function("g", "missing"))
    assert book.f(1) == 1 and list(book.workspace.revision.graph.definitions) == ["f"]


def test_a_cell_whose_derivative_cannot_be_built_changes_nothing(monkeypatch):
    book = Notebook(function("f", "x"))
    with monkeypatch.context() as patch, pytest.raises(adnb.ToolchainError):
        patch.setenv("CC", "false")
        book.run(function("f", "2 * x") + "g = grad(f)")
    assert book.f(1) == 1


def test_a_broken_user_raises_when_called_and_recovers():
    book = Notebook(function("g", "x"), function("f", "g(x)"))
    assert book.f(1) == 1
    book.run(function("g", "x + y", "x: float, y: float"))
    with pytest.raises(adnb.CompileError, match="return g"):
        book.f(1)
    assert "no longer compiles" in repr(book.f)
    book.run(function("g", "x + y", "x: float, y: float = 5.0"))
    assert book.f(1) == 6


def test_a_function_that_becomes_something_else_raises():
    book = Notebook(function("f", "x"))
    book.run("f = 3")
    with pytest.raises(adnb.CompileError, match="not a function"):
        book.f(1)


def test_defining_a_name_that_was_a_built_in():
    book = Notebook(function("f", "abs(x)"))
    assert book.f(-1) == 1
    book.run(function("abs", "7.0"))
    assert (book.f(-1), book.record("f").reason) == (7, "callee `abs` was added")


def test_a_rule_from_a_later_cell_applies_and_a_renamed_one_replaces_it():
    rule = "@custom_rev(f)\ndef {}(x: In[float], dx: Out[float], dy: In[float]):\n    dx += {} * dy"
    book = Notebook(function("f", "x"), function("loss", "2 * f(x)"))
    gradient = adnb.grad(book.loss)
    assert gradient(1) == 2
    book.run(rule.format("first", 3))
    assert gradient(1) == 6
    book.run(rule.format("second", 4))
    assert gradient(1) == 8
    book.run(function("second", "x"))
    assert gradient(1) == 2


RULE = "@custom_rev(f)\ndef rule(x: In[float], dx: Out[float], {}dz: In[float]):\n    dx += {} * dz"


def test_a_rule_rebuilds_only_derivatives_and_what_calls_them():
    cells = [function("f", "x"), function("loss", "2 * f(x)"), "g = grad(loss)", function("step", "x - g(x)")]
    book = Notebook(*cells)
    assert (book.loss(1), book.step(1)) == (2, -1)
    plain = book.record("loss")
    for slope in (3, 4):
        book.run(RULE.format("", slope))
        assert (book.loss(1), book.step(1)) == (2, 1 - 2 * slope) and book.record("loss") is plain
    restarted = Notebook(*cells, RULE.format("", 5))
    assert restarted.loss(1) == 2 and restarted.record("loss").status == "cached"
    assert "5.0" in restarted.loss.show("reverse")


def test_a_function_can_change_its_parameters_before_its_rule_does():
    book = Notebook(function("f", "x"), RULE.format("", 3))
    gradient = adnb.grad(book.f)
    book.run(function("f", "x * y", "x: float, y: float"))
    assert book.f(2, 5) == 10
    with pytest.raises(adnb.CompileError, match="`rule` does not have the signature"):
        gradient(2, 5)
    book.run(RULE.format("y: In[float], dy: Out[float], ", 4))
    assert gradient(2, 5) == 4


def test_a_rule_that_cannot_express_its_function_fails_in_its_own_cell():
    book = Notebook("def f(x: Array[float]) -> float:\n    x[0] = 2 * x[0]\n    return x[0]")
    with pytest.raises(adnb.CompileError, match="cannot express"):
        book.run("@custom_rev(f)\ndef rule(x: In[Array[float]], dx: Out[Array[float]], dz: In[float]):\n    pass")


def test_a_call_under_way_keeps_the_code_that_fits_its_signature(monkeypatch):
    book = Notebook(function("f", "2 * x"))
    handle, library = book.f, handles.SpecBinding.library

    def redefine_first(*arguments):
        monkeypatch.setattr(handles.SpecBinding, "library", library)
        thread = threading.Thread(target=book.run, args=(function("f", "x[0]", "x: Array[float]"),))
        thread.start(), thread.join()
        return library(*arguments)

    monkeypatch.setattr(handles.SpecBinding, "library", redefine_first)
    assert handle(3.0) == 6 and handle([7.0]) == 7


def test_every_variant_follows():
    book = Notebook(MEETS_A_NAN.format(2))
    gradient = adnb.grad(book.f)
    for slope in (2, 3):
        book.run(MEETS_A_NAN.format(slope))
        assert gradient(np.zeros(3))[0] == slope
        assert any(record.request.guarded for record in book.report)
        assert gradient._call_recomputing((np.ones(4),))[0] == slope + 1.5


def test_a_function_from_another_module_keeps_only_the_last_version_of_its_argument():
    module = adnb.compile(function("apply", "g(x)", "g: Callable[[float], float], x: float"))
    book = Notebook()
    for k in (2, 3):
        book.run(function("f", f"{k} * x"))
        assert module.apply(book.f, 1.0) == k
    assert len(module.apply._typed) == 1


def test_wrt_follows_the_name_and_the_signature_follows_too():
    book = Notebook(function("f", "2 * a + 3 * b", "a: float, b: float"))
    gradient = adnb.grad(book.f, wrt="b")
    assert gradient(0, 0) == 3
    book.run(function("f", "2 * a + 5 * b", "b: float, a: float"))
    assert gradient(0, 0) == 5 and list(inspect.signature(gradient).parameters) == ["b", "a"]


def test_recursion_across_cells():
    even = function("even", "x if n == 0 else odd(2 * x, n - 1)", "x: float, n: int")
    odd = function("odd", "x if n == 0 else even({} * x, n - 1)", "x: float, n: int")
    book = Notebook(even + odd.format(3))
    gradient = adnb.grad(book.even)
    assert (book.even(1, 4), gradient(1, 4)) == (36, 36)
    book.run(odd.format(5))
    assert (book.even(1, 4), gradient(1, 4)) == (100, 100)


def test_editing_a_caller_reuses_the_artefacts_that_it_calls():
    power = function("power", "1.0 if n == 0 else x * power(x, n - 1)", "x: float, n: int")
    book = Notebook(power, function("f", "power(x, 3)"))
    assert book.f(2) == 8
    book.run(function("f", "power(x, 4)"))
    assert book.f(2) == 16
    assert {(record.name, record.status) for record in book.report} == {("f", "compiled"), ("power", "cached")}


def test_error_lines_stay_right_when_code_moves():
    source = function("f", "a[5]", "a: Array[float]")
    book = Notebook()
    for blank_lines in (0, 3):
        book.run("\n" * blank_lines + source)
        with pytest.raises(IndexError) as raised:
            book.f(np.zeros(2))
        frame = traceback.extract_tb(raised.tb)[-1]
        assert (frame.name, frame.lineno, frame.line) == ("f", 2 + blank_lines, "return a[5]")
    assert book.record("f").status == "cached"


def test_warnings_are_the_same_on_a_miss_on_a_hit_and_when_run_again():
    cell = function("f", "y", "x: float, y: float") + "g = grad(f)"
    first, seen = Notebook(), []
    for book in (first, first, Notebook()):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("default")
            book.run(cell)
            book.g(1, 2)
        seen.append([(each.category, str(each.message), each.lineno) for each in caught])
    assert seen[0] == seen[1] == seen[2] and [category for category, _, _ in seen[0]] == [adnb.DerivativeWarning]


def test_an_edit_checks_only_what_it_affects(monkeypatch):
    rest = function("caller", "f(x)") + "".join(function(f"other{k}", f"x + {k}") for k in range(200))
    book = Notebook(function("f", "x") + rest)
    checked, check = [], passes.Passes.check
    monkeypatch.setattr(passes.Passes, "check", lambda self, names: checked.extend(names) or check(self, names))
    book.run(function("f", "2 * x") + rest)
    assert book.caller(1) == 2 and checked == ["f", "caller"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_many_redefinitions_leave_memory_and_mappings_flat():
    book = Notebook(function("g", "x"), function("f", "g(x) * x"))
    gradient = adnb.grad(book.f)

    def use_after(versions):
        for k in versions:
            book.run(function("g", f"{k}.0"))
            assert gradient(1) == k
        gc.collect()
        mappings = Path("/proc/self/maps").read_text().count("memfd:adnb")
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        return np.array([mappings, len(os.listdir("/proc/self/fd")), len(gc.get_objects()), resident])

    # The quick run goes round a few versions: it loads and unloads as the long one does, but seldom compiles.
    count, distinct = size(150, 2000), size(8, 2000)
    before = use_after(range(8))
    after = use_after(k % distinct for k in range(count))
    assert (after - before <= [0, 0, 200, 10e6]).all()
