"""No pass is needed for a right result, and the clean-up is safe anywhere."""

from pathlib import Path

import pytest

import adnb
from adnb.compiler.driver.pipeline import LOWER, RESHAPE, Pipeline
from tests.reference.case_files import checks_of, run_checks

NAMES = ("check_hoisted_too_far", "clamped_strided_stencil", "guarded_access", "triangular_pairs")
SOURCES = [(Path(__file__).parents[1] / "cases" / f"{name}.loma").read_text() for name in NAMES]
each_case = pytest.mark.parametrize("source", SOURCES, ids=NAMES)


@each_case
def test_all_passes_off(source, monkeypatch):
    monkeypatch.setenv("ADNB_DISABLE_PASSES", "all")
    run_checks(adnb, source, checks_of(source))


@each_case
def test_a_clean_up_after_every_pass(source, cache, monkeypatch):
    run = Pipeline.run

    def run_and_clean_up(self, context, passes):
        if passes is not LOWER and passes[0] not in RESHAPE:
            return run(self, context, passes)
        for each in passes:
            run(self, context, [each])
            self.clean_up(context)
        return False

    monkeypatch.setattr(Pipeline, "run", run_and_clean_up)
    run_checks(adnb, source, checks_of(source))


def test_the_switch_is_part_of_the_key(cache, monkeypatch):
    source = "def f(x: Array[float]) -> float:\n    return sum(x * x)"
    for disabled, on_lanes in (("", True), ("parallelisation, packing", False)):
        monkeypatch.setenv("ADNB_DISABLE_PASSES", disabled)
        module = adnb.compile(source)
        assert module.f([1.0, 2.0]) == 5.0 and ("lanes" in module.f.show("loops")) == on_lanes
    assert "ADNB_DISABLE_PASSES changed" in str(module.report)


def test_an_unknown_pass_is_refused(monkeypatch):
    monkeypatch.setenv("ADNB_DISABLE_PASSES", "unrolling")
    with pytest.raises(adnb.ToolchainError, match="'unrolling'; the passes are .*load_forwarding"):
        adnb.compile("def f(x: float) -> float:\n    return x").f(1.0)
