"""The examples in the manual, run in order as a notebook would run them."""

import doctest
import re

import pytest

from tests.incremental.notebook import ROOT

# tests/batch runs those of batch.md, which need files.
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md") if path.name != "batch.md")]


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in (ROOT / page).read_text()])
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
