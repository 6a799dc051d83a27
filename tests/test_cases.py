"""Programs with known answers, through what users call. tests/cases/README.md has the format."""

import pytest

import adnb
from tests.reference.case_files import CASES, checks_of, precision_of, refused_line, run_checks

# The interpreter differentiates the steps taken, so it knows neither limits nor kinks.
DERIVATIVES = sorted((CASES[0].parent / "derivatives").glob("*.loma"))


@pytest.mark.parametrize("path", CASES + DERIVATIVES, ids=lambda path: path.stem)
def test_case(path):
    source = path.read_text(encoding="utf-8")
    if line := refused_line(source):
        with pytest.raises(adnb.CompileError) as refusal:
            adnb.compile(source, precision=precision_of(source))
        assert refusal.value.lineno == line
    else:
        run_checks(adnb, source, checks_of(source))
