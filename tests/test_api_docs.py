"""The examples in the manual, run in order as a notebook would run them."""

import doctest
import re

import pytest

from tests.incremental.notebook import ROOT


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/arguments.md",
        "docs/solvers.md",
        "docs/jacobians.md",
        "docs/sparse.md",
        *(
            f"docs/{name}.md"
            for name in ("language", "python", "library", "notebooks", "interface", "libraries", "cache", "derivatives")
        ),
    ],
)
def test_examples(shell, page):
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    for block in blocks:
        if block.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(block, {}, page, page, 0)
            example.globs = shell.user_ns
            assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
        else:
            shell.run_cell(block).raise_error()
