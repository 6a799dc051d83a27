"""A quick, seeded share of the random programs. For long runs: python -m tests.reference.fuzz --help"""

import pytest

from tests.reference.comparison import CHECKS
from tests.reference.generator.programs import generate
from tests.reference.worker import Workers
from tests.sizes import size

# Each check is one more compilation, so the dearer ones get fewer seeds.
SHARES = {
    "core": (("core",), ("value", "grad"), range(size(9, 2), 15)),
    "everyday": (("core", "everyday"), ("value", "grad"), size([2, 4], range(1, 7))),
    "higher_order": (("core",), ("jvp", "hvp", "nested"), size([27], [24, 25, 27, 28])),
    "derivatives": (("core", "everyday", "derivatives"), CHECKS, range(4, size(5, 8))),
    "arrays": (("core", "arrays"), ("value", "grad"), size([0], [0, 2, 5])),
    "arrays_every_check": (("core", "arrays"), CHECKS, [6]),
    # Between them, these make each of the transformations of loop nests.
    "nests": (("nests",), ("value", "grad"), [0, 1, 2, 7, 10, 11, 16, 23, 24, 25, 28, 40, 44, 45, 46, 47, 74, 77]),
    "nests_every_check": (("nests",), CHECKS, size([27], [13, 27])),
    # And these each of those of windows, guards and loads ahead of their time.
    "windows": (("windows",), ("value", "grad"), [7, 8, 11, 16, 27, 30, 47, 70]),
    "windows_every_check": (("windows",), CHECKS, [24]),
    # And these each of those of lengths, small arrays, fusion and layout.
    "natural": (("natural",), ("value", "grad"), [2, 4, 7, 9, 12, 19]),
    "natural_every_check": (("natural",), CHECKS, [10]),
}


@pytest.fixture(scope="module")
def workers():
    with Workers(timeout=120.0) as running:
        yield running


@pytest.mark.parametrize(("share", "seed"), [(share, seed) for share in SHARES for seed in SHARES[share][2]])
def test_agrees_with_the_interpreter(workers, share, seed):
    features, checks, _ = SHARES[share]
    outcome = workers.compare(generate(seed, features), checks)
    command = f"python -m tests.reference.fuzz --features {','.join(features)} --checks {','.join(checks)}"
    assert outcome.failure is None, f"{outcome.failure}\nFor a smaller program: {command} --shrink {seed}"
    assert outcome.compared, "every run was too delicate to compare, so this seed tests nothing"
