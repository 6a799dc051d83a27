"""After any sequence of edits, restarts and damage, results are right and only an edit's users are rebuilt."""

import functools
import os
import random
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import adnb
from adnb.cache import upkeep
from adnb.cache.store import Store
from tests.incremental.notebook import Notebook
from tests.sizes import size

pytestmark = pytest.mark.filterwarnings("ignore:The recursion limit will not be reset")

CELLS = {
    "K": "K = {}.0",
    "P": "class P:\n    a: float\n    b: float\n    def total(self) -> float:\n        return self.a + {} * self.b",
    "leaf": "def leaf(x: float) -> float:\n    return {} * x",
    "rule": "@custom_rev(leaf)\ndef rule(x: In[float], dx: Out[float], dy: In[float]):\n    dx += 10 * {} * dy",
    "deep": "def deep(x: float, n: int = 2) -> float:\n    return leaf(x) if n == 0 else {} * deep(x, n - 1)",
    "top": "def top(x: float) -> float:\n    return deep(x) + P(x, K * x).total() * {}",
    "lone": "def lone(x: float) -> float:\n    return K * x * {}",
}
REACHES = {"leaf": "leaf rule", "deep": "deep leaf rule", "top": "top deep leaf rule P K", "lone": "lone K"}


def slope(name, version, differentiated):
    """Every function is linear, so this is both its value at 1 and, but for the rule, its derivative."""
    leaf = 10 * version["rule"] if differentiated and "rule" in version else version["leaf"]
    deep = version["deep"] ** 2 * leaf
    top = deep + (1 + version["P"] * version["K"]) * version["top"]
    return {"leaf": leaf, "deep": deep, "top": top, "lone": version["K"] * version["lone"]}[name]


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.patch = pytest.MonkeyPatch()
        self.patch.setenv("ADNB_CACHE_DIR", self.folder.name)
        self.version = {name: 1 for name in CELLS if name != "rule"}
        self.stored = set()
        """The builds that the cache must be able to supply."""
        self.restart(random.Random(0))

    def teardown(self):
        self.patch.undo()
        self.folder.cleanup()

    @rule(order=st.randoms())
    def restart(self, order):
        cells = [CELLS[name].format(version) for name, version in self.version.items()]
        order.shuffle(cells)
        self.book = Notebook("\n".join(cells))
        self.handles = {(name, False): getattr(self.book, name) for name in REACHES}
        self.handles |= {(name, True): adnb.grad(getattr(self.book, name)) for name in REACHES}

    @rule(name=st.sampled_from(list(CELLS)), version=st.integers(1, 3), comments=st.integers(0, 2))
    def edit(self, name, version, comments):
        self.book.run("# A comment.\n" * comments + CELLS[name].format(version))
        self.version[name] = version

    @rule(name=st.sampled_from(list(CELLS)))
    def run_a_bad_cell(self, name):
        with pytest.raises(adnb.CompileError):
            self.book.run(CELLS[name].format(9) + "\ndef bad() -> float:\n    return missing")

    @rule(chance=st.randoms(), how=st.sampled_from(["remove", "truncate", "garble"]))
    def damage(self, chance, how):
        for path in sorted(file.path for file in upkeep.entries(Store())):
            if chance.random() < 0.3:
                data = Path(path).read_bytes()
                cut = chance.randrange(len(data) + 1)
                Path(path).write_bytes(data[:cut] + (b"" if how == "truncate" else b"?" + data[cut + 1 :]))
                if how == "remove":
                    os.unlink(path)
        self.stored.clear()

    @rule(name=st.sampled_from(list(REACHES)), differentiated=st.booleans())
    def call(self, name, differentiated):
        before = set(self.book.report)
        assert self.handles[name, differentiated](1.0) == slope(name, self.version, differentiated)
        for record in set(self.book.report) - before:
            source = record.name.removeprefix("_d_rev_")
            reached = REACHES.get(source, "rule leaf" if source == "rule" else "P").split()
            if source == record.name != "rule":
                reached = [each for each in reached if each != "rule"]
            build = (record.request, *(self.version.get(each) for each in reached))
            if record.status == "compiled":
                assert build not in self.stored, record
                self.stored.add(build)

    @invariant()
    def the_top_is_never_stale(self):
        self.call("top", True)


NESTS = """
def step(u: Array[float]) -> Array[float]:
    return u + {rate} * {shape}(u[::-1])

def f(x: Array[float]) -> float:
    return {scale} * sum(step(x) ** {power})
"""
LINES = {
    "rate": [0.3, 0.7, 0.5, 1.1],
    "shape": ["sin", "tanh", "exp", "abs"],
    "scale": [0.7, 1.0, 3.0, 0.3],
    "power": [2, 3.0, 1.5, 1.1],
}
POINT = np.linspace(0.1, 1, 301)


@functools.cache
def clean_gradient(source):
    with tempfile.TemporaryDirectory() as folder:
        return adnb.grad(adnb.compile(source, cache_dir=folder).f)(POINT).tobytes()


class PiecesHistory(History):
    """The same for a model with loop nests, whose gradient must have the bits of a build on an empty cache."""

    call = edit = run_a_bad_cell = the_top_is_never_stale = None

    @rule(order=st.randoms())
    def restart(self, order):
        self.lines = getattr(self, "lines", {name: choices[0] for name, choices in LINES.items()})
        self.book = Notebook(NESTS.format(**self.lines))

    @rule(name=st.sampled_from(list(LINES)), choice=st.integers(0, 3))
    def edit_a_line(self, name, choice):
        self.lines[name] = LINES[name][choice]
        self.book.run(NESTS.format(**self.lines))

    @invariant()
    def has_the_bits_of_a_clean_build(self):
        assert adnb.grad(self.book.f)(POINT).tobytes() == clean_gradient(NESTS.format(**self.lines))


TestHistory, TestPiecesHistory = History.TestCase, PiecesHistory.TestCase
TestHistory.settings = TestPiecesHistory.settings = settings(
    max_examples=size(3, 40),
    stateful_step_count=size(15, 40),
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
