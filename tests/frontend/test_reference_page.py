"""The examples in docs/language.md run, in order, and give what the page says."""

from tests import test_api_docs


def test_examples(shell):
    test_api_docs.test_examples(shell, "language.md")
