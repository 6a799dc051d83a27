"""Each pass on its own: IR in, IR out.

A file in golden/ is named for its pass, and holds the input, a line `# after PASS, ...`, and the expected output.
A line such as `# given unstretched=True` sets that field of the pass's context.
`ADNB_RENEW=1 pytest tests/optimise/test_golden.py` writes the outputs anew; read the difference before you commit it.
"""

import os
import re
from pathlib import Path

import pytest

from adnb.compiler.analysis.context import Context
from adnb.compiler.driver import pipeline
from adnb.compiler.ir.printer import show
from adnb.language.target import Target
from tests.ir.parser import parse

FILES = sorted(Path(__file__).with_name("golden").glob("*.ir"))
PASSES = {each.name: each for each in pipeline.PASSES}


def output(source, names, disabled=()):
    function, runner = parse(source), pipeline.Pipeline(verifying=True, disabled=disabled)
    target, strides = Target(32, fma=True, vector_maths=frozenset()), [1] * len(function.body.params)
    context = Context(function, target, summaries=None, aliased=False, final=True, given_strides=strides)
    context.disabled = runner.disabled
    for field, value in re.findall(r"^# given (\w+)=(True|False)$", source, flags=re.MULTILINE):
        setattr(context, field, value == "True")
    for each in map(PASSES.get, names):
        context.lowered |= each in pipeline.LOWER and each not in pipeline.SETTLE
        runner.run(context, [each])
    return show(context.function) + "\n"


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_pass(path):
    source, line, names, expected = re.split("^(# after (.*)\n)", path.read_text(), flags=re.MULTILINE)
    found = output(source, names.split(", "))
    if os.environ.get("ADNB_RENEW"):
        path.write_text(source + line + found)
    else:
        assert found == expected
    assert output(source, names.split(", "), disabled=[path.stem.partition("-")[0]]) != found


def test_every_pass_has_a_file():
    assert {path.stem.partition("-")[0] for path in FILES} == set(pipeline.OPTIONAL)
