"""Tells which passes change a program, so that a test or a fuzzer can show that it reaches them."""

import collections
import contextlib
from unittest import mock

from adnb.compiler.driver import pipeline
from adnb.compiler.ir.operations import walk
from adnb.compiler.ir.printer import show

_NAMES = tuple(dict.fromkeys(each.name for each in pipeline.PASSES))


@contextlib.contextmanager
def noting_passes():
    """Gives a set, which collects the names of those that change any function that is compiled within the block."""
    names, original = set(), pipeline.Pipeline.run

    def run(self, context, passes):
        first = context.function
        for each in passes:
            before = context.function
            ops = None if each.name in names else list(walk(before.body))
            original(self, context, [each])
            if ops is None:
                continue
            # A new function may be a mere copy.
            if ops != list(walk(before.body)) or (
                context.function is not before and show(context.function) != show(before)
            ):
                names.add(each.name)
        return context.function is not first

    with mock.patch.object(pipeline.Pipeline, "run", run):
        yield names


def tally(sets):
    """A line that says how many of the sets hold each pass."""
    counts = collections.Counter(name for names in sets for name in names)
    return "Programs that each pass changed: " + ", ".join(f"{name} {counts[name]}" for name in _NAMES)
