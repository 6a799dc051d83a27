"""The examples in docs/batch.md."""

import re

from tests.batch.books import write
from tests.incremental.notebook import ROOT


def test_the_commands_print_what_the_manual_shows(run):
    page = (ROOT / "docs/batch.md").read_text()
    parameters, *cells = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    write("decay.ipynb", *cells, parameters=parameters)
    examples = re.findall(r"^\$ adnb run (.*)\n((?:\w.*\n)+)", page, re.MULTILINE)
    assert len(examples) == 3
    for line, shown in examples:
        assert run(line).out == shown
