"""A quick, seeded share of the mutants. For long runs: python -m tests.mutation --help"""

import pytest

from tests.reference.worker import Workers
from tests.sizes import size

from .checks import checks_for, judge
from .mutants import draw


@pytest.fixture(scope="module")
def workers():
    with Workers(timeout=120.0, comparer=judge) as running:
        yield running


@pytest.mark.parametrize("seed", size(range(10, 16), range(300)))
def test_a_mutant_means_what_it_says_and_does_not_grow(workers, seed):
    mutant = draw(seed)
    verdict = workers.compare(mutant, (checks_for(mutant), ""))
    assert verdict.failure is None, (
        f"{verdict.failure}\nFor a smaller program: python -m tests.mutation --shrink {seed}"
    )
    assert verdict.compared or verdict.events["refused"] or verdict.events["endless"], "nothing was compared"
